import pytest

from rubi_envs import InputError
from rubi_envs.atfmp import load_scenario
from tests.schedules import flown
from tests.support import write


def read(folder, *rows, **options):
    text = "carrier;flight;origin;destination;departure\n" + "\n".join(row.replace(" ", ";") for row in rows)
    return load_scenario(write(folder / "day.csv", text), date="2024-09-06", **options)


@pytest.mark.parametrize(
    ("identity", "name"),
    [
        *(("NA 1", "NA1"), ("null 1", "1"), ("QQ NA", "F00000")),
        *(("QQ QQ12", "QQ12"), ("9E 9E12", "9E12"), ("BA BAW12X", "BAW12X"), ("QQ 12A", "QQ12A")),
        *(("QQ 1,400", "QQ1400"), ("QQ 1.40E+03", "QQ1400"), ("QQ 0012.0", "QQ0012")),
    ],
)
def test_names(tmp_path, identity, name):
    assert read(tmp_path, f"{identity} JFK BOS 9:00").flights == (name,)


def test_a_repeated_row_flies_once_if_it_has_a_number(tmp_path):
    rows = ["QQ 1 JFK BOS 9:00", "QQ QQ1 jfk BOS 0900", "QQ 1 JFK BOS 15:00", *["QQ  JFK BOS 9:00"] * 2]
    scenario = read(tmp_path, *rows)
    assert list(scenario.timetable) == ["QQ1", "QQ1-2", "F00002", "F00003"]
    assert "Repeated rows, flown once: 1" in scenario.notes


@pytest.mark.parametrize(("cell", "code"), [("NaN", ""), ("nan", ""), ("NaT", ""), ("NULL", ""), ("NAN", "NAN")])
def test_no_airport_is_not_nadi(tmp_path, cell, code):
    scenario = read(tmp_path, "QQ 1 JFK BOS 9:00", f"QQ 2 AKL {cell} 9:00")
    assert scenario.timetable["QQ2"].destination == code
    assert len(set(scenario.crossings.flight)) == 1 + bool(code)


@pytest.mark.parametrize(("row", "message"), [("QQ 2 akl nan 9:00", "could be Nadi"), ("Total 200", "origin is empty")])
def test_unclear_rows_are_refused(tmp_path, row, message):
    with pytest.raises(InputError, match=f"row 202: .*{message}"):
        read(tmp_path, *["QQ  JFK BOS 9:00"] * 200, row)


def test_only_airports_that_are_used_need_be_whole(tmp_path):
    airports = "iata,icao,lat,lon,tz\nVTN,KVTN,42.9,-100.5,\n,,1,1,UTC\nJFK,KJFK,41,-74,America/Chicago\nXXX,,north\n"
    options = {"airports": write(tmp_path / "airports.csv", airports)}
    day = write(tmp_path / "day.csv", "from,to,departure\nKJFK,BOS,2024-09-06T09:00\nVTN,BOS,2024-09-07T09:00\n")
    assert flown(day, date="2024-09-06", **options)[0][0] == 14 * 60
    with pytest.raises(InputError, match=r"airports\.csv, row 2: tz is empty"):
        load_scenario(day, date="2024-09-07", **options)
