"""Dates as people write them. Each parser raises a ValueError that says what is wrong with the text."""

import re
from collections.abc import Callable
from datetime import date, datetime
from functools import lru_cache

import numpy as np
from dateutil import parser

from rubi_envs.atfmp.readers.timetables.clock import CLOCK, UNIX_TIME, clock, refuse_day_number
from rubi_envs.files.headings import plain
from rubi_envs.files.tables import Table
from rubi_envs.jit.decorators import Array

YEARS = range(1950, 2200)
YEAR_LAST = re.compile(r"(\d{1,2})([./-])\s*(\d{1,2})\2\s*(\d{4}|\d\d)")
BTS_SPELLING = re.compile(r"[1-9]\d?/[1-9]\d?/\d{4} (12:00:00 AM|0:00)")
DAY_FIRST_HEADINGS = ("filedoffblocktime",)
YYMMDD_HEADINGS = ("eobd", "dof")


class _Centuries(parser.parserinfo):
    """Left alone, dateutil takes the century nearest to today, so a file's meaning would change over the years."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified else full_year(year)


def full_year(year: int) -> int:
    """A year of two digits is from 1970 to 2069."""
    return year if year >= 100 else year + (2000 if year < 70 else 1900)


def dates_in(table: Table, field: str, part: Callable[[str], str] = str, wanted: date | None = None) -> Array:
    """Each row's date as an ordinal. The whole column, or else the `wanted` day, tells whether days come first.

    Args:
        table: A table with at least one row.
        field: The column that holds the dates.
        part: Takes the date's text out of a cell.
        wanted: The day that the user asked for, if any.
    """
    column = table.columns[field]
    heading = plain(column.heading)

    def ordinal(text: str, order: int) -> int:
        text = part(text)
        if heading in YYMMDD_HEADINGS and re.fullmatch(r"\d{6}", text):
            text = f"{full_year(int(text[:2]))}{text[2:]}"
        day = date_readings(text)[order]
        return day.toordinal() if day else 0

    month_first = table.parse(field, lambda text: ordinal(text, 0), np.int64)
    day_first = table.parse(field, lambda text: ordinal(text, 1), np.int64)
    possible = [days for days in (month_first, day_first) if days.all()]
    if not possible:
        row = int(max(np.argmin(month_first), np.argmin(day_first)))
        raise table.error(row, f"{column.heading} has the day and the month in another order than the rows above")
    row = int(np.argmax(month_first != day_first))
    text = column.texts[column.codes[row]]
    if heading in DAY_FIRST_HEADINGS and "/" not in text:
        return possible[-1]
    if len(possible) == 1 or month_first[row] == day_first[row] or (field == "date" and BTS_SPELLING.fullmatch(text)):
        return possible[0]
    if wanted is not None:
        fitting = [days for days in possible if wanted.toordinal() in days] or possible[:1]
        if len(fitting) == 1 or ((month_first == wanted.toordinal()) == (day_first == wanted.toordinal())).all():
            return fitting[0]
    advice = "write the dates as YYYY-MM-DD" + ("" if wanted else " or, for a schedule, say which with --date")
    readings = " or ".join(str(date.fromordinal(days[row])) for days in possible)
    raise table.error(row, f"{column.heading} {text!r} could be {readings}: {advice}")


@lru_cache(maxsize=4096)
def date_readings(text: str) -> tuple[date | None, date | None]:
    """The date if the month comes first, and if the day does. They are equal where the order is plain."""
    refuse_day_number(text)
    match = CLOCK.fullmatch(text)
    day = match["day"] if match and match["day"] else clock(text).day if UNIX_TIME.fullmatch(text) else text
    if parts := YEAR_LAST.fullmatch(day):
        first, second, year = int(parts[1]), int(parts[3]), full_year(int(parts[4]))
        # No one who writes dots puts the month first.
        readings = None if parts[2] == "." else calendar_date(year, first, second), calendar_date(year, second, first)
    else:
        readings = (_plain_date(day),) * 2
    if not any(readings):
        raise ValueError(f"is not a date from {YEARS[0]} to {YEARS[-1]}, such as 2024-09-06")
    return readings


def calendar_date(year: int, month: int, day: int) -> date | None:
    """That date, or None if there is none or no one flew then."""
    try:
        return date(year, month, day) if year in YEARS else None
    except (ValueError, OverflowError):
        return None


def _plain_date(text: str) -> date | None:
    """A date whose year comes first, with four digits, or whose month is named."""
    if not re.match(r"\d{4}\D|\d{8}|.*[a-z]{3}", text, re.IGNORECASE):
        return None
    text = re.sub(r"^(\d{8})[.,]0+$", r"\1", text)
    try:
        # The parser fills in what is missing from its default, so two defaults show whether anything was.
        defaults = (datetime(year, year % 12, year % 12) for year in (2005, 2007))
        found, again = (parser.parse(text, _Centuries(), default=it, ignoretz=True) for it in defaults)
    except (ValueError, OverflowError):
        return None
    return calendar_date(found.year, found.month, found.day) if found == again else None
