"""The arguments `threads` and `device` of `make_batch`."""

from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.jit.executor import Executor

MAX_THREADS = 1024


def executor_for(id: str, devices: tuple[str, ...], threads: int, device: object) -> Executor | None:
    """What runs the task `id`, which has these `devices`, as the user asks. None stands for one thread of the CPU."""
    threads = whole_number("threads", threads, 1, MAX_THREADS)
    if threads > 1 and "cpu" not in devices:
        raise InputError(f"{id} cannot use threads=, which needs compiled rules: run several batches in processes")
    return Executor(threads) if threads > 1 else None
