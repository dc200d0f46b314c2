"""What the generators share: square tiles side by side, random draws, and the split into training and test shapes."""

from math import isqrt
from typing import NamedTuple

import numpy as np

from rubi_envs.jit.decorators import Array, inlined
from rubi_envs.jit.rng import random_bits


class Tiles(NamedTuple):
    """`number` tiles of `side` × `side` cells, in `rows` and `columns`. The end of the last row may be solid wall."""

    number: int
    side: int
    rows: int
    columns: int

    @property
    def shape(self) -> tuple[int, int]:
        """The map's height and width in cells."""
        return self.rows * self.side, self.columns * self.side


def arrange(number: int, side: int) -> Tiles:
    """`number` tiles of `side` cells, as a full rectangle if one is at most twice as wide as it is high."""
    least = isqrt(number - 1) + 1
    columns = next((it for it in range(least, isqrt(2 * number) + 1) if number % it == 0), least)
    return Tiles(number, side, -(-number // columns), columns)


@inlined
def below(rng_states: Array, world: int, limit: int) -> int:
    """A random whole number from 0 up to `limit`, by integer arithmetic, which is the same on every platform."""
    return int(np.int64((random_bits(rng_states, world) >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32)))


@inlined
def is_test_shape(shape: int) -> bool:
    """Whether the vault or corridor that the number `shape` stands for is kept for testing, as about one in four is."""
    bits = np.uint64(shape) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return bool(bits >> np.uint64(62) == 0)
