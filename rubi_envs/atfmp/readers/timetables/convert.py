"""From a flight schedule to a scenario: fly the day through sectors, and give those capacities."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from rubi_envs.atfmp.geography.routes import Sectors, fly
from rubi_envs.atfmp.geography.sectors import CAPACITY_FRACTION, EqualLoadSectors, capacity_from_demand
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.atfmp.readers.capacities import Capacities
from rubi_envs.atfmp.readers.geojson import GeoJSONSectors
from rubi_envs.atfmp.readers.sources import AnyPath
from rubi_envs.atfmp.readers.timetables.days import requested_day
from rubi_envs.atfmp.readers.timetables.flights import read_day
from rubi_envs.core.errors import InputError, real_number


def scenario_from_schedule(
    path: Path, date: str | None, sectors: AnyPath | None, capacity: float | AnyPath | None, airports: AnyPath | None
) -> Scenario:
    day = read_day(path, requested_day(date), None if airports is None else Path(airports))
    sky: Sectors = EqualLoadSectors(day.legs) if sectors is None else GeoJSONSectors(Path(sectors))
    crossings = fly(day.legs, sky)
    if not len(crossings.flight):
        raise InputError(f"{sectors}: no flight of {path} crosses any of these sectors")
    outside = np.count_nonzero(np.bincount(crossings.flight, minlength=len(day.routed)) == 0)
    notes = day.notes + ([f"Flights kept without a route, as they cross no sector: {outside:,}"] if outside else [])
    crossings = crossings._replace(flight=day.routed[crossings.flight])
    flights = list(day.timetable)
    if isinstance(capacity, str | PathLike):
        scenario = Capacities(Path(capacity)).scenario(
            flights, sky.names, crossings, lambda _, cause: InputError(f"{path}: {cause}")
        )
    else:
        fraction = (
            CAPACITY_FRACTION if capacity is None else real_number("capacity, as a fraction,", capacity, 0.01, 10)
        )
        scenario = Scenario.of(flights, sky.names, capacity_from_demand(crossings, len(sky.names), fraction), crossings)
    outlines = dict(zip(sky.names, sky.outlines, strict=True))
    return replace(scenario, outlines=outlines, timetable=day.timetable, notes=tuple(notes))
