"""JaxMARL's spaces as Gymnasium's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.core.errors import InputError


def action_space(env: Any, agent: str) -> spaces.Space:
    """The space of what `agent` does in `env`."""
    declared = _declared(env.action_space, agent)
    if hasattr(declared, "n"):
        return spaces.Discrete(int(declared.n))
    if hasattr(declared, "num_categories"):
        return spaces.MultiDiscrete(np.asarray(declared.num_categories))
    if hasattr(declared, "low"):
        return _box(declared.low, declared.high, tuple(np.atleast_1d(declared.shape).tolist()), declared.dtype)
    raise InputError(
        f"actions must be Discrete, MultiDiscrete or Box, and those of {agent} are {type(declared).__name__}"
    )


def observation_space(env: Any, agent: str, seen: Any) -> spaces.Space:
    """The space of what `agent` sees in `env`.

    Several environments declare another shape or dtype than they give, so those are taken from `seen`, an observation.
    """
    return _fitted(_declared(env.observation_space, agent), seen)


def _declared(space_of: Any, agent: str) -> Any:
    try:
        return space_of(agent)
    except TypeError:  # Some take no agent, since all are alike.
        return space_of()


def _fitted(declared: Any, seen: Any) -> spaces.Space:
    if isinstance(seen, Mapping):
        parts = declared if isinstance(declared, Mapping) else getattr(declared, "spaces", {})
        return spaces.Dict({key: _fitted(parts.get(key), part) for key, part in seen.items()})
    if not hasattr(seen, "shape"):
        raise InputError(f"an observation must be an array or a dict of arrays, not a {type(seen).__name__}")
    whole = seen.dtype.kind in "iu"
    if whole and hasattr(declared, "n") and not seen.shape:
        return spaces.Discrete(int(declared.n), dtype=seen.dtype)
    if whole and hasattr(declared, "num_categories") and declared.shape == seen.shape:
        return spaces.MultiDiscrete(np.asarray(declared.num_categories), seen.dtype)
    bounds = getattr(declared, "low", -np.inf), getattr(declared, "high", np.inf)
    fit = all(np.shape(bound) in ((), seen.shape) for bound in bounds)
    return _box(*(bounds if fit else (-np.inf, np.inf)), seen.shape, seen.dtype)


def _box(low: Any, high: Any, shape: tuple[int, ...], dtype: Any) -> spaces.Box:
    dtype = np.dtype(dtype)
    bounds = [np.broadcast_to(np.asarray(bound, np.float64), shape) for bound in (low, high)]
    if dtype.kind != "f":
        limits = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, min(np.iinfo(dtype).max, 2**62))
        bounds = [bound.clip(*limits) for bound in bounds]
    low, high = (np.array(bound, dtype) for bound in bounds)
    return spaces.Box(low, high, shape, dtype)
