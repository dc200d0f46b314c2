"""A pool of threads that stay in compiled code, so that handing them a kernel takes no GIL.

Numba's own `prange` would not do: its threads are set once for the whole process, and each of its back ends either
dies in a forked child, or aborts when two Python threads use it, or needs a further library.

The threads share one array, the **board**. A job is cut into spans, each with a ticket there, and whoever takes a
ticket runs that span. The calling thread takes tickets too, so a thread that wakes late holds no one up.
"""

import os
import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numba
import numpy as np

from rubi_envs.jit import native
from rubi_envs.jit.decorators import Array, direct, inlined, lean_kernel
from rubi_envs.jit.native import Span, add, exchange, read

SPANS_FOR_A_THREAD = 16
SPINS = 400_000
"""How often a thread looks at the board before it sleeps: about 0.1 ms, which covers the gaps within one step."""
LINE = 16
"""Cells that different threads write to are this far apart, in different cache lines."""
POSTED, FINISHED = 0, LINE  # Counts of jobs.
SPANS_LEFT, TOTAL, FAILURES = range(2 * LINE, 2 * LINE + 3)
THREADS, CALLER, KERNEL, ARGUMENTS, COUNT, SPANS = range(3 * LINE, 3 * LINE + 6)
ASLEEP, LOCK = 4 * LINE, 4 * LINE + 1  # Those of the calling thread. The others' follow, and then the tickets.
STOP = -1


class Job:
    """A `kernel` made ready for any pool, and for arguments of the same types as these `arguments`."""

    def __init__(self, kernel: Any, arguments: tuple[Any, ...]) -> None:
        self.alone = direct(kernel, Span(0, 0, 0), *arguments)
        compiled = next(it for it in kernel.overloads.values() if it.entry_point is self.alone)
        if compiled.signature.return_type not in (numba.none, numba.int64):
            raise TypeError(f"{kernel.__name__} must return a count or nothing, not {compiled.signature.return_type}")
        self.address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
        self.post = direct(_post, np.zeros(1, np.int64), 0, 0, 0, arguments)


class Pool:
    """So many `threads`, the caller's among them. The others start with the first job, and end with the pool.

    A copy, a pickle and a forked process each start their own.
    """

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._running: tuple[int, Any, Array] = 0, None, np.zeros(0, np.int64)
        self._helpers: tuple[int, Any] = 0, None

    def __reduce__(self) -> tuple[Any, ...]:
        return Pool, (self.threads,)

    def spans(self, count: int) -> int:
        """Into how many spans `count` worlds are cut."""
        return min(count, self.threads * SPANS_FOR_A_THREAD)

    def run(self, job: Job, count: int, arguments: tuple[Any, ...]) -> int:
        """Run `job` with `arguments` on all spans of `count` worlds, and return the sum of its results."""
        if self._running[0] != os.getpid():
            self._start()
        _, in_use, board = self._running
        if in_use.locked():  # By another Python thread, for a batch that was made from the same one.
            return job.alone((0, 0, count), *arguments) or 0
        with in_use:
            total = job.post(board, job.address, count, self.spans(count), arguments)
        if total == native.FAILED:
            raise RuntimeError("a kernel failed on one of its threads: with threads=1, it will say why")
        return total

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """`function` of each of `items`. Python needs the GIL, so this has ordinary threads of its own."""
        if self._helpers[0] != os.getpid():
            self._helpers = os.getpid(), ThreadPoolExecutor(self.threads - 1, "rubi")
        results, places = [None] * len(items), iter(range(len(items)))

        def work() -> None:
            for place in places:
                results[place] = function(items[place])

        offers = [self._helpers[1].submit(work) for _ in range(min(self.threads, len(items)) - 1)]
        try:
            work()
        finally:
            # No one waits for a helper that has not started, so `function` may itself call `map`.
            started = [offer for offer in offers if not offer.cancel()]
            wait(started)
        for offer in started:
            offer.result()
        return results

    def _start(self) -> None:
        board = np.zeros(ASLEEP + self.threads * (LINE + SPANS_FOR_A_THREAD), np.int64)
        board[THREADS] = self.threads
        _make_locks(board)
        serve, workers = direct(_serve, board, 0), list[threading.Thread]()
        weakref.finalize(self, _end, os.getpid(), board, workers, direct(_stop, board), direct(_free_locks, board))
        for number in range(1, self.threads):
            worker = threading.Thread(target=serve, args=(board, number), name=f"rubi-{number}", daemon=True)
            worker.start()
            workers.append(worker)
        self._running = os.getpid(), threading.Lock(), board


def _end(process: int, board: Array, workers: list[threading.Thread], stop: Callable, free_locks: Callable) -> None:
    if process == os.getpid():
        stop(board)
        if threading.current_thread() not in workers:  # The garbage collector may run on any thread.
            for worker in workers:
                worker.join()
            free_locks(board)


@lean_kernel
def _post(board: Array, kernel: int, count: int, spans: int, arguments: tuple[Any, ...]) -> int:
    board[CALLER], board[ARGUMENTS] = native.pack(arguments)
    board[KERNEL], board[COUNT], board[SPANS] = kernel, count, spans
    board[SPANS_LEFT], board[TOTAL], board[FAILURES] = spans, 0, 0
    finished = read(board, FINISHED)
    for span in range(spans):
        exchange(board, _ticket(board, span), 1)
    add(board, POSTED, 1)
    for thread in range(1, min(board[THREADS], spans)):
        _wake(board, thread)
    _work(board, 0)
    _wait(board, 0, FINISHED, finished)
    return native.FAILED if read(board, FAILURES) else read(board, TOTAL)


@lean_kernel
def _serve(board: Array, thread: int) -> None:
    posted = read(board, POSTED)
    while posted != STOP:
        _work(board, thread)
        _wait(board, thread, POSTED, posted)
        posted = read(board, POSTED)


@lean_kernel
def _stop(board: Array) -> None:
    exchange(board, POSTED, STOP)
    for thread in range(1, board[THREADS]):
        _wake(board, thread)


@lean_kernel
def _make_locks(board: Array) -> None:
    for thread in range(board[THREADS]):
        board[LOCK + thread * LINE] = native.new_lock()
        native.acquire(board[LOCK + thread * LINE], 1)


@lean_kernel
def _free_locks(board: Array) -> None:
    for thread in range(board[THREADS]):
        native.release(board[LOCK + thread * LINE])
        native.free_lock(board[LOCK + thread * LINE])


@inlined
def _ticket(board: Array, span: int) -> int:
    return ASLEEP + board[THREADS] * LINE + span


@inlined
def _work(board: Array, thread: int) -> None:
    """Run this thread's own spans, whose worlds are still in its cache; then what is left of the others', backwards."""
    spans = read(board, SPANS)
    start, end = thread * spans // board[THREADS], (thread + 1) * spans // board[THREADS]
    for place in range(start, start + spans):
        span = place if place < end else (start + end - 1 - place) % spans
        if read(board, _ticket(board, span)) and exchange(board, _ticket(board, span), 0):
            # The ticket may be for a later job than the one that woke this thread, so the job is read only now.
            first, last = span * board[COUNT] // board[SPANS], (span + 1) * board[COUNT] // board[SPANS]
            result = native.call(board[CALLER], board[KERNEL], board[ARGUMENTS], span, first, last)
            add(board, TOTAL, result)
            if result == native.FAILED:
                add(board, FAILURES, 1)
            if add(board, SPANS_LEFT, -1) == 1:
                add(board, FINISHED, 1)
                _wake(board, 0)


@inlined
def _wait(board: Array, thread: int, cell: int, old: int) -> None:
    """Return once `cell` no longer holds `old`. Whoever changes it must then wake this thread."""
    for _ in range(SPINS):
        if read(board, cell) != old:
            return
    while read(board, cell) == old:
        exchange(board, ASLEEP + thread * LINE, 1)
        # Whoever clears the flag releases the lock, so it must then be taken, even if the wait is over.
        if read(board, cell) == old or not exchange(board, ASLEEP + thread * LINE, 0):
            native.acquire(board[LOCK + thread * LINE], 1)


@inlined
def _wake(board: Array, thread: int) -> None:
    if read(board, ASLEEP + thread * LINE) and exchange(board, ASLEEP + thread * LINE, 0):
        native.release(board[LOCK + thread * LINE])
