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
    """Compile a small function into the kernels that call it, so that passing it arrays costs nothing."""
    return cast(Function, numba.njit(forceinline=True, error_model="numpy")(function))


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
