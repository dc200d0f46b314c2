"""Sorting agents into kinds that can share a network, and flattening what they see."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from rubi_envs.core.agents import kind_of
from rubi_envs.core.batch import Batch
from rubi_envs.jit.decorators import Array


class Kind(NamedTuple):
    """Agents with the same name but for its number, and the same spaces. `numbers` are their places in the batch."""

    numbers: Array
    observation_space: spaces.Space
    action_space: spaces.Space


def kinds_of(env: Batch) -> list[Kind]:
    """The kinds of the agents of `env`, in the order of their first members."""
    found: dict[str, list[tuple[list[int], tuple[spaces.Space, spaces.Space]]]] = {}
    for number, agent in enumerate(env.possible_agents):
        own, alike = (env.observation_spaces[agent], env.action_spaces[agent]), found.setdefault(kind_of(agent), [])
        members = next((members for members, theirs in alike if theirs == own), None)
        if members is None:
            alike.append(([number], own))
        else:
            members.append(number)
    kinds = [Kind(np.array(members), *own) for alike in found.values() for members, own in alike]
    return sorted(kinds, key=lambda kind: kind.numbers[0])


def flattened(space: spaces.Space, observations: Array) -> Array:
    """`observations` of `space`, as worlds × agents, laid out as by Gymnasium's `flatten`: worlds × agents × numbers.

    Images stay bytes, and all else becomes float32. An agent that is not in its world, for which a batch of objects
    holds the int 0, gets zeros.
    """
    slots, dtype = observations.shape[:2], np.uint8 if space.dtype == np.uint8 else np.float32
    if isinstance(space, spaces.Discrete):
        values = np.arange(space.start, space.start + space.n)
        return (observations.astype(np.int64)[..., None] == values).astype(np.float32)
    if isinstance(space, spaces.Box) and observations.dtype != object:
        return observations.reshape(*slots, -1).astype(dtype, copy=False)
    flat = np.zeros((*slots, spaces.flatdim(space)), dtype)
    for slot in np.ndindex(slots):
        if type(observations[slot]) is not int:
            flat[slot] = spaces.flatten(space, observations[slot])
    return flat
