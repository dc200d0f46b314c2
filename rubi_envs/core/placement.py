"""The arguments `threads` and `device` of `make_batch`."""

import re
from importlib.util import find_spec

import numba

from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.jit.executor import Executor
from rubi_envs.runtime.devices import torch_device
from rubi_envs.runtime.extras import require_extra

MAX_THREADS = 1024


def executor_for(id: str, devices: tuple[str, ...], threads: int, device: object) -> Executor | None:
    """What runs the task `id`, which has these `devices`, as the user asks. None stands for one thread of the CPU."""
    threads, name = whole_number("threads", threads, 1, MAX_THREADS), str(device)
    if name == "cpu":
        if threads > 1 and "cpu" not in devices:
            raise InputError(f"{id} cannot use threads=, which needs compiled rules: run several batches in processes")
        return Executor(threads) if threads > 1 else None
    if not re.fullmatch(r"cuda(:\d+)?", name):
        raise InputError(f"device must be 'cpu', 'cuda' or one GPU, such as 'cuda:1', not {device!r}")
    if "cuda" not in devices:
        raise InputError(f"{id} runs only on the CPU: device='cuda' is for the grid tasks")
    if threads > 1:
        raise InputError("threads= is for the CPU, and cannot go with device='cuda'")
    if find_spec("torch") and not numba.config.ENABLE_CUDASIM:  # type: ignore[attr-defined]
        torch_device(name)  # Installing the extra would not help someone with no GPU.
    for module in ("torch", "numba_cuda"):
        require_extra("cuda", module)
    from rubi_envs.jit.cuda import CudaExecutor

    return CudaExecutor(name)
