"""From a schedule or trajectories to a scenario: fly the day through sectors, and give those capacities."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from rubi_envs.atfmp.geography.routes import Sectors, fly
from rubi_envs.atfmp.geography.sectors import CAPACITY_FRACTION, EqualLoadSectors, capacity_from_demand
from rubi_envs.atfmp.geography.tracks import Tracks
from rubi_envs.atfmp.model.rows import NO_CONNECTIONS, NO_WINDOWS, Connections, Crossings
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.atfmp.readers.capacities import Capacities, Regulated, traced
from rubi_envs.atfmp.readers.day import Day
from rubi_envs.atfmp.readers.geojson import GeoJSONSectors
from rubi_envs.atfmp.readers.rates import Movements
from rubi_envs.atfmp.readers.so6.flights import read_trajectories
from rubi_envs.atfmp.readers.so6.lines import is_so6
from rubi_envs.atfmp.readers.timetables.flights import read_day
from rubi_envs.atfmp.readers.timetables.options import ScheduleOptions
from rubi_envs.atfmp.readers.timetables.rotations import TURNAROUND, rotations
from rubi_envs.core.errors import InputError, real_number, whole_number
from rubi_envs.files.joining import rekeyed


def scenario_from_file(path: Path, options: ScheduleOptions) -> Scenario:
    """The scenario of one day of the schedule or trajectories at `path`, read as the `options` say."""
    if options.sector_name is not None and options.sectors is None:
        raise InputError("--sector-name (sector_name= in Python) names the polygons of --sectors, and needs that file")
    day = read_trajectories(path, options) if is_so6(path) else read_day(path, options)
    connections, connection_notes = _connections(path, day, options)
    sky, sector_notes = _sectors(day, options)
    flown = fly(day.routes, sky)
    if not len(flown.flight):
        raise InputError(f"{options.sectors}: no flight of {path} crosses any of these sectors")
    movements = Movements(day, options.airports)
    table = Capacities(Path(options.capacity)) if isinstance(options.capacity, str | PathLike) else None
    if table:
        crossings = table.joined(sky.names, flown, lambda _, cause: InputError(f"{path}: {cause}"))
        sectors = movements.added_to(Regulated(table.names, table.capacity, table.per, table.windows, crossings))
    else:
        sectors = _from_demand(sky.names, flown, options.capacity)
    if options.airport_rates is not None:
        sectors = sectors.extended(movements.regulated(options.airport_rates, taken=sectors.names))

    notes = [*day.notes, *sector_notes, *movements.notes]
    if outside := np.count_nonzero(np.bincount(sectors.crossings.flight, minlength=len(day.routed)) == 0):
        notes.append(f"Flights kept without a route, as they cross no sector: {outside:,}")
    with traced(table.tables if table else {}):
        scenario = Scenario.of(
            list(day.timetable),
            sectors.names,
            sectors.capacity,
            sectors.crossings._replace(flight=day.routed[sectors.crossings.flight]),
            sectors.windows,
            per=sectors.per,
            connections=connections,
        )
    outlines = rekeyed(dict(zip(sky.names, sky.outlines, strict=True)), scenario.sectors)
    return replace(
        scenario, outlines=outlines, timetable=day.timetable, notes=(*notes, *connection_notes), start=day.start
    )


def _from_demand(names: list[str], crossings: Crossings, given: object) -> Regulated:
    fraction = CAPACITY_FRACTION if given is None else real_number("capacity, as a fraction,", given, 0.01, 10)
    capacity = capacity_from_demand(crossings, len(names), fraction)
    return Regulated(names, capacity, np.zeros_like(capacity), NO_WINDOWS, crossings)


def _connections(path: Path, day: Day, options: ScheduleOptions) -> tuple[Connections, list[str]]:
    if options.connections not in (None, True, False):
        raise InputError(f"connections must be True or False, not {options.connections!r}")
    if options.connections is not None and not options.connections:
        if options.turnaround is not None:
            raise InputError("a turnaround is for connections, and cannot go with having none")
        return NO_CONNECTIONS, []
    minutes = whole_number("turnaround", TURNAROUND if options.turnaround is None else options.turnaround, 0, 1440)
    if (options.connections or options.turnaround is not None) and not any(it.tail for it in day.timetable.values()):
        raise InputError(f"{path}: no tail numbers were found, so there are no connections and no turnarounds")
    return rotations(day, minutes)


def _sectors(day: Day, options: ScheduleOptions) -> tuple[Sectors, list[str]]:
    if options.sectors is None:
        return EqualLoadSectors(day.routes), []
    sectors = GeoJSONSectors(Path(options.sectors), options.sector_name, with_levels=isinstance(day.routes, Tracks))
    return sectors, sectors.notes
