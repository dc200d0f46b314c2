"""A scenario's own clock, which counts minutes from its `start`, and the times that users write on it."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

import numpy as np

from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.atfmp.readers.timetables.clock import clock
from rubi_envs.atfmp.readers.timetables.dates import date_readings
from rubi_envs.jit.decorators import Array

HOURS_AND_MINUTES = re.compile(r"(-?)(\d{1,3}):([0-5]\d)(?::00)?")
NEAR_LOCAL_MIDNIGHT, NEAR_UTC_MIDNIGHT = timedelta(minutes=45), timedelta(hours=12)


def clock_minute(text: str, start: datetime | None, zone: tzinfo | None = None) -> int:
    """The minute of a time such as `17:00`, `25:30`, `17:00Z` or `2024-09-06T13:00-04:00`, or else a ValueError.

    Args:
        text: The time. Without a date it is on the day of `start`, and without a zone it is on the scenario's clock.
        start: The moment of minute 0, if it is known.
        zone: The zone of a time that carries none, if it is not on the scenario's clock.
    """
    if match := HOURS_AND_MINUTES.fullmatch(text):
        minute, written = (60 * int(match[2]) + int(match[3])) * (-1 if match[1] else 1), ""
    elif re.fullmatch(r"[\d.,]+|.*\b1900[-/ ]\d.*", text):  # A spreadsheet shows 25:30 as a day in 1900.
        raise ValueError("is not a time such as 17:00, 25:30 or 2024-09-06T13:00-04:00")
    else:
        minute, written, own_zone = clock(text)
        zone = own_zone or zone
    if not (written or zone):
        return minute
    if start is None:
        raise ValueError("has a date or a zone, but the scenario does not know its date: write it as 17:00")
    if zone is None:
        raise ValueError("has a date but no zone: add one, such as Z or -04:00")
    day = _only_date(written) if written else start.date()
    return int((midnight(day, zone) + timedelta(minutes=minute)).timestamp() - start.timestamp()) // 60


def clock_text(minute: int) -> str:
    """A `minute` on the scenario's clock, as 17:00 or 25:30."""
    return "{}{:02}:{:02}".format("-" * (minute < 0), *divmod(abs(minute), 60))


def midnight(day: date, zone: tzinfo | None = UTC) -> datetime:
    """The beginning of `day` in `zone`."""
    return datetime.combine(day, time(), zone)


def first_entries(scenario: Scenario) -> Array:
    """By rank, the minute at which each flight first enters a sector; infinite if it has no route."""
    entries = np.full(len(scenario.flights), np.inf)
    np.minimum.at(entries, scenario.crossings.flight, scenario.crossings.enter.astype(np.float64))
    return entries


def unix_departures(scenario: Scenario) -> Array:
    """By rank, each departure in the timetable in minutes since 1970; NaN if there is none, or it has no zone."""
    moments = (getattr(scenario.timetable.get(name), "departure", None) for name in scenario.flights)
    return np.array([it.timestamp() // 60 if it and it.tzinfo else np.nan for it in moments])


def likely_start(scenario: Scenario) -> datetime | None:
    """The moment of minute 0, for a folder that does not state it. Flights enter sectors at or after their departures.

    It is the midnight that fits the timetable, local or else UTC. Failing both, the promptest flights enter at once.
    """
    leads = unix_departures(scenario) - first_entries(scenario)
    ranks = np.flatnonzero(np.isfinite(leads))
    if not len(ranks):
        return None
    # Not the very promptest, whose departure may have been edited.
    rank = ranks[np.argsort(leads[ranks])[len(ranks) * 9 // 10]]
    earliest = datetime.fromtimestamp(60 * leads[rank], UTC)
    local = getattr(scenario.timetable[scenario.flights[rank]].departure, "tzinfo", None)
    for zone, near in ((local, NEAR_LOCAL_MIDNIGHT), (UTC, NEAR_UTC_MIDNIGHT)):
        if (candidate := midnight((earliest + near).astimezone(zone).date(), zone)) >= earliest:
            return candidate
    return earliest


def _only_date(text: str) -> date:
    day, *others = {reading for reading in date_readings(text) if reading}
    if others:
        raise ValueError("could have the day or the month first: write the date as YYYY-MM-DD")
    return day
