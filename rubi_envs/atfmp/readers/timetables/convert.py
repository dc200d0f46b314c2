"""From a flight schedule to a scenario: fly the day through sectors, and give those capacities."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from rubi_envs.atfmp.geography.routes import Legs, Sectors, fly
from rubi_envs.atfmp.geography.sectors import CAPACITY_FRACTION, EqualLoadSectors, capacity_from_demand
from rubi_envs.atfmp.model.rows import NO_CONNECTIONS, Connections
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.atfmp.readers.capacities import Capacities, traced
from rubi_envs.atfmp.readers.geojson import GeoJSONSectors
from rubi_envs.atfmp.readers.timetables.columns import HOW_TO_NAME
from rubi_envs.atfmp.readers.timetables.flights import Day, read_day
from rubi_envs.atfmp.readers.timetables.options import ScheduleOptions
from rubi_envs.atfmp.readers.timetables.rotations import TURNAROUND, rotations
from rubi_envs.core.errors import InputError, real_number, whole_number
from rubi_envs.files.joining import rekeyed


def scenario_from_schedule(path: Path, options: ScheduleOptions) -> Scenario:
    """The scenario of one day of the schedule at `path`, read as the `options` say."""
    if options.sector_name is not None and options.sectors is None:
        raise InputError("--sector-name (sector_name= in Python) names the polygons of --sectors, and needs that file")
    day = read_day(path, options)
    sky, sector_notes = _sectors(day.legs, options)
    crossings = fly(day.legs, sky)
    if not len(crossings.flight):
        raise InputError(f"{options.sectors}: no flight of {path} crosses any of these sectors")
    notes = day.notes + sector_notes
    if outside := np.count_nonzero(np.bincount(crossings.flight, minlength=len(day.routed)) == 0):
        notes.append(f"Flights kept without a route, as they cross no sector: {outside:,}")
    crossings = crossings._replace(flight=day.routed[crossings.flight])
    connections, connection_notes = _connections(path, day, options)
    notes += connection_notes
    flights, capacity = list(day.timetable), options.capacity
    if isinstance(capacity, str | PathLike):
        table = Capacities(Path(capacity))
        crossings = table.joined(sky.names, crossings, lambda _, cause: InputError(f"{path}: {cause}"))
        with traced(table.tables):
            scenario = Scenario.of(
                flights, table.names, table.capacity, crossings, table.windows, per=table.per, connections=connections
            )
    else:
        fraction = (
            CAPACITY_FRACTION if capacity is None else real_number("capacity, as a fraction,", capacity, 0.01, 10)
        )
        capacities = capacity_from_demand(crossings, len(sky.names), fraction)
        scenario = Scenario.of(flights, sky.names, capacities, crossings, connections=connections)
    outlines = rekeyed(dict(zip(sky.names, sky.outlines, strict=True)), scenario.sectors)
    return replace(scenario, outlines=outlines, timetable=day.timetable, notes=tuple(notes), start=day.start)


def _connections(path: Path, day: Day, options: ScheduleOptions) -> tuple[Connections, list[str]]:
    if options.connections not in (None, True, False):
        raise InputError(f"connections must be True or False, not {options.connections!r}")
    if options.connections is not None and not options.connections:
        if options.turnaround is not None:
            raise InputError("a turnaround is for connections, and cannot go with having none")
        return NO_CONNECTIONS, []
    minutes = whole_number("turnaround", TURNAROUND if options.turnaround is None else options.turnaround, 0, 1440)
    listings = list(day.timetable.values())
    if (options.connections or options.turnaround is not None) and not any(it.tail for it in listings):
        raise InputError(f"{path}: has no tail numbers to make connections from; {HOW_TO_NAME.format('tail')}")
    (before, after, slack), notes = rotations([listings[row] for row in day.routed.tolist()], day.legs, minutes)
    return Connections(day.routed[before], day.routed[after], slack), notes


def _sectors(legs: Legs, options: ScheduleOptions) -> tuple[Sectors, list[str]]:
    if options.sectors is None:
        return EqualLoadSectors(legs), []
    sectors = GeoJSONSectors(Path(options.sectors), options.sector_name)
    return sectors, sectors.notes
