"""Two arguments that our tasks share: how long an episode lasts, and which split its map or day is from."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.core.task import Task
from rubi_envs.jit.decorators import Array

SPLITS = ("train", "test")


def checked_split(split: object) -> str:
    """Return `split` if it is one of SPLITS, or refuse it."""
    if not isinstance(split, str) or split not in SPLITS:
        raise InputError(f"split must be 'train' or 'test', not {split!r}")
    return split


class TimeLimited(Task):
    """A task whose `max_cycles` can be set at any time. Its constructor calls `set_time_limit`."""

    most_cycles: ClassVar[int]

    @property
    @abstractmethod
    def steps_left(self) -> Array:
        """The worlds' own clocks, with a first axis of worlds."""

    @property
    def max_cycles(self) -> int:
        """The time limit. A new one holds for the episodes in hand too."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        if not self.executor.on_cpu:
            raise AttributeError("on a GPU, max_cycles is fixed when the batch is made: make another, with max_cycles=")
        old = self._max_cycles
        self.set_time_limit(steps)
        left, running = self.steps_left, self.acting[:, 0]
        left[running] = np.maximum(left[running] + (self._max_cycles - old), 1)
        self.on_new_time_limit()

    def set_time_limit(self, steps: int) -> None:
        """Check and keep the number of `steps` that an episode may take."""
        self._max_cycles = whole_number("max_cycles", steps, 1, self.most_cycles)

    def on_new_time_limit(self) -> None:
        """Update whatever else depends on `max_cycles`, which the user has just set."""
