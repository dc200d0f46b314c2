"""How this project compiles: the decorators, and the idiom that makes short loops vectorise."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

LANES = 32
"""Arrays that a `padded` loop walks need this many spare cells at their end."""


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the result on disk. It checks no bounds."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """Compile a function into the kernels that call it. It may not allocate, nor return an array.

    In return it counts no references to its arrays, which would take longer than most of these functions' work.
    """
    options: dict[str, Any] = {"forceinline": True, "_nrt": False, "error_model": "numpy"}
    return cast(Function, numba.njit(**options)(function))


@inlined
def padded(count: int) -> int:
    """Round a loop's length up to whole vectors.

    A loop over a dozen cells runs as scalars and mispredicts its exit. Padded, with the surplus masked out, it is
    one or two vector operations.
    """
    return (count + LANES - 1) // LANES * LANES


@inlined
def at(start: int, offset: int) -> np.uint64:
    """An index known not to be negative. Numba's test for negative indices would stop vectorisation."""
    return np.uint64(start) + np.uint64(offset)
