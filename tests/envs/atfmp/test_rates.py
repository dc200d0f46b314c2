import numpy as np
import pytest

from rubi_envs import InputError
from rubi_envs.atfmp import Airspace, load_scenario, save_scenario
from rubi_envs.atfmp.dashboard import dashboard
from tests.support import write

# Eight flights leave Boston five minutes apart from 13:00 UTC, and take an hour to Newark. One flies back at 22:00.
DAY = "origin,destination,departure,duration\n" + "".join(f"BOS,EWR,9:{5 * k:02},60\n" for k in range(8))
DAY += "KEWR,BOS,18:00,60\n"


def load(tmp_path, rates, **options):
    if isinstance(rates, str):
        rates = write(tmp_path / "rates.csv", rates)
    return load_scenario(write(tmp_path / "day.csv", DAY), date="2024-09-06", airport_rates=rates, **options)


def airports(scenario):
    """For each sector with no outline: its capacity, per, windows and the minutes of its entries."""
    windows, crossings = np.transpose(scenario.windows), scenario.crossings
    return {
        name: (
            scenario.capacity[k],
            scenario.per[k],
            windows[windows[:, 0] == k, 1:].tolist(),
            crossings.enter[crossings.sector == k].tolist(),
        )
        for k, name in enumerate(scenario.sectors)
        if name not in scenario.outlines
    }


ARRIVALS = list(range(840, 880, 5))


def test_rates_become_sectors_that_survive_saving_and_drawing(tmp_path):
    scenario = load(tmp_path, "airport,arrivals,departures,per,start,end\nEWR,4,2,15,,\newr,0,,,14:10,14:20\n")
    expected = {"EWR arrivals": (4, 15, [[0, 850, 860]], ARRIVALS), "EWR departures": (2, 15, [], [1320])}
    save_scenario(scenario, tmp_path / "out")
    assert airports(scenario) == airports(load_scenario(tmp_path / "out")) == expected
    assert airports(load(tmp_path, None, capacity=tmp_path / "out/sectors.csv")) == expected
    assert dashboard(Airspace(scenario), np.zeros(9, int), np.zeros((len(scenario.sectors), 60)), "").std() > 0


@pytest.mark.parametrize(
    "window",
    [
        "14:00,25:30,",
        "14:00,01:30,",
        "14:00:00,25:30:00,UTC",
        "10:00 AM,9:30 PM,local",
        "10:00,21:30,America/New_York",
        "2024-09-06T14:00Z,2024-09-06T21:30-04:00,",
    ],
)
def test_a_window_alone_limits_nothing_else(tmp_path, window):
    scenario = load(tmp_path, f"Airport,AAR,start,end,timezone\nKEWR,3,{window}\n")
    assert airports(scenario) == {"KEWR arrivals": (8, 60, [[3, 840, 1530]], ARRIVALS)}


def test_a_fraction_limits_the_busy_airports(tmp_path):
    departures = [minute - 60 for minute in ARRIVALS]
    assert airports(load(tmp_path, 0.7)) == {
        "BOS departures": (6, 60, [], departures),
        "EWR arrivals": (6, 60, [], ARRIVALS),
    }
    assert airports(load(tmp_path, 1)) == {}


def test_rates_go_with_a_table_of_capacities(tmp_path):
    table = "sector,capacity\n" + "".join(f"S00{k},9\n" for k in range(4))
    scenario = load(tmp_path, "airport,arrivals\nEWR,4\n", capacity=write(tmp_path / "sectors.csv", table))
    assert scenario.capacity.tolist() == [9, 9, 9, 9, 4] and airports(scenario)["EWR arrivals"][3] == ARRIVALS
    with pytest.raises(InputError, match="both have EWR ARRIVALS"):
        load(tmp_path, tmp_path / "rates.csv", capacity=write(tmp_path / "sectors.csv", table + "EWR arrivals,3\n"))


def test_a_window_with_no_flight_is_pointed_out(tmp_path):
    notes = load(tmp_path, "airport,arrivals,start,end\nEWR,3,10:00,11:00\n").notes
    assert any(note.endswith("EWR arrivals from 10:00") for note in notes)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("Newark,4", "row 2: airport 'NEWARK' is unknown"),
        ("EWR,4\nKEWR,5", "row 3: KEWR is the airport EWR again"),
        ("EWR,4\nEWR,5", "row 3: EWR arrivals has a second rate"),
        ("EWR,4,15\nEWR,2,60,14:00,15:00", "row 3: EWR arrivals has a second value of per"),
        ("EWR,0", "row 2: EWR arrivals would never be allowed"),
        ("EWR,-4", "row 2: arrivals '-4' is not from 0"),
        ("EWR,4,,1400,1500", "row 2: start '1400' is not a time such as 17:00"),
        ("EWR,4,,14:00", "row 2: end is empty"),
        ("EWR,4,,2024-09-06T14:00Z,2024-09-06T13:00Z", "row 2: the end is not after the start"),
        ("EWR,4,,2025-09-06T14:00Z,2025-09-06T15:00Z", "row 2: the times are more than two weeks"),
        ("SFO,4", "no flight of the day uses"),
    ],
)
def test_faults_are_named(tmp_path, rows, message):
    with pytest.raises(InputError, match=rf"rates\.csv.*{message}"):
        load(tmp_path, f"airport,arrivals,per,start,end\n{rows}\n")
