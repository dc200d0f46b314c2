"""Action masks, and random actions that obey them.

A mask is flat: one flag for each action of a Discrete space, or those of a MultiDiscrete space's parts end to end. A
part in which nothing is legal is taken as unmasked.
"""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import ACTION_MASK
from rubi_envs.jit.decorators import Array


def mask_size(space: spaces.Space) -> int:
    """How many flags a mask for `space` has: 0 if it takes none."""
    return spaces.flatdim(space) if isinstance(space, spaces.Discrete | spaces.MultiDiscrete) else 0


def find_mask(space: spaces.Space, observation: Any, info: Any) -> Array | None:
    """The mask for `space` in one agent's `observation` or `info`, if there is one."""
    for holder in (observation, info):
        if isinstance(holder, Mapping) and holder.get(ACTION_MASK) is not None:
            mask = np.hstack(holder[ACTION_MASK]) if isinstance(holder[ACTION_MASK], tuple) else holder[ACTION_MASK]
            if np.size(mask) != mask_size(space):
                raise InputError(f"an action_mask of {np.size(mask)} flags does not fit the action space {space}")
            return np.array(mask, bool).ravel()
    return None


def is_legal(space: spaces.Space, mask: Array | None, action: Any) -> bool:
    """Whether `mask` allows `action` of `space`."""
    if mask is None:
        return True
    return all(chosen in legal for chosen, legal in zip(np.ravel(action), _legal_choices(space, mask), strict=False))


def made_legal(space: spaces.Space, mask: Array | None, action: Any) -> Any:
    """`action` if `mask` allows it, and otherwise the first legal action of `space`."""
    if mask is None or is_legal(space, mask, action):
        return action
    parts = zip(np.ravel(action), _legal_choices(space, mask), strict=True)
    return _packed(space, [chosen if chosen in legal else legal[0] for chosen, legal in parts])


class RandomActions:
    """Draws joint actions for one world, evenly among the legal ones.

    Args:
        action_spaces: By agent.
        seed: The stream is apart from that of an environment with the same seed.
    """

    def __init__(self, action_spaces: Mapping[str, spaces.Space], seed: int) -> None:
        self._rng = np.random.default_rng([seed, 1])
        self._spaces = list(action_spaces.values())
        first = self._spaces[0]
        alike = isinstance(first, spaces.Discrete) and self._spaces.count(first) == len(self._spaces)
        self._range = (int(first.start), int(first.start + first.n)) if alike else None  # type: ignore[attr-defined]
        if not alike:
            self._spaces = [copy.deepcopy(space) for space in self._spaces]
            for space in self._spaces:
                space.seed(int(self._rng.integers(2**31)))

    def __call__(self, masks: Array | None = None) -> Sequence[Any] | Array:
        """One action for each agent. `masks` is that world's row of the info `action_mask`, if there is one."""
        if masks is not None:
            return [self._masked(space, mask) for space, mask in zip(self._spaces, masks, strict=True)]
        if self._range:
            return self._rng.integers(*self._range, size=len(self._spaces))
        return [space.sample() for space in self._spaces]

    def _masked(self, space: spaces.Space, mask: Array) -> Any:
        if not mask_size(space):
            return space.sample()
        return _packed(space, [self._rng.choice(legal) for legal in _legal_choices(space, mask)])


def _legal_choices(space: Any, mask: Array) -> Iterator[Array]:
    """For each part of `space`, the legal values."""
    if not mask_size(space):
        return
    sizes, offset = (space.n if isinstance(space, spaces.Discrete) else space.nvec), 0
    for size, start in zip(np.ravel(sizes), np.ravel(space.start), strict=True):
        legal = np.flatnonzero(mask[offset : offset + size])
        yield start + (legal if len(legal) else np.arange(size))
        offset += size


def _packed(space: Any, parts: list[Any]) -> Any:
    return int(parts[0]) if isinstance(space, spaces.Discrete) else np.array(parts, space.dtype).reshape(space.shape)
