"""How this project compiles: the decorators, and the idiom that makes short loops vectorise."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from rubi_envs.jit.cache import compiled

Array = NDArray[Any]
Sized = tuple[bool, ...]
"""A number as the length of a tuple, which is part of its type and so known to the compiler."""
Function = TypeVar("Function", bound=Callable[..., Any])

LEAN: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
"""`_nrt` is not public in numba. Without it, kernels that pass tuples of arrays around count references to each."""
LANES = 32
"""Arrays that a `padded` loop walks need this many spare cells at their end."""


def kernel(function: Function) -> Function:
    """Compile a function with numba on first use, and keep the result on disk. It checks no bounds.

    It is compiled again after a change to it, to a function that it calls, or to a constant that they read, in whatever
    file or package that is.

    Args:
        function: Python that `numba.njit` accepts. It runs without the GIL, and division by 0 raises nothing.
    """
    return cast(Function, compiled(function, on_disk=True, nogil=True, error_model="numpy"))


def lean_kernel(function: Function) -> Function:
    """A kernel that, like an `inlined` function, neither allocates nor counts references."""
    return cast(Function, compiled(function, on_disk=True, nogil=True, **LEAN))


def inlined(function: Function) -> Function:
    """Compile a function into the kernels that call it. It may not allocate, nor return an array.

    In return it counts no references to its arrays, which would take longer than most of these functions' work.

    Args:
        function: Python that `numba.njit` accepts.
    """
    return cast(Function, compiled(function, on_disk=False, forceinline=True, **LEAN))


def direct(function: Function, *arguments: Any) -> Function:
    """The kernel `function`, compiled for the types of `arguments`, and to be called with no others.

    A call then skips numba's search for the right version, which in a small world takes longer than the rules.
    """
    return function.compile(tuple(map(numba.typeof, arguments)))  # type: ignore[attr-defined]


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


@inlined
def clear(values: Array) -> None:
    """Fill contiguous `values` with zeros, in one run. Assigning to a slice would go row by row."""
    flat = values.flat
    for place in range(values.size):
        flat[place] = 0


@inlined
def is_size(length: int, sized: Sized) -> bool:
    """Code behind this test is compiled for that one `length`, so its loops over two or three things are unrolled."""
    return length == len(sized)
