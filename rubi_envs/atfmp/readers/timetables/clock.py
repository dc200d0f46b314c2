"""Dates and clock times as people write them. Each parser raises a ValueError that says what is wrong with the text."""

import re
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

from rubi_envs.files.cells import whole

YEARS = range(1950, 2200)
CLOCK = re.compile(
    r"(?:(?P<day>.*?\d),?(?:T|\s+))?(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::\d\d(?:[.,]\d+)?)?\s*(?P<half>[AP]M)?"
    r"\s*(?P<zone>Z|UTC|GMT|(?P<sign>[+-])(?P<hours>[01]\d):?(?P<minutes>[0-5]\d)?)?",
    re.IGNORECASE,
)
COMPACT_ISO = re.compile(r"(\d{8}T\d\d)(\d\d)(?:\d\d)?")
YEAR_LAST = re.compile(r"(\d{1,2})([./-])\s*(\d{1,2})\2\s*(\d{4}|\d\d)")


class Clock(NamedTuple):
    """Minutes after midnight, up to 1,440, with the date's text and the zone if they were written."""

    minute: int
    day: str = ""
    zone: tzinfo | None = None

    def on(self, day: date, zone: tzinfo | None) -> datetime:
        """This time on `day`, in its own zone or else in `zone`.

        A time that the clocks skip is read as if they had not yet changed; one that they repeat is the first.
        """
        return datetime(day.year, day.month, day.day, tzinfo=self.zone or zone) + timedelta(minutes=self.minute)


def clock(text: str) -> Clock:
    """Read `hhmm`, where leading zeros may be gone, or `h:mm` with an optional date before it and zone after it."""
    wrong = ValueError("is not a time of day, such as 0730, 7:30 PM or 2024-09-06T07:30")
    match = CLOCK.fullmatch(COMPACT_ISO.sub(r"\1:\2", text))
    if match is None:
        try:
            hour, minute = divmod(whole(text), 100)
        except ValueError:
            raise wrong from None
        day, zone = "", None
    else:
        hour, minute, day = int(match["hour"]), int(match["minute"]), match["day"] or ""
        if match["half"]:
            if hour > 12:
                raise wrong
            hour = hour % 12 + 12 * (match["half"].upper() == "PM")
        offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
        zone = timezone(-offset if match["sign"] == "-" else offset) if match["zone"] else None
    if minute > 59 or not 0 <= hour * 60 + minute <= 1440:
        raise wrong
    return Clock(hour * 60 + minute, day, zone)


def date_readings(text: str) -> tuple[date | None, date | None]:
    """The date if the month comes first, and if the day does. They are equal where the order is plain."""
    match = CLOCK.fullmatch(text)
    day = match["day"] if match and match["day"] else text
    if parts := YEAR_LAST.fullmatch(day):
        first, second, year = int(parts[1]), int(parts[3]), int(parts[4])
        if len(parts[4]) == 2:
            year += 2000 if year < 70 else 1900
        # No one who writes dots puts the month first.
        readings = None if parts[2] == "." else calendar_date(year, first, second), calendar_date(year, second, first)
    else:
        readings = (_plain_date(day),) * 2
    if not any(readings):
        raise ValueError(f"is not a date from {YEARS[0]} to {YEARS[-1]}, such as 2024-09-06")
    return readings


def calendar_date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if year in YEARS else None
    except (ValueError, OverflowError):
        return None


def _plain_date(text: str) -> date | None:
    """A date whose year comes first or whose month is named."""
    if not re.match(r"\d{4}|.*[a-z]{3}", text, re.IGNORECASE):
        return None
    try:
        # The parser fills in what is missing from its default, so two defaults show whether anything was.
        found, again = (parser.parse(text, default=datetime(year, year % 12, year % 12)) for year in (2005, 2007))
    except (ValueError, OverflowError):
        return None
    return calendar_date(found.year, found.month, found.day) if found == again else None


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("is not an IANA time zone, such as America/Chicago") from None
