from datetime import date

import duckdb
import pytest

from rubi_envs import InputError
from rubi_envs.atfmp import load_scenario, save_scenario
from tests.schedules import FLOWN, flown
from tests.support import write

DAY = {"date": "2024-09-06"}


def schedule(folder, header, *rows):
    """Flights from New York, which is four hours behind UTC, to Boston."""
    return write(folder / "day.csv", f"from,to,{header}\n" + "".join(f"JFK,BOS,{row}\n" for row in rows))


def local_times(path, **options):
    return [listing.leaves(0)[11:16] for listing in load_scenario(path, **options).timetable.values()]


@pytest.mark.parametrize(
    ("header", "cells", "times"),
    [
        ("departure", "9.00 14.00", "09:00 14:00"),
        ("departure", "9.30 0.15 14:45", "09:30 00:15 14:45"),
        ("departure", "9h05 9:05p.m. 202409060905", "09:05 21:05 09:05"),
        ("departure", "9.00 1405.00", "00:09 14:05"),
        ("departure", "9 1405", "00:09 14:05"),
        ("departure", "0009", "00:09"),
        ("CRSDepTime", "9 14", "00:09 00:14"),
        ("departure", "1899-12-30T09:05:00 1970-01-01T10:00", "09:05 10:00"),
        ("departure", "1305Z 1725627900 1725627900.0 1725627900000 1725627900000000000", "09:05 " * 5),
        *((it, "13:05", "09:05") for it in ("STD (UTC)", "departure_utc", "depTimeZ", "EOBT", "dep_gmt")),
        ("STD (local)", "13:05", "13:05"),
        ("departure,tz", "13:05,UTC", "09:05"),
        ("departure,tz", "13:05,America/New_York", "13:05"),
        ("departure,ARCID", "13:05,X1", "09:05"),
    ],
)
def test_spellings_of_times(tmp_path, header, cells, times):
    assert local_times(schedule(tmp_path, header, *cells.split()), **DAY) == times.split()


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        *(("departure", it, "could be hours") for it in ("9 14", "9.50 14.25", "9.00 1400", "9 14:00")),
        ("CRSDepTime", "9.00 14.00", "could be hours"),
        ("departure", "0.38 0.58", "is not a time"),
        ("departure", "2409060905", "could be yymmddhhmm"),
        ("departure", "45541.375", "count of days"),
        ("departure", "10:00 2024-09-05T09:00", "row 2: departure has no date"),
        ("departure,tz", "10:00,UTC 10:00,local", "--timezone"),
        ("departure,date", "10:00,240906", "is not a date"),
    ],
)
def test_unclear_times_are_refused(tmp_path, header, cells, message):
    with pytest.raises(InputError, match=message):
        load_scenario(schedule(tmp_path, header, *cells.split()), **DAY)


@pytest.mark.parametrize(
    "text",
    [
        "ARCID;ADEP;ADES;ETD;ETA\nA1;KJFK;KLAX;6:05:00;12:20:00\n",
        "ADEP,ADES,EOBD,EOBT,ETA\nKJFK,KLAX,240906,0605,1220\n",
        "ECTRL ID,ADEP,ADES,FILED OFF BLOCK TIME,FILED ARRIVAL TIME\n"
        "7,KJFK,KLAX,06-09-2024 06:05:00,06-09-2024 12:20:00",
        "icao24,firstSeen,estDepartureAirport,lastSeen,estArrivalAirport\n1,1725602712,KJFK,1725625212,KLAX\n"
        "2,1725602700,,1725625200,KLAX\n",
        "origin,destination,firstseen,lastseen,day\nKJFK,KLAX,2024-09-06 06:05,2024-09-06 12:20,2024-09-06\n",
    ],
)
def test_sources_in_utc(tmp_path, text):
    assert flown(write(tmp_path / "day.csv", text), **({} if "24" in text else DAY)) == [(365, 375)]


def test_columns_and_zones_can_be_named(tmp_path):
    text = "All times UTC\nTag;Von;Nach;Abflug;arrival\n6.9.2024;JFK;LAX;15:05;21:20\n7.9.2024;LAX;BOS;8:30;14:00\n"
    path = write(tmp_path / "day.csv", text)
    columns = {"date": "tag", "origin": "Von", "destination": "Nach", "departure": "Abflug"}
    assert flown(path, columns=columns, timezone="europe/berlin") == FLOWN
    assert flown(path, columns=columns, timezone="local", **DAY) == [(19 * 60 + 5, 555)]
    for options, message in [
        ({}, "--column origin="),
        ({"columns": columns}, "mentions UTC"),
        ({"columns": columns, "timezone": "Mars"}, "'Mars' is not an IANA"),
        ({"columns": columns | {"tail": "Kennung"}}, "'Kennung' is missing"),
        ({"columns": {"start": "Von"}}, "no field 'start'"),
    ]:
        with pytest.raises(InputError, match=message):
            load_scenario(path, **options)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("dayOfMonth,dayOfWeek", "5,4 6,5 7,6"),
        ("month,day", "Aug,6 Sep,6 Sep,7"),
        ("year,day", "2023,6 2024,6 2024,7"),
        ("year,month,day", "24,8,6 24,9,6 24,9,7"),
        ("day", "Thu Friday Sat"),
        ("day", "2024-09-05 2024-09-06 2024-10-06"),
        ("weekday", "Thu Fri Sat"),
        ("day_of_year", "249 250 251"),
    ],
)
def test_part_of_a_date_picks_the_rows(tmp_path, header, cells):
    path = schedule(tmp_path, f"{header},departure", *(f"{it},1{k}:00" for k, it in enumerate(cells.split())))
    assert local_times(path, **DAY) == ["11:00"]


@pytest.mark.parametrize(
    ("header", "cells"),
    [("day_of_week", "4 5"), ("month", "8 9"), ("Datum", "5.9.2024 6.9.2024"), ("when", "05SEP24 06SEP24")],
)
def test_days_that_cannot_be_told_apart_are_not_stacked(tmp_path, header, cells):
    path = schedule(tmp_path, f"{header},departure", *(f"{it},10:00" for it in cells.split()))
    with pytest.raises(InputError, match=f"'{header}' shows that there are several days"):
        load_scenario(path, **DAY)
    assert len(load_scenario(path, columns={"date": "", "month": ""}, **DAY).flights) == 2


def test_the_date_column_may_hold_the_time(tmp_path):
    assert local_times(schedule(tmp_path, "date", "2024-09-06 00:00", "2024-09-06 09:05")) == ["00:00", "09:05"]
    with pytest.raises(InputError, match=r"departure times .* is missing"):
        load_scenario(schedule(tmp_path, "date", "9/6/2024 12:00:00 AM"))


@pytest.mark.parametrize(("text", "year"), [("6-Sep-75", 1975), ("6.9.75", 1975), ("06SEP69", 2069), ("6.9.69", 2069)])
def test_two_digit_years_have_one_century(tmp_path, text, year):
    listing = load_scenario(schedule(tmp_path, "date,departure", f"{text},10:00")).timetable["F00000"]
    assert listing.departure.date() == date(year, 9, 6)


@pytest.mark.parametrize("nothing", ["", "null", "NaT", "NA", "\\N", "None", "#N/A", "<NA>", "--:--"])
def test_a_flight_with_no_time_stays_without_a_route(tmp_path, nothing):
    path = schedule(tmp_path, "flight,departure,arrival", f"A1,{nothing},{nothing}", f"A2,2024-09-06 09:00,{nothing}")
    save_scenario(load_scenario(path), tmp_path / "saved")
    scenario = load_scenario(tmp_path / "saved")
    assert scenario.flights == ("A2", "A1") and set(scenario.crossings.flight) == {0}
    assert scenario.timetable["A1"] == ("", "A1", "", "JFK", "BOS", None)
    assert "no departure time: 1" in scenario.notes[0]


@pytest.mark.parametrize(
    "duration",
    [
        *("INTERVAL 75 MINUTE", "4500", "4500000", "4500000000", "4500000000000", "75.0"),
        *("'0 days 01:15:00'", "'PT1H15M'", "'1h 15m'", "'75 min'"),
    ],
)
def test_spellings_of_durations(tmp_path, duration):
    flight = f"SELECT 'JFK' origin, 'BOS' dest, TIMESTAMP '2024-09-06 09:00' departure, {duration} duration"
    duckdb.sql(flight).write_parquet(str(tmp_path / "day.parquet"))
    assert flown(tmp_path / "day.parquet") == [(13 * 60, 75)]
