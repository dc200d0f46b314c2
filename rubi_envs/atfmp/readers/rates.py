"""Airports' arrival and departure rates, as sectors that count entries and are named like "EWR arrivals"."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from rubi_envs.atfmp.geography.sectors import capacity_from_demand
from rubi_envs.atfmp.model.rows import NO_WINDOWS, Crossings, concatenated
from rubi_envs.atfmp.readers.capacities import Regulated
from rubi_envs.atfmp.readers.day import Day
from rubi_envs.atfmp.readers.rate_tables import HOUR, KINDS, RateTable
from rubi_envs.atfmp.readers.timetables.airports import Airport, find_airports
from rubi_envs.atfmp.readers.timetables.options import AnyPath
from rubi_envs.core.errors import InputError, real_number, some

AIRPORT_SECTOR = re.compile(r"(\S+) (arrivals|departures)", re.IGNORECASE)
Flow = tuple[str, str]
"""An airport's code, and one of KINDS."""


class Movements:
    """A day's landings and take-offs. The crossings made of them number the flights that have a route.

    Args:
        day: The flights.
        airports: The user's table of airports, if any.

    Attributes:
        notes: What the calls so far have done.
    """

    def __init__(self, day: Day, airports: AnyPath | None) -> None:
        self._day, self._airports_file = day, None if airports is None else Path(airports)
        self.notes: list[str] = []

    def regulated(self, rates: float | AnyPath, taken: Collection[str]) -> Regulated:
        """The sectors for `rates`, a table or a fraction of the busiest hour. None may have a name that is `taken`."""
        if isinstance(rates, str | PathLike):
            sectors = self._from_table(Path(rates))
        else:
            sectors = self._from_demand(real_number("airport_rates, as a fraction,", rates, 0.01, 1))
        if twice := sorted(set(map(str.upper, taken)).intersection(map(str.upper, sectors.names))):
            raise InputError(f"the airport rates and the sectors both have {some(twice)}: give each once")
        self.notes.append(f"Airport rates: {some(sectors.names) or 'none, as no airport is busy enough'}")
        return sectors

    def added_to(self, sectors: Regulated) -> Regulated:
        """The `sectors` of a table of capacities, with flights in the empty ones that are named as airports' are."""
        empty = np.flatnonzero(np.bincount(sectors.crossings.sector, minlength=len(sectors.names)) == 0)
        matches = {number: it for number in empty.tolist() if (it := AIRPORT_SECTOR.fullmatch(sectors.names[number]))}
        if not matches:
            return sectors
        flows = [(it[1].upper(), it[2].lower()) for it in matches.values()]
        added = self._crossings(flows, self._known({code for code, _ in flows}))
        added = added._replace(sector=np.array(list(matches))[added.sector])
        return sectors._replace(crossings=concatenated(sectors.crossings, added))

    def _from_table(self, path: Path) -> Regulated:
        table = RateTable(path)
        known = self._known(set(table.codes))
        used = {code for it in self._day.listings() for code in (it.origin, it.destination)}
        first_codes: dict[object, str] = {}
        for row, code in enumerate(table.codes):
            if code not in known and code not in used:
                raise table.error(row, f"airport {code!r} is unknown: give its IATA or ICAO code")
            if (other := first_codes.setdefault(known.get(code, code), code)) != code:
                raise table.error(row, f"{code} is the airport {other} again: use one code")
        crossings = self._crossings(table.flows, known)
        if not len(crossings.flight):
            raise InputError(f"{path}: no flight of the day uses any of these airports")
        sectors = table.sectors(crossings, self._day.start, known)
        self.notes += table.notes
        return sectors

    def _from_demand(self, fraction: float) -> Regulated:
        codes: dict[object, str] = {}
        for code in sorted({code for it in self._day.listings() for code in (it.origin, it.destination)}):
            if code in self._day.airports:  # ZZZZ and the like stand for many places.
                codes.setdefault(self._day.airports[code], code)
        flows = [(code, kind) for code in codes.values() for kind in KINDS]
        crossings = self._crossings(flows, self._day.airports)
        if not flows:
            raise InputError("the flights use no known airport, so there are no airport rates to set")
        hours = crossings._replace(leave=crossings.enter + HOUR)
        capacity, peak = (capacity_from_demand(hours, len(flows), it) for it in (fraction, 1))
        binding = np.flatnonzero(capacity < peak)
        flows = [flows[number] for number in binding.tolist()]
        names, crossings = list(map(" ".join, flows)), self._crossings(flows, self._day.airports)
        return Regulated(names, capacity[binding], np.full(len(flows), HOUR), NO_WINDOWS, crossings)

    def _known(self, codes: set[str]) -> dict[str, Airport]:
        return find_airports(codes, self._airports_file)[0] | self._day.airports

    def _crossings(self, flows: Sequence[Flow], known: dict[str, Airport]) -> Crossings:
        """A minute in sector k for each movement of `flows[k]`. Airports go by position, as each has two codes."""
        numbers: defaultdict[object, list[int]] = defaultdict(list)
        for number, (code, kind) in enumerate(flows):
            numbers[known.get(code, code), kind].append(number)
        day = self._day
        times = zip(day.listings(), day.arrival.tolist(), day.departure.tolist(), strict=True)
        rows = [
            (flight, number, minute, minute + 1)
            for flight, (listing, *minutes) in enumerate(times)
            for kind, code, minute in zip(KINDS, (listing.destination, listing.origin), minutes, strict=True)
            for number in numbers[known.get(code, code), kind]
        ]
        return Crossings(*np.array(rows, np.int64).reshape(-1, 4).T)
