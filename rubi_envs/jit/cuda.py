"""Running the same kernels on a GPU, with one thread for each world. It needs the extra `cuda`.

Torch owns all the memory, and kernels go on its current stream, so they are in order with the user's own work.
Under numba's simulator the tensors are on the CPU, and each simulated thread calls the kernel's CPU code.
"""

from contextlib import nullcontext
from functools import cache, lru_cache
from typing import Any

import numba.cuda
import numpy as np
import torch
from numba import config

from rubi_envs.jit.decorators import Array
from rubi_envs.jit.executor import Executor, Span

cuda: Any = numba.cuda
SIMULATED = bool(config.ENABLE_CUDASIM)  # type: ignore[attr-defined]
FEWEST_BLOCKS, LARGEST_BLOCK = 128, 64
"""A small batch is spread thinly, so that it reaches all of a GPU's processors. Numba warns of fewer blocks."""
TORCH_TYPES = {np.dtype(it): getattr(torch, it) for it in ("bool", "int64", "float32", "float64")}
NUMPY_TYPES = {theirs: ours for ours, theirs in TORCH_TYPES.items()}
WHOLE_TYPES = torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.uint16, torch.uint32, torch.uint64


class Resident:
    """A copy of `array` in the memory of `device`. Torch has no records, so it is kept as rows of bytes."""

    def __init__(self, array: Array, device: Any) -> None:
        self.shape, self.dtype = array.shape, array.dtype
        flat = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        self.bytes = torch.from_numpy(flat).to(device, copy=True)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        """A copy on the host, such as for drawing. If `key` starts with one world, only that is fetched."""
        first, *rest = key if isinstance(key, tuple) else (key,)
        if isinstance(first, int | np.integer):
            return self._on_host(self.bytes.view(len(self), -1)[int(first)], self.shape[1:])[tuple(rest)]
        return self._on_host(self.bytes, self.shape)[key]

    def _on_host(self, values: torch.Tensor, shape: tuple[int, ...]) -> Array:
        return values.numpy(force=True).copy().view(self.dtype).reshape(shape)


class CudaExecutor(Executor):
    """An Executor whose results are tensors on `device`, such as "cuda". It never waits for a kernel's count."""

    on_cpu = False

    def __init__(self, device: str) -> None:
        super().__init__()
        self.device = device
        self.memory = torch.empty(0, device="cpu" if SIMULATED else device).device
        """Where the tensors are, with the GPU's number."""

    def spans(self, count: int) -> int:
        return count

    def run(self, kernel: Any, count: int, *arguments: Any) -> Any:
        """Start `kernel` with `arguments` on `count` worlds. Return 1, since its counts may be anything."""
        if count:
            block = min(max(count // FEWEST_BLOCKS, 1), LARGEST_BLOCK)
            blocks = -(-count // block) if SIMULATED else max(-(-count // block), FEWEST_BLOCKS)
            with nullcontext() if SIMULATED else cuda.gpus[self.memory.index]:
                views = self._viewed(arguments)
                if kernel not in self._calls:
                    self._calls[kernel] = for_each_world(kernel).specialize(count, views)
                self._calls[kernel][blocks, block, self._stream()](count, views)
        return 1

    def put(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return _like(value, map(self.put, value))
        return Resident(value, self.memory) if isinstance(value, np.ndarray) else value

    def numbers(self, values: Any) -> Any:
        return self.as_array(values).to(torch.int64).contiguous()

    def floats(self, values: Any) -> Any:
        return values.to(torch.float64).contiguous()

    def as_array(self, values: Any) -> Any:
        if not isinstance(values, torch.Tensor):
            values = np.array(values)
            if values.dtype.kind not in "biuf":
                return values  # No tensor can hold them, and `is_whole` refuses them.
        return torch.as_tensor(values, device=self.memory)

    def is_whole(self, array: Any) -> bool:
        return isinstance(array, torch.Tensor) and array.dtype in WHOLE_TYPES

    def on_host(self, array: Any) -> Array:
        return array[...] if isinstance(array, Resident) else array.numpy(force=True)

    def empty(self, shape: tuple[int, ...], dtype: Any = np.float64) -> Any:
        return torch.empty(shape, dtype=TORCH_TYPES[np.dtype(dtype)], device=self.memory)

    def zeros(self, shape: tuple[int, ...], dtype: Any = np.float64) -> Any:
        return self.empty(shape, dtype).zero_()

    def copy(self, array: Any) -> Any:
        return self.as_array(array).clone(memory_format=torch.contiguous_format)

    def copy_below(self, whole: Any, limit: int) -> Any:
        """As on the CPU, which takes waiting for one flag. A CUDA graph cannot wait, so there a wrong number is 0."""
        whole = self.numbers(whole)
        wrong = (whole < 0) | (whole >= limit)
        if self.memory.type == "cuda" and torch.cuda.is_current_stream_capturing():
            return whole.masked_fill(wrong, 0)
        return None if wrong.any() else whole.clone()

    def _stream(self) -> Any:
        handle = 0 if SIMULATED else torch.cuda.current_stream(self.memory).cuda_stream
        return _external_stream(self.memory, handle) if handle else 0

    def _viewed(self, value: Any) -> Any:
        """`value` as a kernel takes it, on the same memory."""
        if isinstance(value, tuple):
            return _like(value, map(self._viewed, value))
        if isinstance(value, Resident):
            memory, dtype = value.bytes, value.dtype
        elif isinstance(value, torch.Tensor):
            memory, dtype = value, NUMPY_TYPES[value.dtype]
        elif isinstance(value, np.ndarray):
            raise TypeError("a kernel on a GPU was given an array on the host")
        else:
            return value
        if SIMULATED:
            return memory.numpy().view(dtype).reshape(value.shape)
        return _device_array(self.memory, memory.data_ptr(), tuple(value.shape), dtype)


@cache
def for_each_world(kernel: Any) -> Any:
    """A CUDA kernel that takes `(count, arguments)`, and calls `kernel` with a span of one world on each thread."""

    @cuda.jit
    def launch(count: int, arguments: tuple[Any, ...]) -> None:
        world = cuda.grid(1)
        if world < count:
            kernel(Span(world, world, world + 1), *arguments)

    return launch


@lru_cache(1024)
def _device_array(device: Any, address: int, shape: tuple[int, ...], dtype: Any) -> Any:
    """A view that owns nothing. Torch hands out the same addresses step after step, so most are found again."""
    return cuda.from_cuda_array_interface({"version": 2, "data": (address, False), "shape": shape, "typestr": dtype})


@lru_cache(64)
def _external_stream(device: Any, handle: int) -> Any:
    return cuda.external_stream(handle)


def _like(model: tuple[Any, ...], items: Any) -> tuple[Any, ...]:
    return model._make(items) if hasattr(model, "_make") else tuple(items)
