"""Between dicts by agent and arrays of worlds × agents."""

from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rubi_envs.core.agents import valid_action
from rubi_envs.core.errors import InputError, some
from rubi_envs.core.infos import ACTION_MASK, Infos
from rubi_envs.core.masks import find_mask, mask_size
from rubi_envs.jit.decorators import Array


class AgentArrays:
    """Turns PettingZoo's dicts by agent into a batch's arrays, and checks the arrays that go the other way.

    Args:
        observation_spaces: By agent, in the order of `possible_agents`.
        action_spaces: The same.
        stack: Whether to stack the observations, where all agents have one Box or Discrete shape.
    """

    def __init__(
        self, observation_spaces: Mapping[str, spaces.Space], action_spaces: Mapping[str, spaces.Space], stack: bool
    ) -> None:
        self.possible_agents, self.action_spaces = list(action_spaces), action_spaces
        self.numbers = {agent: number for number, agent in enumerate(action_spaces)}
        self.layout = common_layout(observation_spaces) if stack else None
        self.has_masks = any(
            isinstance(space, spaces.Dict) and ACTION_MASK in space.spaces for space in observation_spaces.values()
        )
        self._action_ranges = tuple(np.array(list(map(_range_of, action_spaces.values()))).T)

    def checked(self, actions: ArrayLike, acting: Array) -> Array:
        """Worlds × agents `actions` as objects, with None for those not `acting`. One outside its space is refused."""
        rows: Any = actions
        if type(rows) is np.ndarray and rows.dtype.kind == "i" and rows.shape == acting.shape:
            first, last = self._action_ranges
            if not np.count_nonzero((rows < first) | (rows > last)):  # Asking each space takes ten times as long.
                return np.where(acting, rows, np.array(None))
        if _length(rows) != len(acting) or any(_length(row) != len(self.numbers) for row in rows):
            raise InputError(f"actions must have the shape worlds × agents, {acting.shape}")
        chosen = np.empty(acting.shape, object)
        for world, number in np.argwhere(acting).tolist():
            agent = self.possible_agents[number]
            chosen[world, number] = valid_action(
                self.action_spaces[agent], rows[world][number], f"of {agent} in world {world}"
            )
        return chosen

    def in_order(self, actions: Mapping[str, Any]) -> Array:
        """One world's `actions`, untouched, as a row of objects. What is valid is the environment's to say."""
        if not isinstance(actions, Mapping):
            raise InputError(f"actions must be a dict from agent to action, not {type(actions).__name__}")
        chosen = np.empty((1, len(self.numbers)), object)
        for number, action in zip(self.numbered(actions), actions.values(), strict=True):
            chosen[0, number] = action
        return chosen

    def numbered(self, agents: Any) -> list[int]:
        """The places of `agents` in `possible_agents`."""
        try:
            return [self.numbers[agent] for agent in agents]
        except KeyError:
            unknown = [repr(agent) for agent in agents if agent not in self.numbers]
            raise InputError(f"{some(unknown)} is an unknown agent: it is not in possible_agents") from None

    def by_number(self, values: Mapping[str, Any], dtype: type[np.generic] | type[bool]) -> Array:
        """The numbers in `values`, by agent, as an array of `dtype`, with zeros for the agents that are left out."""
        if list(values) == self.possible_agents:
            array: Array = np.array(list(values.values()), dtype)
        else:
            known = [agent for agent in values if agent in self.numbers]
            given = np.array([values[agent] for agent in known], dtype)
            array = np.zeros((len(self.numbers), *given.shape[1:]), dtype)
            array[self.numbered(known)] = given
        return array[:, 0] if array.shape[1:] == (1,) else array

    def stacked(self, by_world: Sequence[Mapping[str, Any]]) -> Array:
        """Dicts of observations, one for each world in `by_world`, as an array of worlds × agents."""
        shape, dtype = self.layout or ((), object)
        observations = np.zeros((len(by_world), len(self.numbers), *shape), dtype)
        for world, seen in enumerate(by_world):
            for agent, observation in seen.items():
                if agent in self.numbers:
                    observations[world, self.numbers[agent]] = observation
        return observations

    def masks(self, results: Sequence[tuple[Any, ...]]) -> Array | None:
        """The action masks in the `results` of some instances' resets or steps, as instances × agents × flags."""
        if not self.has_masks:
            return None
        sizes = np.array([mask_size(space) for space in self.action_spaces.values()])
        masks = np.tile(np.arange(sizes.max()) < sizes[:, None], (len(results), 1, 1))
        for row, (observations, *_, infos) in enumerate(results):
            for number, (agent, space) in enumerate(self.action_spaces.items()):
                mask = find_mask(space, observations.get(agent), infos.get(agent)) if sizes[number] else None
                if mask is not None and mask.any():
                    masks[row, number, : len(mask)] = mask
        return masks

    def mask_infos(self, results: Sequence[tuple[Any, ...]]) -> Infos:
        """A batch's infos for those `results`: the masks, once any have been seen."""
        if not self.has_masks:
            infos = (map(result[-1].get, self.possible_agents, repeat(())) for result in results)
            self.has_masks = ACTION_MASK in chain.from_iterable(chain.from_iterable(infos))
        masks = self.masks(results) if self.has_masks else None
        return {} if masks is None else {ACTION_MASK: masks}


def common_layout(by_agent: Mapping[str, spaces.Space]) -> tuple[tuple[int, ...], Any] | None:
    """The shape and dtype of all the spaces in `by_agent`, if they are plain arrays that agree."""
    layouts = {(space.shape, space.dtype) for space in by_agent.values()}
    shape, dtype = layouts.pop()
    return None if layouts or shape is None else (shape, dtype)


def _range_of(space: spaces.Space) -> tuple[int, int]:
    """The first and last action of a Discrete `space`. For any other, the range is empty."""
    return (int(space.start), int(space.start + space.n) - 1) if type(space) is spaces.Discrete else (1, 0)


def _length(values: Any) -> int | None:
    try:
        return len(values)
    except TypeError:
        return None
