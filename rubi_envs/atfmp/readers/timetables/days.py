"""Which day each row of a schedule belongs to, and which day to fly."""

import re
from collections.abc import Callable
from datetime import date
from functools import cache

import numpy as np

from rubi_envs.atfmp.readers.timetables.clock import calendar_date, clock, date_readings
from rubi_envs.core.errors import InputError, some
from rubi_envs.files.cells import whole
from rubi_envs.files.tables import Table
from rubi_envs.jit.decorators import Array

BTS_SPELLING = re.compile(r"[1-9]\d?/[1-9]\d?/\d{4} (12:00:00 AM|0:00)")
_readings = cache(date_readings)


def requested_day(text: str | date | None) -> date | None:
    try:
        return date.fromisoformat(text) if isinstance(text, str) else text
    except ValueError:
        raise InputError(f"the date must be written YYYY-MM-DD, not {text!r}") from None


def written_days(table: Table, wanted: date | None) -> Array:
    """Each row's date as written, as an ordinal: in the departure, else as year, month and day, else as a date."""
    departure = table.columns["departure"]
    if re.search(r"\d[T ,]+\d", departure.texts[departure.codes[0]]):
        return dates_in(table, "departure", wanted, lambda text: clock(text).day)
    if all(field in table for field in ("year", "month", "day")):
        return _from_parts(table)
    if "date" in table:
        return dates_in(table, "date", wanted, str)
    if wanted:
        return np.full(len(table), wanted.toordinal())
    raise table.missing("of dates (FL_DATE, date, or year, month and day, unless the departures or --date have them)")


def dates_in(table: Table, field: str, wanted: date | None, part: Callable[[str], str]) -> Array:
    """Ordinals of the dates in `part` of each cell. The column, or `wanted`, says whether days come first."""
    month_first, day_first = orders = [
        table.parse(field, lambda text, order=order: _ordinal(_readings(part(text))[order]), np.int64)  # type: ignore[misc]
        for order in (0, 1)
    ]
    column = table.columns[field]
    possible = [days for days in orders if days.all()]
    if not possible:
        row = int(max(np.argmin(month_first), np.argmin(day_first)))
        raise table.error(row, f"{column.heading} has the day and the month in another order than the rows above")
    row = int(np.argmax(month_first != day_first))
    text = column.texts[column.codes[row]]
    if len(possible) == 1 or month_first[row] == day_first[row] or (field == "date" and BTS_SPELLING.fullmatch(text)):
        return possible[0]
    if wanted is not None:
        fitting = [days for days in possible if wanted.toordinal() in days] or possible[:1]
        if len(fitting) == 1 or ((month_first == wanted.toordinal()) == (day_first == wanted.toordinal())).all():
            return fitting[0]
    advice = "write the dates as YYYY-MM-DD" if wanted else "say which with --date YYYY-MM-DD"
    readings = " or ".join(str(date.fromordinal(days[row])) for days in orders)
    raise table.error(row, f"{column.heading} {text!r} could be {readings}: {advice}")


def choose_day(table: Table, days: Array, wanted: date | None) -> date:
    present = [date.fromordinal(day) for day in np.unique(days).tolist()]
    listed = some(present, 31) + (f", up to {present[-1]}" if len(present) > 31 else "")
    if wanted is None and len(present) > 1:
        raise InputError(f"{table.path}: holds {len(present)} days; pick one with --date (date= in Python): {listed}")
    if wanted is not None and wanted not in present:
        raise InputError(f"{table.path}: has no flights on {wanted}; it holds {listed}")
    return wanted or present[0]


def _ordinal(day: date | None) -> int:
    return day.toordinal() if day else 0


def _from_parts(table: Table) -> Array:
    parts = np.column_stack([table.parse(field, whole, np.int64) for field in ("year", "month", "day")])
    # Rows of one day mostly come together, so only the first of each run is looked at.
    starts = np.flatnonzero(np.r_[True, (parts[1:] != parts[:-1]).any(axis=1)])
    days = np.array([_ordinal(calendar_date(*row)) for row in parts[starts].tolist()])
    for row in starts[days == 0][:1]:
        raise table.error(row, "year {}, month {} and day {} are not a date of flights".format(*parts[row]))
    return np.repeat(days, np.diff(starts, append=len(parts)))
