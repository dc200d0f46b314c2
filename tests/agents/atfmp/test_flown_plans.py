"""Replanning, margins and reasons."""

from dataclasses import replace

import numpy as np
import pytest
from rubi_agents.atfmp import NoPlan, solve
from rubi_agents.atfmp.picture import draw_plan

from rubi_envs import InputError
from rubi_envs.atfmp import UNLIMITED, Airspace, Connections, Crossings, Limits, Scenario, Windows, generate
from rubi_envs.atfmp.readers.plans import departures
from tests import plain_air_traffic as plain
from tests.support import busy_day, constrained_scenario, write


@pytest.fixture(scope="module")
def plan():
    return solve(busy_day(800))


def test_replanning_the_same_day_changes_only_what_pays(plan):
    again = solve(plan.scenario, replan=plan, now=int(np.median(departures(plan.scenario))), seed=1)
    assert np.count_nonzero(again.delays != plan.delays) <= 2 * (plan.delay - again.delay)


def test_replanning_for_a_storm_leaves_the_past_alone(plan):
    leaves = departures(plan.scenario)
    now, worst = int(np.median(leaves)), plan.scenario.sectors.index(plan.sectors[0].sector)
    storm = Windows(*np.array([[worst], [plan.scenario.capacity[worst] // 2], [now + 60], [now + 120]]))
    day, gone = replace(plan.scenario, windows=storm), leaves + plan.delays <= now
    again, afresh = (solve(day, replan=plan, now=now, change_cost=cost) for cost in (None, 0))
    np.testing.assert_array_equal(again.delays[gone], plan.delays[gone])
    assert (leaves + again.delays)[~gone].min() >= now and again.delay > plan.delay
    fixed = Limits(np.flatnonzero(gone), plan.delays[gone], plan.delays[gone], np.ones(gone.sum()))
    assert plain.is_feasible(replace(day, limits=fixed), again.delays.tolist())
    changed, reshuffled = (np.count_nonzero(it.delays != plan.delays) for it in (again, afresh))
    assert 0 < changed < reshuffled and again.delay < 1.1 * afresh.delay


def test_a_flight_that_is_released_cannot_leave_in_the_past(tmp_path):
    day = Scenario.of("ab", "s", [1], Crossings([0, 1], [0, 0], [0, 200], [10, 210]))
    earlier = write(tmp_path / "schedule.csv", "flight,delay\na,90\nb,30\nc,1\n")
    again = solve(day, replan=earlier, now="0:40")
    assert (again.delays.tolist(), again.reasons.kind.tolist()) == ([40, 0], ["limit", ""])
    assert "does not have: 1" in again.notes[0]
    with pytest.raises(NoPlan, match="'a' cannot leave less than 40"):
        solve(day, replan=earlier, now=40, max_delay=20)
    assert solve(day, replan=earlier, now=100, max_delay=20).delays.tolist() == [90, 0]
    with pytest.raises(InputError, match="another day"):
        solve(generate(5), replan=again, now=0)


def test_a_margin_leaves_room_for_any_slips_up_to_it(plan):
    airspace, guarded = Airspace(plan.scenario), solve(plan.scenario, margin=2)
    slips = np.random.default_rng(0).integers(3, size=(20, airspace.flights))
    assert not any(airspace.overload(guarded.delays + it).any() for it in slips)
    assert all(airspace.overload(plan.delays + it).any() for it in slips)
    assert guarded.slipped_overload < plan.slipped_overload / 2 and guarded.delay > plan.delay


def test_each_kind_of_reason():
    crossings = Crossings([0, 1, 1, 2, 3], [0, 1, 0, 1, 1], [0, 0, 2, 50, 90], [10, 2, 22, 60, 95])
    more = {"connections": Connections([1], [2], [3]), "limits": Limits([3], [4], [UNLIMITED], [1])}
    plan = solve(Scenario.of("abcd", ["busy", "quiet"], [1, 5], crossings, **more))
    assert (plan.delays.tolist(), plan.reasons.kind.tolist()) == ([0, 8, 5, 4], ["", "sector", "inbound", "limit"])
    assert (plan.reasons.sector[1], plan.reasons.inbound[2]) == (0, 1)
    assert [(it.sector, it.overload, it.flights_held, it.minutes_held) for it in plan.sectors] == [("busy", 8, 1, 8)]


@pytest.mark.parametrize("seed", range(6))
def test_a_named_sector_is_full_at_a_shorter_delay(seed):
    day = constrained_scenario(seed, 30)
    day = replace(
        day, limits=day.limits._replace(max_delay=0 * day.limits.flight + UNLIMITED, weight=day.limits.weight + 1)
    )
    plan = solve(day)
    assert "choice" not in plan.reasons.kind and "sector" in plan.reasons.kind
    for flight in np.flatnonzero(plan.reasons.kind == "sector"):
        others = plain.occupancy(day, [None if k == flight else it for k, it in enumerate(plan.delays.tolist())])
        sooner = plain.cells(day, flight, plan.delays[flight] - 1)
        assert plan.reasons.sector[flight] in {it[0] for it in sooner if others[it] >= plain.capacity(day, it)}


def test_the_costliest_sector_gains_most_from_more_room(plan):
    def saved(row):
        capacity = plan.scenario.capacity + (np.array(plan.scenario.sectors) == row.sector)
        return plan.delay - solve(replace(plan.scenario, capacity=capacity)).delay

    first, last = plan.sectors[0], plan.sectors[-1]
    assert saved(last) < 0.4 * first.cost < saved(first) < 1.2 * first.cost


def test_airlines_come_from_names_that_show_them(plan):
    assert not plan.airlines
    crossings = Crossings(range(5), [0] * 5, [0] * 5, [10] * 5)
    named = solve(Scenario.of(["UA12", "UA12-2", "9E4711", "DLH4AB", "a drone"], "s", [5], crossings))
    assert [it[:2] for it in named.airlines] == [("UA", 2), ("9E", 1), ("DLH", 1)]


def test_the_picture_names_the_costliest_sectors(plan):
    titles = [axes.get_title() for axes in draw_plan(plan).subfigs[1].get_axes()]
    assert [it.partition(":")[0] for it in titles] == [it.sector for it in plan.sectors[:6]]


def test_a_new_limit_does_not_rewrite_the_past(tmp_path):
    queue, limit = Crossings(range(3), [0] * 3, [0] * 3, [10] * 3), Limits([2], [0], [5], [1])
    day, earlier = (
        Scenario.of("abc", "s", [1], queue, limits=limit),
        write(tmp_path / "p.csv", "flight,delay\na,0\nb,10\nc,20\n"),
    )
    assert solve(day, replan=earlier, now=30).delays.tolist() == [0, 10, 20]
    with pytest.raises(NoPlan, match="'c' has already waited 6 minutes, past its max_delay of 5"):
        solve(day, replan=earlier, now=6)


def test_reasons_stay_true_in_a_replan(tmp_path):
    crossings = Crossings(range(4), [0] * 4, [0, 0, 100, 200], [10, 10, 110, 210])
    more = {"connections": Connections([2], [3], [5]), "limits": Limits([2], [30], [UNLIMITED], [1])}
    earlier = write(tmp_path / "p.csv", "flight,delay\na,0\nb,30\nc,30\nd,25\n")
    again = solve(Scenario.of("abcd", "s", [1], crossings, **more), replan=earlier, now=-5, change_cost=60)
    assert again.reasons.kind.tolist() == ["", "choice", "limit", "inbound"]


def test_a_closed_sector_costs_no_more_than_it_holds():
    crossings = Crossings(range(30), [0] * 30, 5 * np.arange(30), 5 * np.arange(30) + 5)
    plan = solve(Scenario.of(list(map(str, range(30))), "s", [2], crossings, Windows([0], [0], [30], [90])))
    assert plan.sectors[0].cost == plan.delay == 720
