"""Where airports are, and what time it is there."""

from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import airportsdata
import numpy as np

from rubi_envs.atfmp.readers.timetables.clock import time_zone
from rubi_envs.core.errors import InputError
from rubi_envs.files.cells import is_missing, number
from rubi_envs.files.reading import read_table
from rubi_envs.files.tables import Table
from rubi_envs.jit.decorators import Array

CODES = {"code": ["code", "ident", "airport"], "iata": ["iata", "iata_code"], "icao": ["icao", "icao_code"]}
PLACE = {
    "latitude": ["latitude", "lat", "latitude_deg"],
    "longitude": ["longitude", "lon", "lng", "long", "longitude_deg"],
    "timezone": ["tz_database_time_zone", "tz", "timezone"],
}
ALSO_AIRPORTS = ("NAN", "NAT", "NIL", "TBA", "TBD")
"""Ways to write "no value" that are, or could be, IATA codes as well."""


class Airport(NamedTuple):
    """A position in degrees, and the local time zone."""

    latitude: float
    longitude: float
    zone: ZoneInfo


def airport_codes(table: Table, field: str) -> Array:
    """The codes in the column `field`, in capitals, and "" where there is none. NAN is Nadi, and NaN is no airport."""
    texts = (text for end in ("origin", "destination") for text in table.columns[end].texts)
    in_lower_case = any(text.islower() and not is_missing(text) for text in texts)

    def code(text: str) -> str:
        if in_lower_case and text == "nan":
            raise ValueError("could be Nadi, or no airport: write NAN, or NaN")
        is_code = text in ALSO_AIRPORTS or (text.islower() and in_lower_case and text.upper() in ALSO_AIRPORTS)
        return "" if is_missing(text) and not is_code else text.upper()

    return table.parse(field, code)


def find_airports(codes: set[str], extra: Path | None) -> tuple[dict[str, Airport], dict[str, InputError]]:
    """Those of the `codes` that are known, and the faults in the user's rows for them, to raise if a flight goes there.

    Args:
        codes: IATA or ICAO codes, in capitals.
        extra: The user's table of airports, which comes before our own.
    """
    known, faults = _known_airports(), {}
    found = {code: Airport(*known[code][:2], ZoneInfo(known[code][2])) for code in codes if code in known}
    if extra:
        table = read_table(extra, CODES | PLACE)
        for code, rows in _rows_by_code(table, codes).items():
            try:
                found[code] = _airport(table.where(np.array(rows)), code)
            except InputError as fault:
                faults[code] = fault
    return found, faults


@cache
def _known_airports() -> dict[str, tuple[float, float, str]]:
    """Latitude, longitude and the time zone's name, by IATA and by ICAO code."""
    airports = airportsdata.load("ICAO").values()
    return {code: (it["lat"], it["lon"], it["tz"]) for it in airports for code in (it["iata"], it["icao"]) if code}


def _rows_by_code(table: Table, codes: set[str]) -> dict[str, list[int]]:
    if not any(field in table for field in CODES):
        table.require("code")
    table.require(*PLACE)
    rows: dict[str, list[int]] = {}
    for row, given in enumerate(zip(*map(table.texts, CODES), strict=True)):
        for code in codes.intersection(map(str.upper, given)):
            rows.setdefault(code, []).append(row)
    return rows


def _airport(rows: Table, code: str) -> Airport:
    latitudes, longitudes = (
        rows.parse("latitude", partial(_degrees, 90)),
        rows.parse("longitude", partial(_degrees, 180)),
    )
    airports = list(map(Airport, latitudes, longitudes, rows.parse("timezone", time_zone)))
    for row, airport in enumerate(airports):
        if airport != airports[0]:
            raise rows.error(row, f"airport {code!r} is listed twice, differently")
    return airports[0]


def _degrees(most: int, text: str) -> float:
    if abs(degrees := number(text)) > most:
        raise ValueError(f"is not from -{most} to {most} degrees")
    return degrees
