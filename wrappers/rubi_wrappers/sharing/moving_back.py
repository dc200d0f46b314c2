"""Moving shares back to the steps that earned them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array, inlined, kernel

SHARES, LAGS = "shares", "share_lags"


@inlined
def move_back(rewards: Array, step: int, shares: Array, lags: Array) -> None:
    """In `rewards` of steps × agents, move the shares paid in `step`. One for a step before the first stays."""
    for agent in range(len(shares)):
        for slot in range(shares.shape[1]):
            if shares[agent, slot] and 0 < lags[agent, slot] <= step:
                rewards[step, agent] -= shares[agent, slot]
                rewards[step - lags[agent, slot], agent] += shares[agent, slot]


@kernel
def move_step_back(rewards: Array, step: int, shares: Array, lags: Array) -> None:
    """`move_back`, to be called from Python."""
    move_back(rewards, step, shares, lags)


@kernel
def _move_all(rewards: Array, shares: Array, lags: Array) -> None:
    for step in range(len(rewards)):
        move_back(rewards, step, shares[step], lags[step])


def move_shares_back(rewards: Sequence[Any] | Array, infos: Sequence[Mapping[str, Any]]) -> Any:
    """The rewards of consecutive steps under Redistribute, with each share in the step that it is for.

    Give each step's rewards and infos as `step` returned them: dicts by agent, or a batch's arrays. The result has
    the same form. Totals are kept, since a share for a step before the first stays where it was paid.
    """
    if len(rewards) != len(infos):
        raise InputError(f"there are {len(rewards)} steps of rewards and {len(infos)} of infos")
    if not len(rewards):
        return []
    try:
        if isinstance(rewards[0], Mapping):
            return _moved_by_agent(rewards, infos)
        return moved_arrays(rewards, *([info[key] for info in infos] for key in (SHARES, LAGS)))
    except KeyError as missing:
        raise InputError(f"the infos have no {missing}: they must be those that Redistribute's step returned") from None


def moved_arrays(rewards: Any, shares: Any, lags: Any) -> Array:
    """For steps × any axes of `rewards`, with one more axis in `shares` and `lags`."""
    moved, shares, lags = (
        np.array(rewards, np.float64, order="C"),
        np.asarray(shares, np.float64),
        np.asarray(lags, np.int64),
    )
    if not moved.shape == shares.shape[:-1] == lags.shape[:-1] or shares.shape != lags.shape:
        raise InputError(f"rewards of the shape {moved.shape} do not go with shares of the shape {shares.shape}")
    by_column = len(moved), -1, shares.shape[-1]
    _move_all(moved.reshape(len(moved), -1), shares.reshape(by_column), lags.reshape(by_column))
    return moved


def _moved_by_agent(rewards: Any, infos: Sequence[Mapping[str, Any]]) -> list[dict[str, float]]:
    moved = [dict(step) for step in rewards]
    for agent in dict.fromkeys(agent for step in rewards for agent in step):
        steps = [number for number, step in enumerate(rewards) if agent in step]
        columns = ([[infos[step][agent][key]] for step in steps] for key in (SHARES, LAGS))
        for step, (reward,) in zip(
            steps, moved_arrays([[rewards[step][agent]] for step in steps], *columns).tolist(), strict=True
        ):
            moved[step][agent] = reward
    return moved
