from collections import Counter

import numpy as np
import pytest
from rubi_agents.atfmp import solve
from rubi_agents.atfmp.log_linear import revise_all
from scipy.optimize import LinearConstraint, milp

from rubi_envs.atfmp import Airspace, Scenario, generate, load_scenario
from rubi_envs.atfmp.geography.sectors import capacity_from_demand
from rubi_envs.atfmp.model.bound import dual_value
from rubi_envs.atfmp.model.prices import MINUTE
from rubi_envs.atfmp.model.rows import Crossings
from rubi_envs.atfmp.model.traffic import fly_all
from tests import plain_air_traffic as plain
from tests.support import DATA, needs_data, random_scenario


def optimum(scenario, longest):
    options = [(flight, delay) for flight in range(len(scenario.flights)) for delay in range(longest + 1)]
    uses = [Counter(plain.cells(scenario, *option)) for option in options]
    cells = list(set().union(*uses))
    one_each = LinearConstraint([[flight == k for flight, _ in options] for k in range(len(scenario.flights))], 1, 1)
    fit = LinearConstraint(
        [[use[cell] for use in uses] for cell in cells], 0, [plain.capacity(scenario, it) for it in cells]
    )
    return round(milp([delay for _, delay in options], constraints=[one_each, fit], integrality=1, bounds=(0, 1)).fun)


@pytest.mark.parametrize("seed", range(15))
def test_the_optimum_lies_between_the_bound_and_the_plan(seed):
    scenario = random_scenario(seed, flights=9)
    plan = solve(scenario, seed=seed)
    assert plain.overload(scenario, plan.delays.tolist()) == 0
    best = optimum(scenario, plan.delay + 1)
    assert 0.7 * best <= plan.bound <= best <= plan.delay <= min(plan.greedy_delay, 1.2 * best)


def priced(seed):
    scenario = random_scenario(seed)
    traffic = Airspace(scenario).traffic
    prices = np.random.default_rng(seed).integers(-MINUTE, 2 * MINUTE, len(traffic.capacity)).clip(0).astype(np.int32)
    origin = scenario.crossings.enter.min()

    def paid(flight, delay):
        cells = plain.cells(scenario, flight, delay)
        return delay * MINUTE + sum(int(prices[sector * traffic.horizon + minute - origin]) for sector, minute in cells)

    return scenario, traffic, prices, paid


@pytest.mark.parametrize("seed", range(5))
def test_dual_value_agrees_with_its_definition(seed):
    _, traffic, prices, paid = priced(seed)
    cheapest = sum(min(paid(flight, delay) for delay in range(traffic.slack + 1)) for flight in range(12))
    assert dual_value(traffic, prices, np.empty_like(prices)) == cheapest - prices.astype(np.int64) @ traffic.capacity


@pytest.mark.parametrize("seed", range(5))
def test_a_sweep_is_a_softmax_over_difference_rewards(seed):
    scenario, traffic, prices, paid = priced(seed)
    random = np.random.default_rng(seed)
    choices, draws, room = random.integers(1, 9, 12), random.random(12), np.empty_like(prices)
    expected = choices.tolist()
    for flight in range(12):
        trials = ([*expected[:flight], delay, *expected[flight + 1 :]] for delay in range(9))
        costs = np.array([paid(flight, it[flight]) / MINUTE + 1.5 * plain.overload(scenario, it) for it in trials])
        odds = np.cumsum(np.exp((costs.min() - costs) / 2))
        expected[flight] = int(np.searchsorted(odds, draws[flight] * odds[-1]))
    fly_all(traffic, choices, room)
    revise_all(traffic, room, prices, choices, 8, 2.0, 1.5, draws)
    assert choices.tolist() == expected


def test_large_sectors_are_planned_as_well_as_small_ones():
    random = np.random.default_rng(0)
    enter = random.integers(60, size=(2000, 1)) + 10 * np.arange(5)
    sector = (random.integers(4, size=(2000, 1)) + np.arange(5)) % 8
    crossings = Crossings(np.repeat(np.arange(2000), 5), sector.ravel(), enter.ravel(), enter.ravel() + 10)
    capacity = capacity_from_demand(crossings, 8, 0.92)
    assert solve(Scenario.of(list(map(str, range(2000))), "abcdefgh", capacity, crossings)).gap < 0.15


def test_seeds_and_limits():
    day = generate(200)
    plan = solve(day, seed=1, max_delay=3)
    assert plan.choices.max() == 3 and plan.delay < plan.greedy_delay
    np.testing.assert_array_equal(plan.delays, solve(day, seed=1, max_delay=3).delays)
    assert solve(day, max_delay=0).delay == plan.greedy_delay
    assert (solve(generate(1)).delay, solve(generate(1)).cut) == (0, 0)


@needs_data
def test_the_moderate_day_is_planned_to_near_the_bound():
    plan = solve(load_scenario(DATA / "reference/moderate"))
    assert 5020 <= plan.bound <= plan.delay <= 5250
