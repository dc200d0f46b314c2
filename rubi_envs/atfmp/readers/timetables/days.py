"""Which day each row of a schedule belongs to, and which day to fly. Days are ordinals."""

import re
from datetime import date
from pathlib import Path

import numpy as np

from rubi_envs.atfmp.readers.timetables.columns import HOW_TO_NAME, Schedule
from rubi_envs.atfmp.readers.timetables.dates import calendar_date, dates_in, full_year
from rubi_envs.atfmp.readers.timetables.partial_dates import month_number, rows_on
from rubi_envs.core.errors import InputError, some
from rubi_envs.files.cells import is_missing, whole
from rubi_envs.files.tables import Table
from rubi_envs.jit.decorators import Array

UNDATED, ANOTHER_DAY = 0, -1
"""A flight with neither a time nor a date, and one whose date is given in part and is not the one asked for."""
MAY_HOLD_A_DATE = re.compile(r"\d[T ,]+\d|\d{9}", re.IGNORECASE)


def requested_day(text: str | date | None) -> date | None:
    """The day that the option `date` asks for."""
    try:
        return date.fromisoformat(text) if isinstance(text, str) else text
    except ValueError:
        raise InputError(f"the date must be written YYYY-MM-DD, not {text!r}") from None


def written_days(schedule: Schedule, wanted: date | None, look_for_dates: bool) -> Array:
    """Each row's day as written: in the departure, else in the columns of dates, else the `wanted` one.

    Args:
        schedule: The whole schedule.
        wanted: The day that the user asked for, if any.
        look_for_dates: Whether columns that were not recognised may hold dates.
    """
    table, read = schedule.table, schedule.clocks["departure"]

    def day_in(text: str) -> str:
        time = read(text) if MAY_HOLD_A_DATE.search(text) else None
        return time.day if time else ""

    days = np.full(len(table), UNDATED)
    dated = table.parse("departure", lambda text: bool(day_in(text)), bool)
    if dated.any():
        days[dated] = dates_in(table.where(dated), "departure", day_in, wanted)
    rest = ~dated
    timeless = table.parse("departure", is_missing, bool)
    has_parts = all(field in table for field in ("year", "month", "day"))
    if "date" in table and not has_parts:
        rest &= ~(timeless & table.parse("date", is_missing, bool))
    elif dated.any() and not has_parts:
        rest &= ~timeless
        if wanted and (days[dated] == wanted.toordinal()).all():
            return np.full(len(table), wanted.toordinal())
        for row in np.flatnonzero(rest)[:1]:
            table.where(rest).parse("departure", read)
            raise table.error(row, f"{table.columns['departure'].heading} has no date, though other rows have one")
    if not rest.any():
        return days
    if has_parts:
        days[rest] = _from_parts(table.where(rest))
    elif "date" in table:
        days[rest] = dates_in(table.where(rest), "date", wanted=wanted)
    else:
        return _without_whole_dates(table, wanted, look_for_dates)
    return days


def choose_day(path: Path, days: Array, wanted: date | None) -> date:
    """The `wanted` day, or the only one among the `days` of the file at `path`."""
    present = [date.fromordinal(day) for day in np.unique(days[days > 0]).tolist()]
    listed = some(present, 31) + (f", up to {present[-1]}" if len(present) > 31 else "")
    if wanted is None and len(present) > 1:
        raise InputError(f"{path}: holds {len(present)} days; pick one with --date (date= in Python): {listed}")
    if not present or (wanted is not None and wanted not in present):
        raise InputError(f"{path}: has no flights on {wanted or 'any day'}{listed and '; it holds '}{listed}")
    return wanted or present[0]


def _without_whole_dates(table: Table, wanted: date | None, look_for_dates: bool) -> Array:
    if "day" in table and re.search(r"\d\D+\d|\d{8}", table.columns["day"].texts[0]):
        return dates_in(table, "day", wanted=wanted)
    if wanted is None:
        wanted_column = "of dates (FL_DATE, date, or year, month and day)"
        raise table.missing(wanted_column, f"give the day with --date, or {HOW_TO_NAME.format('date')}")
    return np.where(rows_on(table, wanted, look_for_dates), wanted.toordinal(), ANOTHER_DAY)


def _from_parts(table: Table) -> Array:
    parsers = {"year": lambda text: full_year(whole(text)), "month": month_number, "day": whole}
    parts = np.column_stack([table.parse(field, parser, np.int64) for field, parser in parsers.items()])
    # Rows of one day mostly come together, so only the first of each run is looked at.
    starts = np.flatnonzero(np.r_[True, (parts[1:] != parts[:-1]).any(axis=1)])
    days = np.array([day.toordinal() if (day := calendar_date(*row)) else 0 for row in parts[starts].tolist()])
    for row in starts[days == 0][:1]:
        raise table.error(row, "year {}, month {} and day {} are not a date of flights".format(*parts[row]))
    return np.repeat(days, np.diff(starts, append=len(parts)))
