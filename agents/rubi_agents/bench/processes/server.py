"""A process that starts a new process for each call.

No run then depends on what an earlier one left behind. The server holds the libraries that are slow to import, so where
it can fork, a new process costs milliseconds.
"""

import importlib
import multiprocessing
import os
import pickle
import queue
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from rubi_envs.jit.decorators import kernel

CAN_FORK = sys.platform == "linux"
PRELOADED = ("torch", "stable_baselines3", "tensordict", "torchrl", "sympy", "scipy", "numba", "pandas", "matplotlib")
"""Libraries that are safe to fork, and whose import draws nothing from the global generators."""
SECONDS_TO_EXIT = 5


def serve(out: int) -> None:
    """Answer the requests on standard input, on the file descriptor `out`, until the input ends."""
    requests: queue.SimpleQueue = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(os.dup(0), requests), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _start_numba()
    with os.fdopen(out, "wb") as answers:
        while True:
            libraries, call = requests.get()
            for name in libraries if CAN_FORK else ():
                with suppress(Exception):
                    importlib.import_module(name)
            pickle.dump(_in_new_process(call, out), answers)
            answers.flush()


@kernel
def _start_numba() -> int:
    """The first call of any kernel takes a fifth of a second, which each run would otherwise spend again."""
    return 0


def _listen(source: int, requests: queue.SimpleQueue) -> None:
    """The input ends even if the benchmark is killed outright. Its run would otherwise train on for no one."""
    with os.fdopen(source, "rb") as file, suppress(Exception):
        while request := pickle.load(file):
            requests.put(request)
    _stop()


def _stop() -> None:
    for child in multiprocessing.active_children():
        child.kill()
    if hasattr(os, "killpg"):
        os.killpg(os.getpid(), signal.SIGKILL)  # The server leads a group of its own, with whatever its runs started.
    os._exit(0)


def _in_new_process(call: bytes, out: int) -> tuple[Any, list[str]]:
    """The result of the pickled `call`, or None if its process died; and the libraries that it imported."""
    context: Any = multiprocessing.get_context("fork" if CAN_FORK else "spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_answer, args=(call, sender, out))
    process.start()
    sender.close()
    answer: tuple[Any, list[str]] = None, []
    with receiver, suppress(EOFError, OSError):
        # A process that the run started may hold the pipe open after the run has died.
        while not receiver.poll(1) and process.is_alive():
            pass
        if receiver.poll():
            answer = receiver.recv()
    process.join(SECONDS_TO_EXIT)
    process.kill()
    return answer


def _answer(call: bytes, sender: Connection, out: int) -> None:
    if CAN_FORK:
        os.close(out)  # Else the death of the server would go unnoticed while this process lives.
    known = set(sys.modules)
    result = pickle.loads(call)()
    sender.send((result, [it for it in sys.modules if it not in known and it.partition(".")[0] in PRELOADED]))
