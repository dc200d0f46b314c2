"""A feasible ground-delay plan beside its yardsticks, and the files that it is saved as."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from rubi_envs.atfmp import Scenario
from rubi_envs.atfmp.model.scenario import Listing
from rubi_envs.files.output import as_text, staged, write_csv
from rubi_envs.jit.decorators import Array

SCHEDULE, PICTURE = FILES = ("schedule.csv", "plan.png")


class Checkpoint(NamedTuple):
    """After `step` steps of learning: the total delay that was chosen, and what the scheduler made of it."""

    step: int
    chosen: int
    scheduled: int


@dataclass(frozen=True, eq=False)
class Plan:
    """`delays[k]` is the delay of `scenario.flights[k]`: what the scheduler gives for the learners' `choices`."""

    scenario: Scenario
    method: str
    choices: Array
    delays: Array
    greedy_delays: Array
    bound: int
    curve: list[Checkpoint]

    @property
    def delay(self) -> int:
        return int(self.delays.sum())

    @property
    def greedy_delay(self) -> int:
        return int(self.greedy_delays.sum())

    @property
    def cut(self) -> float:
        """The share of the greedy scheduler's delay that this plan saves."""
        return cut(self.delay, self.greedy_delay)

    @property
    def gap(self) -> float:
        """The share of this plan's delay that a better plan could save, at most."""
        return cut(self.bound, self.delay)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the schedule and the picture."""
        from rubi_agents.atfmp.picture import draw_plan

        header = ["flight", "delay"]
        if self.scenario.timetable:
            header += [*Listing._fields[:-1], "scheduled_departure", "new_departure"]
        with staged(Path(folder)) as scratch:
            write_csv(scratch / SCHEDULE, header, (row + [""] * (len(header) - len(row)) for row in self._rows()))
            draw_plan(self).savefig(scratch / PICTURE)

    def _rows(self) -> Iterator[list[str]]:
        for rank in self.scenario.listed.tolist():
            name, delay = self.scenario.flights[rank], int(self.delays[rank])
            listing = self.scenario.timetable.get(name)
            details = [*listing.identity(), listing.leaves(0), listing.leaves(delay)] if listing else []
            yield [as_text(name), str(delay), *details]


def cut(delay: float, baseline: float) -> float:
    return 1 - delay / baseline if baseline else 0.0
