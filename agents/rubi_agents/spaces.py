"""Reading spaces and action masks, for the learners."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_envs.core.masks import find_mask, mask_size
from rubi_envs.jit.decorators import Array


class DiscreteActions:
    """Every agent's Discrete actions as the columns of one table.

    Args:
        counts: How many actions each agent has.
        starts: Each agent's first action, which column 0 stands for.
    """

    def __init__(self, counts: Sequence[int] | Array, starts: Sequence[int] | Array) -> None:
        self.counts, self.starts = np.array(counts, np.int64), np.array(starts, np.int64)
        self.own = np.arange(self.counts.max()) < self.counts[:, None]
        """Agents × columns: which columns are actions of each."""

    @staticmethod
    def of(env: Batch) -> "DiscreteActions":
        """Those of the agents of `env`. Any other space is refused."""
        found: list[Any] = [env.action_spaces[agent] for agent in env.possible_agents]
        for agent, space in zip(env.possible_agents, found, strict=True):
            if not isinstance(space, spaces.Discrete):
                raise InputError(f"this learner needs Discrete actions, and {agent} has {space}")
        return DiscreteActions([space.n for space in found], [space.start for space in found])

    def legal(self, masks: Array | None, worlds: int) -> Array:
        """Worlds × agents × columns: what a batch's `masks` allow, or everything in so many `worlds` if it has none."""
        if masks is None:
            return np.broadcast_to(self.own, (worlds, *self.own.shape))
        legal = np.zeros((worlds, *self.own.shape), bool)
        legal[..., : masks.shape[2]] = masks
        return np.where(legal.any(axis=2, keepdims=True), legal, True) & self.own

    def by_agent(self, agents: Sequence[Any]) -> dict[Any, spaces.Space]:
        """The spaces again, under the names `agents`."""
        pairs = list(zip(self.counts.tolist(), self.starts.tolist(), strict=True))
        made = {(count, start): spaces.Discrete(count, start=start) for count, start in set(pairs)}
        return {agent: made[pair] for agent, pair in zip(agents, pairs, strict=True)}


def count_values(space: spaces.Space) -> float:
    """How many values `space` has: infinity unless it is discrete."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return math.prod(map(count_values, space.values() if isinstance(space, spaces.Dict) else space))
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    elif isinstance(space, spaces.MultiBinary):
        sizes = np.full(spaces.flatdim(space), 2)
    elif isinstance(space, spaces.Box) and space.low.dtype.kind != "f":
        sizes = space.high.ravel().astype(np.float64) - space.low.ravel() + 1
    else:
        return math.inf
    return math.prod(map(float, sizes))


def masks_by_agent(
    action_spaces: Mapping[str, spaces.Space], observations: Mapping[str, Any], infos: Mapping[str, Any] | None
) -> Array | None:
    """The masks in PettingZoo's `observations` and `infos` as a batch has them, agents × flags, if there are any.

    `action_spaces` lists the agents. One that has no mask may take any action.
    """
    found = {}
    for number, (agent, space) in enumerate(action_spaces.items()):
        if agent in observations and mask_size(space):
            mask = find_mask(space, observations[agent], infos.get(agent) if infos else None)
            if mask is not None and mask.any():
                found[number] = mask
    if not found:
        return None
    sizes = np.array([mask_size(space) for space in action_spaces.values()])
    masks = np.arange(sizes.max()) < sizes[:, None]
    for number, mask in found.items():
        masks[number, : len(mask)] = mask
    return masks
