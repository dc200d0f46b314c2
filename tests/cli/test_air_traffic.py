import csv
import json
from datetime import datetime, timedelta

import pytest
from matplotlib.image import imread

from tests.support import write


@pytest.fixture
def day(tmp_path):
    rows = "".join(f"=X,{k % 7},JFK,{'BOS' if k % 2 else 'ORD'},2024-09-06T09:{k:02}\n" for k in range(40))
    return write(tmp_path / "schedule.csv", "carrier,flight,origin,destination,departure\n" + rows)


def test_a_schedule_and_its_folder_give_the_same_plan(rubi, day, tmp_path):
    rubi("scenario", day, "--out", tmp_path / "folder")
    result = json.loads(rubi("solve", day, "--json", "--out", tmp_path / "a"))
    assert result["flights"] == 40 and 0 < result["bound"] <= result["delay"] <= result["greedy_delay"]
    assert f"{result['delay']:,}" in rubi("solve", tmp_path / "folder", "--out", tmp_path / "b")
    text = (tmp_path / "a/schedule.csv").read_text()
    assert text == (tmp_path / "b/schedule.csv").read_text()
    rows = list(csv.DictReader(text.splitlines()))
    assert len({row["flight"] for row in rows}) == 40 and sum(int(row["delay"]) for row in rows) == result["delay"]
    for minute, row in enumerate(rows):
        assert row["carrier"] == "'=X" and row["scheduled_departure"] == f"2024-09-06T09:{minute:02}-04:00"
        waited = datetime.fromisoformat(row["new_departure"]) - datetime.fromisoformat(row["scheduled_departure"])
        assert waited == timedelta(minutes=int(row["delay"]))
    assert sorted(path.name for path in (tmp_path / "a").iterdir()) == [
        "airlines.csv",
        "plan.png",
        "schedule.csv",
        "sector_costs.csv",
    ]
    assert imread(tmp_path / "a/plan.png").std() > 0


def test_a_bare_folder_with_nothing_to_save(rubi, tmp_path):
    write(tmp_path / "crossings.csv", "flight,sector,enter,leave\nA,$\\x$,0,5\n")
    write(tmp_path / "sectors.csv", "sector,capacity\n$\\x$,1\n")
    assert "0.0%" in rubi("solve", tmp_path, "--out", tmp_path)
    assert (tmp_path / "schedule.csv").read_text() == "flight,delay,reason,held_by\nA,0,,\n"


def test_the_cap_is_a_promise(rubi, day, tmp_path):
    lifted, usual = (json.loads(rubi("solve", day, "--json", *it)) for it in (["--max-delay", "none"], []))
    assert lifted["max_delay"] is None and usual["longest"] <= usual["max_delay"]
    refusal = rubi("solve", day, "--max-delay", 5, "--out", tmp_path / "plan", fails=True)
    assert "within 5 minutes" in refusal and "'S00" in refusal and " from 13:" in refusal
    assert not (tmp_path / "plan").exists()
    assert "or none" in rubi("solve", day, "--max-delay", "soon", fails=True)


def test_a_saved_plan_is_planned_again(rubi, tmp_path):
    write(tmp_path / "crossings.csv", "flight,sector,enter,leave\nAA1,s,600,610\nAA2,s,605,615\nZZ3,s,612,622\n")
    write(tmp_path / "sectors.csv", "sector,capacity\ns,1\n")
    rubi("solve", tmp_path, "--out", tmp_path / "early")
    write(tmp_path / "sectors.csv", "sector,capacity,start,end\ns,1,,\ns,0,615,640\n")
    again = "solve", tmp_path, "--replan", tmp_path / "early", "--now", "10:12"
    summary = rubi(*again, "--out", tmp_path / "late")
    assert (
        "gone by 10:12: 2." in summary
        and "adds no overload" in summary
        and "alone overload 's' from 10:15 to 10:20" in summary
    )
    rows = (tmp_path / "late/schedule.csv").read_text().splitlines()[1:]
    assert rows == ["AA1,0,,", "AA2,5,gone,", "ZZ3,28,sector,s"]
    assert (tmp_path / "late/airlines.csv").read_text().splitlines()[1] == "AA,2,2.5,5,2.5,5"
    assert "is an input" in rubi(*again, "--out", tmp_path / "early", fails=True)
    assert "as 10:12" in rubi(*again[:5], "612", fails=True)
    assert "--now" in rubi(*again[:4], fails=True)


def test_refusals(rubi, day, tmp_path):
    before = day.read_text()
    assert "would replace it" in rubi("solve", day, "--out", tmp_path, fails=True)
    assert "is a file" in rubi("solve", day, "--out", day / "below", fails=True)
    assert "no such file" in rubi("solve", tmp_path / "absent", fails=True)
    assert "log-linear" in rubi("solve", day, "--method", "magic", fails=True)
    assert "max_delay" in rubi("solve", day, "--max-delay", -1, fails=True)
    assert "need a flight schedule" in rubi("solve", "--date", "2024-09-06", fails=True)
    assert day.read_text() == before


def test_columns_zones_and_sector_names_are_options(rubi, tmp_path):
    day = write(tmp_path / "day.csv", "Von,Nach,departure\nAKL,HNL,2024-09-06T09:00\nAKL,HNL,\n")
    ring = [[170, -40], [-150, -40], [-150, 30], [170, 30], [170, -40]]
    feature = {"properties": {"name": "A", "code": "B"}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    sky = write(tmp_path / "sky.json", json.dumps({"type": "Feature", **feature}))
    options = ["--column", "origin=Von", "--column", "destination=Nach", "--timezone", "UTC", "--out", tmp_path / "out"]
    for command in ("scenario", "solve"):
        rubi(command, day, *options, "--sectors", sky, "--sector-name", "code")
    assert (tmp_path / "out/sectors.csv").read_text() == "sector,capacity\nB,5\n"
    assert (tmp_path / "out/schedule.csv").read_text().splitlines()[1:] == [
        "F00000,0,,,,AKL,HNL,2024-09-06T21:00+12:00,2024-09-06T21:00+12:00,,",
        "F00001,0,,,,AKL,HNL,,,,",
    ]
    assert "origin is given twice" in rubi("solve", day, *options, "--column", "origin=Nach", fails=True)
