"""What a benchmark's folder is made of: a cell is one algorithm with one reward on one task."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

FIRST_TUNING_SEED = 500_000
"""Far above the seeds that are reported."""


class Key(NamedTuple):
    """One run."""

    algorithm: str
    reward: str
    task: str
    seed: int

    @property
    def label(self) -> str:
        """The entrant's name."""
        return self.algorithm if self.reward == "local" else f"{self.algorithm}+{self.reward}"


@dataclass
class Cell:
    """The runs of one algorithm with one reward on one task.

    Attributes:
        seeds: How many runs.
        settings: What the algorithm is given, besides what the sweep chooses.
        wrapper_options: What the reward's wrapper is given. A partition stands as its digest.
        digest: Of all that decides the runs' results, so that it tells their files from those of any other cell.
        trials: If there is a sweep, one cell for each combination of its values.
        swept: In such a trial, that combination.
        chosen: The combination that did best, once every trial has ended.
    """

    algorithm: str
    reward: str
    task: str
    seeds: int
    settings: dict[str, Any] = field(default_factory=dict)
    wrapper_options: dict[str, Any] = field(default_factory=dict)
    digest: str = ""
    trials: list["Cell"] = field(default_factory=list)
    swept: dict[str, Any] | None = None
    chosen: dict[str, Any] | None = None

    @property
    def names(self) -> tuple[str, str, str]:
        return self.algorithm, self.reward, self.task

    @property
    def label(self) -> str:
        """The entrant's name."""
        return Key(*self.names, 0).label

    @property
    def is_trial(self) -> bool:
        return self.swept is not None

    @property
    def all_settings(self) -> dict[str, Any]:
        """What the algorithm is given in a run."""
        return self.settings | (self.swept or self.chosen or {})

    def runs(self) -> list[Key]:
        """Its runs."""
        first = FIRST_TUNING_SEED if self.is_trial else 0
        return [Key(*self.names, seed) for seed in range(first, first + self.seeds)]


@dataclass
class Contents:
    """What `settings.json` holds.

    Attributes:
        cells: Every cell that was asked for.
        tasks: By name, what is known of each: its budget and scale, and the digests of its code.
        algorithms: The same for the algorithms.
        rewards: The same for the rewards.
        engine: The digests of our code that every run uses.
        versions: Of Python and the main libraries, for the reader.
    """

    cells: list[Cell] = field(default_factory=list)
    tasks: dict[str, dict[str, Any]] = field(default_factory=dict)
    algorithms: dict[str, dict[str, Any]] = field(default_factory=dict)
    rewards: dict[str, dict[str, Any]] = field(default_factory=dict)
    engine: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)

    def described(self, cell: Cell) -> dict[str, dict[str, Any]]:
        """What is known of the task, the algorithm and the reward of `cell`, by their roles."""
        return {
            "task": self.tasks[cell.task],
            "algorithm": self.algorithms[cell.algorithm],
            "reward": self.rewards[cell.reward],
        }


def with_trials(cells: list[Cell]) -> list[Cell]:
    """`cells`, and the trials of their sweeps."""
    return [it for cell in cells for it in (cell, *cell.trials)]


def identity(description: dict[str, Any]) -> dict[str, Any]:
    """The `description` of a task, an algorithm or a reward, without `given`, which is only how the user wrote it."""
    return {key: value for key, value in description.items() if key != "given"}
