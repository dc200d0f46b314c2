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
    assert sorted(path.name for path in (tmp_path / "a").iterdir()) == ["plan.png", "schedule.csv"]
    assert imread(tmp_path / "a/plan.png").std() > 0


def test_a_bare_folder_with_nothing_to_save(rubi, tmp_path):
    write(tmp_path / "crossings.csv", "flight,sector,enter,leave\nA,$\\x$,0,5\n")
    write(tmp_path / "sectors.csv", "sector,capacity\n$\\x$,1\n")
    assert "0.0%" in rubi("solve", tmp_path, "--out", tmp_path)
    assert (tmp_path / "schedule.csv").read_text() == "flight,delay\nA,0\n"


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
        "F00000,0,,,,AKL,HNL,2024-09-06T21:00+12:00,2024-09-06T21:00+12:00",
        "F00001,0,,,,AKL,HNL,,",
    ]
    assert "origin is given twice" in rubi("solve", day, *options, "--column", "origin=Nach", fails=True)
