"""One day's flights, from a schedule's table."""

import re
from collections import Counter
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.geography.routes import Legs, kilometres, unit_vectors
from rubi_envs.atfmp.model.scenario import MAX_FLIGHTS, Listing
from rubi_envs.atfmp.readers.timetables.airports import Airport, find_airports
from rubi_envs.atfmp.readers.timetables.clock import clock
from rubi_envs.atfmp.readers.timetables.columns import read_schedule_table
from rubi_envs.atfmp.readers.timetables.days import choose_day, written_days
from rubi_envs.atfmp.readers.timetables.durations import durations
from rubi_envs.core.errors import InputError, some
from rubi_envs.files.cells import is_missing
from rubi_envs.files.output import from_text
from rubi_envs.files.tables import Table
from rubi_envs.jit.decorators import Array

MOST_UNROUTED = 0.01


class Day(NamedTuple):
    """Every flight by name, in file order. `legs` is for those numbered in `routed`, in minutes after midnight UTC."""

    timetable: dict[str, Listing]
    routed: Array
    legs: Legs
    notes: list[str]


def read_day(path: Path, wanted: date | None, extra_airports: Path | None) -> Day:
    whole_table = read_schedule_table(path)
    codes = {text.upper() for end in ("origin", "destination") for text in whole_table.columns[end].texts if text}
    airports = find_airports(codes, extra_airports)
    table, day, departures = _departures_on_one_day(whole_table, wanted, airports)
    origins, destinations = (table.parse(end, _airport_code) for end in ("origin", "destination"))
    routed = np.flatnonzero([a in airports and b in airports for a, b in zip(origins, destinations, strict=True)])
    notes = [f"Flights on other days than {day}: {others:,}"] if (others := len(whole_table) - len(table)) else []
    if len(routed) < len(table):
        unknown = Counter(code for code in (*origins, *destinations) if code not in airports)
        notes.append(_unrouted_note(table, len(table) - len(routed), unknown))

    starts, ends = ([airports[code] for code in codes] for codes in (origins[routed], destinations[routed]))
    start, end = (unit_vectors(*np.array([airport[:2] for airport in side]).T) for side in (starts, ends))
    leaving = [departures[row] for row in routed]
    minutes, changes = durations(
        table.where(routed), leaving, [airport.zone for airport in ends], kilometres(start, end)
    )
    midnight = datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()
    departure = np.array([(moment.timestamp() - midnight) // 60 for moment in leaving], np.int64)

    identity = [table.parse(field, _label) if field in table else table.texts(field) for field in Listing._fields[:3]]
    listings = list(map(Listing, *identity, origins, destinations, departures))
    timetable = dict(zip(_unique_names(listings), listings, strict=True))
    return Day(timetable, routed, Legs(start, end, departure, minutes), notes + changes)


def _departures_on_one_day(
    table: Table, wanted: date | None, airports: dict[str, Airport]
) -> tuple[Table, date, list[datetime]]:
    """The day's rows, the day, and their local departures. A flight belongs to the date at its origin."""
    days = written = written_days(table, wanted)
    departure = table.columns["departure"]
    if any(re.search(r":\d\d.*[-+ZCT]", text.upper()) for text in departure.texts):
        # Times with a zone of their own may be written under another date than the local one.
        local = np.array([moment.toordinal() for moment in _local_departures(table, written, airports)])
        midnights = table.parse("departure", lambda text: clock(text).minute == 1440, bool)
        if np.ptp(written) or (wanted and wanted.toordinal() != written[0]):
            days = np.where(midnights, written, local)
    day = choose_day(table, days, wanted)
    rows = days == day.toordinal()
    if rows.sum() > MAX_FLIGHTS:
        raise InputError(f"{table.path}: {rows.sum():,} flights on {day} are more than the limit of {MAX_FLIGHTS:,}")
    table = table.where(rows)
    return table, day, _local_departures(table, written[rows], airports)


def _local_departures(table: Table, days: Array, airports: dict[str, Airport]) -> list[datetime]:
    zones = table.parse("origin", lambda code: airports[code.upper()].zone if code.upper() in airports else None)
    return [
        time.on(date.fromordinal(day), zone).astimezone(zone) if zone else time.on(date.fromordinal(day), None)
        for time, day, zone in zip(table.parse("departure", clock), days.tolist(), zones, strict=True)
    ]


def _airport_code(text: str) -> str:
    if not text:
        raise ValueError
    return text.upper()


def _label(text: str) -> str:
    """A carrier, number or tail, without the decimals that a spreadsheet gives to numbers."""
    return "" if is_missing(text) else re.sub(r"^(\d+)[.,]0+$", r"\1", from_text(text))


def _unrouted_note(table: Table, flights: int, unknown: Counter[str]) -> str:
    codes = [code if code.isalnum() else repr(code[:20]) for code, _ in unknown.most_common()]
    if flights > MOST_UNROUTED * len(table):
        raise InputError(
            f"{table.path}: {flights:,} of {len(table):,} flights, more than {MOST_UNROUTED:.0%}, use airports "
            f"with no known position ({some(codes, 10)}); supply them with --airports FILE, "
            "a table of code,latitude,longitude,timezone"
        )
    return f"Flights kept without a route, as no position is known for {', '.join(codes)}: {flights:,}"


def _unique_names(listings: list[Listing]) -> list[str]:
    """Carrier and number, or else the flight's place in the day. A name that comes again gets -2, -3 and so on."""
    names = [it.carrier + it.number if it.number else f"F{place:05}" for place, it in enumerate(listings)]
    taken = set(names)
    uses: Counter[str] = Counter()
    for place, name in enumerate(names):
        uses[name] += 1
        if uses[name] > 1:
            while f"{name}-{uses[name]}" in taken:
                uses[name] += 1
            names[place] = f"{name}-{uses[name]}"
    return names
