"""Where airports are, and what time it is there."""

from functools import partial
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import airportsdata

from rubi_envs.atfmp.readers.timetables.clock import time_zone
from rubi_envs.files.cells import number
from rubi_envs.files.tables import read_table

HEADINGS = {
    "code": ["code", "iata", "iata_code", "icao", "icao_code", "airport"],
    "latitude": ["latitude", "lat"],
    "longitude": ["longitude", "lon", "lng", "long"],
    "timezone": ["timezone", "tz"],
}


class Airport(NamedTuple):
    latitude: float
    longitude: float
    zone: ZoneInfo


def find_airports(codes: set[str], extra: Path | None) -> dict[str, Airport]:
    """Those of the IATA or ICAO `codes` that are known. The user's table `extra` comes first."""
    found = {}
    for airport in airportsdata.load("ICAO").values():
        for code in codes.intersection((airport["iata"], airport["icao"])):
            found[code] = Airport(airport["lat"], airport["lon"], ZoneInfo(airport["tz"]))
    return found | (_read_airports(extra) if extra else {})


def _read_airports(path: Path) -> dict[str, Airport]:
    table = read_table(path, HEADINGS)
    table.require(*HEADINGS)
    codes, code = table.names("code")
    latitudes = table.parse("latitude", partial(_degrees, 90))
    longitudes = table.parse("longitude", partial(_degrees, 180))
    airports: dict[str, Airport] = {}
    for row, airport in enumerate(map(Airport, latitudes, longitudes, table.parse("timezone", time_zone))):
        if airports.setdefault(codes[code[row]].upper(), airport) != airport:
            raise table.error(row, f"airport {codes[code[row]]!r} is listed twice, differently")
    return airports


def _degrees(most: int, text: str) -> float:
    if abs(degrees := number(text)) > most:
        raise ValueError(f"is not from -{most} to {most} degrees")
    return degrees
