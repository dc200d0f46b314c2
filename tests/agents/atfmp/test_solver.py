import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from rubi_agents.atfmp import NoPlan, solve
from scipy.optimize import LinearConstraint, milp

from rubi_envs.atfmp import (
    Airspace,
    Connections,
    Crossings,
    Limits,
    Scenario,
    Windows,
    generate,
    load_scenario,
    lower_bound,
)
from rubi_envs.atfmp.geography.sectors import capacity_from_demand
from tests import plain_air_traffic as plain
from tests.support import DATA, busy_day, constrained_scenario, needs_data, random_scenario


def optimum(day, longest):
    """The least total delay with none above `longest`, or None if there is no such plan."""
    flights, (least, most, weight) = range(len(day.flights)), plain.limits(day)
    options = [(k, delay) for k in flights for delay in range(least[k], min(most[k], longest) + 1)]
    uses, exempt = [Counter(plain.cells(day, *option)) for option in options], plain.occupancy(day, plain.fixed(day))
    cells = list(set().union(*uses))
    picks = np.array([[flight == k for flight, _ in options] for k in flights])
    delays = picks * [delay for _, delay in options]
    room = [max(plain.capacity(day, it), exempt[it]) for it in cells]
    constraints = [
        LinearConstraint(picks, 1, 1),
        LinearConstraint([[use[cell] for use in uses] for cell in cells], 0, room),
        LinearConstraint(delays[day.connections.flight] - delays[day.connections.next], ub=day.connections.slack),
    ]
    found = milp(weight @ delays, constraints=constraints, integrality=1, bounds=(0, 1), options={"mip_rel_gap": 0})
    return None if found.x is None else round(found.fun, 3)


@pytest.fixture(params=["learning alone", "with HiGHS"])
def is_exact(request, monkeypatch):
    if request.param == "learning alone":
        monkeypatch.setattr("rubi_agents.atfmp.exact.MOST_OPTIONS", 0)
        monkeypatch.setattr("rubi_agents.atfmp.search.MOST_EFFORT", 1)
    monkeypatch.setattr("rubi_agents.atfmp.log_linear.SWEEPS", 300)
    return request.param == "with HiGHS"


@pytest.mark.parametrize("seed", range(24))
def test_the_optimum_lies_between_the_bound_and_the_plan(seed, is_exact):
    day = (constrained_scenario if seed % 4 else random_scenario)(seed, flights=9)
    try:
        plan = solve(day, seed=seed, max_delay=(None, math.inf, 12)[seed % 3])
    except NoPlan:
        assert optimum(day, (60, 60, 12)[seed % 3]) is None
        return
    assert plain.is_feasible(day, plan.delays.tolist()) and plan.delay == sum(plain.weighed(day, plan.delays))
    assert plan.max_delay is None or plan.longest <= plan.max_delay
    best = optimum(day, 60 if plan.max_delay is None else plan.max_delay)
    assert 0.6 * best <= plan.bound <= best <= plan.delay <= (best if is_exact else 1.25 * best + 2)


def test_by_default_a_plan_is_no_worse_than_greedy_in_its_longest_wait():
    # Without a cap, the one long flight waits for all the short ones.
    enter = np.r_[0, 2 * np.arange(15) + 1]
    day = Scenario.of(
        list(map(str, enter)), "s", [1], Crossings(range(16), [0] * 16, enter, enter + np.r_[9, [2] * 15])
    )
    usual, lifted = solve(day), solve(day, max_delay=math.inf)
    assert (usual.max_delay, usual.longest, usual.bound, usual.delay) == (8, 8, 120, 120)
    assert (lifted.max_delay, lifted.longest, lifted.delay) == (None, 31, 31)
    assert lower_bound(day) <= 31 < lower_bound(day, max_delay=8)


@pytest.mark.parametrize("method", ["log-linear", "rubi"])
def test_every_method_keeps_a_cap_that_greedy_breaks(method, monkeypatch):
    monkeypatch.setattr("rubi_agents.atfmp.rubi_method.STEPS", 300)
    day = busy_day(400)
    cap = int(0.8 * Airspace(day).greedy().max())
    plan = solve(day, method, max_delay=cap)
    assert plan.longest <= cap and plain.is_feasible(day, plan.delays.tolist()) and plan.cut > 0.1


def test_a_cap_that_cannot_be_met_names_the_sector_and_the_time():
    enter = np.r_[[100] * 4, [600] * 2]
    crossings = Crossings(range(6), [0] * 4 + [1] * 2, enter, enter + 10)
    day = Scenario.of("abcdef", ["north", "south"], [1, 1], crossings)
    with pytest.raises(
        NoPlan, match=r"^no plan keeps every delay within 25 minutes: .* 'north' from 01:[45]"
    ) as refusal:
        solve(day, max_delay=25)
    assert "south" not in str(refusal.value)
    assert solve(day, max_delay=30).delay == 70
    with pytest.raises(NoPlan, match=r"^no plan .* 'north' from 01:40 to 01:50"):
        solve(day, max_delay=0)
    late = Scenario.of("abcdef", day.sectors, [4, 4], crossings, limits=Limits([5], [40], [50], [1]))
    with pytest.raises(NoPlan, match="flight 'f' cannot leave less than 40"):
        solve(late, max_delay=30)


def test_fixed_flights_that_overload_still_get_a_plan():
    crossings, limits = Crossings(range(3), [0] * 3, [0, 5, 6], [10, 15, 16]), Limits([1, 2], [0, 0], [0, 0], [1, 1])
    plan = solve(Scenario.of("abc", "s", [1], crossings, limits=limits))
    assert (plan.delays.tolist(), plan.bound) == ([16, 0, 0], 16)
    assert [it.partition(" (")[0] for it in plan.notes] == [
        "flights.csv: fixed flights alone overload 's' from 00:06 to 00:15"
    ]


def test_limits_are_met_where_greedy_fails_them():
    limits = Limits([1], [0], [3], [1])
    plan = solve(Scenario.of("ab", "s", [1], Crossings([0, 1], [0, 0], [0, 1], [10, 11]), limits=limits))
    assert (plan.greedy_delays.tolist(), plan.delays.tolist()) == ([0, 3], [11, 0]) and "Greedy" in plan.notes[0]
    assert plan.max_delay is None


def test_a_heavy_flight_goes_first():
    crossings, closed = Crossings([0, 1], [0, 0], [0, 1], [10, 11]), Windows([0], [0], [0], [20])
    plan = solve(Scenario.of("ab", "s", [1], crossings, closed, limits=Limits([1], [0], [99], [2.5])), max_delay=40)
    assert (plan.delays.tolist(), plan.delay) == ([30, 19], 77.5)


def test_a_day_with_connections_is_planned_near_its_bound():
    plan = solve(busy_day(1500))
    assert plan.gap < 0.08 and plan.cut > 0.5 and plain.is_feasible(plan.scenario, plan.delays.tolist())


def test_large_sectors_are_planned_as_well_as_small_ones(monkeypatch):
    monkeypatch.setattr("rubi_agents.atfmp.search.MOST_EFFORT", 1)
    random = np.random.default_rng(0)
    enter = random.integers(60, size=(2000, 1)) + 10 * np.arange(5)
    sector = (random.integers(4, size=(2000, 1)) + np.arange(5)) % 8
    crossings = Crossings(np.repeat(np.arange(2000), 5), sector.ravel(), enter.ravel(), enter.ravel() + 10)
    capacity = capacity_from_demand(crossings, 8, 0.92)
    assert solve(Scenario.of(list(map(str, range(2000))), "abcdefgh", capacity, crossings)).gap < 0.15


def test_a_seed_gives_the_same_plan():
    plans = [solve(generate(500), seed=seed).delays.tolist() for seed in (1, 1, 2)]
    assert plans[0] == plans[1] != plans[2]
    assert (solve(generate(1)).delay, solve(generate(1)).cut) == (0, 0)


@needs_data
def test_the_moderate_day_is_planned_to_near_the_bound():
    plan = solve(load_scenario(DATA / "reference/moderate"), max_delay=math.inf)
    assert 5020 <= plan.bound <= plan.delay <= 5160


def test_connected_flights_that_share_a_sector_keep_out_of_each_others_way(monkeypatch):
    monkeypatch.setattr("rubi_agents.atfmp.exact.MOST_OPTIONS", 0)
    monkeypatch.setattr("rubi_agents.atfmp.search.MOST_EFFORT", 1)
    before = np.flatnonzero(np.arange(300) % 10 < 9)
    plan = solve(replace(generate(300), connections=Connections(before, before + 1, 0 * before + 2)))
    assert plan.cut > 0.4


def test_a_flight_whose_minutes_count_for_nothing_still_waits_no_longer_than_it_must():
    limits = Limits(np.arange(0, 300, 2), np.zeros(150, int), np.full(150, 60), np.zeros(150))
    plan = solve(replace(generate(300), limits=limits))
    assert set(plan.reasons.kind) == {"", "sector"}
