"""Spreading runs over local processes or a Dask cluster. Either way, a worker that dies loses no run."""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from pathlib import Path

from joblib.externals.loky import ProcessPoolExecutor

from rubi_agents.bench.run import Record, Run, execute
from rubi_envs.core.errors import InputError
from rubi_envs.files.documents import read_json, write_document
from rubi_envs.runtime.extras import require_extra

DIED = {"error": "the run's process died more than once, as from a crash or from running out of memory"}
# As Dask sets them for its workers, so that sums and the order of sets come out the same in both.
SAME_EVERYWHERE = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "PYTHONHASHSEED": "6640",
}


def run_locally(runs: Sequence[Run], jobs: int) -> Generator[tuple[int, Record], None, None]:
    """Each run's number and record, as they finish. Each worker is a pool of its own, so a death has one suspect."""
    # A worker renews itself once it has grown, as by importing PyTorch. No run is lost by that.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    waiting, died_once = deque(range(len(runs))), set()
    idle = [_worker() for _ in range(min(jobs, len(runs)))]
    busy: dict[Future, tuple[ProcessPoolExecutor, int]] = {}
    try:
        while waiting or busy:
            while waiting and idle:
                busy[idle[-1].submit(execute, runs[waiting[0]])] = idle[-1], waiting[0]
                idle.pop(), waiting.popleft()
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                worker, number = busy.pop(future)
                broken = isinstance(future.exception(), BrokenExecutor)
                idle.append(_worker() if broken else worker)
                if broken and number not in died_once:
                    died_once.add(number)
                    waiting.appendleft(number)
                else:
                    yield number, DIED if broken else _record(future)
    finally:
        for worker in (*idle, *(worker for worker, _ in busy.values())):
            worker.shutdown(kill_workers=bool(busy))


def run_on_cluster(runs: Sequence[Run], address: str) -> Generator[tuple[int, Record], None, None]:
    """The same on a Dask cluster, which itself gives a dead worker's run to another."""
    require_extra("dask", "distributed")
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"there is no Dask scheduler at {address}: {error}") from None
    with client:
        numbers = {client.submit(_execute_apart, run, pure=False): number for number, run in enumerate(runs)}
        for future in as_completed(list(numbers), loop=client.loop):
            yield numbers[future], DIED if isinstance(future.exception(), KilledWorker) else _record(future)


def _execute_apart(run: Run) -> Record:
    """Execute a run in a new process, since a Dask worker's own threads draw from the global generator at any time."""
    import cloudpickle

    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch) / "record.json"
        command = [sys.executable, "-c", f"from {__name__} import _serve; _serve()", str(result), str(os.getpid())]
        variables = os.environ | SAME_EVERYWHERE | {"PYTHONPATH": os.pathsep.join(sys.path)}
        for _ in range(2):
            subprocess.run(command, input=cloudpickle.dumps(run), env=variables)
            if result.exists():
                return read_json(result)
    return DIED


def _serve() -> None:
    _die_with(int(sys.argv[2]))
    write_document(Path(sys.argv[1]), execute(pickle.load(sys.stdin.buffer)))


def _record(future: Future) -> Record:
    error = future.exception()
    return (
        {"error": f"the run could not be sent to a worker: {type(error).__name__}: {error}"}
        if error
        else future.result()
    )


def _worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, initializer=_die_with, initargs=(os.getpid(),), env=SAME_EVERYWHERE)


def _die_with(parent: int) -> None:
    """A worker whose command was killed outright would otherwise train on for no one."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
