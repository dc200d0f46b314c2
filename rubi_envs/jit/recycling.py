"""Using the memory of large results again. New memory costs a page fault for each 4 KB, which outweighs the rules."""

import weakref
from math import prod
from typing import Any

import numpy as np

from rubi_envs.jit.decorators import Array

KEPT = 6
"""Blocks of one shape and type. It is enough for a caller who holds one step while asking for the next."""


class Recycler:
    """Hands out a block of memory again only when the last array on it is gone, with every view and tensor of that."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[Any, ...], list[list[Any]]] = {}

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """As `np.empty`."""
        blocks = self._blocks.setdefault((shape, dtype), [])
        for block in blocks:
            if block[1]() is None:
                break
        else:
            block = [np.empty(prod(shape), dtype).data, None]
            blocks[:] = *blocks[1 - KEPT :], block
        # Numpy traces a view back only as far as the first array on a foreign buffer, so all views hold this one.
        flat = np.frombuffer(block[0], dtype)
        block[1] = weakref.ref(flat)
        return flat.reshape(shape)
