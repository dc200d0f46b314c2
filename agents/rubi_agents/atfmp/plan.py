"""A feasible ground-delay plan beside its yardsticks, and the files that it is saved as."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from rubi_agents.atfmp.reasons import Reasons
from rubi_agents.atfmp.slips import slipped_overload
from rubi_agents.atfmp.tables import AirlineDelays, SectorCost, airline_delays, flight_rows, sector_costs
from rubi_envs.atfmp import Airspace, Scenario
from rubi_envs.atfmp.readers.plans import SCHEDULE
from rubi_envs.files.output import as_text, staged, write_csv
from rubi_envs.jit.decorators import Array

SECTORS, AIRLINES, PICTURE = "sector_costs.csv", "airlines.csv", "plan.png"
FILES = SCHEDULE, SECTORS, AIRLINES, PICTURE


class Checkpoint(NamedTuple):
    """After `step` steps of learning: the total delay that was chosen, and what the scheduler made of it."""

    step: int
    chosen: float
    scheduled: float


@dataclass(frozen=True, eq=False)
class Plan:
    """Ground delays that keep to every capacity, connection and limit, as `solve` returns them. Delays are in minutes.

    Totals count each flight's minutes by its weight.

    Attributes:
        scenario: The day that was planned. Item k of each array of flights belongs to `scenario.flights[k]`.
        method: The name of the method, or "policy".
        choices: The delay that each flight's learner chose. Shape (flights,).
        delays: The plan itself: the choices, changed where a flight did not fit. Shape (flights,).
        greedy_delays: What the scheduler gives if every flight chooses 0. Shape (flights,).
        greedy_fits: Whether those are feasible. With limits they may not be, and then the cut means little.
        max_delay: The cap that the plan keeps to, or None.
        bound: No feasible plan under that cap has a smaller total delay than this.
        prices: The bound's, in minutes, as sectors × minutes from the day's first on.
        reasons: What held each flight.
        fixed: Whether each flight was fixed by its limits or had gone. Shape (flights,).
        curve: The total delay at some steps of learning.
        notes: What a reader of the plan should know, a line for each.
    """

    scenario: Scenario
    method: str
    choices: Array
    delays: Array
    greedy_delays: Array
    greedy_fits: bool
    max_delay: int | None
    bound: float
    prices: Array
    reasons: Reasons
    fixed: Array
    curve: list[Checkpoint]
    notes: tuple[str, ...]

    @property
    def delay(self) -> float:
        """The plan's total delay."""
        return self._airspace.total(self.delays)

    @property
    def greedy_delay(self) -> float:
        """The greedy scheduler's total delay."""
        return self._airspace.total(self.greedy_delays)

    @property
    def longest(self) -> int:
        """The longest delay of any flight."""
        return int(self.delays.max())

    @property
    def cut(self) -> float:
        """The share of the greedy scheduler's delay that this plan saves."""
        return cut(self.delay, self.greedy_delay)

    @property
    def gap(self) -> float:
        """The share of this plan's delay that a better plan could save, at most."""
        return cut(self.bound, self.delay)

    @property
    def overload(self) -> int:
        """The aircraft-minutes above capacity, all of which fixed flights cause by themselves."""
        return int(self._airspace.overload(self.delays).sum())

    @cached_property
    def slipped_overload(self) -> float:
        """The aircraft-minutes of overload that return if each flight leaves 0 to 5 minutes late, at random."""
        return slipped_overload(self._airspace, self.delays, self.fixed)

    @cached_property
    def sectors(self) -> list[SectorCost]:
        """The sectors that matter, the costliest first."""
        return sector_costs(self._airspace, self.delays, self.prices, self.reasons)

    @cached_property
    def airlines(self) -> list[AirlineDelays]:
        """Each airline's delays beside greedy's. It is empty if neither timetable nor names show airlines."""
        return airline_delays(self.scenario, self.delays, self.greedy_delays)

    @cached_property
    def _airspace(self) -> Airspace:
        return Airspace(self.scenario)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write schedule.csv, sector_costs.csv, airlines.csv and the picture plan.png.

        Args:
            folder: Where to write. A plan that we saved there is replaced.

        Raises:
            InputError: That would replace a file that we did not write, or that was edited since. Nothing is written.
        """
        from rubi_agents.atfmp.picture import draw_plan  # Matplotlib is slow to import.

        figure = draw_plan(self)
        tables = {
            SCHEDULE: flight_rows(self.scenario, self.delays, self.reasons),
            SECTORS: (SectorCost._fields, self.sectors),
            AIRLINES: (AirlineDelays._fields, self.airlines),
        }
        with staged(Path(folder)) as scratch:
            for name, (header, rows) in tables.items():
                write_csv(
                    scratch / name, header, ([as_text(it) if isinstance(it, str) else it for it in row] for row in rows)
                )
            figure.savefig(scratch / PICTURE)


def cut(delay: float, baseline: float) -> float:
    """The fraction of the total delay `baseline` that is saved by having only `delay`."""
    return 1 - delay / baseline if baseline else 0.0
