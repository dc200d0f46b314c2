import numpy as np
import pytest

from rubi_envs import InputError
from rubi_envs.atfmp import Airspace, generate, load_scenario, save_scenario
from tests.support import random_scenario, write

CROSSINGS = "flight,sector,enter,leave\nA,north,0,5\nB,north,2,6\nB,south,6,9\n"
SECTORS = "sector,capacity,start,end\nnorth,1,,\nsouth,2,,\nsouth,0,9,11\n"


def folder(path, crossings=CROSSINGS, sectors=SECTORS):
    write(path / "crossings.csv", crossings)
    write(path / "sectors.csv", sectors)
    return path


@pytest.mark.parametrize(
    "respell",
    [
        str,
        str.upper,
        lambda text: text.replace("\n", "\r\n", 2),
        lambda text: text.replace(",", ";").replace(";5", ";5,0"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " , ").replace("\n", "\r\n"),
        lambda text: "\ufeffOur airspace\n\n" + text.replace("\n", "\n,,,\n\n"),
        lambda text: "Our airspace,,,\n" + text + text.splitlines()[0],
    ],
)
def test_a_folder_as_people_save_it(tmp_path, respell):
    scenario = load_scenario(folder(tmp_path / "day [1]", respell(CROSSINGS), respell(SECTORS)))
    assert scenario.flights == ("A", "B")
    assert Airspace(scenario).greedy().tolist() == [0, 5]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("crossings", "leave", "exit", "crossings.csv: the column 'leave' is missing"),
        ("crossings", "2,6", "7,6", "crossings.csv, row 3: leave 6 is before enter 7"),
        ("crossings", "6,9", "6,999999999", "crossings.csv, row 4: leave 999999999 is more than"),
        ("crossings", "6,9", "6,1e400", "row 4: leave '1e400' is not a finite"),
        ("crossings", "6,9", "6,9.5", "row 4: leave '9.5' is not a whole"),
        ("crossings", "6,9", "6,1.200", "row 4: leave '1.200' could have a thousands"),
        ("crossings", "6,9", "6", "row 4: leave is empty"),
        ("crossings", "6,9", "6,9,1", "row 4: there are more cells"),
        ("crossings", "A,", ",", "row 2: flight is empty"),
        ("crossings", "south,6", "north,5", "row 4: flight 'B' is in sector 'north' twice"),
        ("crossings", "south", "west", "crossings.csv, row 4: sector 'west' has no capacity"),
        ("crossings", CROSSINGS, "", "crossings.csv: the column 'flight' is missing"),
        ("sectors", "north,1", "north,", "sectors.csv, row 2: sector 'north' has no capacity"),
        ("sectors", "north,1", "north,0", "sectors.csv, row 2: sector 'north' has capacity 0, so it never opens"),
        ("sectors", "north,1", "north,-1", "sectors.csv, row 2: the capacity -1"),
        ("sectors", "9,11", "9,99999999", "sectors.csv, row 4: sector 'south' never opens"),
        ("sectors", "9,11", "9,", "sectors.csv, row 4: end is empty"),
        ("sectors", "9,11", "9,8", "sectors.csv, row 4: end 8 is before start 9"),
        ("sectors", "9,11", ",", "row 4: sector 'south' has a second capacity"),
        ("sectors", "south,2,,\n", "", "row 3: sector 'south' has no capacity outside"),
    ],
)
def test_faults_are_named(tmp_path, file, old, new, message):
    texts = {"crossings": CROSSINGS, "sectors": SECTORS}
    texts[file] = texts[file].replace(old, new)
    with pytest.raises(InputError, match=message):
        load_scenario(folder(tmp_path, **texts))


def test_saved_scenarios_open_whole_even_over_another(tmp_path):
    for scenario in (generate(50), *map(random_scenario, range(4))):
        save_scenario(scenario, tmp_path)
        again = load_scenario(tmp_path)
        assert (again.flights, again.sectors, list(again.outlines)) == (
            scenario.flights,
            scenario.sectors,
            list(scenario.outlines),
        )
        for name in ("listed", "crossings", "capacity", "windows"):
            np.testing.assert_array_equal(getattr(again, name), getattr(scenario, name))


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    scenario = load_scenario(folder(tmp_path / "in", CROSSINGS.replace("A,", "=1+1,")))
    save_scenario(scenario, tmp_path / "out")
    assert "\n'=1+1," in (tmp_path / "out/crossings.csv").read_text()
    assert load_scenario(tmp_path / "out").flights == ("=1+1", "B")


def test_a_newer_format_is_refused(tmp_path):
    write(folder(tmp_path) / "scenario.json", '{"format": 3}')
    with pytest.raises(InputError, match="format 3"):
        load_scenario(tmp_path)


def with_timetable(path, *rows, crossings=CROSSINGS, sectors=SECTORS):
    write(
        path / "timetable.csv", "flight,carrier,number,tail,origin,destination,departure,timezone\n" + "\n".join(rows)
    )
    return load_scenario(folder(path, crossings, sectors))


@pytest.mark.parametrize(
    ("one", "other"),
    [("0012", "12"), ("12", "0012"), ("1E5", "1.00E+05"), ("qq1", "QQ1"), ("Z\u00fcrich", "Zu\u0308rich")],
)
def test_names_that_a_spreadsheet_respelled_in_one_file_still_match(tmp_path, one, other):
    crossings, sectors = CROSSINGS.replace("A,", f"{one},").replace("north", one), SECTORS.replace("north", other)
    scenario = with_timetable(tmp_path, f"{other},,,N1,,,,", "B,,,N2,,,,", crossings=crossings, sectors=sectors)
    assert scenario.flights == (one, "B") and scenario.timetable[one].tail == "N1"
    assert Airspace(scenario).greedy().tolist() == [0, 5]


def test_names_that_differ_only_in_zeros_stay_apart(tmp_path):
    assert with_timetable(tmp_path, "1", "01", crossings=CROSSINGS.replace("A,", "01,")).flights == ("01", "B", "1")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["1-Mar", "B"], "row 2: flight '1-Mar' is not in crossings.csv"),
        (["A,,,,JFK,BOS,,", "Total,,2"], "row 3: 'Total' has no crossings"),
        (["A,,,,JFK,BOS,6/9/2024 9:00,"], "row 2: departure .* could be"),
        (["A,,,,JFK,BOS,2024-09-06,"], "row 2: departure .* is not a time"),
    ],
)
def test_faults_in_the_timetable_are_named(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        with_timetable(tmp_path, *rows)


def test_a_timetable_as_a_spreadsheet_saves_it(tmp_path):
    timetable = with_timetable(
        tmp_path, "A,,,,JFK,BOS,9/16/24 9:05 PM,America/New_York", "B,Q,1,,,,NULL,NULL"
    ).timetable
    assert timetable["A"].leaves(0) == "2024-09-16T21:05-04:00" and timetable["B"] == ("Q", "1", "", "", "", None)
