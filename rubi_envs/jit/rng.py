"""Random numbers for compiled code: SplitMix64, whose whole state is one number in an array."""

import numpy as np

from rubi_envs.jit.decorators import Array, inlined


def random_state(seed: int | None) -> np.uint64:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]


@inlined
def uniform(states: Array, stream: int) -> float:
    """The next number, from 0 up to 1, of the stream whose state is `states[stream]`."""
    states[stream] += np.uint64(0x9E3779B97F4A7C15)
    bits = (states[stream] ^ (states[stream] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
