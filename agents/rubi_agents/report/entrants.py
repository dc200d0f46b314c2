"""The runs of a report, by entrant and task."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rubi_agents.bench.run import Record
from rubi_envs.jit.decorators import Array

ANCHORS = ("team", "difference")
"""PPO on these two rewards marks 0 and 1 of the credit gap."""


class Result(NamedTuple):
    """What a report needs of one run.

    Attributes:
        score: The mean over the final episodes.
        curve: The mean score at each checkpoint, or None until the run had a policy.
        nil_share: The share of agents that made no difference, if it was measured.
        logs: The algorithm's own metrics, each as pairs of steps and value.
    """

    score: float
    curve: list[float | None]
    nil_share: float | None
    steps: int
    twin_steps: int
    seconds: float
    logs: Mapping[str, list[list[Any]]] = {}

    @staticmethod
    def of(record: Record) -> "Result":
        """The result of a finished run, from its `record`."""
        points = enumerate(record["curve"])
        curve = [float(np.mean(it["score"])) if number >= record["first_scored"] else None for number, it in points]
        costs = record["steps"], record["twin_steps"], record["seconds"]
        score = float(np.mean(record["final"]["score"]))
        return Result(score, curve, record.get("nil_share"), *costs, record.get("logs", {}))


@dataclass
class Task:
    """A task of a report.

    Attributes:
        facts: As a benchmark's folder describes it.
        has_scale: If not, its scores are team returns.
        lowest: The lowest score of any episode, by any entrant and at any checkpoint.
        highest: The highest.
    """

    name: str
    facts: Mapping[str, Any]
    has_scale: bool
    lowest: float = np.inf
    highest: float = -np.inf

    @property
    def title(self) -> str:
        return self.name.removeprefix("rubi/")

    @property
    def steps(self) -> int:
        return self.facts["steps"]

    def note_episodes(self, record: Record) -> None:
        """Take the episodes in a run's `record` into `lowest` and `highest`."""
        scores = [score for point in (*record["curve"], record["final"]) for score in point["score"]]
        self.lowest, self.highest = min(self.lowest, *scores), max(self.highest, *scores)
        self.has_scale &= record.get("has_scale", True)  # An ID's scale may not hold under other options.

    def normalised(self, scores: Any) -> Any:
        """`scores` from 0 to 1. With no scale, those are the lowest and the highest episode, as in marl-eval."""
        return scores if self.has_scale else (scores - self.lowest) / (self.highest - self.lowest or 1)


@dataclass
class Entrant:
    """One algorithm with one reward.

    Attributes:
        algorithm: Its name without the reward.
        is_baseline: Whether its runs came with the package.
        runs: By task, the finished runs.
        faults: By task, the seeds of any other runs, and what went wrong.
        anchors: On the tasks where it is our PPO on one of the rewards ANCHORS, that reward.
    """

    algorithm: str
    is_baseline: bool = False
    runs: dict[str, list[Result]] = field(default_factory=lambda: defaultdict(list))
    faults: dict[str, list[tuple[int, str]]] = field(default_factory=lambda: defaultdict(list))
    anchors: dict[str, str] = field(default_factory=dict)

    def is_whole(self, task: str) -> bool:
        """Only then is it scored: an average of the runs that survived would flatter it."""
        return bool(self.runs.get(task)) and not self.faults.get(task)

    def scores(self, task: str) -> Array:
        """Each run's final score on `task`."""
        return np.array([run.score for run in self.runs[task]])

    def curves(self, task: str) -> Array:
        """Checkpoints × runs on `task`, with NaN until the run had a policy."""
        return np.array([run.curve for run in self.runs[task]], np.float64).T

    def nil_shares(self, task: str) -> Array:
        """Each run's share of agents that made no difference on `task`, with NaN where it was not measured."""
        return np.array([run.nil_share for run in self.runs[task]], np.float64)
