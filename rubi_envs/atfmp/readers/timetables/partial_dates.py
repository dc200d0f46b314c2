"""Picking one day's rows from a schedule that has no whole dates. Several days must never be flown as one."""

import re
from datetime import date

import numpy as np
from dateutil.parser import parserinfo

from rubi_envs.atfmp.readers.timetables.columns import HOW_TO_NAME
from rubi_envs.atfmp.readers.timetables.dates import date_readings, full_year
from rubi_envs.core.errors import InputError
from rubi_envs.files.cells import whole
from rubi_envs.files.headings import plain
from rubi_envs.files.reading import read_table
from rubi_envs.files.tables import Column, Table
from rubi_envs.jit.decorators import Array

NAMES = parserinfo()
DAY_OF_YEAR = ("dayofyear", "doy", "yday", "julianday")
ABOUT_DAYS = re.compile(
    r"(dayof|dayofthe)?(week|month)(day|no|num|number)?|w?days?(ofoperation|no|num|number)?|dow|dom|quarter|yearmonth"
)
LIKE_A_DATE = re.compile(r"\d+[-/. ]\w+[-/. ,]+\d|[a-z]{3}.* \d{4}|^\d{8}$|^\d+[a-z]{3}\d+$", re.IGNORECASE)


def month_number(text: str) -> int:
    """A month's number, from that or from its English name."""
    return NAMES.month(text) or whole(text)


def rows_on(table: Table, wanted: date, look_for_dates: bool) -> Array:
    """Which rows fit the `wanted` day in every part of a date that they give.

    Args:
        table: The schedule, with whichever of `year`, `month` and `day` it has.
        wanted: The day that the user asked for.
        look_for_dates: Whether to check the file's other columns, and refuse it if they show several days.
    """
    fits = np.ones(len(table), bool)
    if "year" in table:
        fits &= table.parse("year", lambda text: full_year(whole(text)) == wanted.year, bool)
    if "month" in table:
        fits &= table.parse("month", lambda text: month_number(text) == wanted.month, bool)
    if "day" in table:
        return fits & table.parse("day", lambda text: _is_day(text, wanted), bool)
    if not look_for_dates:
        return fits
    used = {column.heading for field, column in table.columns.items() if field not in ("year", "month")}
    once = [it for it in table.headings if list(map(plain, table.headings)).count(plain(it)) == 1]
    whole_file = read_table(table.path, {heading: [heading] for heading in once})
    others = {heading: column for heading, column in whole_file.columns.items() if heading not in used}
    for heading, column in others.items():
        if plain(heading) in DAY_OF_YEAR:
            return fits & whole_file.parse(heading, lambda text: whole(text) == wanted.timetuple().tm_yday, bool)
        if ABOUT_DAYS.fullmatch(plain(heading)) and all(NAMES.weekday(text) is not None for text in column.texts):
            fits &= whole_file.parse(heading, lambda text: _is_day(text, wanted), bool)
        elif _shows_several_days(column):
            raise InputError(
                f"{table.path}: the column {heading!r} shows that there are several days, but no column of dates is "
                f"recognised; {HOW_TO_NAME.format('date')}, or fly all rows as one day with --column date="
            )
    return fits


def _is_day(text: str, wanted: date) -> bool:
    weekday = NAMES.weekday(text)
    if weekday is None and not 1 <= whole(text) <= 31:
        raise ValueError("is not a day of the month")
    return whole(text) == wanted.day if weekday is None else weekday == wanted.weekday()


def _shows_several_days(column: Column) -> bool:
    if ABOUT_DAYS.fullmatch(plain(column.heading)) or plain(column.heading) == "year":
        return len(set(column.texts) - {""}) > 1
    if "arr" in plain(column.heading):  # Some flights of any day arrive on the next.
        return False
    days = set()
    for text in filter(None, column.texts):
        try:
            days.add(date_readings(text if LIKE_A_DATE.search(text) else ""))
        except ValueError:
            return False
        if len(days) > 1:
            return True
    return False
