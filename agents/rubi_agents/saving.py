"""Saved policies. They are JSON with numbers only, so that loading one runs no code."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.core.errors import InputError
from rubi_envs.files.documents import read_document, write_document

FORMAT = 2
FILE = "policy.json"
KINDS = {
    "tabular": "rubi_agents.tabular.policy:TabularPolicy",
    "stateless": "rubi_agents.epsilon_greedy:StatelessPolicy",
    "ppo": "rubi_agents.sb3.policy:SharedPolicy",
}
"""By a file's `kind`, the class whose `from_document(document, seed)` rebuilds the policy."""


def load_policy(path: str | PathLike[str], seed: int = 0, kind: str | None = None) -> Any:
    """Load any policy that one of our learners has saved.

    Args:
        path: The file, or the folder that holds it as policy.json.
        seed: Starts the policy's random choices, if it makes any.
        kind: If given, a policy of another kind is refused.
    """
    path = Path(path) / FILE if Path(path).is_dir() else Path(path)
    document = read_document(path, "policy", FORMAT, oldest=1)
    found = document.get("kind", "tabular" if "tables" in document else "ppo")  # Format 1 does not say.
    if kind not in (None, found):
        raise InputError(f"{path}: is not {'a policy trained by PPO' if kind == 'ppo' else f'a {kind} policy'}")
    with _damage_named(path):
        return resolve_name(KINDS[found]).from_document(document, seed)


def save_policy(path: str | PathLike[str], kind: str, **parts: Any) -> None:
    """Write a policy of a `kind` in KINDS to `path`. `parts` are what its class needs to rebuild it."""
    write_document(Path(path), {"format": FORMAT, "kind": kind, **parts})


def space_to_json(space: spaces.Space) -> list[Any]:
    """`space` as lists and numbers. One with no fixed size is refused."""
    if isinstance(space, spaces.Discrete):
        return ["Discrete", int(space.n), int(space.start)]
    if isinstance(space, spaces.MultiDiscrete):
        return ["MultiDiscrete", space.nvec.tolist(), space.start.tolist()]
    if isinstance(space, spaces.MultiBinary):
        return ["MultiBinary", list(space.shape)]
    if isinstance(space, spaces.Box):
        return ["Box", *(np.nan_to_num(bound).tolist() for bound in (space.low, space.high)), space.low.dtype.name]
    if isinstance(space, spaces.Tuple):
        return ["Tuple", [space_to_json(part) for part in space]]
    if isinstance(space, spaces.Dict):
        return ["Dict", [[key, space_to_json(part)] for key, part in space.items()]]
    raise InputError(f"this learner needs spaces of a fixed size, and cannot use {space}")


def space_from_json(saved: list[Any]) -> spaces.Space:
    """The space that `space_to_json` has `saved`."""
    match saved:
        case ["Discrete", count, start]:
            return spaces.Discrete(count, start=start)
        case ["MultiDiscrete", counts, starts]:
            return spaces.MultiDiscrete(counts, start=starts)
        case ["MultiBinary", shape]:
            return spaces.MultiBinary(shape)
        case ["Box", low, high, dtype]:
            return spaces.Box(np.array(low, dtype), np.array(high, dtype), dtype=dtype)
        case ["Tuple", parts]:
            return spaces.Tuple(map(space_from_json, parts))
        case ["Dict", parts]:
            return spaces.Dict([(key, space_from_json(part)) for key, part in parts])
    raise ValueError(f"{saved!r:.60} is not a space")


@contextmanager
def _damage_named(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (LookupError, TypeError, ValueError, RuntimeError, AttributeError, AssertionError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path}: is not a whole policy ({type(error).__name__}: {cause})") from None
