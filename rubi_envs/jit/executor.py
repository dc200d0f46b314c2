"""Where a batch's kernels run, and where its arrays are."""

import copy
import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from math import prod
from typing import Any, Self

import numpy as np

from rubi_envs.jit.decorators import Array, at, clear, direct, lean_kernel
from rubi_envs.jit.native import Span
from rubi_envs.jit.recycling import Recycler
from rubi_envs.jit.threads import Job, Pool

SKIP = -1
"""In an array of worlds' numbers, a place that a kernel passes over."""
FEWEST_AGENTS = 2048
"""With fewer in a call, waking a thread takes longer than the work that it would take over."""
FEWEST_BYTES = 2**18
"""The same for copying and clearing."""
LARGE = 2**14
"""An array of fewer numbers is left to numpy."""
UNTOUCHED = 2**25
"""From so many bytes on, zeros come straight from the system, and cost nothing until they are written to."""


class Executor:
    """Runs kernels of the form `kernel(span, *arguments)` on the CPU. Each plays the worlds of its `Span`.

    A kernel writes only to its own worlds' rows, and to the row `span.number` of its scratch space, so the result is
    the same for any number of threads. It returns a count or nothing.

    An executor serves one batch or wrapper. It looks up a kernel's types once, so they must not change between calls.

    Args:
        threads: How many threads share each call.
    """

    device = "cpu"
    on_cpu = True

    def __init__(self, threads: int = 1) -> None:
        self.threads, self.worlds = threads, 0
        self._pool: Any = Pool(threads) if threads > 1 else None
        self._fewest_to_share, self._shares = sys.maxsize, False
        self._calls: dict[Any, Any] = {}
        self._jobs: dict[Any, Job] = {}
        self._recycler = Recycler()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_calls": {}, "_jobs": {}, "_recycler": Recycler()}

    def another(self, worlds: int, agents: int) -> Self:
        """An executor on the same threads or device, for so many `worlds` of so many `agents`."""
        other = copy.copy(self)
        other.worlds = worlds
        if self._pool:
            other._fewest_to_share = max(-(-FEWEST_AGENTS // agents), 2)
            other._shares = worlds * agents >= FEWEST_AGENTS
        return other

    def spans(self, count: int) -> int:
        """How many rows of scratch space a call on at most `count` worlds needs."""
        return self._pool.spans(count) if count >= self._fewest_to_share else 1

    def run(self, kernel: Any, count: int, *arguments: Any) -> Any:
        """Run `kernel` with `arguments` on `count` worlds, and return the sum of its counts."""
        if count >= self._fewest_to_share:
            return self._share(kernel, kernel, count, arguments)
        try:
            call = self._calls[kernel]
        except KeyError:
            call = self._calls[kernel] = direct(kernel, Span(0, 0, 0), *arguments)
        return call((0, 0, count), *arguments)

    def slices(self, count: int, each: int = 1) -> list[slice]:
        """`count` things in even parts for `map`: `each` for every thread, or one part if the batch is small."""
        parts = max(min(self.threads * each, count), 1) if self._shares else 1
        return [slice(*ends) for ends in pairwise(count * part // parts for part in range(parts + 1))]

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """`function` of each of `items`, on the threads. It is for Python that spends its time in long kernels."""
        return self._pool.map(function, items) if self._shares and len(items) > 1 else [function(it) for it in items]

    def put(self, value: Any) -> Any:
        """An array, or a tuple with arrays in it, where kernels can keep their state in it."""
        return value

    def numbers(self, values: Any) -> Any:
        """Whole `values` as kernels take them."""
        return np.ascontiguousarray(values, np.int64)

    def floats(self, values: Any) -> Any:
        """Real `values` as kernels take them."""
        return np.ascontiguousarray(values, np.float64)

    def as_array(self, values: Any) -> Any:
        """A user's `values` as an array of this executor's, without a copy if they are one."""
        return np.asarray(values)

    def is_whole(self, array: Any) -> bool:
        """Whether `array` has a type of whole numbers."""
        return array.dtype.kind in "iu"

    def on_host(self, array: Any) -> Array:
        """An `array` of this executor's, to be read in numpy."""
        return array

    def empty(self, shape: tuple[int, ...], dtype: Any = np.float64) -> Any:
        """As `np.empty`, for a result."""
        if shape[0] != self.worlds or prod(shape) < LARGE:
            return np.empty(shape, dtype)
        return self._recycler.empty(shape, dtype)

    def zeros(self, shape: tuple[int, ...], dtype: Any = np.float64) -> Any:
        """As `np.zeros`, for a result."""
        if shape[0] != self.worlds or not LARGE <= prod(shape) < UNTOUCHED // np.dtype(dtype).itemsize:
            return np.zeros(shape, dtype)
        zeros = self._recycler.empty(shape, dtype)
        if self._pool and zeros.nbytes >= FEWEST_BYTES:
            self._share(_clear, _clear, zeros.nbytes, (_bytes(zeros),))
        else:
            _bytes(zeros).fill(0)
        return zeros

    def copy(self, array: Any) -> Any:
        """A copy of `array`, as a result."""
        if array.size < LARGE or array.dtype.kind not in "biuf" or not array.flags.c_contiguous:
            return array.copy()
        other = self.empty(array.shape, array.dtype.type)
        if self._pool and array.nbytes >= FEWEST_BYTES and array.dtype.isnative:
            self._share(_copy, _copy, array.nbytes, (_bytes(array), _bytes(other)))
        else:
            other[...] = array
        return other

    def copy_below(self, whole: Any, limit: int) -> Any:
        """An int64 copy of an array of `whole` numbers; or None, unless all are from 0 up to `limit`."""
        if self._pool and whole.size >= LARGE and whole.flags.c_contiguous and whole.dtype.isnative:
            other = self.empty(whole.shape, np.int64)
            arguments = whole.ravel(), other.ravel(), limit
            return None if self._share((_copy_below, whole.dtype), _copy_below, whole.size, arguments) else other
        other = self.empty(whole.shape, np.int64)
        other[...] = whole
        return other if other.view(np.uint64).max() < limit else None  # Unsigned, a negative number is a huge one.

    def _share(self, key: Any, kernel: Any, count: int, arguments: tuple[Any, ...]) -> int:
        if key not in self._jobs:
            self._jobs[key] = Job(kernel, arguments)
        return self._pool.run(self._jobs[key], count, arguments)


def _bytes(array: Array) -> Array:
    return array.ravel().view(np.uint8)


@lean_kernel
def _clear(span: Span, target: Array) -> None:
    clear(target[span.first : span.last])


@lean_kernel
def _copy(span: Span, source: Array, target: Array) -> None:
    for place in range(span.last - span.first):
        target[at(span.first, place)] = source[at(span.first, place)]


@lean_kernel
def _copy_below(span: Span, source: Array, target: Array, limit: int) -> int:
    wrong: Any = 0
    for place in range(span.last - span.first):
        number = target[at(span.first, place)] = np.int64(source[at(span.first, place)])
        wrong += (number < 0) | (number >= limit)
    return wrong
