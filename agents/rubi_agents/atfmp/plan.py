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
    """Ground delays that overload no sector, as `solve` returns them. All delays are in minutes.

    Attributes:
        scenario: The day that was planned. Item k of each array below belongs to `scenario.flights[k]`.
        method: The name of the method, or "policy".
        choices: The delay that each flight's learner chose. Shape (flights,).
        delays: The plan itself: the choices, lengthened by the scheduler where a flight did not fit. Shape (flights,).
        greedy_delays: What the scheduler gives if every flight chooses 0. Shape (flights,).
        bound: No feasible plan has a smaller total delay than this.
        curve: The total delay at some steps of learning.
    """

    scenario: Scenario
    method: str
    choices: Array
    delays: Array
    greedy_delays: Array
    bound: int
    curve: list[Checkpoint]

    @property
    def delay(self) -> int:
        """The plan's total delay."""
        return int(self.delays.sum())

    @property
    def greedy_delay(self) -> int:
        """The greedy scheduler's total delay."""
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
        """Write schedule.csv, with each flight's delay, and the picture plan.png.

        Args:
            folder: Where to write. A plan that we saved there is replaced.

        Raises:
            InputError: That would replace a file that we did not write, or that was edited since. Nothing is written.
        """
        from rubi_agents.atfmp.picture import draw_plan  # Matplotlib is slow to import.

        figure = draw_plan(
            self.scenario,
            self.delays,
            greedy_delays=self.greedy_delays,
            bound=self.bound,
            curve=self.curve,
            method=self.method,
            title=f"{len(self.delays):,} flights: {self.delay:,} minutes of delay, {self.cut:.1%} below greedy "
            f"and within {self.gap:.1%} of the optimum",
        )
        header = ["flight", "delay"]
        if self.scenario.timetable:
            header += [*Listing._fields[:-1], "scheduled_departure", "new_departure"]
        with staged(Path(folder)) as scratch:
            write_csv(scratch / SCHEDULE, header, (row + [""] * (len(header) - len(row)) for row in self._rows()))
            figure.savefig(scratch / PICTURE)

    def _rows(self) -> Iterator[list[str]]:
        for rank in self.scenario.listed.tolist():
            name, delay = self.scenario.flights[rank], int(self.delays[rank])
            listing = self.scenario.timetable.get(name)
            details = [*listing.identity(), listing.leaves(0), listing.leaves(delay)] if listing else []
            yield [as_text(name), str(delay), *details]


def cut(delay: float, baseline: float) -> float:
    """The fraction of the total delay `baseline` that is saved by having only `delay`."""
    return 1 - delay / baseline if baseline else 0.0
