"""What replanning reads: an earlier plan, the time that it is now, and when each flight was to leave."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.model.airspace import MAX_WAIT
from rubi_envs.atfmp.model.checks import MINUTES_FROM_MIDDLE
from rubi_envs.atfmp.model.scenario import Listing, Scenario
from rubi_envs.atfmp.readers.minutes import clock_minute, clock_text, first_entries, likely_start, unix_departures
from rubi_envs.atfmp.readers.timetables.clock import iso_moment
from rubi_envs.atfmp.readers.timetables.identities import labels
from rubi_envs.atfmp.readers.timetables.options import AnyPath
from rubi_envs.core.errors import InputError, some
from rubi_envs.files.cells import whole
from rubi_envs.files.headings import named_fields
from rubi_envs.files.joining import doubtful, places
from rubi_envs.files.reading import read_table
from rubi_envs.files.tables import Table
from rubi_envs.jit.decorators import Array

SCHEDULE = "schedule.csv"
UNLISTED = -1
COLUMNS = ("flight", "delay", "carrier", "number", "origin", "destination", "scheduled_departure")
ANOTHER_DAY = timedelta(hours=20)


class EarlierPlan(NamedTuple):
    """An earlier plan, as far as it concerns a scenario.

    Attributes:
        delays: By rank, each flight's delay, or UNLISTED if the plan does not list it.
        ignored: How many flights of the plan the scenario does not have.
    """

    delays: Array
    ignored: int


def read_delays(path: AnyPath, scenario: Scenario) -> EarlierPlan:
    """Read a plan's delays, and match its flights to those of a scenario.

    Flights are matched by carrier, number, airports and scheduled departure where both sides have them, and otherwise
    by name. Names alone would mislead: when a first leg is cancelled, the second takes its name.

    Args:
        path: A table of `flight,delay`, or a folder that holds one as schedule.csv.
        scenario: The day to plan again.
    """
    path = Path(path) / SCHEDULE if Path(path).is_dir() else Path(path)
    table = read_table(path, named_fields(COLUMNS))
    table.require("flight", "delay")
    names, named = table.names("flight")
    minutes = table.parse("delay", _delay, np.int64)
    rows = np.unique(named, return_index=True)[1]
    for row in np.flatnonzero(minutes != minutes[rows][named])[:1]:
        raise table.error(row, f"flight {names[named[row]]!r} is listed twice, with different delays")
    table, minutes = table.where(rows), minutes[rows]
    ranks = _ranks(table, names, scenario)
    found = ranks >= 0
    if not found.any():
        listed = f"its flights are {some(names, 3)}" if names else "it is empty"
        raise InputError(f"{path}: is a plan for another day, as it shares no flight with the scenario; {listed}")
    delays = np.full(len(scenario.flights), UNLISTED)
    delays[ranks[found]] = minutes[found]
    strays = {names[row] for row in np.flatnonzero(~found)}.difference(scenario.flights)
    for name in sorted(doubtful(strays, [scenario.flights[rank] for rank in np.flatnonzero(delays < 0)]))[:1]:
        cause = "the scenario has flights that are not here: a spreadsheet seems to have rewritten the names"
        raise table.error(names.index(name), f"flight {name!r} is unknown, and {cause}")
    return EarlierPlan(delays, int(np.count_nonzero(~found)))


def minute_of(text: str | int, scenario: Scenario) -> int:
    """The minute, on a scenario's clock, of a time that a user typed.

    Args:
        text: A number of minutes that is not also a time, as `1700` is; `17:00` or `25:30`, after minute 0;
            or, if the scenario knows its date, a time with a zone, such as `2024-09-06T13:00-04:00`.
        scenario: The day.
    """
    typed = str(text).strip()
    if isinstance(text, str) and re.fullmatch(r"([1-9]|1\d|2[0-3])[0-5]\d", typed):
        as_minute = clock_text(int(typed))
        raise InputError(
            f"the time {typed!r} could be {typed[:-2]}:{typed[-2:]}, or minute {typed}: write that as {as_minute}"
        )
    try:
        minute = int(typed) if re.fullmatch(r"0|-?[1-9]\d{0,9}", typed) else clock_minute(typed, scenario.start)
    except ValueError as error:
        raise InputError(f"the time {typed!r} {error}") from None
    if abs(minute - np.median(scenario.crossings.enter)) > MINUTES_FROM_MIDDLE:
        raise InputError(f"the time {typed!r} is more than {MINUTES_FROM_MIDDLE // 1440} days from the flights")
    return minute


def departures(scenario: Scenario) -> Array:
    """By rank, the minute at which each flight of the `scenario` is to leave. Shape (flights,).

    It is that of the timetable, or else the first entry into a sector. A flight with neither leaves with the last.
    """
    minutes = first_entries(scenario)
    if start := scenario.start or likely_start(scenario):
        minutes = np.fmin(minutes, unix_departures(scenario) - start.timestamp() // 60)
    return np.minimum(minutes, minutes[np.isfinite(minutes)].max()).astype(np.int64)


def _delay(text: str) -> int:
    if not 0 <= (minutes := whole(text)) <= MAX_WAIT:
        raise ValueError(f"is not from 0 to {MAX_WAIT:,} minutes")
    return minutes


def _ranks(table: Table, names: list[str], scenario: Scenario) -> Array:
    """The rank of each row's flight, or -1."""
    ranks = places(names, scenario.flights)
    if not scenario.timetable:
        return ranks
    times = table.parse("scheduled_departure", iso_moment) if "scheduled_departure" in table else [None] * len(table)
    planned = list(map(Listing, *labels(table), table.texts("origin"), table.texts("destination"), times))
    current = [scenario.timetable.get(name) for name in scenario.flights]
    same: dict[int, int] = {}
    for fields in (("carrier", "number"), ("carrier", "number", "origin", "destination")):
        rank_of = _by_identity(current, fields)
        pairs = ((row, rank_of[key]) for key, row in _by_identity(planned, fields).items() if key in rank_of)
        same |= {row: rank for row, rank in pairs if not _differ(planned[row], current[rank])}
    taken = set(same.values())
    for row, rank in enumerate(ranks.tolist()):
        if row in same or rank in taken or (rank >= 0 and _differ(planned[row], current[rank])):
            ranks[row] = same.get(row, -1)
    return ranks


def _by_identity(listings: Sequence[Listing | None], fields: Sequence[str]) -> dict[object, int]:
    """The places of those `listings` that their departure and `fields` tell from all others."""
    known = [
        ((_moment(it.departure), *(getattr(it, field).lstrip("0") for field in fields)), place)
        for place, it in enumerate(listings)
        if it and it.departure
    ]
    uses = Counter(identity for identity, _ in known)
    return {identity: place for identity, place in known if uses[identity] == 1}


def _differ(planned: Listing, current: Listing | None) -> bool:
    """Whether two flights cannot be the same one. A new time or a new destination does not make another flight."""
    if current is None:
        return False
    if planned.origin and current.origin and planned.origin.upper() != current.origin.upper():
        return True
    old, new = planned.departure, current.departure
    return bool(old and new and abs(_moment(old) - _moment(new)) > ANOTHER_DAY)


def _moment(time: datetime) -> datetime:
    """In UTC, so that any two can be compared."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
