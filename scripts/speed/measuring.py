"""Timers, and the report that holds ratios to their targets."""

import os
import runpy
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rubi_envs import Batch
from rubi_envs.atfmp import Scenario, generate, load_scenario

UNTUNED_SEED = 2027


class Report:
    def __init__(self, day: Path | None) -> None:
        self._day = day
        self.missed: list[str] = []

    @cached_property
    def day(self) -> Scenario:
        return load_scenario(self._day) if self._day else generate(20_000, UNTUNED_SEED)

    def figure(self, name: str, value: float, unit: str) -> None:
        print(f"  {name:<64}{value:>14,.{0 if value >= 100 else 2}f} {unit}", flush=True)

    def ratio(self, name: str, value: float, least: float = 0, most: float = np.inf) -> None:
        met = least <= value <= most
        self.figure(name, value, f"× (target {f'≥ {least:g}' if least else f'≤ {most:g}'}{'' if met else ', MISSED'})")
        if not met:
            self.missed.append(name)


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def rate(work: Callable[[], float], seconds: float = 0.4) -> float:
    """Units a second, of `work` that returns how many it did: the median of five spells, after a warm-up call."""
    work()
    rates = []
    for _ in range(5):
        done, start = 0.0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds:
            done += work()
        rates.append(done / elapsed)
    return statistics.median(rates)


def parallel_rate(env: Any, count_agents: bool = False, most_steps: int = 1000, seconds: float = 0.4) -> float:
    """Steps (or agent-steps) a second of a ParallelEnv, resets included, under random actions drawn beforehand."""
    random = np.random.default_rng(0)
    env.reset(seed=0)
    sizes = [env.action_space(agent).n for agent in env.agents]
    draws = random.integers(sizes, size=(int(np.clip(20_000 // len(sizes), 2, most_steps)), len(sizes))).tolist()
    script = [dict(zip(env.agents, row, strict=True)) for row in draws]

    def play() -> float:
        agent_steps = 0
        for actions in script:
            acting = len(env.agents)
            if not acting:
                acting = len(env.reset()[0])
            agent_steps += acting
            env.step(actions if acting == len(actions) else {agent: actions[agent] for agent in env.agents})
        return agent_steps if count_agents else len(script)

    return rate(play, seconds)


def batch_rate(batch: Batch, seconds: float = 0.4) -> float:
    """World-steps a second under random actions drawn beforehand."""
    batch.reset(seed=0)
    choices = batch.action_space(batch.possible_agents[0]).n  # type: ignore[attr-defined]
    script = np.random.default_rng(0).integers(
        choices, size=(np.clip(10**6 // batch.acting.size, 2, 200), *batch.acting.shape)
    )

    def play() -> float:
        for actions in script:
            batch.step(actions)
        return len(script) * batch.worlds

    return rate(play, seconds)


def peak_megabytes(work: Callable[[], object]) -> float:
    """What `work` allocates at its peak through Python and numpy."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def peer_python(name: str, requirements: list[str]) -> Path:
    """The Python of a peer's own virtual environment."""
    prepare = runpy.run_path(str(Path(__file__).parents[1] / "environments.py"))["prepare"]
    return prepare(f".venv-{name}", requirements) / "python"


def process_cost(*arguments: str | Path) -> tuple[float, float]:
    """Wall seconds and peak megabytes of a Python process."""
    # A child's peak starts from its parent's size, so the measuring is left to a small process in between.
    meter = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    seconds, megabytes = subprocess.check_output([sys.executable, "-c", meter, sys.executable, *arguments]).split()
    return float(seconds), float(megabytes)
