"""The scenario folder. docs/scenarios.md describes its files."""

import json
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from rubi_envs.atfmp.model.scenario import Crossings, Listing, Scenario, take
from rubi_envs.atfmp.readers.capacities import Capacities, write_capacities
from rubi_envs.atfmp.readers.geojson import GeoJSONSectors, write_outlines
from rubi_envs.atfmp.readers.timetables.clock import time_zone
from rubi_envs.core.errors import InputError
from rubi_envs.files.cells import whole
from rubi_envs.files.documents import read_document
from rubi_envs.files.output import as_text, staged, write_csv
from rubi_envs.files.tables import read_table

FORMAT = 1
CROSSINGS, SECTORS, TIMETABLE, OUTLINES, ABOUT = FILES = (
    "crossings.csv",
    "sectors.csv",
    "timetable.csv",
    "outlines.geojson",
    "scenario.json",
)
TIMETABLE_COLUMNS = ("flight", *Listing._fields, "timezone")


def read_folder(folder: Path) -> Scenario:
    notes = _read_notes(folder / ABOUT)
    table = read_table(folder / CROSSINGS, {name: [name] for name in Crossings._fields})
    table.require(*Crossings._fields)
    if not len(table):
        raise InputError(f"{table.path}: there are no crossings below the header")
    capacities = Capacities(folder / SECTORS)
    (flights, flight), (sectors, sector) = table.names("flight"), table.names("sector")
    crossings = Crossings(flight, sector, table.parse("enter", whole, np.int64), table.parse("leave", whole, np.int64))
    listings = _read_timetable(folder / TIMETABLE) if (folder / TIMETABLE).exists() else {}
    scenario = capacities.scenario(list(dict.fromkeys([*flights, *listings])), sectors, crossings, table.error)
    if listings:
        rank = {name: number for number, name in enumerate(scenario.flights)}
        scenario = replace(scenario, listed=np.array([rank[name] for name in dict.fromkeys([*listings, *flights])]))
    if (folder / OUTLINES).exists():
        shapes = GeoJSONSectors(folder / OUTLINES)
        scenario = replace(scenario, outlines=dict(zip(shapes.names, shapes.outlines, strict=True)))
    return replace(scenario, timetable={name: it for name, it in listings.items() if it}, notes=notes)


def write_folder(scenario: Scenario, folder: Path) -> None:
    flights, sectors = (
        np.array([as_text(name) for name in names], object) for names in (scenario.flights, scenario.sectors)
    )
    place = np.argsort(scenario.listed)
    rows = take(scenario.crossings, np.lexsort((scenario.crossings.enter, place[scenario.crossings.flight])))
    with staged(folder) as scratch:
        columns = flights[rows.flight], sectors[rows.sector], rows.enter, rows.leave
        write_csv(scratch / CROSSINGS, Crossings._fields, zip(*columns, strict=True))
        write_capacities(scenario, scratch / SECTORS)
        # All five files are always written, so that none is left over from a scenario that was there before.
        timetable = (
            (flights[rank], *_cells(scenario.timetable.get(scenario.flights[rank]))) for rank in scenario.listed
        )
        write_csv(scratch / TIMETABLE, TIMETABLE_COLUMNS, timetable)
        write_outlines(scenario.outlines, scratch / OUTLINES)
        (scratch / ABOUT).write_text(json.dumps({"format": FORMAT, "notes": scenario.notes}, indent=1))


def _cells(listing: Listing | None) -> list[str]:
    if listing is None:
        return [""] * (len(TIMETABLE_COLUMNS) - 1)
    return [*listing.identity(), listing.leaves(0), getattr(listing.departure.tzinfo, "key", "")]


def _read_notes(path: Path) -> tuple[str, ...]:
    if not path.exists():
        return ()
    notes = read_document(path, "scenario", FORMAT).get("notes", [])
    return tuple(map(str, notes if isinstance(notes, list) else [notes]))


def _read_timetable(path: Path) -> dict[str, Listing | None]:
    table = read_table(path, {name: [name] for name in TIMETABLE_COLUMNS})
    table.require(*TIMETABLE_COLUMNS)
    names, flight = table.names("flight")
    for row in np.flatnonzero(flight != np.arange(len(table)))[:1]:
        raise table.error(row, f"flight {names[flight[row]]!r} is listed twice")
    zones = table.parse("timezone", lambda text: time_zone(text) if text else None)
    identities = zip(*(table.texts(name) for name in Listing._fields[:-1]), strict=True)
    listings: dict[str, Listing | None] = dict.fromkeys(names)
    for name, identity, departure, zone in zip(
        names, identities, table.parse("departure", _moment), zones, strict=True
    ):
        if departure and zone:
            departure = departure.astimezone(zone) if departure.tzinfo else departure.replace(tzinfo=zone)
        if departure:
            listings[name] = Listing._make([*identity, departure])
    return listings


def _moment(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if text else None
    except ValueError:
        raise ValueError("is not an ISO date and time, such as 2024-09-06T07:30-04:00") from None
