"""The table of airport rates: `airport,arrivals,departures`, and optionally `per` and `start,end,timezone`."""

from collections.abc import Mapping
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path

import numpy as np

from rubi_envs.atfmp.model.checks import MAX_CAPACITY, MAX_PER, MINUTES_FROM_MIDDLE
from rubi_envs.atfmp.model.rows import Crossings, Windows
from rubi_envs.atfmp.readers.capacities import Regulated
from rubi_envs.atfmp.readers.minutes import clock_minute
from rubi_envs.atfmp.readers.timetables.airports import Airport
from rubi_envs.atfmp.readers.timetables.clock import time_zone
from rubi_envs.core.errors import some
from rubi_envs.files.cells import is_missing, whole
from rubi_envs.files.headings import plain
from rubi_envs.files.reading import read_table

HOUR, DAY, BLANK = 60, 1440, -1
KINDS = ("arrivals", "departures")
FIELDS = {
    "airport": ["airport", "code", "iata", "icao", "aerodrome"],
    "arrivals": ["arrivals", "arrival_rate", "aar"],
    "departures": ["departures", "departure_rate", "adr"],
    "per": ["per"],
    "start": ["start", "start_utc"],
    "end": ["end", "end_utc"],
    "timezone": ["timezone", "tz"],
}
REMARKS = ("name", "airportname", "city", "note", "notes", "comment", "comments", "remarks", "reason")


class RateTable:
    """The table at `path`.

    Attributes:
        codes: Each row's airport.
        flows: The airport and the kind, arrivals or departures, of each sector that it asks for.
        error: Makes the error for a fault, from the row's index and the cause.
        notes: What was passed over or looks unmeant.
    """

    def __init__(self, path: Path) -> None:
        self._table = table = read_table(path, FIELDS)
        self.error = table.error
        table.require("airport")
        if not any(kind in table for kind in KINDS):
            raise table.missing("'arrivals' or 'departures'")
        names, named = table.names("airport")
        self.codes = [names[number].upper() for number in named.tolist()]
        self._rates = {kind: table.optional(kind, partial(_within, 0, MAX_CAPACITY), BLANK) for kind in KINDS}
        self._per = table.optional("per", partial(_within, 1, MAX_PER), BLANK)
        self._timed = np.zeros(len(table), bool)
        if "start" in table or "end" in table:
            table.require("start", "end")
            self._timed = ~(table.parse("start", is_missing, bool) & table.parse("end", is_missing, bool))
        self._rows: dict[tuple[str, str], list[int]] = {}
        for row, code in enumerate(self.codes):
            for kind in KINDS:
                if self._rates[kind][row] != BLANK:
                    self._rows.setdefault((code, kind), []).append(row)
        self.flows = list(self._rows)
        used = {plain(it.heading) for it in table.columns.values()}.union(REMARKS)
        unused = [heading for heading in table.headings if plain(heading) not in used]
        self.notes = [f"Columns of {path.name} not used: {some(unused)}"] if unused else []

    def sectors(self, crossings: Crossings, start: datetime, airports: Mapping[str, Airport]) -> Regulated:
        """The sectors with their rates. One that has only windows is not limited at other times.

        Args:
            crossings: The movements, with sectors numbered as the `flows` are.
            start: The moment of minute 0.
            airports: The known airports, for times that are local.
        """
        names, capacity, per, windows, idle = list(map(" ".join, self.flows)), [], [], [], []
        for sector, ((code, kind), rows) in enumerate(self._rows.items()):
            minutes, rates = crossings.enter[crossings.sector == sector], self._rates[kind]
            usual, timed = ([row for row in rows if self._timed[row] == it] for it in (False, True))
            per.append(self._only(self._per, rows, HOUR, f"{names[sector]} has a second value of per"))
            cause = f"{names[sector]} has a second rate with no start and end"
            capacity.append(self._only(rates, usual, max(len(minutes), 1), cause))
            if not capacity[-1]:
                raise self.error(
                    usual[0], f"{names[sector]} would never be allowed: give the rate 0 a start and an end"
                )
            for row in timed:
                opens, closes = self._window(row, start, airports.get(code))
                windows.append((sector, rates[row], opens, closes))
                if not ((minutes >= opens) & (minutes < closes)).any():
                    idle.append(f"{names[sector]} from {self._table.texts('start')[row]}")
        if idle:
            self.notes.append(f"Airport rates at times with no such flight (a day runs past 24:00 UTC): {some(idle)}")
        changes = Windows(*np.array(windows, np.int64).reshape(-1, 4).T)
        return Regulated(names, np.array(capacity), np.array(per), changes, crossings)

    def _only(self, column: np.ndarray, rows: list[int], default: int, cause: str) -> int:
        """The one value that the `rows` give, if any."""
        given = [row for row in rows if column[row] != BLANK]
        for row in given:
            if column[row] != column[given[0]]:
                raise self.error(row, cause)
        return int(column[given[0]]) if given else default

    def _window(self, row: int, start: datetime, airport: Airport | None) -> tuple[int, int]:
        cells = self._table.where(np.array([row]))
        zone = cells.parse("timezone", partial(_zone, airport))[0] if "timezone" in cells else None
        opens, closes = (cells.parse(it, lambda text: clock_minute(text, start, zone))[0] for it in ("start", "end"))
        dated = len(cells.texts("end")[0]) > len("00:00:00+00:00")
        if opens - DAY < closes < opens and not dated:  # As from 22:00 to 02:00.
            closes += DAY
        if closes <= opens:
            raise self.error(row, "the end is not after the start")
        if max(-opens, closes) > MINUTES_FROM_MIDDLE - 2 * DAY:
            raise self.error(row, f"the times are more than two weeks from the day of the flights, {start.date()}")
        return opens, closes


def _within(least: int, most: int, text: str) -> int:
    if not least <= (value := whole(text)) <= most:
        raise ValueError(f"is not from {least} to {most:,}")
    return value


def _zone(airport: Airport | None, text: str) -> tzinfo | None:
    if text.lower() == "local" and airport:
        return airport.zone
    return None if is_missing(text) else time_zone(text)
