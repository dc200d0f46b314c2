"""The scripted policy of Relay: a bucket brigade."""

from typing import Any

import numpy as np

from rubi_envs.grid.engine import PASS, STAY, UP
from rubi_envs.grid.observers.corridor import (
    EMPTY_AGENT,
    LOAD,
    LOADED_AGENT,
    WAY_BACK,
    WAY_ON,
    AlongCorridor,
    cell_flags,
)
from rubi_envs.grid.planners.scripted import ScriptedPolicy
from rubi_envs.jit.decorators import Array
from rubi_envs.jit.executor import Executor

VIEW = 2


class RelayPolicy(ScriptedPolicy):
    """An empty-handed agent walks back. One with a load walks on, and passes as soon as the next agent can take it.

    It needs to see two cells, so with `view=1` it reads the task's state.

    Args:
        task: The batch or PettingZoo environment that it is for.
    """

    def __init__(self, task: Any) -> None:
        super().__init__(task)
        if self.task.view < VIEW:
            self.better_view = self._two_cells

    def choose(self, seen: Array) -> Array:
        on, back = (
            np.where(way.any(axis=1), UP + way.argmax(axis=1), STAY)
            for way in (seen[:, WAY_ON : WAY_ON + 4], seen[:, WAY_BACK : WAY_BACK + 4])
        )
        first, second = seen[:, cell_flags(1, ahead=True) :] > 0, seen[:, cell_flags(2, ahead=True) :] > 0
        # An empty-handed agent two cells ahead is walking back, and moves come before passes.
        can_pass = first[:, EMPTY_AGENT] | (second[:, EMPTY_AGENT] & ~first[:, LOADED_AGENT])
        return np.where(seen[:, LOAD] > 0, np.where(can_pass, PASS, on), back)

    def _two_cells(self, worlds: Array) -> Array:
        task, observer = self.task, AlongCorridor(VIEW)
        seen = np.empty((len(worlds), task.crews.size, observer.size), np.float32)
        observer.look(Executor(), task.corridors, task.crews, worlds, task.max_cycles, seen)
        return seen
