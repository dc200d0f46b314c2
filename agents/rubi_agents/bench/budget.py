"""Counting an algorithm's steps, in the tasks themselves, so that no wrapper or copy gets around it."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, ClassVar

from rubi_agents.rewards import shaped
from rubi_envs import TASKS, InputError
from rubi_envs.adapters import as_parallel
from rubi_envs.atfmp.task import AirTraffic
from rubi_envs.core.batch import Step
from rubi_envs.grid.task import Grid
from rubi_envs.jit.decorators import Array


class BudgetExceeded(Exception):
    """An algorithm asked for more steps than it was given."""


class Meter:
    """The steps of the run in hand. `before_spending` is told what the count is about to become."""

    current: ClassVar["Meter | None"] = None

    def __init__(self, budget: int, before_spending: Callable[[int], None]) -> None:
        self.budget, self._before_spending = budget, before_spending
        self.steps = self.twin_steps = 0
        self.overrun: BudgetExceeded | None = None

    def spend(self, steps: int) -> None:
        if self.steps + steps > self.budget:
            # It is kept, so that the run fails even if the algorithm catches it.
            self.overrun = BudgetExceeded(f"the algorithm overran its budget of {self.budget:,} steps")
            raise self.overrun
        self._before_spending(self.steps + steps)
        self.steps += steps


def meter() -> Meter:
    if Meter.current is None:
        raise InputError("an environment from make_env can only be stepped in the process of its run")
    return Meter.current


class MeteredAirTraffic(AirTraffic):
    def advance(self, actions: Array) -> Step:
        meter().spend(self.worlds)
        return super().advance(actions)


class MeteredGrid(Grid):
    is_twin = False

    def remove_agents(self, absent: Array) -> None:
        self.is_twin = bool(absent.any(axis=1).all())
        super().remove_agents(absent)

    def advance(self, actions: Array) -> Step:
        if self.is_twin:
            meter().twin_steps += self.worlds
        else:
            meter().spend(self.worlds)
        return super().advance(actions)

    def advance_by_agent(self, actions: bytes) -> tuple[dict[str, Any], ...]:
        meter().spend(1)
        return super().advance_by_agent(actions)


class MakeEnv:
    """An algorithm's `make_env`: `make_env()` is a ParallelEnv, and `make_env(worlds=k)` a batch."""

    def __init__(self, task: str, reward: str) -> None:
        self.task, self.reward = task, reward

    def __call__(self, worlds: int | None = None) -> Any:
        entry = TASKS[self.task]
        metered = {AirTraffic: MeteredAirTraffic, Grid: MeteredGrid}[resolve_name(str(entry.entry_point))]
        batch = metered(1 if worlds is None else worlds, **entry.kwargs)
        return shaped(as_parallel(batch) if worlds is None else batch, self.reward)
