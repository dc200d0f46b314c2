"""Random numbers for compiled code: SplitMix64, whose whole state is one number in an array."""

import numpy as np

from rubi_envs.jit.decorators import Array, inlined, lean_kernel
from rubi_envs.jit.executor import SKIP, Span


def random_state(seed: int | None) -> np.uint64:
    """The state of a new stream, from `seed` or, with None, from the operating system."""
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]


@inlined
def random_bits(states: Array, stream: int) -> np.uint64:
    """The next 64 bits of the stream whose state is `states[stream]`."""
    states[stream] += np.uint64(0x9E3779B97F4A7C15)
    bits = (states[stream] ^ (states[stream] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(states: Array, stream: int) -> float:
    """The next number, from 0 up to 1, of the stream whose state is `states[stream]`."""
    return (random_bits(states, stream) >> np.uint64(11)) * 2.0**-53


@lean_kernel
def fill_uniform(states: Array, streams: Array, draws: Array) -> None:
    """Fill row k of `draws` from the stream whose state is `states[streams[k]]`."""
    for row, stream in enumerate(streams):
        for column in range(draws.shape[1]):
            draws[row, column] = uniform(states, stream)


@lean_kernel
def seed_episodes(span: Span, worlds: Array, given: Array, seed_streams: Array, seeds: Array, states: Array) -> None:
    """Give each of `worlds` its episode's seed, and start its stream in `states` from that.

    The seeds are `given`, and then restart `seed_streams`; or else, if `given` is empty, drawn from those.
    """
    for place in range(span.first, span.last):
        world = worlds[place]
        if world == SKIP:
            continue
        if len(given):
            seeds[world], seed_streams[world] = given[place], ~given[place]
        else:
            seeds[world] = random_bits(seed_streams, world) >> np.uint64(32)  # Some generators take only 32 bits.
        states[world] = seeds[world]
        states[world] = random_bits(states, world)
