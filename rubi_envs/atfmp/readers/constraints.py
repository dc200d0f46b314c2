"""A folder's optional tables: `connections.csv`, and each flight's limits in `flights.csv`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rubi_envs.atfmp.model.rows import NO_CONNECTIONS, NO_LIMITS, UNLIMITED, Connections, Limits, TableName
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.atfmp.readers.timetables.headings import HEADINGS
from rubi_envs.files.cells import number, whole
from rubi_envs.files.headings import named_fields, plain
from rubi_envs.files.joining import places
from rubi_envs.files.output import as_text, write_csv
from rubi_envs.files.reading import read_headings, read_table
from rubi_envs.files.tables import Table
from rubi_envs.jit.decorators import Array

CONNECTIONS, LIMITS = OPTIONAL_FILES = ("connections.csv", "flights.csv")
COLUMNS = {CONNECTIONS: Connections._fields, LIMITS: Limits._fields}
NO_LIMIT = ("inf", "+inf", "infinity", "∞", "unlimited")


class FolderConstraints:
    """The connections and limits in a folder.

    Args:
        folder: The scenario folder.
        flights: The names of its flights, which the tables' columns then number.
        saved_at_format_1: Whether the folder may be older than these files, so that a `connections.csv` with other
            columns is no mistake.

    Attributes:
        tables: The files that were read, to trace a fault to its row.
        notes: A line for each file that was passed over, unless it is plainly a flight schedule.
    """

    def __init__(self, folder: Path, flights: Sequence[str], saved_at_format_1: bool) -> None:
        self.connections, self.limits = NO_CONNECTIONS, NO_LIMITS
        self.tables: dict[TableName, Table] = {}
        self.notes: list[str] = []
        if self._is_wanted(folder / CONNECTIONS, saved_at_format_1):
            table = self.tables["connections"] = read_table(folder / CONNECTIONS, named_fields(Connections._fields))
            table.require(*Connections._fields)
            ends = (_flight_numbers(table, field, flights) for field in ("flight", "next"))
            self.connections = Connections._make([*ends, table.parse("slack", whole, np.int64)])
        if self._is_wanted(folder / LIMITS, saved_at_format_1):
            table = self.tables["limits"] = read_table(folder / LIMITS, named_fields(Limits._fields))
            table.require("flight")
            self.limits = Limits(
                _flight_numbers(table, "flight", flights),
                table.optional("min_delay", whole, 0),
                table.optional("max_delay", lambda it: UNLIMITED if it.lower() in NO_LIMIT else whole(it), UNLIMITED),
                table.optional("weight", _weight, 1.0),
            )

    def _is_wanted(self, path: Path, saved_at_format_1: bool) -> bool:
        if would_be_read(path, saved_at_format_1):
            return True
        if path.is_file() and not _are_a_schedules(_headings(path)):
            self.notes.append(f"{path.name} was not used, as it has none of {', '.join(COLUMNS[path.name][1:])}")
        return False


def would_be_read(path: Path, saved_at_format_1: bool) -> bool:
    """Whether `FolderConstraints` would read the file at `path`, which is named as one of the OPTIONAL_FILES."""
    if not path.is_file():
        return False
    return (path.name == CONNECTIONS and not saved_at_format_1) or _are_ours(path.name, _headings(path))


def write_constraints(scenario: Scenario, folder: Path) -> None:
    """Write those of the two tables that the `scenario` has rows for into `folder`."""
    names = np.array([as_text(name) for name in scenario.flights], object)
    flight, onward, slack = scenario.connections
    if len(flight):
        write_csv(folder / CONNECTIONS, Connections._fields, zip(names[flight], names[onward], slack, strict=True))
    flight, least, most, weight = scenario.limits
    if len(flight):
        longest = ["" if minutes == UNLIMITED else minutes for minutes in most.tolist()]
        weights = [str(it).removesuffix(".0") for it in weight.tolist()]
        write_csv(folder / LIMITS, Limits._fields, zip(names[flight], least, longest, weights, strict=True))


def _headings(path: Path) -> set[str]:
    fields = named_fields(COLUMNS[path.name]) | {end: HEADINGS[end] for end in ("origin", "destination")}
    return set(map(plain, read_headings(path, fields)))


def _are_ours(file: str, headings: set[str]) -> bool:
    """Many a schedule is called flights.csv. A weight in one is the aircraft's."""
    telling = headings.intersection(map(plain, COLUMNS[file][1:]))
    return bool(telling - {"weight"} if _are_a_schedules(headings) else telling)


def _are_a_schedules(headings: set[str]) -> bool:
    return all(headings.intersection(map(plain, HEADINGS[end])) for end in ("origin", "destination"))


def _flight_numbers(table: Table, field: str, flights: Sequence[str]) -> Array:
    names, named = table.names(field)
    numbers = places(names, flights)[named]
    for row in np.flatnonzero(numbers < 0)[:1]:
        raise table.error(
            row, f"flight {names[named[row]]!r} is unknown: neither the crossings nor the timetable has it"
        )
    return numbers


def _weight(text: str) -> float:
    if text == "1,000":  # Any other number of thousands is out of range, so its comma is a decimal one.
        raise ValueError("could have a thousands or a decimal separator: write it without one")
    return number(text)
