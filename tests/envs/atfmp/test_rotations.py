import pytest

from rubi_envs import InputError
from rubi_envs.atfmp import load_scenario
from tests.support import write

THERE, BACK = "JFK,BOS,9:00", "BOS,JFK,10:45"


def connected(tmp_path, *legs, **options):
    """Each leg is `carrier,tail,origin,destination,departure`, takes an hour, and is numbered by its place."""
    rows = "".join(f"{number},{leg},60\n" for number, leg in enumerate(legs))
    path = write(tmp_path / "day.csv", "number,carrier,tail,origin,destination,departure,duration\n" + rows)
    scenario = load_scenario(path, date="2024-09-06", **options)
    number = [int(scenario.timetable[name].number) for name in scenario.flights]
    return sorted((number[a], number[b], slack) for a, b, slack in zip(*scenario.connections, strict=True)), scenario


def test_successive_legs_that_meet_are_connected(tmp_path):
    legs = f"X,N1,{BACK}", "X,N2,BOS,DCA,10:30", f"X,N1,{THERE}", "Y,n-1,KJFK,DCA,11:55", "X,N1,BOS,JFK,15:00"
    found, scenario = connected(tmp_path, *legs)
    assert found == [(0, 3, 0), (2, 0, 15)]
    assert "Connections from tail numbers, with a turnaround of 30 minutes: 2" in scenario.notes
    assert connected(tmp_path, *legs, turnaround=5)[0] == [(0, 3, 5), (2, 0, 40)]
    assert connected(tmp_path, *legs, connections=False)[0] == []


@pytest.mark.parametrize("tail", ["", "NA", "UNKNOW", "äNKNOæ", "0", "000000", "N00000", "XXXXX", "TBC"])
def test_placeholders_are_no_aircraft(tmp_path, tail):
    assert connected(tmp_path, f"X,{tail},{THERE}", f"X,{tail},{BACK}")[0] == []


def test_a_fleet_number_belongs_to_its_carrier(tmp_path):
    assert connected(tmp_path, f"X,301,{THERE}", "Y,301,BOS,DCA,10:30", f"X,301,{BACK}")[0] == [(0, 2, 15)]


def test_overlapping_legs_and_shared_tails_are_not_connected(tmp_path):
    found, scenario = connected(tmp_path, f"X,N1,{THERE}", "X,N1,BOS,JFK,9:00")
    assert found == [] and any("before the other has landed: 1" in note for note in scenario.notes)
    found, scenario = connected(tmp_path, *[f"X,B738,{THERE}"] * 4, f"X,B738,{BACK}")
    assert found == [] and any("share them: B738" in note for note in scenario.notes)


def test_flights_with_no_route_do_not_shift_the_rest(tmp_path):
    assert connected(tmp_path, "X,N1,JFK,BOS,", f"X,N1,{THERE}", f"X,N1,{BACK}")[0] == [(1, 2, 15)]


@pytest.mark.parametrize(
    ("tail", "options", "message"),
    [
        ("N1", {"turnaround": -1}, "turnaround must be a whole number"),
        ("N1", {"turnaround": 40, "connections": False}, "cannot go with having none"),
        ("N1", {"connections": "mine.csv"}, "must be True or False"),
        ("", {"turnaround": 40}, "no tail numbers"),
    ],
)
def test_options_are_used_or_refused(tmp_path, tail, options, message):
    with pytest.raises(InputError, match=message):
        connected(tmp_path, f"X,{tail},{THERE}", **options)
