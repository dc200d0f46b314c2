"""How long each flight of a schedule takes."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta, tzinfo
from functools import partial

import numpy as np

from rubi_envs.atfmp.geography.routes import usual_minutes
from rubi_envs.atfmp.readers.timetables.clock import Clock, ClockReader
from rubi_envs.atfmp.readers.timetables.columns import Schedule
from rubi_envs.atfmp.readers.timetables.dates import date_readings
from rubi_envs.atfmp.readers.timetables.headings import BTS_MINUTES
from rubi_envs.files.cells import is_missing, number
from rubi_envs.files.headings import plain
from rubi_envs.files.tables import Table
from rubi_envs.jit.decorators import Array

FASTEST_KM_PER_MINUTE = 22
SHORTEST_MINUTES = 5
AS_A_CLOCK = re.compile(r"(?:(\d+) days?,? )?(\d{1,3}):([0-5]\d)(?::\d\d(?:\.\d+)?)?")
IN_WORDS = re.compile(
    r"(?:P(?:(\d+)D)?T)?(?:(\d+) ?h[a-z]* ?)?(?:(\d+) ?(?:m|mins?|minutes?)?)?(?:(?<=M)\d+S)?", re.IGNORECASE
)
"""PT6H15M, 6h 15m and 375 min."""
PER_MINUTE = {"seconds": 60, "milliseconds": 60e3, "microseconds": 60e6, "nanoseconds": 60e9}
DAYS_LATER = re.compile(r"(?<=\d|M)\s*\(?[+-]\d\)?$")


def durations(
    flown: Schedule, departures: Sequence[datetime], arrival_zones: Sequence[tzinfo], distance_km: Array
) -> tuple[Array, list[str]]:
    """Minutes from the scheduled elapsed time, else the scheduled arrival, else the distance; and notes on the last.

    Args:
        flown: The rows of the flights that have a route. The other arguments have an item for each.
        departures: When they leave.
        arrival_zones: The time zones of their destinations.
        distance_km: How far they fly.
    """
    table, usual = flown.table, usual_minutes(distance_km)
    minutes, notes = _elapsed(table, distance_km) if "duration" in table else (np.full(len(table), np.nan), [])
    if "arrival" in table:
        rows = np.flatnonzero(np.isnan(minutes))
        arrivals = table.where(rows).parse("arrival", partial(_arrival, flown.clocks["arrival"]))
        for row, arrival in zip(rows.tolist(), arrivals, strict=True):
            if arrival is not None:
                minutes[row] = _until(departures[row], arrival, arrival_zones[row], usual[row])
    unknown = np.isnan(minutes)
    plausible = _is_plausible(minutes, distance_km)
    counts = {
        "Absurd durations replaced from the distance": ~plausible & ~unknown,
        "Missing durations taken from the distance": unknown,
    }
    notes += [f"{what}: {rows.sum():,}" for what, rows in counts.items() if rows.any()]
    return np.rint(np.where(plausible, minutes, usual)).astype(np.int64), notes


def _is_plausible(minutes: Array, distance_km: Array) -> Array:
    shortest = np.maximum(distance_km / FASTEST_KM_PER_MINUTE, SHORTEST_MINUTES)
    return (minutes >= shortest) & (minutes <= 2 * usual_minutes(distance_km) + 120)


def _elapsed(table: Table, distance_km: Array) -> tuple[Array, list[str]]:
    """Data frames store a time span as a bare count of some small unit. The units are so far apart that one fits."""
    minutes = table.parse("duration", _minutes, float)
    if not _is_plausible(minutes, distance_km).any():
        in_minutes = plain(table.columns["duration"].heading) in map(plain, BTS_MINUTES)
        for unit, count in list(PER_MINUTE.items())[in_minutes:]:
            if _is_plausible(minutes / count, distance_km).sum() > np.isfinite(minutes).sum() / 2:
                return minutes / count, [f"Durations read as {unit}"]
    return minutes, []


def _minutes(text: str) -> float:
    if is_missing(text):
        return np.nan
    if match := AS_A_CLOCK.fullmatch(text) or IN_WORDS.fullmatch(text):
        days, hours, minutes = (float(part or 0) for part in match.groups())
        return 1440 * days + 60 * hours + minutes
    return number(text)


def _arrival(read: ClockReader, text: str) -> tuple[Clock, list[date]] | None:
    time = read(DAYS_LATER.sub("", text))
    return time and (time, [day for day in date_readings(time.day) if day] if time.day else [])


def _until(departure: datetime, arrival: tuple[Clock, list[date]], zone: tzinfo, usual: int) -> float:
    """A bare time may be on the next day or, over the date line, the one before. The likeliest day is taken."""
    time, days = arrival
    days = days or [departure.date() + timedelta(later) for later in (-1, 0, 1, 2)]
    options = [(time.on(day, zone).timestamp() - departure.timestamp()) / 60 for day in days]
    return min(options, key=lambda minutes: abs(minutes - usual))
