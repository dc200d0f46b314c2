import gzip
import json
import zipfile
from datetime import date

import duckdb
import numpy as np
import pytest

from rubi_envs import InputError
from rubi_envs.atfmp import load_scenario, save_scenario
from rubi_envs.atfmp.geography.routes import Legs, fly, positions, unit_vectors
from rubi_envs.atfmp.geography.sectors import EqualLoadSectors
from rubi_envs.atfmp.readers.geojson import GeoJSONSectors
from tests.schedules import BTS, FLOWN, HEADER, flown
from tests.support import DATA, needs_data, write


@pytest.mark.parametrize(
    "text",
    [
        BTS,
        "On-time report\n\n" + BTS.lower().replace("am", "AM").replace(",", ";").replace(".00", ",00") + ";;;;;\n",
        BTS.replace("9/6/2024 12:00:00 AM", "06.09.2024").replace("0905", "9:05 AM").replace("2330", "11:30 PM"),
        BTS.replace("9/6/2024 12:00:00 AM", "6-Sep-24").replace("0905", "905.0").replace("375.00", "NA"),
        "Year,Month,DayofMonth,DepTime,CRSDepTime,CRSArrTime,Origin,Dest\n2024,9,6,NA,905,1220,JFK,LAX\n2024,9,6,5,2330,800,LAX,BOS\n",
        "origin,destination,departure,duration\nKJFK,KLAX,2024-09-06T09:05,375\nKLAX,KBOS,2024-09-06 23:30:00,5:30\n",
        "from,to,departure,arrival\nJFK,LAX,2024-09-06T13:05Z,2024-09-06T19:20Z\nLAX,BOS,2024-09-07T06:30Z,2024-09-07T08:00-04:00\n",
    ],
)
def test_spellings_of_one_day(tmp_path, text):
    assert flown(write(tmp_path / "day.csv", text)) == FLOWN


def test_containers(tmp_path):
    plain = write(tmp_path / "day.csv", BTS)
    (tmp_path / "day.csv.gz").write_bytes(gzip.compress(BTS.encode()))
    with zipfile.ZipFile(tmp_path / "day.zip", "w") as archive:
        archive.writestr("On_Time_(1987_present)_2024_9.csv", BTS)
        archive.writestr("readme.html", "<html>")
    duckdb.read_csv(str(plain)).write_parquet(str(tmp_path / "day.parquet"))
    for name in ("day.csv.gz", "day.zip", "day.parquet"):
        assert flown(tmp_path / name) == FLOWN
        cut = (tmp_path / name).read_bytes()[:-30]
        (tmp_path / name).write_bytes(cut)
        with pytest.raises(InputError, match=name):
            load_scenario(tmp_path / name)


@pytest.mark.parametrize(
    ("row", "departure", "minutes"),
    [
        ("2024-09-06,JFK,BOS,2400,0110,", 28 * 60, 70),
        ("2024-09-06,JFK,BOS,2250,2400,", 26 * 60 + 50, 70),
        ("2024-09-06,ATL,BHM,0900,0855,", 13 * 60, 55),
        ("2024-03-10,JFK,BOS,0130,0340,", 6 * 60 + 30, 70),
        ("2024-03-10,JFK,BOS,0900,1010,", 13 * 60, 70),
        ("2024-03-09,LAX,JFK,2200,0730,", 30 * 60, 330),
        ("2024-11-03,JFK,BOS,0050,0200,", 4 * 60 + 50, 130),
        ("2024-07-01,PHX,DEN,0900,1150,", 16 * 60, 110),
        ("2024-09-06,GUM,HNL,0700,1815,", -3 * 60, 435),
        ("2024-09-06,HNL,GUM,1400,1800,", 24 * 60, 480),
    ],
)
def test_clocks(tmp_path, row, departure, minutes):
    assert flown(write(tmp_path / "day.csv", HEADER + row)) == [(departure, minutes)]


def test_new_departures_follow_the_clocks_through_a_saved_folder(tmp_path):
    save_scenario(load_scenario(write(tmp_path / "day.csv", HEADER + "2024-03-10,JFK,BOS,0155,,70")), tmp_path / "out")
    assert load_scenario(tmp_path / "out").timetable["F00000"].leaves(10) == "2024-03-10T03:05-04:00"


@pytest.mark.parametrize("elapsed", ["1", "-40", "9000"])
def test_absurd_durations_are_replaced_and_counted(tmp_path, elapsed):
    path = write(tmp_path / "day.csv", BTS.replace("375.00", elapsed))
    assert flown(path)[0][1] == 30 + 3974 // 13
    assert load_scenario(path).notes == ("Absurd durations replaced from the distance: 1",)


def test_unknown_airports(tmp_path):
    lost = "2024-09-06,QQQ9,JFK,0900,,120\n"
    scenario = load_scenario(write(tmp_path / "day.csv", HEADER + lost + "2024-09-06,JFK,BOS,0900,,70\n" * 99))
    assert len(scenario.flights) == 100 and scenario.flights[-1] == "F00000" and "QQQ9: 1" in scenario.notes[0]
    save_scenario(scenario, tmp_path / "out")
    again = load_scenario(tmp_path / "out")
    assert (again.flights, again.timetable, again.notes) == (scenario.flights, scenario.timetable, scenario.notes)
    path = write(tmp_path / "day.csv", HEADER + lost)
    with pytest.raises(InputError, match=r"QQQ9.*--airports"):
        load_scenario(path)
    extra = write(tmp_path / "airports.csv", "code,lat,lon,tz\nqqq9,41,-90,America/Chicago\n")
    assert flown(path, airports=extra) == [(14 * 60, 120)]


def test_choosing_a_day(tmp_path):
    path = write(tmp_path / "days.csv", BTS + "9/7/2024 12:00:00 AM,JFK,BOS,0900,,70\n")
    with pytest.raises(InputError, match=r"--date.*2024-09-06, 2024-09-07"):
        load_scenario(path)
    with pytest.raises(InputError, match="no flights on 2024-09-08"):
        load_scenario(path, date="2024-09-08")
    assert flown(path, date="2024-09-06") == FLOWN
    assert flown(write(tmp_path / "days.csv", BTS.replace("FL_DATE", "WHEN")), date="2024-09-06") == FLOWN
    path = write(tmp_path / "days.csv", BTS.replace("9/6/2024 12:00:00 AM", "06/09/2024"))
    with pytest.raises(InputError, match="could be 2024-06-09 or 2024-09-06"):
        load_scenario(path)
    assert load_scenario(path, date="2024-09-06").timetable["F00000"].departure.date() == date(2024, 9, 6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("CRS_DEP_TIME", "DEP_TIME", "CRS_DEP_TIME.* is missing"),
        ("ORIGIN", "START", "'origin' is missing"),
        ("FL_DATE", "WHEN", "of dates .* is missing"),
        ("2330", "2575", "row 3: CRS_DEP_TIME '2575' is not a time"),
        ("LAX,BOS", "LAX,", "row 3: DEST is empty"),
        ("330.00", "long", "row 3: CRS_ELAPSED_TIME 'long' is not a number"),
        ("9/6/2024 12:00:00 AM,LAX", "9/6/9999,LAX", "row 3: FL_DATE '9/6/9999' is not a date"),
    ],
)
def test_faults_are_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"day.csv.*{message}"):
        load_scenario(write(tmp_path / "day.csv", BTS.replace(old, new)))


def boxes(path, **named):
    features = [
        {
            "type": "Feature",
            "properties": {"Name": name},
            "geometry": {"type": "Polygon", "coordinates": [[[w, s], [e, s], [e, n], [w, n], [w, s]]]},
        }
        for name, (w, s, e, n) in named.items()
    ]
    return write(path, json.dumps({"type": "FeatureCollection", "features": features}))


def test_the_smallest_polygon_wins_and_gaps_are_free(tmp_path):
    sky = GeoJSONSectors(
        boxes(tmp_path / "sky.json", big=(2, -5, 8, 5), small=(4, -1, 5, 1), pacific=(175, -1, 185, 1))
    )
    equator = unit_vectors(np.zeros(4), np.array([0, 170, 10, -170]))
    crossings = fly(Legs(equator[:2], equator[2:], np.array([100, 0]), np.array([10, 20])), sky)
    assert np.array(crossings).T.tolist() == [[0, 0, 102, 104], [0, 1, 104, 105], [0, 0, 105, 108], [1, 2, 5, 15]]


def test_own_sectors_and_capacities(tmp_path):
    day, sky = (
        write(tmp_path / "day.csv", BTS),
        boxes(tmp_path / "sky.json", west=(-125, 25, -100, 50), east=(-100, 25, -65, 50)),
    )
    scenario = load_scenario(day, sectors=sky, capacity=write(tmp_path / "c.csv", "sector,capacity\neast,1\nwest,2\n"))
    assert dict(zip(scenario.sectors, scenario.capacity, strict=True)) == {"east": 1, "west": 2}
    with pytest.raises(InputError, match="'west' has no capacity"):
        load_scenario(day, sectors=sky, capacity=write(tmp_path / "c.csv", "sector,capacity\neast,1\n"))
    with pytest.raises(InputError, match=r"feature 1 .* must be degrees"):
        load_scenario(day, sectors=boxes(tmp_path / "sky.json", metres=(0, 0, 5e5, 5e5)))
    crowd = write(tmp_path / "day.csv", HEADER + "2024-09-06,JFK,BOS,0900,,70\n" * 100)
    assert set(load_scenario(crowd, capacity=0.55).capacity) == {55}


def test_built_sectors_carry_equal_load():
    random = np.random.default_rng(0)
    ends = unit_vectors(random.uniform(25, 50, 600), random.uniform(150, 220, 600))
    legs = Legs(ends[:300], ends[300:], np.zeros(300, int), random.integers(40, 200, 300))
    load = np.bincount(EqualLoadSectors(legs, 23).locate(*positions(legs)))
    assert len(load) == 23 and load.max() < 1.02 * load.min()


@needs_data
@pytest.mark.parametrize("path", sorted([*DATA.glob("days/*"), *DATA.glob("spellings/*")]), ids=lambda path: path.name)
def test_real_files_lose_no_row(path):
    try:
        counts = [len(load_scenario(path).flights)]
    except InputError as error:
        counts = [len(load_scenario(path, date=day).flights) for day in str(error).split("Python): ")[1].split(", ")]
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        assert sum(counts) == len(file.readlines()) - 1
