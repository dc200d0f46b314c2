"""Curran, Agogino and Tumer's experiment: what each way of grouping aircraft does to the plan and to the time."""

import json
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from rubi_wrappers import DifferenceRewards, Partition, TeamReward

from rubi_agents.atfmp import solve
from rubi_agents.atfmp.plan import cut
from rubi_agents.atfmp.rubi_method import MAX_DELAY, probed
from rubi_agents.atfmp.shared_sectors import SharedSectors
from rubi_agents.epsilon_greedy import epsilon_greedy
from rubi_envs import Batch
from rubi_envs.atfmp import Scenario
from rubi_envs.atfmp.task import AirTraffic
from rubi_envs.core.errors import whole_number
from rubi_envs.files.output import staged
from rubi_envs.runtime.jobs import map_in_processes
from rubi_envs.runtime.progress import Progress, silent

GROUP_SIZES = (25, 100, 400, 1600, 6400)
GROUPINGS = {"RUBI": "#1769aa", "shared sectors": "#e08214", "shuffled": "#9aa0a6"}
WHOLE, LOCAL, TEAM = "no partition", "local reward", "team reward"
RESULTS, FIGURE = FILES = ("atfmp.json", "atfmp.png")


class Row(NamedTuple):
    """One method's result. Only the ε-greedy learners have a time, and only partitions have groups."""

    method: str
    delay: float
    cut: float
    step_milliseconds: float | None = None
    max_size: int | None = None
    groups: int | None = None
    groups_of_several: int | None = None


@dataclass
class Comparison:
    flights: int
    steps: int
    seed: int
    independent_groups: dict[str, int]
    rows: list[Row]

    def save(self, folder: Path) -> None:
        with staged(folder) as scratch:
            document = {"format": 1, **vars(self), "rows": [row._asdict() for row in self.rows]}
            (scratch / RESULTS).write_text(json.dumps(document, indent=1))
            _draw(self).savefig(scratch / FIGURE)


def compare_partitions(
    scenario: Scenario, steps: int, seed: int = 0, jobs: int = 1, progress: Progress = silent
) -> Comparison:
    """Every ε-greedy run has the same settings and `steps`, and is scored by the choices that it ends with."""
    steps = whole_number("steps", steps, 1)
    rubi, sectors = probed(scenario, MAX_DELAY, seed, progress), SharedSectors(scenario)
    flights = len(scenario.flights)
    runs: list[tuple[str, int | None, Partition | None]] = []
    for size in [size for size in GROUP_SIZES if size < flights] or [flights]:
        found = rubi.partition(max_size=size)
        partitions = found, sectors.partition(max_size=size), found.shuffled(seed)
        runs += [(name, size, partition) for name, partition in zip(GROUPINGS, partitions, strict=True)]
    runs += [(name, None, None) for name in (WHOLE, LOCAL, TEAM)]
    rows = []
    for row in map_in_processes(_learn, ((scenario, steps, seed, *run) for run in runs), jobs):
        rows.append(row)
        progress("Comparing", len(rows) / len(runs))
    plan = solve(scenario, seed=seed, progress=progress)
    yardsticks = {"greedy": plan.greedy_delay, "log-linear": plan.delay, "lower bound": plan.bound}
    rows += [Row(name, delay, cut(delay, plan.greedy_delay)) for name, delay in yardsticks.items()]
    independent = {"RUBI": len(rubi.partition()), "shared sectors": len(sectors.partition())}
    return Comparison(flights, steps, seed, independent, rows)


def _learn(
    scenario: Scenario, steps: int, seed: int, method: str, size: int | None, partition: Partition | None
) -> Row:
    task = AirTraffic(scenario=scenario, max_delay=MAX_DELAY)
    env: Batch = (
        task
        if method == LOCAL
        else TeamReward(task)
        if method == TEAM
        else DifferenceRewards(task, partition=partition)
    )
    next(epsilon_greedy(env, 1, seed))  # Compiling is not to be timed.
    start = time.perf_counter()
    (choices,) = deque(epsilon_greedy(env, steps, seed), maxlen=1)
    milliseconds = 1000 * (time.perf_counter() - start) / steps
    counts = (len(partition), sum(len(group) > 1 for group in partition)) if partition else (None, None)
    delay = task.airspace.total(task.airspace.schedule(choices))
    return Row(
        method,
        delay,
        cut(delay, task.airspace.total(task.airspace.greedy())),
        milliseconds,
        size,
        *counts,
    )


def _draw(comparison: Comparison) -> Figure:
    figure = Figure(figsize=(13, 5.5), dpi=100, layout="constrained")
    figure.suptitle(
        f"{comparison.flights:,} flights, {comparison.steps:,} steps of learning; labels give the largest group"
    )
    cuts, times = figure.subplots(1, 2)
    for axes, field, scale in ((cuts, "cut", 100), (times, "step_milliseconds", 1)):
        for method, color in GROUPINGS.items():
            points = [
                (row.groups_of_several, scale * getattr(row, field), row.max_size)
                for row in comparison.rows
                if row.method == method
            ]
            axes.plot(*list(zip(*points, strict=True))[:2], "o-", color=color, label=method)
            for groups, value, size in points if method != "shuffled" else []:
                axes.annotate(f"{size:,}", (groups, value), (5, 3), textcoords="offset points", fontsize=8, color=color)
        levels = [row for row in comparison.rows if row.groups is None and getattr(row, field) is not None]
        for row, color in zip(levels, ("C2", "C4", "C3", "C5", "C9", "black"), strict=False):
            label = f"{row.method}, {scale * getattr(row, field):.1f}"
            axes.axhline(scale * getattr(row, field), color=color, linestyle="--", linewidth=1, label=label)
        axes.set(xscale="log", xlabel="Number of groups, aircraft on their own apart")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize=9, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.12))
    # A learner that ends far worse than greedy would squash the rest, so it shows in the legend only.
    cuts.set(ylabel="Cut in delay against greedy (%)", ylim=(max(cuts.get_ylim()[0], -30), None))
    times.set(ylabel="Time for a step (ms)", ylim=(0, None))
    return figure
