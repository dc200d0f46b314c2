"""The process-wide random generators, which other people's environments may draw from."""

import ctypes
import pickle
import random
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

MERSENNE_BYTES = 625 * 4
LISTENING_SECONDS, QUIET_SECONDS = 0.1, 10


class GlobalGenerators(NamedTuple):
    """A snapshot. Two are equal if no one drew between them."""

    python: Any
    numpy: bytes
    torch: bytes | None

    @staticmethod
    def now() -> "GlobalGenerators":
        torch = sys.modules.get("torch")
        return GlobalGenerators(
            random.getstate(), _numpy_state(), torch.get_rng_state().numpy().tobytes() if torch else None
        )

    def restore(self, now: "GlobalGenerators | None" = None) -> None:
        """Those that are the same `now` are left alone."""
        if not now or now.python != self.python:
            random.setstate(self.python)
        if not now or now.numpy != self.numpy:
            np.random.set_state(pickle.loads(self.numpy))  # noqa: NPY002
            _last_seen.clear()
        if self.torch and (not now or now.torch != self.torch):
            torch = sys.modules["torch"]
            torch.set_rng_state(torch.frombuffer(bytearray(self.torch), dtype=torch.uint8))


_last_seen: dict[bytes, bytes] = {}


def _numpy_state() -> bytes:
    """Asking numpy takes longer than a step of a small environment, and seeing that nothing was drawn does not."""
    bits = np.random.get_bit_generator()  # type: ignore[attr-defined]
    memory = ctypes.string_at(bits.ctypes.state_address, MERSENNE_BYTES) if type(bits) is np.random.MT19937 else b""
    if memory in _last_seen:
        return _last_seen[memory]
    state: Any = np.random.get_state(legacy=False)  # noqa: NPY002
    saved = pickle.dumps(state)
    _last_seen.clear()
    if memory and not state["has_gauss"]:  # A spare normal deviate can be drawn without a trace in that memory.
        _last_seen[memory] = saved
    return saved


_listened: dict[frozenset[threading.Thread], float] = {}
"""For the threads that were alive then: until when they count as quiet, or infinity if one of them drew."""


def another_thread_draws() -> bool:
    """Whether another thread uses the generators. Then they must not be put back, or its draws would repeat.

    Nothing records who drew, so this waits a moment and sees whether they move.
    """
    if threading.active_count() == 1:
        return False
    threads = frozenset(threading.enumerate())
    if _listened.get(threads, 0) < time.monotonic():
        before = GlobalGenerators.now()
        time.sleep(LISTENING_SECONDS)
        _listened.clear()
        _listened[threads] = time.monotonic() + QUIET_SECONDS if GlobalGenerators.now() == before else np.inf
    return _listened[threads] == np.inf


@contextmanager
def undisturbed(seed: int | None = None) -> Iterator[None]:
    """Whatever is drawn inside, the generators go on afterwards as if nothing had been.

    While another thread draws from them, they are left alone.

    Args:
        seed: If given, what the generators are seeded with inside.
    """
    if seed is not None and another_thread_draws():
        yield
        return
    before = GlobalGenerators.now()
    try:
        if seed is not None:
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
            if before.torch:
                sys.modules["torch"].default_generator.manual_seed(seed)
        yield
    finally:
        after = GlobalGenerators.now()
        if after != before and (seed is not None or not another_thread_draws()):
            before.restore(after)
