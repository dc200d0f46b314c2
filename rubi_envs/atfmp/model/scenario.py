"""A day of air traffic as a checked value, whatever its source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from rubi_envs.core.errors import InputError
from rubi_envs.files.output import as_text
from rubi_envs.jit.decorators import Array

MAX_FLIGHTS = 1_000_000
MAX_CAPACITY = 1_000_000_000
MINUTES_FROM_MIDDLE = 16 * 1440
"""How far a time may lie from the median time. A month fits; a slip of the finger does not."""

Outline = list[Array]
"""A sector's rings, each of points × (longitude, latitude). A clockwise ring is a hole in the last one that is not."""


class Crossings(NamedTuple):
    """In row k, `flight[k]` is in `sector[k]` from minute `enter[k]` up to, not including, `leave[k]`."""

    flight: Array
    sector: Array
    enter: Array
    leave: Array


class Windows(NamedTuple):
    """In row k, `sector[k]` has `capacity[k]` from minute `start[k]` up to, not including, `end[k]`."""

    sector: Array
    capacity: Array
    start: Array
    end: Array


NO_WINDOWS = Windows(*np.zeros((4, 0), np.int64))
Rows = TypeVar("Rows", Crossings, Windows)


class Listing(NamedTuple):
    """A flight's line in the timetable. Text that the source does not give is empty.

    `departure` is the local time at the origin. It may have no zone if the origin is unknown, and is None if the source
    gives no time.
    """

    carrier: str
    number: str
    tail: str
    origin: str
    destination: str
    departure: datetime | None

    def identity(self) -> list[str]:
        """Everything but the departure, as cells of a table."""
        return [as_text(cell) for cell in self[:-1]]

    def leaves(self, delay: int) -> str:
        """The local ISO time `delay` minutes after the departure, even if the clocks change in between."""
        if self.departure is None:
            return ""
        wait, zone = timedelta(minutes=delay), self.departure.tzinfo
        moment = (self.departure.astimezone(UTC) + wait).astimezone(zone) if zone else self.departure + wait
        return moment.isoformat(timespec="minutes")


class RowError(InputError):
    """A fault in one row of a scenario's arrays, which a reader can trace to its file."""

    def __init__(self, table: Literal["crossings", "sectors", "windows"], index: int, cause: str) -> None:
        super().__init__(f"{table}[{index}]: {cause}")
        self.table, self.index, self.cause = table, index, cause


@dataclass(frozen=True, eq=False, repr=False)
class Scenario:
    """Flights, the sectors that they cross, and those sectors' capacities. Make one with `Scenario.of`.

    A flight's **rank** is its place in the scheduler's order, which is by first entry into any sector.

    Attributes:
        flights: The flights' names by rank, so `flights[k]` is the agent `flight_k`.
        listed: The flights' ranks, in the order in which the source lists them. Shape (flights,).
        crossings: When each flight is in each sector, sorted by rank, sector and time.
        sectors: The sectors' names.
        capacity: How many aircraft each sector usually holds at once. Shape (sectors,).
        windows: The times at which a sector has another capacity.
        outlines: The sectors' shapes by name, if known.
        timetable: The flights' identities and departures by name, if known.
        notes: What reading the source changed or assumed, a line for each.
    """

    flights: tuple[str, ...]
    listed: Array
    crossings: Crossings
    sectors: tuple[str, ...]
    capacity: Array
    windows: Windows
    outlines: Mapping[str, Outline] = field(default_factory=dict)
    timetable: Mapping[str, Listing] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Scenario of {len(self.flights):,} flights in {len(self.sectors):,} sectors>"

    def __deepcopy__(self, memo: object) -> "Scenario":
        return self  # Nothing changes it, so copies of an environment can share it.

    @staticmethod
    def of(
        flights: Sequence[str],
        sectors: Sequence[str],
        capacity: Sequence[int] | Array,
        crossings: Crossings,
        windows: Windows = NO_WINDOWS,
    ) -> "Scenario":
        """Check the arrays, rank the flights, and return the scenario.

        Args:
            flights: The flights' names, all different.
            sectors: The sectors' names, all different.
            capacity: How many aircraft each sector usually holds at once. Shape (sectors,).
            crossings: Integer columns, in any order of rows. They number `flights` and `sectors` from 0.
            windows: Integer columns of the times at which a sector has another capacity.
        """
        if not 1 <= len(flights) <= MAX_FLIGHTS:
            raise InputError(f"a scenario has from 1 to {MAX_FLIGHTS:,} flights, not {len(flights):,}")
        if len(set(flights)) < len(flights) or len(set(sectors)) < len(sectors):
            raise InputError("two flights or two sectors have the same name")
        crossings = Crossings(*_whole_columns("crossings", crossings))
        windows = Windows(*_whole_columns("windows", windows))
        (capacities,) = _whole_columns("capacity", [capacity])
        if len(capacities) != len(sectors):
            raise InputError(f"there are {len(sectors)} sectors and {len(capacities)} capacities")
        if not len(crossings.flight):
            raise InputError("no flight crosses any sector")
        middle = int(np.median(crossings.enter))
        _check_crossings(crossings, flights, sectors, middle)
        _check_capacities(capacities, windows, crossings, sectors, middle)

        # A flight with no route meets no one, and comes last.
        earliest = np.full(len(flights), np.iinfo(np.int64).max)
        np.minimum.at(earliest, crossings.flight, crossings.enter)
        order = np.argsort(earliest, kind="stable")
        rank = np.argsort(order)
        ranked = crossings._replace(flight=rank[crossings.flight])
        rows = np.lexsort((ranked.enter, ranked.flight * len(sectors) + ranked.sector))
        _check_overlaps(crossings, rows, flights, sectors)
        ranked = take(ranked, rows)
        for array in (rank, capacities, *ranked, *windows):
            array.flags.writeable = False
        return Scenario(tuple(flights[k] for k in order.tolist()), rank, ranked, tuple(sectors), capacities, windows)


def take(table: Rows, rows: Array) -> Rows:
    """The `rows` of every column of `table`, given as numbers or as a mask."""
    return type(table)(*(column[rows] for column in table))


def _whole_columns(name: str, columns: Sequence[Sequence[int] | Array]) -> list[Array]:
    arrays = [np.asarray(column) for column in columns]
    if any(array.shape != (arrays[0].size,) or (array.size and array.dtype.kind not in "iu") for array in arrays):
        raise InputError(f"{name} must be given as equally long columns of integers")
    return [array.astype(np.int64) for array in arrays]


def _first(faults: Array) -> list[int]:
    return np.flatnonzero(faults)[:1].tolist()


def _check_times(table: Literal["crossings", "windows"], times: Mapping[str, Array], middle: int) -> None:
    for name, minutes in times.items():
        for row in _first((minutes < middle - MINUTES_FROM_MIDDLE) | (minutes > middle + MINUTES_FROM_MIDDLE)):
            raise RowError(
                table,
                row,
                f"{name} {minutes[row]} is more than {MINUTES_FROM_MIDDLE // 1440} days from the median time of the "
                f"crossings, {middle}; times are in minutes",
            )
    (opens, starts), (closes, ends) = times.items()
    for row in _first(ends < starts):
        raise RowError(table, row, f"{closes} {ends[row]} is before {opens} {starts[row]}")


def _check_crossings(crossings: Crossings, flights: Sequence[str], sectors: Sequence[str], middle: int) -> None:
    for name, numbers, count in (
        ("flight", crossings.flight, len(flights)),
        ("sector", crossings.sector, len(sectors)),
    ):
        for row in _first((numbers < 0) | (numbers >= count)):
            raise RowError("crossings", row, f"there is no {name} number {numbers[row]}")
    _check_times("crossings", {"enter": crossings.enter, "leave": crossings.leave}, middle)


def _check_overlaps(crossings: Crossings, rows: Array, flights: Sequence[str], sectors: Sequence[str]) -> None:
    """A flight that stood in its own way could never be placed. `rows` sorts by flight, sector and time."""
    rows = rows[(crossings.leave > crossings.enter)[rows]]
    flight, sector, enter, leave = take(crossings, rows)
    for pair in _first((flight[1:] == flight[:-1]) & (sector[1:] == sector[:-1]) & (enter[1:] < leave[:-1])):
        cause = (
            f"flight {flights[flight[pair]]!r} is in sector {sectors[sector[pair]]!r} twice at minute {enter[pair + 1]}"
        )
        raise RowError("crossings", rows[pair + 1], cause)


def _check_capacities(
    capacity: Array, windows: Windows, crossings: Crossings, sectors: Sequence[str], middle: int
) -> None:
    allowed = f"is not from 0 to {MAX_CAPACITY:,}"
    for row in _first((capacity < 0) | (capacity > MAX_CAPACITY)):
        raise RowError("sectors", row, f"the capacity {capacity[row]} of sector {sectors[row]!r} {allowed}")
    crossed = np.bincount(crossings.sector, minlength=len(sectors)) > 0
    for row in _first(crossed & (capacity == 0)):
        cause = (
            f"sector {sectors[row]!r} has capacity 0, so it never opens for good and flights would wait forever; "
            "give it a capacity, and close it for a time on a row with start and end"
        )
        raise RowError("sectors", row, cause)
    for row in _first((windows.sector < 0) | (windows.sector >= len(sectors))):
        raise RowError("windows", row, f"there is no sector number {windows.sector[row]}")
    for row in _first((windows.capacity < 0) | (windows.capacity > MAX_CAPACITY)):
        raise RowError("windows", row, f"the capacity {windows.capacity[row]} {allowed}")
    for row in _first((windows.capacity == 0) & (windows.end > middle + MINUTES_FROM_MIDDLE)):
        cause = (
            f"sector {sectors[windows.sector[row]]!r} never opens again: its closure has the end {windows.end[row]}, "
            f"more than {MINUTES_FROM_MIDDLE // 1440} days after the flights"
        )
        raise RowError("windows", row, cause)
    _check_times("windows", {"start": windows.start, "end": windows.end}, middle)
