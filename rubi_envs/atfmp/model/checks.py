"""What a scenario's tables must meet, row by row."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from rubi_envs.atfmp.model.rows import (
    UNLIMITED,
    Connections,
    Crossings,
    Limits,
    RowError,
    TableName,
    Windows,
    first,
    take,
)
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array

MAX_CAPACITY = 1_000_000_000
MINUTES_FROM_MIDDLE = 16 * 1440
"""How far a time may lie from the median time. A month fits; a slip of the finger does not."""
MAX_PER = 1440
MAX_LEAST_DELAY = 7 * 1440
LIGHTEST, HEAVIEST = 0, 1000


def whole_columns(name: str, columns: Sequence[Sequence[int] | Array]) -> list[Array]:
    """Copies of the `columns` of the table with this `name`, as int64."""
    arrays = [np.asarray(column) for column in columns]
    if any(array.shape != (arrays[0].size,) or (array.size and array.dtype.kind not in "iu") for array in arrays):
        raise InputError(f"{name} must be given as equally long columns of integers")
    return [array.astype(np.int64) for array in arrays]


def _check_times(table: Literal["crossings", "windows"], times: Mapping[str, Array], middle: int) -> None:
    for name, minutes in times.items():
        for row in first((minutes < middle - MINUTES_FROM_MIDDLE) | (minutes > middle + MINUTES_FROM_MIDDLE)):
            raise RowError(
                table,
                row,
                f"{name} {minutes[row]} is more than {MINUTES_FROM_MIDDLE // 1440} days from the median time of the "
                f"crossings, {middle}; times are in minutes",
            )
    (opens, starts), (closes, ends) = times.items()
    for row in first(ends < starts):
        raise RowError(table, row, f"{closes} {ends[row]} is before {opens} {starts[row]}")


def check_crossings(crossings: Crossings, flights: Sequence[str], sectors: Sequence[str], middle: int) -> None:
    """Refuse unknown `flights` and `sectors`, and times far from the `middle` of the day."""
    _check_numbers("crossings", "flight", crossings.flight, len(flights))
    _check_numbers("crossings", "sector", crossings.sector, len(sectors))
    _check_times("crossings", {"enter": crossings.enter, "leave": crossings.leave}, middle)


def check_overlaps(crossings: Crossings, rows: Array, flights: Sequence[str], sectors: Sequence[str]) -> None:
    """A flight that stood in its own way could never be placed. `rows` sorts by flight, sector and time."""
    rows = rows[(crossings.leave > crossings.enter)[rows]]
    flight, sector, enter, leave = take(crossings, rows)
    for pair in first((flight[1:] == flight[:-1]) & (sector[1:] == sector[:-1]) & (enter[1:] < leave[:-1])):
        cause = (
            f"flight {flights[flight[pair]]!r} is in sector {sectors[sector[pair]]!r} twice at minute {enter[pair + 1]}"
        )
        raise RowError("crossings", rows[pair + 1], cause)


def check_capacities(
    capacity: Array, windows: Windows, crossings: Crossings, sectors: Sequence[str], middle: int
) -> None:
    """Refuse capacities out of range, and sectors that close for good."""
    allowed = f"is not from 0 to {MAX_CAPACITY:,}"
    for row in first((capacity < 0) | (capacity > MAX_CAPACITY)):
        raise RowError("sectors", row, f"the capacity {capacity[row]} of sector {sectors[row]!r} {allowed}")
    crossed = np.bincount(crossings.sector, minlength=len(sectors)) > 0
    for row in first(crossed & (capacity == 0)):
        cause = (
            f"sector {sectors[row]!r} has capacity 0, so it never opens for good and flights would wait forever; "
            "give it a capacity, and close it for a time on a row with start and end"
        )
        raise RowError("sectors", row, cause)
    _check_numbers("windows", "sector", windows.sector, len(sectors))
    for row in first((windows.capacity < 0) | (windows.capacity > MAX_CAPACITY)):
        raise RowError("windows", row, f"the capacity {windows.capacity[row]} {allowed}")
    for row in first((windows.capacity == 0) & (windows.end > middle + MINUTES_FROM_MIDDLE)):
        cause = (
            f"sector {sectors[windows.sector[row]]!r} never opens again: its closure has the end {windows.end[row]}, "
            f"more than {MINUTES_FROM_MIDDLE // 1440} days after the flights"
        )
        raise RowError("windows", row, cause)
    _check_times("windows", {"start": windows.start, "end": windows.end}, middle)


def check_per(per: Array, sectors: Sequence[str]) -> None:
    """Refuse spans for entry counts that are out of range."""
    for row in first((per < 0) | (per > MAX_PER)):
        raise RowError(
            "sectors", row, f"per is {per[row]} for sector {sectors[row]!r}, not from 1 to {MAX_PER:,} minutes"
        )


def check_connections(connections: Connections, flights: Sequence[str]) -> None:
    """Refuse unknown `flights`, and slack that is out of range."""
    _check_numbers("connections", "flight", connections.flight, len(flights))
    _check_numbers("connections", "flight", connections.next, len(flights))
    for row in first((connections.slack < -MAX_LEAST_DELAY) | (connections.slack > UNLIMITED)):
        cause = f"the slack {connections.slack[row]} is not from {-MAX_LEAST_DELAY:,} to {UNLIMITED:,} minutes"
        raise RowError("connections", row, cause)


def checked_limits(limits: Limits, flights: Sequence[str]) -> Limits:
    """A copy of the `limits` of the named `flights`, unless they are out of range, cross, or name a flight twice."""
    flight, least, most = whole_columns("limits", limits[:3])
    weight = np.asarray(limits.weight)
    if weight.shape != flight.shape or (weight.size and weight.dtype.kind not in "iuf"):
        raise InputError("limits must have a number as the weight of each row")
    _check_numbers("limits", "flight", flight, len(flights))
    repeated = np.ones(len(flight), bool)
    repeated[np.unique(flight, return_index=True)[1]] = False
    for faults, cause in (
        (repeated, "is listed twice"),
        (
            (least < 0) | (least > MAX_LEAST_DELAY),
            f"has the min_delay {{0}}, not from 0 to {MAX_LEAST_DELAY:,} minutes",
        ),
        (most < least, "has limits that cross: min_delay {0} is above max_delay {1}"),
        (
            ~((weight >= LIGHTEST) & (weight <= HEAVIEST)),
            f"has the weight {{2:g}}, not from {LIGHTEST} to {HEAVIEST:,}",
        ),
    ):
        for row in first(faults):
            raise RowError(
                "limits", row, f"flight {flights[flight[row]]!r} {cause.format(least[row], most[row], weight[row])}"
            )
    return Limits(flight, least, np.minimum(most, UNLIMITED), weight.astype(np.float64))


def _check_numbers(table: TableName, name: str, numbers: Array, count: int) -> None:
    for row in first((numbers < 0) | (numbers >= count)):
        raise RowError(table, row, f"there is no {name} number {numbers[row]}")
