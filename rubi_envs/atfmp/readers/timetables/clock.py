"""Times of day as people write them. Each parser raises a ValueError that says what is wrong with the text."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from rubi_envs.atfmp.readers.timetables.headings import BTS_CLOCKS
from rubi_envs.files.cells import is_missing, whole
from rubi_envs.files.headings import plain
from rubi_envs.files.tables import Table

CLOCK = re.compile(
    r"(?:(?P<day>.*?\d),?(?:T|\s+))?(?P<hour>\d{1,2})[:h](?P<minute>\d\d)(?::\d\d(?:[.,]\d+)?)?"
    r"\s*(?:(?P<half>[AP])\.?M\.?)?\s*"
    r"(?P<zone>Z|UTC|GMT|(?P<sign>[+-])(?P<hours>[01]\d):?(?P<minutes>[0-5]\d)?)?",
    re.IGNORECASE,
)
WITHOUT_COLON = re.compile(r"^(?:((?:19|20)\d{6})T?(\d\d)(\d\d)(?:\d\d)?(?!\d)|()(\d\d)(\d\d)(?=\s*Z$))", re.IGNORECASE)
"""20240906T0905, 202409060905 and 0905Z."""
UNIX_TIME = re.compile(r"(?P<seconds>[12]\d{9}|\d{9}(?!\d))(?:\d{3}){0,3}(?:[.,]\d*)?")
"""Seconds since 1970, or their thousandths, millionths or billionths."""
SHORT_STAMP = re.compile(r"\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])[0-5]\d")
NUMBER = re.compile(r"(?P<whole>\d{1,4})(?:[.,](?P<decimals>\d+))?")
NO_DATE = re.compile(r"1899|1900|^1904-01-01$|^1970-01-01$")
"""Spreadsheets and data frames put a bare time on their first day."""


class Clock(NamedTuple):
    """Minutes after midnight, up to 1,440, with the date's text and the zone if they are known."""

    minute: int
    day: str = ""
    zone: tzinfo | None = None

    def on(self, day: date, zone: tzinfo | None) -> datetime:
        """This time on `day`, in its own zone or else in `zone`.

        A time that the clocks skip is read as if they had not yet changed; one that they repeat is the first.
        """
        return datetime(day.year, day.month, day.day, tzinfo=self.zone or zone) + timedelta(minutes=self.minute)


ClockReader = Callable[[str], Clock | None]
"""Reads a cell of one column. It gives None for a cell that says that there is no time."""


def clock_reader(table: Table, field: str, zone: tzinfo | None) -> ClockReader:
    """The reader for the column `field`, whose times are in `zone` unless they carry one.

    Whether 9.05 is a time, or 9.00 is hhmm that lost its zeros, only the whole column can tell.
    """
    column = table.columns[field]
    doubt = _doubt_about_small_numbers(column.heading, column.texts)
    dotted = _is_dotted(column.heading, column.texts)
    stamps = [text for text in column.texts if len(text) == 10 and text.isdigit()]
    short_stamps = all(map(SHORT_STAMP.fullmatch, stamps)) and any(int(text) % 60 for text in stamps)

    @cache
    def read(text: str) -> Clock | None:
        if is_missing(text):
            return None
        if dotted and NUMBER.fullmatch(text):
            text = re.sub("[.,]", ":", text)
        elif text in doubt:
            raise ValueError("could be hours, or minutes after midnight: write it as hh:mm")
        if short_stamps and len(text) == 10 and "seen" not in column.heading.lower():
            raise ValueError("could be yymmddhhmm, or seconds since 1970: write it as 2024-09-06T07:30")
        time = clock(text)
        return time._replace(zone=zone) if zone and not time.zone else time

    return read


def clock(text: str) -> Clock:
    """Read Unix time; `hhmm`, where leading zeros may be gone; or `h:mm`, with any date before it and zone after it."""
    wrong = ValueError("is not a time of day, such as 0730, 7:30 PM or 2024-09-06T07:30")
    refuse_day_number(text)
    if unix := UNIX_TIME.fullmatch(text):
        moment = datetime.fromtimestamp(int(unix["seconds"]), UTC)
        return Clock(moment.hour * 60 + moment.minute, moment.date().isoformat(), UTC)
    match = CLOCK.fullmatch(text) or CLOCK.fullmatch(WITHOUT_COLON.sub(_with_colon, text))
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
            hour = hour % 12 + 12 * (match["half"].upper() == "P")
        offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
        zone = timezone(-offset if match["sign"] == "-" else offset) if match["zone"] else None
    if minute > 59 or not 0 <= hour * 60 + minute <= 1440:
        raise wrong
    return Clock(hour * 60 + minute, "" if NO_DATE.search(day) else day, zone)


def iso_moment(text: str) -> datetime | None:
    """The date and time in ISO `text`, as we write it, or None if it is anything else."""
    try:
        return datetime.fromisoformat(text) if len(text) > len("2024-09-06") and not text.isdigit() else None
    except ValueError:
        return None


def refuse_day_number(text: str) -> None:
    """A spreadsheet's count of days starts in 1900 or in 1904, and a file does not say which."""
    if re.fullmatch(r"[34]\d{4}([.,]\d+)?", text):
        raise ValueError("looks like a spreadsheet's count of days: format the column as dates, and save it again")


def has_zones(texts: list[str], read: ClockReader) -> bool:
    """Whether any of a column's `texts` is in a zone of its own. It refuses none, as its day may not be flown."""
    for text in texts:
        with suppress(ValueError):
            if getattr(read(text), "zone", None):
                return True
    return False


def has_time_of_day(text: str) -> bool:
    """Whether `text` is a date with a time other than midnight, which many programs add to every date."""
    try:
        time = clock(text)
    except ValueError:
        return False
    return bool(time.day and time.minute)


def time_zone(name: str) -> ZoneInfo:
    """The IANA zone `name`, in any letter case."""
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.lower():
                return ZoneInfo(known)
        raise ValueError("is not an IANA time zone, such as America/Chicago") from None


def _with_colon(match: re.Match[str]) -> str:
    return f"{match[1]}T{match[2]}:{match[3]}" if match[1] else f"{match[5]}:{match[6]}"


def _is_dotted(heading: str, texts: list[str]) -> bool:
    """Whether the numbers among `texts` are all like 9.05, and are not as well hours, or fractions of a day."""
    numbers = [match for match in map(NUMBER.fullmatch, texts) if match]
    decimals = {match["decimals"] or "" for match in numbers}
    hours = [int(match["whole"]) for match in numbers]
    if plain(heading) in map(plain, BTS_CLOCKS) and decimals == {"00"}:
        return False
    in_quarters = decimals != {"00"} and decimals <= {"00", "25", "50"}
    return all(len(it) == 2 and it < "60" for it in decimals) and 0 < max(hours, default=0) <= 24 and not in_quarters


def _doubt_about_small_numbers(heading: str, texts: list[str]) -> set[str]:
    """The cells such as 9 or 9.00 that could be 09:00, as no larger number spelled alike shows them to be hhmm."""
    numbers = [match for match in map(NUMBER.fullmatch, texts) if match]
    small = [match for match in numbers if len(match["whole"]) <= 2 and 0 < int(match["whole"]) <= 24]
    hhmm = {len(it["decimals"] or "") == 2 for it in numbers if len(it["whole"]) > 2 or int(it["whole"]) > 24}
    if plain(heading) in map(plain, BTS_CLOCKS):
        hhmm.add(False)
    return {match[0] for match in small if (len(match["decimals"] or "") == 2) not in hhmm}
