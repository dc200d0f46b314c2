"""The table of sectors: `sector,capacity,per`, with `start,end` on the rows that change a capacity for a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.model.rows import Crossings, RowError, TableName, Windows, concatenated
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.core.errors import InputError
from rubi_envs.files.cells import is_missing, whole
from rubi_envs.files.headings import named_fields
from rubi_envs.files.joining import places
from rubi_envs.files.output import as_text, write_csv
from rubi_envs.files.reading import read_table
from rubi_envs.files.tables import Table
from rubi_envs.jit.decorators import Array

COLUMNS = ("sector", "capacity", "start", "end", "per")


class Regulated(NamedTuple):
    """Some sectors, as `Scenario.of` takes them. `capacity` and `per` have an item for each of the `names`."""

    names: list[str]
    capacity: Array
    per: Array
    windows: Windows
    crossings: Crossings

    def extended(self, other: "Regulated") -> "Regulated":
        """These sectors, and then the `other` ones."""
        return Regulated(
            self.names + other.names,
            np.r_[self.capacity, other.capacity],
            np.r_[self.per, other.per],
            concatenated(self.windows, other.windows._replace(sector=other.windows.sector + len(self.names))),
            concatenated(self.crossings, other.crossings._replace(sector=other.crossings.sector + len(self.names))),
        )


class Capacities:
    """The table of capacities at `path`, read and ready to be joined to crossings.

    Attributes:
        names: The sectors. `capacity` and `per` have an item for each, and `windows` numbers them.
        tables: The rows of the file, to trace a fault to its row.
    """

    def __init__(self, path: Path) -> None:
        table = read_table(path, named_fields(COLUMNS))
        table.require("sector", "capacity")
        self.path = path
        self.names, sector = table.names("sector")
        for row in np.flatnonzero(table.parse("capacity", is_missing, bool))[:1]:
            raise table.error(row, f"sector {self.names[sector[row]]!r} has no capacity")
        capacity = table.parse("capacity", whole, np.int64)
        timed = np.zeros(len(table), bool)
        start = end = np.zeros(0, np.int64)
        if "start" in table or "end" in table:
            table.require("start", "end")
            timed = ~(table.parse("start", is_missing, bool) & table.parse("end", is_missing, bool))
            start, end = (table.where(timed).parse(name, whole, np.int64) for name in ("start", "end"))
        self.windows = Windows(sector[timed], capacity[timed], start, end)

        usual: dict[int, int] = {}
        for row in np.flatnonzero(~timed).tolist():
            if capacity[usual.setdefault(sector[row], row)] != capacity[row]:
                raise table.error(
                    row, f"sector {self.names[sector[row]]!r} has a second capacity with no start and end"
                )
        for row in np.flatnonzero(~np.isin(sector, list(usual)))[:1]:
            raise table.error(row, f"sector {self.names[sector[row]]!r} has no capacity outside this window")
        rows = np.array([usual[number] for number in range(len(self.names))], np.int64)
        self.capacity = capacity[rows]
        per = table.optional("per", whole, 0)
        self.per = per[rows]
        for row in np.flatnonzero((per != self.per[sector]) & ((per != 0) | ~timed))[:1]:
            cause = f"per {per[row]} is not that of the usual row of sector {self.names[sector[row]]!r}"
            raise table.error(row, f"{cause}: give it once, on the row with no start and end")
        self.tables: dict[TableName, Table] = {"sectors": table.where(rows), "windows": table.where(timed)}

    def joined(
        self, sectors: Sequence[str], crossings: Crossings, error: Callable[[int, str], InputError]
    ) -> Crossings:
        """The `crossings`, with their sectors numbered as they are here.

        Args:
            sectors: The names of the sectors that `crossings` numbers.
            crossings: When each flight is in each sector.
            error: Makes the error for a sector that is not here, from the crossing's index and the cause.
        """
        sector = places(sectors, self.names)[crossings.sector]
        for row in np.flatnonzero(sector < 0)[:1]:
            raise error(row, f"sector {sectors[crossings.sector[row]]!r} has no capacity in {self.path}")
        return crossings._replace(sector=sector)


@contextmanager
def traced(tables: Mapping[TableName, Table]) -> Iterator[None]:
    """Turn a fault in a scenario's arrays into one that names the file and the row, among those of the `tables`."""
    try:
        yield
    except RowError as fault:
        if fault.table not in tables:
            raise
        raise tables[fault.table].error(fault.index, fault.cause) from None


def write_capacities(scenario: Scenario, path: Path) -> None:
    """Write the table of the `scenario`'s sectors to `path`."""
    names = [as_text(name) for name in scenario.sectors]
    rows: list[tuple[object, ...]] = [
        (name, capacity, "", "", per or "")
        for name, capacity, per in zip(names, scenario.capacity, scenario.per, strict=True)
    ]
    rows += [(names[sector], *rest, "") for sector, *rest in zip(*scenario.windows, strict=True)]
    width = 5 if scenario.per.any() else 4 if len(scenario.windows.sector) else 2
    write_csv(path, COLUMNS[:width], (row[:width] for row in rows))
