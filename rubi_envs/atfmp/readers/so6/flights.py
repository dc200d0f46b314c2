"""One day's flights, from the segments of an so6 file."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

from rubi_envs.atfmp.geography.routes import KILOMETRES_A_MINUTE, kilometres, unit_vectors
from rubi_envs.atfmp.geography.tracks import Segments, Tracks
from rubi_envs.atfmp.model.scenario import MAX_FLIGHTS, Listing
from rubi_envs.atfmp.readers.day import Day
from rubi_envs.atfmp.readers.minutes import midnight
from rubi_envs.atfmp.readers.so6.lines import DAY, Lines, read_lines
from rubi_envs.atfmp.readers.timetables.airports import Airport, find_airports
from rubi_envs.atfmp.readers.timetables.days import choose_day, requested_day
from rubi_envs.atfmp.readers.timetables.identities import unique_names
from rubi_envs.atfmp.readers.timetables.options import ScheduleOptions
from rubi_envs.core.errors import InputError
from rubi_envs.files.cells import is_missing
from rubi_envs.jit.decorators import Array

ROUNDING, ANOTHER_FLIGHT, NEAR_THE_DAY, LONGEST_FLIGHT = 120, 8 * 3600, 3 * 3600, 2 * DAY
"""In seconds: an overlap that is let pass, a gap after which an ID is used again, and how far a day's file reaches."""
NEAR_THE_AIRPORT_KM = 100
AIRLINE_CALLSIGN = re.compile(r"([A-Z]{3})(\d\w*)")


def read_trajectories(path: Path, options: ScheduleOptions) -> Day:
    """The flights of the so6 file at `path` on the day that the `options` ask for, or on its only day."""
    if options.columns or str(options.timezone or "UTC").upper() != "UTC":
        raise InputError(f"{path}: so6 has fixed columns and times in UTC, so it takes no column names or time zone")
    wanted = requested_day(options.date)
    lines, bounds = _by_flight(path, read_lines(path))
    seconds = lines.segments.second
    day, kept = _one_day(path, seconds[bounds[:-1], 0], seconds[bounds[1:] - 1, 1], wanted)
    if kept.sum() > MAX_FLIGHTS:
        raise InputError(f"{path}: {kept.sum():,} flights on {day} are more than the limit of {MAX_FLIGHTS:,}")
    labels = [lines.labels[it] for it in lines.label[bounds[1:][kept] - 1].tolist()]
    segments = lines.segments if kept.all() else lines.segments.where(np.repeat(kept, np.diff(bounds)))
    segments.second[:] -= DAY * day.toordinal()
    bounds = np.r_[0, np.cumsum(np.diff(bounds)[kept])]
    tracks = Tracks.of(segments, bounds)

    ids, callsigns, *ends = ([it.upper() for it in column] for column in zip(*labels, strict=True))
    callsigns = ["" if is_missing(it) else it for it in callsigns]
    airports, faults = find_airports({*ends[0], *ends[1]}, None if options.airports is None else Path(options.airports))
    for fault in faults.values():
        raise fault
    before, after = _minutes_beyond(path, segments, bounds, ends, airports)
    start = midnight(day)
    times = (start + timedelta(minutes=minute) for minute in tracks.departure.tolist())
    listings = list(map(partial(_listing, airports), callsigns, *ends, times))
    names = unique_names([callsign or number for callsign, number in zip(callsigns, ids, strict=True)])
    counts = {
        f"Flights that are not in the air on {day}": np.count_nonzero(~kept),
        "Flights kept that took off the day before": np.count_nonzero(segments.second[bounds[:-1], 0] < 0),
        "Trajectories that begin or end away from their airport": np.count_nonzero(before + after),
    }
    notes = [f"{what}: {count:,}" for what, count in counts.items() if count]
    departure, arrival = tracks.departure - before, tracks.departure + tracks.minutes + after
    timetable = dict(zip(names, listings, strict=True))
    return Day(start, timetable, np.arange(len(names)), tracks, departure, arrival, airports, notes)


def _by_flight(path: Path, lines: Lines) -> tuple[Lines, Array]:
    """The lines, sorted by flight and time; and where each flight's begin, with their count at the end."""
    numbers: dict[tuple[str, ...], int] = {}
    # Without the destination, which changes if a flight diverts.
    flight = np.array([numbers.setdefault(it[:3], len(numbers)) for it in lines.labels])[lines.label]
    begin, end = lines.segments.second.T
    end[(end < begin - DAY / 2) & (end // DAY == begin // DAY)] += DAY  # Not every program turns the end's date.
    for row in lines.row[end < begin - ROUNDING][:1]:
        raise InputError(f"{path}, row {row}: the segment ends before it begins")
    order = np.lexsort((end, begin, flight))
    if (np.diff(order) != 1).any():
        flight, lines = (
            flight[order],
            Lines(lines.segments.where(order), lines.row[order], lines.label[order], lines[3]),
        )
    begin, end = lines.segments.second.T
    gap = begin[1:] - end[:-1]
    same = (flight[1:] == flight[:-1]) & (gap < ANOTHER_FLIGHT)
    overlaps = np.flatnonzero(same & (gap < -ROUNDING))
    # Where daily files were joined, a flight over midnight is there twice.
    repeats = np.all([(it[overlaps] == it[overlaps + 1]).all(axis=1) for it in lines.segments], axis=0)
    for place in overlaps[~repeats][:1]:
        cause = f"flight {lines.labels[lines.label[place]][0]} is also on the segment of row {lines.row[place]} then"
        raise InputError(f"{path}, row {lines.row[place + 1]}: {cause}; a file holds one trajectory for each flight")
    bounds = np.flatnonzero(np.r_[True, ~same, True])
    for row in lines.row[bounds[1:] - 1][end[bounds[1:] - 1] - begin[bounds[:-1]] > LONGEST_FLIGHT][:1]:
        raise InputError(f"{path}, row {row}: the flight ends more than two days after it began")
    return lines, bounds


def _one_day(path: Path, takeoff: Array, landing: Array, wanted: date | None) -> tuple[date, Array]:
    """The day, and which flights are flown: those in the air on it, or all if the file is plainly that day's."""
    first, last = takeoff // DAY, np.maximum(landing - 1, takeoff) // DAY
    if wanted is None:
        days, counts = np.unique(np.r_[first, last[last > first]], return_counts=True)
        busiest = int(days[counts.argmax()])
        if landing.min() >= DAY * busiest - NEAR_THE_DAY and takeoff.max() < DAY * (busiest + 1) + NEAR_THE_DAY:
            return date.fromordinal(busiest), np.ones(len(first), bool)
    day = choose_day(path, np.r_[first, last], wanted)
    return day, (first <= day.toordinal()) & (day.toordinal() <= last)


def _minutes_beyond(
    path: Path, segments: Segments, bounds: Array, codes: list[list[str]], airports: dict[str, Airport]
) -> list[Array]:
    """The flying time from each origin to the first point, and on from the last, for a file that is cut to a region."""
    minutes = []
    for end, rows in enumerate((bounds[:-1], bounds[1:] - 1)):
        known = np.array([code in airports for code in codes[end]])
        places = unit_vectors(*np.array([airports[it][:2] if it in airports else (0, 0) for it in codes[end]]).T)
        north, east = segments.latitude[rows, end], segments.longitude[rows, end]
        distance, if_degrees = (kilometres(places, unit_vectors(north * it, east * it)) for it in (1, 60))
        far = known & (distance > NEAR_THE_AIRPORT_KM)
        if np.count_nonzero(far & (if_degrees <= NEAR_THE_AIRPORT_KM)) > known.sum() / 2:
            raise InputError(f"{path}: the positions are in degrees, but so6 has minutes of arc: multiply them by 60")
        minutes.append(np.where(far, distance // KILOMETRES_A_MINUTE, 0))
    return minutes


def _listing(airports: dict[str, Airport], callsign: str, origin: str, destination: str, time: datetime) -> Listing:
    carrier, number = match.groups() if (match := AIRLINE_CALLSIGN.fullmatch(callsign)) else ("", callsign)
    zone = airports[origin].zone if origin in airports else UTC
    return Listing(carrier, number, "", origin, destination, time.astimezone(zone))
