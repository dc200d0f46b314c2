"""How a flight schedule is to be read."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import NamedTuple

AnyPath = str | PathLike[str]


class ScheduleOptions(NamedTuple):
    """The options of `load_scenario`, which describes them. None stands for the default."""

    date: str | None = None
    sectors: AnyPath | None = None
    capacity: float | AnyPath | None = None
    airports: AnyPath | None = None
    columns: Mapping[str, str] | None = None
    timezone: str | None = None
    sector_name: str | None = None
    turnaround: int | None = None
    connections: bool | None = None
    airport_rates: float | AnyPath | None = None

    def given(self) -> list[str]:
        """The names of the options that are set."""
        return [name for name, value in self._asdict().items() if value is not None]

    def files(self) -> list[Path]:
        """The files that the options name."""
        given = self.sectors, self.capacity, self.airports, self.airport_rates
        return [Path(it) for it in given if isinstance(it, str | PathLike)]
