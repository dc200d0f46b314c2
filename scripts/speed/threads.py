"""`threads=` on large batches: two threads to one, and all the cores if there are more. It needs an idle machine."""

import os
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from measuring import Report
from rubi_agents.rewards import shaped

from rubi_envs import make_batch

TARGETS = {2: 1.7, 16: 10}
REPEATS = 3
CASES = [
    ("Switch2", 65_536, 64, ("local", "team", "difference", "history")),
    ("Vaults64", 1024, 32, ("local", "difference", "counterfactual")),
    ("Relay96", 1024, 48, ("local", "difference")),
    ("DeepVaults48", 1024, 48, ("local",)),
    ("ATFMPRounds2000", 8, 32, ("local", "difference")),
    ("ATFMP", 4, 4, ("local", "difference")),
    ("ATFMP", 1, 8, ("local", "difference")),
]
"""A task, its worlds for every four cores, the steps that are timed, which make whole episodes, and rewards."""


def measure(report: Report) -> None:
    cores = len(os.sched_getaffinity(0))
    counts = sorted({1, 2, cores})
    for name, worlds, steps, rewards in CASES:
        worlds *= -(-cores // 4) if worlds > 1 else 1
        options = {"scenario": report.day} if name == "ATFMP" else {}
        for reward in rewards:
            batches = [shaped(make_batch(f"rubi/{name}-v0", worlds, threads=it, **options), reward) for it in counts]
            timers = [_timer(batch, steps) for batch in batches]
            # In turns, so that a change in the machine's speed falls on all alike.
            seconds = list(map(statistics.median, zip(*([it() for it in timers] for _ in range(REPEATS)), strict=True)))
            case = f"{name} × {worlds:,}, {reward}"
            report.figure(f"{case}, one thread", steps * batches[0].acting.size / seconds[0] / 1e6, "M agent-steps/s")
            for threads, taken in zip(counts[1:], seconds[1:], strict=True):
                if threads in TARGETS and worlds > 1:
                    report.ratio(f"{case}, {threads} threads", seconds[0] / taken, least=TARGETS[threads])
                else:
                    report.figure(f"{case}, {threads} threads", seconds[0] / taken, "×")


def _timer(batch: Any, steps: int) -> Callable[[], float]:
    """A function that gives the seconds for so many `steps` of `batch`, under random actions drawn beforehand."""
    script = np.random.default_rng(0).integers(batch.action_count, size=(min(steps, 8), *batch.acting.shape))
    batch.reset(seed=0)
    batch.step(script[0])

    def seconds() -> float:
        start = time.perf_counter()
        for step in range(steps):
            batch.step(script[step % len(script)])
        return time.perf_counter() - start

    return seconds
