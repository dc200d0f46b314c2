import gzip
import json
import zipfile
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest
import shapely

from rubi_envs import InputError
from rubi_envs.atfmp import load_scenario, save_scenario
from rubi_envs.atfmp.geography.routes import unit_vectors
from rubi_envs.atfmp.readers.geojson import GeoJSONSectors
from tests.support import write

MIDNIGHT = datetime(2024, 9, 6, tzinfo=UTC)


def so6(callsign, *points, number=1, ends="EDDF EDDH"):
    """The lines of a flight through `points`: minutes after MIDNIGHT, longitude, latitude and level."""
    lines = []
    for sequence, (a, b) in enumerate(pairwise(points), 1):
        t, u = (MIDNIGHT + timedelta(seconds=round(60 * it[0])) for it in (a, b))
        place = " ".join(f"{60 * degrees:.6f}" for degrees in (a[2], a[1], b[2], b[1]))
        lines.append(
            f"A_#b {ends} A320 {t:%H%M%S} {u:%H%M%S} {a[3]} {b[3]} 2 {callsign} {t:%y%m%d} {u:%y%m%d} {place} "
            f"{number} {sequence} 9.5 0\n"
        )
    return "".join(lines)


def sky(folder, *blocks):
    """Each block is its properties, and its bounds."""
    features = [
        {"type": "Feature", "properties": it, "geometry": shapely.box(*bounds).__geo_interface__}
        for it, bounds in blocks
    ]
    return write(folder / "sky.json", json.dumps({"type": "FeatureCollection", "features": features}))


def flown(scenario):
    rows = sorted(zip(*(column.tolist() for column in scenario.crossings), strict=True), key=lambda it: (it[0], it[2]))
    return [(scenario.flights[flight], scenario.sectors[sector], *times) for flight, sector, *times in rows]


GERMANY = 5, 47, 15, 55
STACK = ({"name": "low", "lower": 0, "upper": 245}, GERMANY), ({"name": "high", "lower": 245, "upper": 999}, GERMANY)
CLIMB = so6("DLH4A", (600, 8.57, 50.03, 0), (610, 9, 51, 350), (630, 9.5, 52.5, 350), (650, 9.99, 53.63, 0))
CLIMBED = [("DLH4A", "low", 600, 607), ("DLH4A", "high", 607, 636), ("DLH4A", "low", 636, 650)]


def load(tmp_path, text, *blocks, **options):
    return load_scenario(write(tmp_path / "day.so6", text), sectors=sky(tmp_path, *(blocks or STACK)), **options)


def test_a_flight_climbs_and_descends_through_stacked_sectors(tmp_path):
    save_scenario(load(tmp_path, CLIMB), tmp_path / "out")
    scenario = load_scenario(tmp_path / "out")
    assert flown(scenario) == CLIMBED and scenario.start == MIDNIGHT
    listing = scenario.timetable["DLH4A"]
    assert listing[:5] == ("DLH", "4A", "", "EDDF", "EDDH") and listing.leaves(0) == "2024-09-06T12:00+02:00"


def plain_sector(points, minute, blocks):
    """The sector of a flight through `points`, in the middle of `minute`."""
    a, b = next((a, b) for a, b in pairwise(points) if a[0] <= minute + 0.5 < b[0])
    part = (minute + 0.5 - a[0]) / (b[0] - a[0])
    start, end = unit_vectors(np.array([a[2], b[2]]), np.array([a[1], b[1]]))
    angle, aside = np.arccos(start @ end), end - (start @ end) * start
    x, y, z = start * np.cos(part * angle) + aside / np.linalg.norm(aside) * np.sin(part * angle)
    longitude, latitude = np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arcsin(z))
    for it, (west, south, east, north) in blocks:
        level = a[3] + part * (b[3] - a[3])
        if west <= longitude <= east and south <= latitude <= north and it["floor"] <= level < it["ceiling"]:
            return it["name"]


@pytest.mark.parametrize("west", [0, 175])
def test_crossings_equal_the_plain_version(tmp_path, west):
    random = np.random.default_rng(west)
    blocks = [
        ({"name": f"s{random.integers(8)}", "floor": low, "ceiling": high}, (x, y, x + 3, y + 3))
        for x in range(west, west + 9, 3)
        for y in range(45, 54, 3)
        for low, high in pairwise([0, int(random.integers(100, 300)), 380])
    ]
    flights = {}
    for number in range(30):
        times = random.integers(1300, 1440) + np.cumsum(random.integers(1, 1500, 6)) / 60 - 25
        east = (west + random.uniform(-1, 10, 6) + 180) % 360 - 180
        flights[f"X{number}"] = list(
            zip(times, east, random.uniform(44, 55, 6), random.integers(0, 420, 6), strict=True)
        )
    lines = "".join(so6(name, *it, number=k) for k, (name, it) in enumerate(flights.items())).splitlines(keepends=True)
    crossings = flown(load(tmp_path, "".join(random.permutation(lines)), *blocks))
    found = {(name, minute): sector for name, sector, enter, leave in crossings for minute in range(enter, leave)}
    expected = {
        (name, minute): sector
        for name, points in flights.items()
        for minute in range(1200, 1700)
        if points[0][0] <= minute + 0.5 < points[-1][0] and (sector := plain_sector(points, minute, blocks))
    }
    assert found == expected and len(found) > 500


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace("\n", " \r\n\r\n").replace(" ", "  "),
        lambda text: "\ufeffsegment,origin\n" + text.replace(" ", ",").rstrip(),
        lambda text: text.replace(" ", ";").replace(".", ","),
        lambda text: text.replace(" ", "\t").replace("\n", "\t420\t12\n"),
        lambda text: text + text,
    ],
)
def test_a_file_as_people_save_it(tmp_path, respell):
    path = write(tmp_path / "day.txt", respell(CLIMB))
    assert flown(load_scenario(path, sectors=sky(tmp_path, *STACK))) == CLIMBED


def test_archives_and_built_sectors(tmp_path):
    (tmp_path / "day.so6.gz").write_bytes(gzip.compress(CLIMB.encode()))
    with zipfile.ZipFile(tmp_path / "day.zip", "w") as archive:
        archive.writestr("m1.so6", CLIMB)
    for name in ("day.so6.gz", "day.zip"):
        rows = flown(load_scenario(tmp_path / name))
        assert len(rows) == 4 and (rows[0][2], rows[-1][3]) == (600, 650)
    (tmp_path / "day.so6.7z").write_bytes(b"7z\xbc\xaf'\x1c")
    with pytest.raises(InputError, match="7z archive; unpack it"):
        load_scenario(tmp_path / "day.so6.7z")


def level_flight(callsign, start, end, number=1):
    return so6(callsign, (start, 8.57, 50.03, 100), (end, 9.99, 53.63, 100), number=number)


def test_a_day_has_the_flights_that_are_in_the_air_on_it(tmp_path):
    day = level_flight("A1", -30, 20) + level_flight("B1", 600, 650, 2) + level_flight("C1", 1430, 1480, 3)
    expected = [("A1", "low", -30, 20), ("B1", "low", 600, 650), ("C1", "low", 1430, 1480)]
    assert flown(load(tmp_path, day)) == flown(load(tmp_path, day.replace("240907", "240906"))) == expected
    days = day + level_flight("B1", 2040, 2090, 2)
    assert flown(load(tmp_path, days, date="2024-09-06")) == expected
    assert flown(load(tmp_path, days, date="2024-09-07")) == [("C1", "low", -10, 40), ("B1", "low", 600, 650)]
    with pytest.raises(InputError, match="pick one with --date"):
        load(tmp_path, days)


def test_a_gap_is_in_no_sector_and_a_callsign_may_come_again(tmp_path):
    text = level_flight("A1", 0, 20) + level_flight("A1", 50, 60) + level_flight("A1", 70, 80, 2)
    assert flown(load(tmp_path, text)) == [("A1", "low", 0, 20), ("A1", "low", 50, 60), ("A1-2", "low", 70, 80)]
    assert sum(leave - enter for *_, enter, leave in flown(load_scenario(tmp_path / "day.so6"))) == 40


def test_rates_count_a_trajectory_that_stops_short_when_it_would_land(tmp_path):
    rates = write(tmp_path / "rates.csv", "airport,arrivals\nHAM,5\n")
    rows = flown(load(tmp_path, CLIMB + so6("B1", (0, 8.57, 50.03, 0), (10, 9, 51, 90), number=2), airport_rates=rates))
    assert [row[::2] for row in rows if row[1] == "HAM arrivals"] == [("B1", 10 + 300 // 13), ("DLH4A", 650)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("103000 105000", "103000 107000", "row 3: the end time 107000 is not a time"),
        ("103000 105000", "103000 100000", "row 3: the segment ends before it begins"),
        ("103000 105000", "102000 105000", "row 3: flight 1 is also on the segment of row 2"),
        ("350 0 2", "35000 0 2", "row 3: the begin level 35000 is not from"),
        ("350 0 2", "F350 0 2", "row 3: the begin level 'F350' is not a number"),
        ("0 350 2 DLH4A 240906", "0 350 2 DLH4A 241306", "row 1: the begin date 241306 is not a date"),
        ("0 350 2 DLH4A", "0 350 2", "row 1: the end date 3001.8 is not a date"),
        ("0 350 2 DLH4A 240906 240906", "0 350 2 DLH4A 240906 250906", "row 2: flight 1 is also"),
        (" 1 3 9.5 0", "", "row 3: there are 16 fields, and so6 has 20"),
        (CLIMB, "", "there are no segments"),
        (CLIMB, so6("A1", (0, 8.57 / 60, 50.03 / 60, 0), (9, 0, 0, 0)), "the positions are in degrees"),
    ],
)
def test_faults_are_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=rf"day\.so6.*{message}"):
        load(tmp_path, CLIMB.replace(old, new))


def located(tmp_path, blocks, *levels):
    sectors = GeoJSONSectors(sky(tmp_path, *blocks), with_levels=True)
    found = sectors.locate(np.full(len(levels), 10.0), np.full(len(levels), 50.0), np.array(levels, np.float32))
    return " ".join(sectors.names[it] if it >= 0 else "-" for it in found)


@pytest.mark.parametrize(
    "properties",
    [
        {"floor": 100, "ceiling": 245},
        {"floor": "10,000", "ceiling": 24500, "unit": "Langen"},
        {"min_fl": 100, "max_fl": "245"},
        {"FL_MIN": 100.0, "FL_MAX": 245.0},
        {"base": "10000 ft AMSL", "top": "FL 245"},
        {"floor_m": 3048, "ceiling_m": 7467.6},
        {"LOWER_VAL": 10000, "LOWER_UOM": "FT", "UPPER_VAL": 245, "UPPER_UOM": "FL", "UPPER_DESC": "TI"},
        {"LOWERLIMIT": "3048", "LOWERUNIT": "M", "UPPERLIMIT": "245", "UPPERUNIT": "FL"},
        {"lowerCeiling": {"value": 10000, "unit": "FT"}, "upperCeiling": {"value": 245, "unit": "FL"}},
    ],
)
def test_floors_and_ceilings_as_they_are_written(tmp_path, properties):
    assert located(tmp_path, [({"name": "A"} | properties, GERMANY)], 99, 100, 245, 246) == "- A A -"


def test_the_upper_sector_has_the_boundary_and_the_smaller_an_overlap(tmp_path):
    assert located(tmp_path, STACK, -2, 244, 245) == "low low high"
    every = {"name": "all", "lower": "GND", "upper": "UNL"}, GERMANY
    assert located(tmp_path, [every, STACK[0], ({"name": "top", "lower": 400}, GERMANY)], 0, 300, 700) == "low all top"


@pytest.mark.parametrize(
    ("floor", "ceiling", "message"),
    [(300, 200, "FL300, is not below"), (0, "lofty", "ceiling 'lofty' is not a height"), (2500, 245, "245 could be")],
)
def test_unclear_levels_are_refused_only_if_the_flights_have_levels(tmp_path, floor, ceiling, message):
    with pytest.raises(InputError, match=f"feature 1 .*{message}"):
        load(tmp_path, CLIMB, ({"name": "A", "floor": floor, "ceiling": ceiling}, GERMANY))
    schedule = write(tmp_path / "day.csv", "from,to,departure\nFRA,HAM,2024-09-06T09:00\n")
    scenario = load_scenario(schedule, sectors=tmp_path / "sky.json")
    assert len(flown(scenario)) == 1 and "the flights have no levels" in scenario.notes[-1]
