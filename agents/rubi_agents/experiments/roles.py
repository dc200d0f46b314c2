"""Nakahara and Osana's experiment: two learners on three tasks, under each way of sharing reward."""

import json
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from rubi_agents.curves import in_bins
from rubi_agents.roles import perform
from rubi_agents.statistics import Estimate, median
from rubi_agents.tabular.learning import LEARNERS
from rubi_agents.tabular.training import train_tabular
from rubi_envs import TASKS
from rubi_envs.core.errors import whole_number
from rubi_envs.core.registry import make_parallel
from rubi_envs.files.output import staged
from rubi_envs.grid import shortest_episode
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.jobs import map_in_processes
from rubi_envs.runtime.progress import Progress, silent

REWARDS = ("local", "designer", "history", "counterfactual", "difference", "team")
PAPER = {
    # Steps at trial 1,000,000 with no sharing, the designer's rule and the history rule. Where its text gives two
    # figures for one case, both are here.
    "rubi/Switch2-v0": (("60", "12", "11"), ("12", "11", "10")),
    "rubi/Switch3-v0": (("103", "10", "35 or 48"), ("46", "11", "18")),
    "rubi/Transport-v0": (("118", "24", "23 or 24"), ("26", "25", "22")),
}
RESULTS, FIGURE = FILES = ("roles.json", "roles.png")


class Case(NamedTuple):
    """`steps` is the median over seeds of the last trials' mean length; `with_roles` counts seeds."""

    task: str
    learner: str
    reward: str
    steps: Estimate
    with_roles: int
    paper: str
    optimum: int
    steps_by_seed: list[float]
    curves: list[list[float]]


@dataclass
class Roles:
    trials: int
    seeds: int
    cases: list[Case]

    def save(self, folder: Path) -> None:
        with staged(folder) as scratch:
            document = {"format": 1, **vars(self), "cases": [case._asdict() for case in self.cases]}
            (scratch / RESULTS).write_text(json.dumps(document).replace("NaN", "null"))
            _draw(self).savefig(scratch / FIGURE)


def compare_sharing(trials: int, seeds: int, jobs: int = 1, progress: Progress = silent) -> Roles:
    trials, seeds = whole_number("trials", trials, 1), whole_number("seeds", seeds, 1)
    named = list(product(PAPER, LEARNERS, REWARDS))
    runs = []
    for run in map_in_processes(_run, ((*case, trials, seed) for case in named for seed in range(seeds)), jobs):
        runs.append(run)
        progress("Training", len(runs) / len(named) / seeds)
    optimum = {task: len(shortest_episode(TASKS[task].kwargs["layout"])) for task in PAPER}
    cases = []
    for number, (task, learner, reward) in enumerate(named):
        steps, roles, curves = map(list, zip(*runs[number * seeds : (number + 1) * seeds], strict=True))
        paper = dict(zip(REWARDS, PAPER[task][LEARNERS.index(learner)], strict=False)).get(reward, "")
        cases.append(Case(task, learner, reward, median(steps), sum(roles), paper, optimum[task], steps, curves))
    return Roles(trials, seeds, cases)


def _run(task: str, learner: str, reward: str, trials: int, seed: int) -> tuple[float, bool, list[float]]:
    training = train_tabular(make_parallel(task), learner, reward, trials, seed)
    roles = perform(make_parallel(task), training.policy).has_roles
    return training.final_steps, roles, in_bins(training.lengths)[1].round(2).tolist()


def _draw(roles: Roles) -> Figure:
    figure = Figure(figsize=(14, 8), dpi=100, layout="constrained")
    figure.suptitle(f"Steps in a trial: the median of {roles.seeds} seeds, with 95% intervals")
    grid = figure.subplots(len(LEARNERS), len(PAPER))
    trials: Array = in_bins(np.zeros(roles.trials))[0]
    for case in roles.cases:
        axes = grid[LEARNERS.index(case.learner), list(PAPER).index(case.task)]
        color = f"C{REWARDS.index(case.reward)}"
        middle, low, high = median(np.array(case.curves).T)
        axes.plot(trials, middle, color=color, label="no sharing" if case.reward == "local" else case.reward)
        axes.fill_between(trials, low, high, color=color, alpha=0.15, linewidth=0)
        if case.reward == REWARDS[-1]:
            axes.axhline(case.optimum, color="black", linestyle="--", linewidth=1, label="optimum")
            axes.set(title=f"{case.task}, {case.learner}", xlabel="Trial", yscale="log")
            axes.set_yticks((10, 20, 50, 100, 200, 500), (10, 20, 50, 100, 200, 500))
            axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False)
    return figure
