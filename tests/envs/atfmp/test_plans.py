import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from rubi_envs import InputError
from rubi_envs.atfmp import load_scenario, save_scenario
from rubi_envs.atfmp.readers.plans import departures, minute_of, read_delays
from tests.support import ROOT, write

HEADER = "carrier,number,origin,destination,departure\n"
LEGS = ["X,1,JFK,BOS,2024-09-06T09:00\n", "X,1,BOS,ORD,2024-09-06T11:00\n", "X,2,LAX,SFO,2024-09-06T21:00\n"]
PLAN = """flight,delay,carrier,number,origin,destination,scheduled_departure,reason
X1,5,X,1,JFK,BOS,2024-09-06T09:00-04:00,north
X1-2,7,X,1,BOS,ORD,2024-09-06T11:00-04:00,
X2,9,X,2,LAX,SFO,2024-09-06T21:00-07:00,
"""


def day(tmp_path, legs=LEGS):
    return load_scenario(write(tmp_path / "day.csv", HEADER + "".join(legs)))


def bare(tmp_path, departure=None):
    write(tmp_path / "crossings.csv", "flight,sector,enter,leave\nB,north,545,550\n007,north,600,605\n")
    write(tmp_path / "sectors.csv", "sector,capacity\nnorth,1\n")
    if departure:
        header = "flight,carrier,number,tail,origin,destination,departure,timezone\n"
        write(tmp_path / "timetable.csv", f"{header}B,,,,,,{departure},\nC,,,,,,,\n")
    return load_scenario(tmp_path)


def read(tmp_path, text, scenario):
    write(tmp_path / "plan/schedule.csv", text)
    delays, ignored = read_delays(tmp_path / "plan", scenario)
    return delays.tolist(), ignored


def test_delays_come_by_rank(tmp_path):
    scenario = bare(tmp_path)
    assert read(tmp_path, "flight,delay\n007,4\nB,0\n", scenario) == ([0, 4], 0)
    assert read(tmp_path, "Our plan\nDelay (min);Flight\n4,0;7\n3;gone\n4;7\n", scenario) == ([-1, 4], 1)


def test_a_cancelled_leg_does_not_hand_its_delay_to_the_next(tmp_path):
    assert read(tmp_path, PLAN, day(tmp_path)) == ([5, 7, 9], 0)
    assert read(tmp_path, PLAN, day(tmp_path, LEGS[1:])) == ([7, 9], 1)
    in_utc = PLAN.replace("origin", "from").replace("11:00-04:00", "15:00Z")
    assert read(tmp_path, in_utc, day(tmp_path, LEGS[1:])) == ([7, 9], 1)
    assert read(tmp_path, PLAN, day(tmp_path, [leg.replace(":00", ":20") for leg in LEGS])) == ([5, 7, 9], 0)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (PLAN.replace("09-06", "09-05"), "shares no flight"),
        ("flight,delay\nY1,3\n", "shares no flight"),
        ("flight,delay\n", "it is empty"),
        ("flight,wait\nX1,3\n", "the column 'delay' is missing"),
        ("flight,delay\nX1,-1\n", "row 2: delay '-1' is not from 0"),
        ("flight,delay\nX1,\n", "row 2: delay is empty"),
        ("flight,delay\nX1,3\nX1,4\n", "row 3: flight 'X1' is listed twice"),
        ("flight,delay\nX1,3\n1-Mar,4\n", "row 3: .* a spreadsheet seems"),
    ],
)
def test_faults_are_named(tmp_path, plan, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, plan, day(tmp_path))


def test_times_that_users_type(tmp_path):
    scenario = day(tmp_path)
    same = [1020, " 17:00", "5:00 pm", "1700Z", "13:00-04:00", "2024-09-06T17:00Z", "2024-09-07 02:00+09:00"]
    assert [minute_of(text, scenario) for text in same] == [1020] * len(same)
    assert [minute_of(text, scenario) for text in ("25:30", "-0:30", "0")] == [1530, -30, 0]
    for text in ("0900", "1020", "17.00", "17:60", "soon", "", "2024-09-06T17:00", "2025-09-06T17:00Z"):
        with pytest.raises(InputError, match="the time"):
            minute_of(text, scenario)
    with pytest.raises(InputError, match="does not know its date"):
        minute_of("2024-09-06T17:00Z", bare(tmp_path))


def test_departures_are_the_timetables_or_else_the_first_entries(tmp_path):
    assert departures(day(tmp_path)).tolist() == [13 * 60, 15 * 60, 28 * 60]
    assert departures(bare(tmp_path)).tolist() == [545, 600]
    for local in ("2024-09-06T09:00Z", "2024-09-06T09:00-04:00", "2024-09-06T09:00+02:00"):
        assert departures(bare(tmp_path, local)).tolist() == [540, 600, 600]


def test_the_start_survives_saving_and_is_worked_out_for_older_folders(tmp_path):
    assert load_scenario(ROOT / "tests/stored/format_1/scenario").start == datetime(2026, 5, 4, tzinfo=UTC)
    for start in (datetime(2024, 9, 6, tzinfo=UTC), datetime(2024, 9, 6, 1, 30, tzinfo=UTC)):
        save_scenario(replace(day(tmp_path), start=start), tmp_path / "out")
        assert load_scenario(tmp_path / "out").start == start
    write(tmp_path / "out/scenario.json", json.dumps({"format": 1, "start": "2024-09-06"}))
    with pytest.raises(InputError, match=r"scenario\.json: start"):
        load_scenario(tmp_path / "out")
