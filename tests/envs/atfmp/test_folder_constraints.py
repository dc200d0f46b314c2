import json
import shutil

import numpy as np
import pytest

from rubi_envs import InputError
from rubi_envs.atfmp import UNLIMITED, load_scenario, save_scenario
from tests.support import DATA, ROOT, needs_data, write

FILES = {
    "crossings": "flight,sector,enter,leave\n007,north,0,5\nB,north,2,6\nC,south,6,9\n",
    "sectors": "sector,capacity,start,end,per\nnorth,1,,,\nsouth,2,,,15\nsouth,0,9,11,\n",
    "connections": "flight,next,slack\n007,B,4\nB,C,-1\n",
    "flights": "flight,min_delay,max_delay,weight\nC,,30,1.125\n007,3,,\n",
}
SCHEDULE = "flight,origin,destination,departure,weight\nB,JFK,BOS,2024-09-06T09:00,70000\n"


def folder(path, **changes):
    for name, text in (FILES | changes).items():
        if text is not None:
            write(path / f"{name}.csv", text)
    return path


def plain_folder(path, **changes):
    sectors = "sector,capacity\nnorth,1\nsouth,2\n"
    return folder(path, **{"sectors": sectors, "connections": None, "flights": None} | changes)


def tables(scenario):
    return scenario.per.tolist(), *(np.transpose(it).tolist() for it in (scenario.connections, scenario.limits))


WHOLE = [0, 15], [[0, 1, 4], [1, 2, -1]], [[2, 0, 30, 1.125], [0, 3, UNLIMITED, 1]]


def test_the_tables_are_read_and_saved_whole(tmp_path):
    scenario = load_scenario(folder(tmp_path / "in"))
    save_scenario(scenario, tmp_path / "out")
    assert tables(scenario) == tables(load_scenario(tmp_path / "out")) == WHOLE


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace("007", "7").replace("B,", "b,"),
        lambda text: "Agreed today\n\n" + text.replace(",", ";").replace(".", ",").replace("_", " ").upper(),
        lambda text: text.replace(",,", ",NaN,").replace(",3,NaN", ",3.0,inf"),
    ],
)
def test_the_tables_as_people_save_them(tmp_path, respell):
    changed = {name: respell(FILES[name]) for name in ("connections", "flights")}
    assert tables(load_scenario(folder(tmp_path, **changed))) == WHOLE


def test_absent_columns_take_the_defaults(tmp_path):
    scenario = load_scenario(folder(tmp_path, flights="weight,flight\n2,B\n", connections="flight,next,slack\n"))
    assert tables(scenario)[1:] == ([], [[1, 0, UNLIMITED, 2]])


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("connections", "B,C", "B,007", r"connections.csv, row \d: the connections go round in a cycle"),
        ("connections", "B,C", "B,B", "connections.csv, row 3: the connections go round in a cycle"),
        ("connections", "B,C", "B,D", "connections.csv, row 3: flight 'D' is unknown"),
        ("connections", "-1", "-40", "connections.csv, row 3: the limits cross"),
        ("connections", "-1", "", "connections.csv, row 3: slack is empty"),
        ("connections", "next,slack", "to,minutes", "connections.csv: the column 'next' is missing"),
        ("connections", FILES["connections"], "", "connections.csv: the column 'flight' is missing"),
        ("flights", "C,,", "C,31,", "flights.csv, row 2: flight 'C' has limits that cross"),
        ("flights", "007", "C", "flights.csv, row 3: flight 'C' is listed twice"),
        ("flights", "007", "D", "flights.csv, row 3: flight 'D' is unknown"),
        ("flights", "1.125", '"1,000"', "flights.csv, row 2: weight '1,000' could have a thousands"),
        ("flights", "flight,", "name,", "flights.csv: the column 'flight' is missing"),
        ("sectors", "15", "-5", "sectors.csv, row 3: per is -5"),
        ("sectors", "11,", "11,60", "sectors.csv, row 4: per 60 is not that of the usual row"),
    ],
)
def test_faults_are_named(tmp_path, file, old, new, message):
    with pytest.raises(InputError, match=message):
        load_scenario(folder(tmp_path, **{file: FILES[file].replace(old, new)}))


@pytest.mark.parametrize("needs", [None, "sectors", "connections", "flights"])
def test_only_a_folder_that_needs_format_2_has_it(tmp_path, needs):
    save_scenario(load_scenario(plain_folder(tmp_path / "in", **({needs: FILES[needs]} if needs else {}))), tmp_path)
    assert json.loads((tmp_path / "scenario.json").read_text())["format"] == (2 if needs else 1)


def test_saving_leaves_nothing_of_an_earlier_scenario(tmp_path):
    full, plain = load_scenario(folder(tmp_path / "full")), load_scenario(plain_folder(tmp_path / "plain"))
    save_scenario(full, tmp_path)
    save_scenario(plain, tmp_path)
    assert tables(load_scenario(tmp_path)) == ([0, 0], [], [])
    write(tmp_path / "flights.csv", FILES["flights"])
    with pytest.raises(InputError, match=r"flights\.csv would be read as part of the new scenario"):
        save_scenario(plain, tmp_path)


def test_a_schedule_called_flights_csv_is_left_alone(tmp_path):
    schedule = write(tmp_path / "flights.csv", SCHEDULE)
    save_scenario(load_scenario(schedule), tmp_path)
    assert tables(load_scenario(tmp_path))[1:] == ([], [])
    with pytest.raises(InputError, match=r"will not replace flights\.csv"):
        save_scenario(load_scenario(folder(tmp_path / "in")), tmp_path)
    assert schedule.read_text() == SCHEDULE


def test_a_folder_of_format_1_opens_beside_other_files_and_takes_ours(tmp_path):
    shutil.copytree(ROOT / "tests/stored/format_1/scenario", tmp_path, dirs_exist_ok=True)
    before = load_scenario(tmp_path)
    write(tmp_path / "flights.csv", SCHEDULE)
    assert load_scenario(tmp_path).notes == before.notes
    write(tmp_path / "connections.csv", "passenger,flight\nLee,XX1\n")
    write(tmp_path / "flights.csv", "flight,max_delay\nXX2,9\n")
    after = load_scenario(tmp_path)
    assert tables(after)[1:] == ([], [[0, 0, 9, 1]]) and after.notes[-1].startswith("connections.csv was not used")


@needs_data
def test_storm_loads_whole():
    storm = load_scenario(DATA / "reference/storm")
    assert len(storm.connections.flight) == 14_733 and storm.per[storm.sectors.index("EWR arrivals")] == 15
