"""A table's key for an observation: a 64-bit hash, so that a row costs the same however much an agent sees.

Among a million states of one agent, the chance that any two share a key is 3 in 100 million. Saved policies hold these
keys, so the hash must never change.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rubi_envs.jit.decorators import Array, inlined, kernel


def keys_of(observations: Array) -> Array:
    """Worlds × agents keys, for `observations` as a batch returns them."""
    slots = observations.shape[:2]
    if observations.dtype != object:
        return _hash_rows(observations.reshape(slots[0] * slots[1], -1).astype(np.float64)).reshape(slots)
    return np.array([_hash_rows(numbers_in(it)[None])[0] for it in observations.flat], np.uint64).reshape(slots)


def numbers_in(observation: Any) -> Array:
    """The numbers of one `observation`, whatever its space."""
    if isinstance(observation, Mapping):
        observation = [observation[name] for name in sorted(observation)]
    if isinstance(observation, str):
        observation = np.frombuffer(observation.encode(), np.uint8)
    if isinstance(observation, tuple | list):
        return np.concatenate([np.zeros(0), *map(numbers_in, observation)])
    return np.array(observation, np.float64, order="C").ravel()


@inlined
def _mixed(key: np.uint64, bits: np.uint64) -> np.uint64:
    """SplitMix64's scrambling of both."""
    key = (key ^ bits) + np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@kernel
def _hash_rows(rows: Array) -> Array:
    keys = np.zeros(len(rows), np.uint64)
    for column in range(rows.shape[1]):
        for row in range(len(rows)):
            # A batch casts observations to their space's type and a ParallelEnv may not, so fractions count as float32.
            number = rows[row, column]
            number = number + 0.0 if number == np.floor(number) else np.float64(np.float32(number))
            keys[row] = _mixed(keys[row], np.float64(number).view(np.uint64))
    return keys


@kernel
def with_masks(keys: Array, forbidden: Array) -> Array:
    """`keys`, as worlds × agents, changed wherever `forbidden`, as worlds × agents × actions, rules an action out."""
    changed = keys.copy()
    for world, agent, action in np.argwhere(forbidden):
        changed[world, agent] = _mixed(changed[world, agent], np.uint64(action + 1))
    return changed
