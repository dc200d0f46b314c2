"""Benchmarks' folders as one comparison."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rubi_agents.bench.folder import Folder, Key
from rubi_agents.bench.run import Record
from rubi_agents.statistics import Estimate, probability_of_improvement, scalar
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array


@dataclass
class Entrant:
    """One algorithm with one reward: by task, its finished runs, and what went wrong with any others."""

    runs: dict[str, list[Record]] = field(default_factory=lambda: defaultdict(list))
    faults: dict[str, list[tuple[int, str]]] = field(default_factory=lambda: defaultdict(list))

    def is_whole(self, task: str) -> bool:
        """Only then is it scored: an average of the runs that survived would flatter it."""
        return bool(self.runs.get(task)) and not self.faults.get(task)

    def scores(self, task: str) -> Array:
        return np.array([np.mean(run["final"]["score"]) for run in self.runs[task]])

    def curves(self, task: str) -> Array:
        """Checkpoints × runs, with NaN until the run had a policy."""
        scores = np.array([[np.mean(point["score"]) for point in run["curve"]] for run in self.runs[task]]).T
        return np.where(
            np.arange(len(scores))[:, None] >= [run["first_scored"] for run in self.runs[task]], scores, np.nan
        )


class Comparison:
    """`steps` is each task's budget. `ranked` names the entrants that are whole on every task."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.folders = [Folder(path) for path in {path.resolve(): path for path in paths}.values()]
        self.steps: dict[str, int] = {}
        self.entrants: dict[str, Entrant] = defaultdict(Entrant)
        cells = Counter(
            cell for folder in self.folders for cell in {(key.label, key.task) for key in folder.settings.runs()}
        )
        repeated = {label for (label, _), count in cells.items() if count > 1}
        for folder in self.folders:
            for key in folder.settings.runs():
                self._add(folder, key, f"{key.label} ({folder.path})" if key.label in repeated else key.label)
        self.ranked = [name for name, entrant in self.entrants.items() if all(map(entrant.is_whole, self.steps))]

    def _add(self, folder: Folder, key: Key, name: str) -> None:
        if self.steps.setdefault(key.task, folder.settings.steps) != folder.settings.steps:
            raise InputError(
                f"{folder.path}: {key.task} had {folder.settings.steps:,} steps, and {self.steps[key.task]:,} "
                "in another folder; a comparison needs equal budgets"
            )
        if folder.has_finished(key):
            self.entrants[name].runs[key.task].append(folder.records[key])
        else:
            cause = folder.records.get(key, {}).get("error", "not run yet: give the same rubi bench command again")
            self.entrants[name].faults[key.task].append((key.seed, cause))

    def strata(self, name: str) -> list[Array]:
        return [self.entrants[name].scores(task) for task in self.steps]

    def overall(self, statistic: Callable[..., Array], name: str) -> Estimate:
        return scalar(statistic, *self.strata(name))

    def improvement(self, name: str, over: str) -> Estimate:
        return scalar(probability_of_improvement, *self.strata(name), *self.strata(over))
