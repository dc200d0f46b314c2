"""Spreading calls over this machine or a Dask cluster. Either way, a process that dies loses no call."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any
from uuid import uuid4

from rubi_envs.core.errors import InputError
from rubi_envs.runtime.extras import require_extra

ATTEMPTS = 2
SAME_EVERYWHERE = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "PYTHONHASHSEED": "6640",
}
"""These fix the order of sums and of sets."""
# The answers get standard output to themselves before anything is imported that might print.
SERVE = "import os; out = os.dup(1); os.dup2(2, 1); from rubi_agents.bench.processes.server import serve; serve(out)"


class Workers:
    """Makes calls, each in a process of its own. Use it in a `with` block, which ends the processes.

    Args:
        jobs: How many calls run at once on this machine.
        scheduler: The address of a Dask scheduler, whose workers then make the calls.
    """

    def __init__(self, jobs: int = 1, scheduler: str | None = None) -> None:
        self._pool, self._scheduler, self._exits = uuid4().hex, scheduler, ExitStack()
        self._lost: tuple[type[Exception], ...] = ()
        self._executor = self._cluster(scheduler) if scheduler else self._threads(jobs)

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def each(self, calls: Sequence[Callable[[], Any]]) -> Iterator[tuple[int, Any]]:
        """Yield each call's number and result as it ends. The result is None if its process died in every attempt."""
        numbers = {self._executor.submit(partial(_attempt, self._pool, call)): it for it, call in enumerate(calls)}
        for future in as_completed(numbers):
            yield numbers.pop(future), self._result(future)

    def _result(self, future: Future) -> Any:
        try:
            return future.result()
        except self._lost:
            return None
        except Exception as error:
            if not self._scheduler:
                raise
            raise InputError(
                f"the cluster at {self._scheduler} failed with {type(error).__name__}: {error}; "
                "the same command goes on from here"
            ) from error

    def _threads(self, jobs: int) -> Executor:
        executor = self._exits.enter_context(ThreadPoolExecutor(jobs))
        self._exits.callback(_close, self._pool)
        self._exits.callback(executor.shutdown, wait=False, cancel_futures=True)
        return executor

    def _cluster(self, address: str) -> Executor:
        require_extra("dask", "distributed")
        from distributed import Client, KilledWorker

        try:
            client = self._exits.enter_context(Client(address, timeout=10, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(f"there is no Dask scheduler at {address}: {error}") from None

        @self._exits.callback
        def close_everywhere() -> None:
            with suppress(Exception):  # The cluster may be gone, and then so are its processes.
                client.run(_close, self._pool, on_error="ignore")

        # Dask itself gives the call of a lost worker to another, until that call has been on several lost workers.
        self._lost = (KilledWorker,)
        return client.get_executor(pure=False)


class _Pool:
    """One benchmark's servers in this process. It is the one place where a call is tried again."""

    def __init__(self) -> None:
        self._servers: list[subprocess.Popen] = []
        self._idle: list[subprocess.Popen] = []
        self._libraries: list[str] = []
        self._lock, self._closed = threading.Lock(), False

    def call(self, call: Callable[[], Any]) -> Any:
        for _ in range(ATTEMPTS):
            server: Any = self._take()
            try:
                pickle.dump((self._libraries, pickle.dumps(call)), server.stdin)
                server.stdin.flush()
                result, libraries = pickle.load(server.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                if not self._closed and hasattr(os, "killpg"):
                    with suppress(OSError):  # The server is gone, and its call must not live on.
                        os.killpg(server.pid, signal.SIGKILL)
                continue
            with self._lock:
                self._libraries = list(dict.fromkeys(self._libraries + libraries))
                self._idle.append(server)
            if result is not None:
                return result
        return None

    def _take(self) -> subprocess.Popen:
        with self._lock:
            if self._closed:
                raise RuntimeError("the benchmark has ended")
            if self._idle:
                return self._idle.pop()
            self._servers.append(
                subprocess.Popen(
                    [sys.executable, "-P", "-c", SERVE],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | SAME_EVERYWHERE | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                    start_new_session=True,
                )
            )
            return self._servers[-1]

    def close(self) -> None:
        with self._lock:
            self._closed = True
        server: Any
        for server in self._servers:
            with suppress(OSError):
                pickle.dump(None, server.stdin)
                server.stdin.close()
        for server in self._servers:
            server.wait()
            server.stdout.close()


_POOLS: dict[str, _Pool] = {}


def _attempt(pool: str, call: Callable[[], Any]) -> Any:
    return _POOLS.setdefault(pool, _Pool()).call(call)


def _close(pool: str) -> None:
    _POOLS.setdefault(pool, _Pool()).close()
