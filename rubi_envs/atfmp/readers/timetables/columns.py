"""Which columns of a schedule hold what, and in which time zone."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, tzinfo
from pathlib import Path
from typing import NamedTuple

from rubi_envs.atfmp.readers.timetables import headings as known
from rubi_envs.atfmp.readers.timetables.clock import ClockReader, clock_reader, has_time_of_day, time_zone
from rubi_envs.core.errors import InputError
from rubi_envs.files.headings import plain
from rubi_envs.files.reading import read_table
from rubi_envs.files.tables import Table

HEADING_SAYS_LOCAL = re.compile(r"local|lt\W*$", re.IGNORECASE)
HEADING_SAYS_UTC = re.compile(
    r"(utc|gmt|zulu)(?!\s*[+-]\s*\d)|([\W_]|[se]td|[se]ta|time|date|dep|arr|ure|val)z\W*$", re.IGNORECASE
)
TITLE_ABOUT_UTC = re.compile(r"\btimes?\b[^\d\n]*\b(utc|gmt|zulu)\b|\b(utc|gmt|zulu) times?\b", re.IGNORECASE)
HOW_TO_NAME = "name it with --column {}=HEADING (columns= in Python)"


class Schedule(NamedTuple):
    """A table that is sure to have `origin`, `destination` and `departure`, and a reader for each column of times."""

    table: Table
    clocks: dict[str, ClockReader]
    notes: list[str]


def read_schedule(path: Path, named: Mapping[str, str], timezone: str | None) -> Schedule:
    """Read the schedule at `path`. `named` and `timezone` are the options `columns` and `timezone`."""
    table = read_table(path, _fields(named))
    if "enter" in map(str.lower, table.headings):
        raise InputError(f"{path} holds crossings, not a flight schedule: give the folder that it is in")
    for field, heading in named.items():
        if heading and field not in table:
            raise table.missing(repr(heading))
    for field in ("origin", "destination"):
        if field not in table:
            raise table.missing(repr(field), HOW_TO_NAME.format(field))
    table = _with_scheduled_times(table)
    if not len(table):
        raise InputError(f"{path}: there are no flights below the header")
    zones = {field: _zone(table, field, timezone) for field in known.PLAIN_TIMES if field in table}
    clocks = {field: clock_reader(table, field, zone) for field, zone in zones.items()}
    return Schedule(table, clocks, ["Times read as UTC"] if timezone is None and zones["departure"] else [])


def has_heading(table: Table, headings: Iterable[str]) -> bool:
    """Whether the file has any of the `headings`, wanted or not."""
    return not set(map(plain, headings)).isdisjoint(map(plain, table.headings))


def _fields(named: Mapping[str, str]) -> dict[str, list[str]]:
    if not isinstance(named, Mapping) or not all(isinstance(heading, str) for heading in named.values()):
        raise InputError(f"columns must give a heading for each field, as {{'departure': 'Abflug'}}, not {named!r}")
    for field in named.keys() - known.HEADINGS.keys():
        raise InputError(f"there is no field {field!r} to name a column for; they are {', '.join(known.HEADINGS)}")
    fields = known.HEADINGS | {f"plain {field}": it for field, it in known.PLAIN_TIMES.items() if field not in named}
    endings = ["", *known.LOCAL_ENDINGS, *known.UTC_ENDINGS]
    for field in fields:
        if field.endswith(("departure", "arrival", "date")):
            fields[field] = [heading + ending for ending in endings for heading in fields[field]]
    if named.get("date"):
        named = dict.fromkeys(("year", "month", "day"), "") | dict(named)
    taken = set(map(plain, named.values()))
    free = {field: [it for it in headings if plain(it) not in taken] for field, headings in fields.items()}
    return free | {"zone": known.ZONE_COLUMN} | {field: [it] if it else [] for field, it in named.items()}


def _with_scheduled_times(table: Table) -> Table:
    columns = table.columns
    # Beside a scheduled departure, a plain one is the actual one, and so is the arrival.
    if not has_heading(table, known.SIGNS_OF_ACTUAL_TIMES) and not (
        "departure" in table and "plain departure" in table
    ):
        columns = {
            field: columns[f"plain {field}"] for field in known.PLAIN_TIMES if f"plain {field}" in table
        } | columns
    only_date = "departure" not in columns and "plain departure" not in table and "date" in table
    if only_date and any(map(has_time_of_day, columns["date"].texts)):
        columns = columns | {"departure": columns["date"]}
    if "departure" not in columns:
        wanted = "of scheduled departure times (CRS_DEP_TIME, scheduled_departure or departure)"
        raise table.missing(wanted, HOW_TO_NAME.format("departure"))
    return replace(table, columns=columns)


def _zone(table: Table, field: str, timezone: str | None) -> tzinfo | None:
    """The zone of the times in `field` that carry none. None stands for the airport's own."""
    if timezone is not None:
        try:
            return None if str(timezone).lower() == "local" else time_zone(str(timezone))
        except ValueError as error:
            raise InputError(f"the time zone {timezone!r} {error}, nor UTC or local") from None
    for column in (field, "departure", "date"):
        heading = table.columns[column].heading if column in table else ""
        if HEADING_SAYS_LOCAL.search(heading):
            return None
        if HEADING_SAYS_UTC.search(heading):
            return UTC
    stated = {text.lower() for text in table.columns["zone"].texts} if "zone" in table else set()
    if has_heading(table, known.SIGNS_OF_UTC) or (stated and stated <= {*known.UTC_ENDINGS, "etc/utc"}):
        return UTC
    if plain(table.columns["departure"].heading) == "etd" and has_heading(table, ["adep"]):
        return UTC
    about_utc = TITLE_ABOUT_UTC.search(table.titles) or re.search("utc|gmt", plain(table.columns[field].heading))
    if about_utc or not stated.isdisjoint(known.UTC_ENDINGS):
        raise InputError(
            f"{table.path}: mentions UTC, but the zone of its times is not plain; give it with --timezone "
            "(timezone= in Python): UTC, local, or a name such as Europe/Paris"
        )
    return None
