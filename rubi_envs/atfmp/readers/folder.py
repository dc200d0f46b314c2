"""The scenario folder. docs/scenarios.md describes its files."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import numpy as np

from rubi_envs.atfmp.model.rows import Crossings, take
from rubi_envs.atfmp.model.scenario import Listing, Scenario
from rubi_envs.atfmp.readers.capacities import Capacities, traced, write_capacities
from rubi_envs.atfmp.readers.constraints import OPTIONAL_FILES, FolderConstraints, would_be_read, write_constraints
from rubi_envs.atfmp.readers.geojson import read_outlines, write_outlines
from rubi_envs.atfmp.readers.minutes import likely_start
from rubi_envs.atfmp.readers.timetables.clock import clock, iso_moment, time_zone
from rubi_envs.atfmp.readers.timetables.dates import dates_in
from rubi_envs.core.errors import InputError
from rubi_envs.files.cells import is_missing, whole
from rubi_envs.files.documents import read_document
from rubi_envs.files.headings import named_fields
from rubi_envs.files.joining import doubtful, rekeyed, respellings
from rubi_envs.files.marks import is_ours
from rubi_envs.files.output import as_text, check_destination, staged, write_csv
from rubi_envs.files.reading import read_table
from rubi_envs.files.tables import Table
from rubi_envs.jit.decorators import Array

FORMAT = 2
"""A scenario with no connections, limits or entry counts is still saved at format 1, which older releases read."""
CROSSINGS, SECTORS, TIMETABLE, OUTLINES, ABOUT = FILES = (
    "crossings.csv",
    "sectors.csv",
    "timetable.csv",
    "outlines.geojson",
    "scenario.json",
)
TIMETABLE_COLUMNS = ("flight", *Listing._fields, "timezone")


def read_folder(folder: Path) -> Scenario:
    """The scenario in `folder`."""
    about = read_document(folder / ABOUT, "scenario", FORMAT, oldest=1) if (folder / ABOUT).exists() else {}
    table = read_table(folder / CROSSINGS, named_fields(Crossings._fields))
    table.require(*Crossings._fields)
    if not len(table):
        raise InputError(f"{table.path}: there are no crossings below the header")
    capacities = Capacities(folder / SECTORS)
    (flights, flight), (sectors, sector) = table.names("flight"), table.names("sector")
    crossings = Crossings(flight, sector, table.parse("enter", whole, np.int64), table.parse("leave", whole, np.int64))
    listings = _read_timetable(folder / TIMETABLE, flights) if (folder / TIMETABLE).exists() else {}
    names = list(dict.fromkeys([*flights, *listings]))
    given = FolderConstraints(folder, names, saved_at_format_1=float(about.get("format", 0)) == 1)
    with traced({"crossings": table, **capacities.tables, **given.tables}):
        scenario = Scenario.of(
            names,
            capacities.names,
            capacities.capacity,
            capacities.joined(sectors, crossings, table.error),
            capacities.windows,
            per=capacities.per,
            connections=given.connections,
            limits=given.limits,
        )
    if listings:
        rank = {name: number for number, name in enumerate(scenario.flights)}
        scenario = replace(scenario, listed=np.array([rank[name] for name in dict.fromkeys([*listings, *flights])]))
    if (folder / OUTLINES).exists():
        scenario = replace(scenario, outlines=rekeyed(read_outlines(folder / OUTLINES), scenario.sectors))
    stored = about.get("notes", [])
    notes = (*map(str, stored if isinstance(stored, list) else [stored]), *given.notes)
    scenario = replace(scenario, timetable={name: it for name, it in listings.items() if it}, notes=notes)
    return replace(
        scenario, start=_start(folder / ABOUT, about["start"]) if "start" in about else likely_start(scenario)
    )


def check_folder(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before the work starts, a `folder` that no scenario made from these `inputs` could be saved in."""
    # A whole scenario with no marks is a copy, or from 0.1.0. It may be this very scenario, which only saving shows.
    if all((folder / name).is_file() and not is_ours(folder / name) for name in FILES):
        check_destination(folder, ())
    else:
        check_destination(folder, FILES, inputs)
        _refuse_leftovers(folder, OPTIONAL_FILES, version=1)


def write_folder(scenario: Scenario, folder: Path) -> None:
    """Write the `scenario` into `folder`, in the place of any that we saved there."""
    flights, sectors = (
        np.array([as_text(name) for name in names], object) for names in (scenario.flights, scenario.sectors)
    )
    place = np.argsort(scenario.listed)
    rows = take(scenario.crossings, np.lexsort((scenario.crossings.enter, place[scenario.crossings.flight])))
    with staged(folder, outdated=OPTIONAL_FILES) as scratch:
        write_constraints(scenario, scratch)
        unwritten = [name for name in OPTIONAL_FILES if not (scratch / name).exists()]
        version = FORMAT if scenario.per.any() or len(unwritten) < len(OPTIONAL_FILES) else 1
        _refuse_leftovers(folder, unwritten, version)
        columns = flights[rows.flight], sectors[rows.sector], rows.enter, rows.leave
        write_csv(scratch / CROSSINGS, Crossings._fields, zip(*columns, strict=True))
        write_capacities(scenario, scratch / SECTORS)
        # These are written even if they are empty, so that none is left over from a scenario that was there before.
        timetable = (
            (flights[rank], *_cells(scenario.timetable.get(scenario.flights[rank]))) for rank in scenario.listed
        )
        write_csv(scratch / TIMETABLE, TIMETABLE_COLUMNS, timetable)
        write_outlines(scenario.outlines, scratch / OUTLINES)
        about = {"format": version, "notes": scenario.notes}
        # Where it can be worked out, format 1 has no start, so that a folder from 0.1.0 comes out the same again.
        if scenario.start and (version > 1 or scenario.start != likely_start(scenario)):
            about["start"] = scenario.start.isoformat(timespec="minutes")
        (scratch / ABOUT).write_text(json.dumps(about, indent=1))


def _start(path: Path, text: object) -> datetime:
    start = iso_moment(str(text))
    if not (start and start.tzinfo):
        raise InputError(f"{path}: start {text!r} is not a time with a zone, such as 2024-09-06T00:00Z")
    return start


def _refuse_leftovers(folder: Path, names: Iterable[str], version: int) -> None:
    for name in names:
        if would_be_read(folder / name, saved_at_format_1=version == 1) and not is_ours(folder / name):
            raise InputError(
                f"{folder}: {name} would be read as part of the new scenario, but rubi has no record of writing it, or "
                "it changed since; move or delete it, or choose another folder"
            )


def _cells(listing: Listing | None) -> list[str]:
    if listing is None:
        return [""] * (len(TIMETABLE_COLUMNS) - 1)
    zone = listing.departure.tzinfo if listing.departure else None
    return [*listing.identity(), listing.leaves(0), getattr(zone, "key", "")]


def _read_timetable(path: Path, flown: list[str]) -> dict[str, Listing | None]:
    """Each row by its flight's name, as `flown`, the flights of the crossings, spell it."""
    table = read_table(path, named_fields(TIMETABLE_COLUMNS))
    table.require(*TIMETABLE_COLUMNS)
    names, flight = table.names("flight")
    for row in np.flatnonzero(flight != np.arange(len(table)))[:1]:
        raise table.error(row, f"flight {names[flight[row]]!r} is listed twice")
    respelled = respellings(names, flown)
    names = [respelled.get(name, name) for name in names]
    for name in sorted(doubtful(set(names).difference(flown), set(flown).difference(names)))[:1]:
        raise table.error(
            names.index(name),
            f"flight {name!r} is not in {CROSSINGS}, which has flights that are not here: a spreadsheet seems to have "
            "rewritten the names; spell them alike in both",
        )
    identities = zip(*(table.texts(name) for name in Listing._fields[:-1]), strict=True)
    zones = table.parse("timezone", lambda text: None if is_missing(text) else time_zone(text))
    listings: dict[str, Listing | None] = {}
    for name, identity, departure, zone in zip(names, identities, _departures(table), zones, strict=True):
        if departure and zone:
            departure = departure.astimezone(zone) if departure.tzinfo else departure.replace(tzinfo=zone)
        listings[name] = Listing._make([*identity, departure]) if departure or any(identity) else None
    last = names[-1] if any(table.texts("origin")[:-1]) else ""
    if last and last not in flown and not table.texts("origin")[-1] and re.fullmatch(r"\D*|.* .*", last):
        raise table.error(len(table) - 1, f"{last!r} has no crossings and no origin: remove it, if it is a footer")
    return listings


def _departures(table: Table) -> Array:
    """We write ISO times, which are quick to read. Those that a spreadsheet has respelled are read as a schedule's."""
    departures = table.parse("departure", iso_moment)
    rows = np.flatnonzero(~departures.astype(bool) & ~table.parse("departure", is_missing, bool))
    if len(rows):
        respelled = table.where(rows)
        days = dates_in(respelled, "departure", lambda text: clock(text).day)
        for row, time, day in zip(rows, respelled.parse("departure", clock), days.tolist(), strict=True):
            departures[row] = time.on(date.fromordinal(day), None)
    return departures
