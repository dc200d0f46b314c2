"""The table of sectors: `sector,capacity`, with `start,end` on the rows that change a capacity for a time."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from rubi_envs.atfmp.model.rows import Crossings, RowError, Windows
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.core.errors import InputError
from rubi_envs.files.cells import is_missing, whole
from rubi_envs.files.joining import respellings
from rubi_envs.files.output import as_text, write_csv
from rubi_envs.files.reading import read_table

COLUMNS = ("sector", "capacity", "start", "end")


class Capacities:
    """The table of capacities at `path`, read and ready to be joined to crossings."""

    def __init__(self, path: Path) -> None:
        table = read_table(path, {name: [name] for name in COLUMNS})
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
        self._tables = {"sectors": table.where(rows), "windows": table.where(timed)}

    def scenario(
        self,
        flights: Sequence[str],
        sectors: Sequence[str],
        crossings: Crossings,
        crossing_error: Callable[[int, str], InputError],
    ) -> Scenario:
        """Join `crossings` to these capacities by the sectors' names.

        Args:
            flights: The names of the flights that `crossings` numbers.
            sectors: The names of the sectors that it numbers.
            crossings: When each flight is in each sector.
            crossing_error: Makes the error for a fault, from the crossing's index and the cause.
        """
        numbers = {name: number for number, name in enumerate(self.names)}
        numbers |= {name: numbers[known] for name, known in respellings(sectors, self.names).items()}
        sector = np.array([numbers.get(name, -1) for name in sectors], np.int64)[crossings.sector]
        for row in np.flatnonzero(sector < 0)[:1]:
            raise crossing_error(row, f"sector {sectors[crossings.sector[row]]!r} has no capacity in {self.path}")
        try:
            return Scenario.of(flights, self.names, self.capacity, crossings._replace(sector=sector), self.windows)
        except RowError as fault:
            error = crossing_error if fault.table == "crossings" else self._tables[fault.table].error
            raise error(fault.index, fault.cause) from None


def write_capacities(scenario: Scenario, path: Path) -> None:
    """Write the table of the `scenario`'s sectors to `path`."""
    names = [as_text(name) for name in scenario.sectors]
    columns = COLUMNS if len(scenario.windows.sector) else COLUMNS[:2]
    rows = [(name, capacity, "", "")[: len(columns)] for name, capacity in zip(names, scenario.capacity, strict=True)]
    write_csv(path, columns, rows + [(names[sector], *rest) for sector, *rest in zip(*scenario.windows, strict=True)])
