"""One day's flights, from a schedule's table."""

from collections import Counter
from datetime import date, datetime
from pathlib import Path

import numpy as np

from rubi_envs.atfmp.geography.routes import Legs, kilometres, unit_vectors
from rubi_envs.atfmp.model.scenario import MAX_FLIGHTS, Listing
from rubi_envs.atfmp.readers.day import Day
from rubi_envs.atfmp.readers.minutes import midnight
from rubi_envs.atfmp.readers.timetables.airports import Airport, airport_codes, find_airports
from rubi_envs.atfmp.readers.timetables.clock import has_zones
from rubi_envs.atfmp.readers.timetables.columns import Schedule, has_heading, read_schedule
from rubi_envs.atfmp.readers.timetables.days import UNDATED, choose_day, requested_day, written_days
from rubi_envs.atfmp.readers.timetables.durations import durations
from rubi_envs.atfmp.readers.timetables.identities import designator, first_listings, labels, unique_names
from rubi_envs.atfmp.readers.timetables.options import ScheduleOptions
from rubi_envs.core.errors import InputError, some
from rubi_envs.files.tables import Table
from rubi_envs.jit.decorators import Array

MOST_UNROUTED = 0.01
ENDS = ("origin", "destination")


def read_day(path: Path, options: ScheduleOptions) -> Day:
    """The flights of the schedule at `path` on the day that the `options` ask for, or on its only day."""
    wanted, named = requested_day(options.date), {} if options.columns is None else options.columns
    schedule = read_schedule(path, named, options.timezone)
    codes = {text.upper() for end in ENDS for text in schedule.table.columns[end].texts if text}
    airports, faults = find_airports(codes, None if options.airports is None else Path(options.airports))
    written = written_days(schedule, wanted, look_for_dates="date" not in named)
    day, rows = _one_day(schedule, written, wanted, airports)
    table = schedule.table.where(rows)
    origins, destinations = (airport_codes(table, end) for end in ENDS)
    for code in sorted(faults.keys() & {*origins, *destinations}):
        raise faults[code]
    departures = _local_departures(schedule._replace(table=table), written[rows], airports)
    listings = list(map(Listing, *labels(table), origins, destinations, departures))
    designators = list(map(designator, listings))
    kept = first_listings(listings, designators).tolist()
    notes = schedule.notes + _counted(
        {
            f"Flights on other days than {day}": len(rows) - len(table),
            "Repeated rows, flown once": len(table) - len(kept),
        }
    )
    table, listings = table.where(np.array(kept)), [listings[row] for row in kept]
    routed, unrouted_notes = _routed(table, listings, airports)
    flown = schedule._replace(table=table.where(routed))
    legs, changes = _legs(flown, [listings[row] for row in routed.tolist()], day, airports)
    timetable = dict(zip(unique_names([designators[row] for row in kept]), listings, strict=True))
    notes += unrouted_notes + changes
    return Day(midnight(day), timetable, routed, legs, legs.departure, legs.departure + legs.minutes, airports, notes)


def _one_day(
    schedule: Schedule, written: Array, wanted: date | None, airports: dict[str, Airport]
) -> tuple[date, Array]:
    """The day, and which rows are on it. A flight belongs to the date at its origin."""
    table, read, days = schedule.table, schedule.clocks["departure"], written
    dates = written[written > 0]
    several = len(dates) and (np.ptp(dates) or (wanted and wanted.toordinal() != dates[0]))
    if several and has_zones(table.columns["departure"].texts, read):
        # Times with a zone of their own may be written under another date than the local one.
        local = np.array([it.toordinal() if it else 0 for it in _local_departures(schedule, written, airports)])
        midnights = table.parse("departure", lambda text: getattr(read(text), "minute", 0) == 1440, bool)
        days = np.where(midnights | (local == 0), written, local)
    day = choose_day(table.path, days, wanted)
    rows = (days == day.toordinal()) | (days == UNDATED)
    if rows.sum() > MAX_FLIGHTS:
        raise InputError(f"{table.path}: {rows.sum():,} flights on {day} are more than the limit of {MAX_FLIGHTS:,}")
    return day, rows


def _local_departures(schedule: Schedule, days: Array, airports: dict[str, Airport]) -> list[datetime | None]:
    times = schedule.table.parse("departure", schedule.clocks["departure"])
    departures: list[datetime | None] = []
    for time, day, origin in zip(times, days.tolist(), airport_codes(schedule.table, "origin"), strict=True):
        zone = airports[origin].zone if origin in airports else None
        moment = time.on(date.fromordinal(day), zone) if time else None
        departures.append(moment.astimezone(zone) if moment and zone else moment)
    return departures


def _routed(table: Table, listings: list[Listing], airports: dict[str, Airport]) -> tuple[Array, list[str]]:
    """The numbers of the flights that have a time and two known airports, and notes on the rest."""
    routed = np.array(
        [it.departure is not None and it.origin in airports and it.destination in airports for it in listings]
    )
    rest = [listings[row] for row in np.flatnonzero(~routed).tolist()]
    _refuse_blank_airports(table.where(~routed), rest, len(table))
    timed = [it for it in rest if it.departure]
    placed = [it for it in timed if it.origin and it.destination]
    unknown = Counter(code for it in placed for code in (it.origin, it.destination) if code not in airports)
    codes = [code if code.isalnum() else repr(code[:20]) for code, _ in unknown.most_common()]
    if len(placed) > MOST_UNROUTED * len(table):
        raise InputError(
            f"{table.path}: {len(placed):,} of {len(table):,} flights, more than {MOST_UNROUTED:.0%}, use airports "
            f"with no known position ({some(codes, 10)}); supply them with --airports FILE, "
            "a table of code,latitude,longitude,timezone"
        )
    if not routed.any():
        raise InputError(f"{table.path}: no flight has an origin, a destination and a departure time")
    causes = {
        f"no position is known for {', '.join(codes)}": len(placed),
        "they have no origin or no destination": len(timed) - len(placed),
        "they have no departure time": len(rest) - len(timed),
    }
    return np.flatnonzero(routed), _counted({f"Flights kept without a route, as {it}": n for it, n in causes.items()})


def _refuse_blank_airports(unrouted: Table, listings: list[Listing], flights: int) -> None:
    """A blank with no time is a footer or a cut row, and many blanks are merged cells. Only OpenSky often has none."""
    timeless = np.array([it.departure is None for it in listings], bool)
    for end in ENDS:
        blank = unrouted.texts(end) == ""
        if has_heading(unrouted, ["icao24"]) or blank.sum() <= MOST_UNROUTED * flights:
            blank &= timeless
        for row in np.flatnonzero(blank)[:1]:
            raise unrouted.error(row, f"{unrouted.columns[end].heading} is empty")


def _legs(flown: Schedule, listings: list[Listing], day: date, airports: dict[str, Airport]) -> tuple[Legs, list[str]]:
    starts, ends = [airports[it.origin] for it in listings], [airports[it.destination] for it in listings]
    start, end = (unit_vectors(*np.array([airport[:2] for airport in side]).T) for side in (starts, ends))
    leaving = [it.departure for it in listings if it.departure]
    minutes, notes = durations(flown, leaving, [airport.zone for airport in ends], kilometres(start, end))
    zero = midnight(day).timestamp()
    departure = np.array([(moment.timestamp() - zero) // 60 for moment in leaving], np.int64)
    return Legs(start, end, departure, minutes), notes


def _counted(counts: dict[str, int]) -> list[str]:
    return [f"{what}: {count:,}" for what, count in counts.items() if count]
