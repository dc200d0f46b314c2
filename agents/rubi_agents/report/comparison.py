"""Benchmarks' folders as one comparison."""

import json
from collections import defaultdict
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from rubi_agents import statistics
from rubi_agents.bench.cells import Cell, identity
from rubi_agents.bench.folder import Folder
from rubi_agents.report.entrants import ANCHORS, Entrant, Result, Task
from rubi_agents.report.shipped import shipped_entrants
from rubi_agents.statistics import Estimate
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array

BASELINE = " (baseline)"
SMALLEST_GAP = 0.1
"""A credit gap is shown only if it spans this much of the scale. Divided by less, any score looks dramatic."""
NOT_RUN = "not run yet: give the same rubi bench command again"


class Comparison:
    """The benchmarks in the folders `paths`, and with `baselines` the shipped results on the same tasks.

    Attributes:
        folders: The benchmarks.
        tasks: By name.
        entrants: By name, the best first, and those that have no rank last.
        ranked: The names of the entrants that are whole on every task.
    """

    def __init__(self, paths: Sequence[str | PathLike[str]], baselines: bool = True) -> None:
        self.folders = [Folder(path) for path in {Path(path).resolve(): path for path in paths}.values()]
        self.tasks: dict[str, Task] = {}
        self.entrants: dict[str, Entrant] = {}
        repeated = self._repeated()
        for folder in self.folders:
            for cell in folder.contents.cells:
                self._add(folder, cell, f"{cell.label} ({folder.path})" if cell.label in repeated else cell.label)
        if not self.tasks:
            raise InputError("there is nothing to report: give the folder of a benchmark that has runs")
        if baselines:
            self.entrants |= {name + BASELINE: it for name, it in shipped_entrants(self.tasks.values()).items()}
        self.entrants = dict(sorted(self.entrants.items(), key=lambda item: self._standing(item[0])))
        self.ranked = [name for name, entrant in self.entrants.items() if all(map(entrant.is_whole, self.tasks))]

    def normalised(self, name: str) -> list[Array]:
        """For each task on which the entrant `name` is whole, its runs' scores from 0 to 1."""
        entrant = self.entrants[name]
        return [task.normalised(entrant.scores(it)) for it, task in self.tasks.items() if entrant.is_whole(it)]

    def anchors(self, task: str) -> tuple[str, str] | None:
        """The entrants at 0 and at 1 of the credit gap on `task`, if they differ clearly.

        They are the folders' own if those have both with several seeds, and otherwise the shipped ones.
        """
        for shipped in False, True:
            found: dict[str, str] = {}
            for name, it in sorted(self.entrants.items(), key=lambda item: (item[1].algorithm != "ppo", item[0])):
                if it.is_baseline == shipped and task in it.anchors and it.is_whole(task) and len(it.runs[task]) > 1:
                    found.setdefault(it.anchors[task], name)
            if len(found) == len(ANCHORS):
                bottom, top = (found[reward] for reward in ANCHORS)
                low, high = (self.tasks[task].normalised(self.entrants[it].scores(task)) for it in (bottom, top))
                clear = statistics.clearly_above(high, low) and high.mean() - low.mean() >= SMALLEST_GAP
                return (bottom, top) if clear else None
        return None

    def gap_closed(self, name: str, task: str, anchors: tuple[str, str]) -> Estimate:
        """How much of the credit gap between the `anchors` the entrant `name` closes on `task`."""
        if name in anchors:
            return Estimate(float(anchors.index(name)), np.nan, np.nan)
        return statistics.fraction_between(*(self.entrants[it].scores(task) for it in (name, *anchors)))

    def families(self) -> dict[str, list[Task]]:
        """By a title, tasks that differ only in the size of the team, the smallest first."""
        groups: dict[str, dict[int, Task]] = defaultdict(dict)
        for task in self.tasks.values():
            if family := task.facts["family"]:
                size, options = task.facts["agents"], task.facts["given"]["options"]
                others = [f"{name}={value}" for name, value in sorted(options.items()) if value != size]
                groups[" ".join([family, *others])].setdefault(size, task)
        return {title: [tasks[size] for size in sorted(tasks)] for title, tasks in groups.items() if len(tasks) > 1}

    def _repeated(self) -> set[str]:
        """The labels that stand for different entrants in different folders."""
        tasks, meanings = defaultdict(list), defaultdict(set)
        for folder in self.folders:
            for cell in folder.contents.cells:
                _, *parts = folder.contents.described(cell).values()
                tasks[cell.label].append(cell.task)
                meanings[cell.label].add(json.dumps(list(map(identity, parts)), sort_keys=True))
        return {label for label, on in tasks.items() if len(set(on)) < len(on) or len(meanings[label]) > 1}

    def _add(self, folder: Folder, cell: Cell, name: str) -> None:
        facts, algorithm, reward = folder.contents.described(cell).values()
        task = self.tasks.setdefault(cell.task, Task(cell.task, facts, facts["has_scale"]))
        if task.steps != facts["steps"]:
            raise InputError(
                f"{folder.path}: {cell.task} had {facts['steps']:,} steps, and {task.steps:,} in another folder; "
                "a comparison needs equal budgets"
            )
        if task.facts["definition"] != facts["definition"]:
            raise InputError(f"{folder.path}: {cell.task} had other code, options or files in another folder")
        entrant, ended = self.entrants.setdefault(name, Entrant(cell.algorithm)), folder.ended(cell)
        if algorithm["built_in"] == "ppo" and reward["built_in"] in ANCHORS and "partition" not in cell.wrapper_options:
            entrant.anchors[cell.task] = reward["built_in"]
        whole = folder.is_whole(cell)
        for key in cell.runs():
            record = ended.get(key, {"error": NOT_RUN})
            if "error" in record:
                entrant.faults[cell.task].append((key.seed, record["error"]))
            else:
                entrant.runs[cell.task].append(Result.of(record))
                if whole:
                    task.note_episodes(record)

    def _standing(self, name: str) -> tuple[bool, float]:
        scores = self.normalised(name)
        return len(scores) < len(self.tasks), -statistics.interquartile_mean(*scores).value if scores else np.inf
