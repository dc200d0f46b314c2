"""How long each flight of a schedule takes."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta, tzinfo

import numpy as np

from rubi_envs.atfmp.geography.routes import usual_minutes
from rubi_envs.atfmp.readers.timetables.clock import Clock, clock, date_readings
from rubi_envs.files.cells import is_missing, number
from rubi_envs.files.tables import Table
from rubi_envs.jit.decorators import Array

FASTEST_KM_PER_MINUTE = 22
SHORTEST_MINUTES = 5
HOURS_AND_MINUTES = re.compile(r"(\d{1,3}):([0-5]\d)(?::\d\d)?")


def durations(
    table: Table, departures: Sequence[datetime], arrival_zones: Sequence[tzinfo], distance_km: Array
) -> tuple[Array, list[str]]:
    """Minutes from the scheduled elapsed time, else the scheduled arrival, else the distance; and notes on the last."""
    usual = usual_minutes(distance_km)
    minutes = table.parse("duration", _minutes, float) if "duration" in table else np.full(len(table), np.nan)
    if "arrival" in table:
        rows = np.flatnonzero(np.isnan(minutes))
        for row, arrival in zip(rows.tolist(), table.where(rows).parse("arrival", _arrival), strict=True):
            if arrival is not None:
                minutes[row] = _until(departures[row], arrival, arrival_zones[row], usual[row])
    unknown = np.isnan(minutes)
    absurd = (minutes < np.maximum(distance_km / FASTEST_KM_PER_MINUTE, SHORTEST_MINUTES)) | (minutes > 2 * usual + 120)
    counts = {
        "Absurd durations replaced from the distance": absurd,
        "Missing durations taken from the distance": unknown,
    }
    notes = [f"{what}: {rows.sum():,}" for what, rows in counts.items() if rows.any()]
    return np.rint(np.where(unknown | absurd, usual, minutes)).astype(np.int64), notes


def _minutes(text: str) -> float:
    if match := HOURS_AND_MINUTES.fullmatch(text):
        return 60 * int(match[1]) + int(match[2])
    return np.nan if is_missing(text) else number(text)


def _arrival(text: str) -> tuple[Clock, list[date]] | None:
    if is_missing(text):
        return None
    time = clock(text)
    return time, [day for day in date_readings(time.day) if day] if time.day else []


def _until(departure: datetime, arrival: tuple[Clock, list[date]], zone: tzinfo, usual: int) -> float:
    """A bare time may be on the next day or, over the date line, the one before. The likeliest day is taken."""
    time, days = arrival
    days = days or [departure.date() + timedelta(later) for later in (-1, 0, 1, 2)]
    options = [(time.on(day, zone).timestamp() - departure.timestamp()) / 60 for day in days]
    return min(options, key=lambda minutes: abs(minutes - usual))
