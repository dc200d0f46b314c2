from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import logsumexp, softmax

from rubi_envs.atfmp import UNLIMITED, Airspace, Limits, Scenario, generate, lower_bound
from rubi_envs.atfmp.model.dual import dual_value
from rubi_envs.atfmp.model.prices import MINUTE
from rubi_envs.atfmp.model.problem import longest_delays, pose
from rubi_envs.atfmp.model.queue_prices import Waits, smoothed_bound
from rubi_envs.atfmp.model.rows import NO_WINDOWS, Crossings, Windows
from tests.support import constrained_scenario, random_scenario


def queue(enter, minutes, capacity, windows=NO_WINDOWS, **more):
    enter, flight = np.asarray(enter).astype(int), np.arange(len(enter))
    crossings = Crossings(flight, 0 * flight, enter, enter + minutes)
    return Scenario.of(list(map(str, flight)), ["runway"], [capacity], crossings, windows, **more)


def uses(traffic, flight, delays):
    """Cells × delays: 1 where the flight is in that cell at that delay."""
    crossings = range(traffic.first[flight], traffic.first[flight + 1])
    cells = np.array([traffic.enter[it] + minute for it in crossings for minute in range(traffic.minutes[it])], int)
    rows, columns = (cells[:, None] + delays).ravel(), np.tile(np.arange(len(delays)), len(cells))
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(traffic.capacity), len(delays)))


def linear_relaxation(scenario, cap=None):
    flights, airspace = len(scenario.flights), Airspace(scenario)
    delays = np.arange(np.ptp(scenario.crossings.enter) + 2 * airspace.greedy().max() if cap is None else cap + 1)
    traffic = airspace.with_slack(len(delays))
    cells = sparse.hstack([uses(traffic, flight, delays) for flight in range(flights)])
    one_each = sparse.kron(sparse.eye(flights), np.ones((1, len(delays))))
    return linprog(
        np.kron(scenario.constraints.weight, delays),
        cells,
        traffic.capacity,
        one_each,
        np.ones(flights),
        method="highs-ipm",
    ).fun


RNG = np.random.default_rng(0)
QUEUES = {
    "steady": queue(3 * np.arange(50), 4, 1),
    "four at a time": queue(1.6 * np.arange(90), 7, 4),
    "barely saturated": queue(0.9 * np.arange(70), 3, 3),
    "random": queue(RNG.uniform(0, 110, 60), 3, 1),
    "mixed lengths": queue(RNG.uniform(0, 90, 70), RNG.integers(2, 7, 70), 2),
    "closed for a time": queue(3 * np.arange(50), 2, 1, Windows([0], [0], [20], [80])),
    "an arrival rate": queue(RNG.uniform(0, 100, 80), 1, 6, per=[15]),
    "weighted": queue(
        2 * np.arange(50), 3, 1, limits=Limits(range(50), [0] * 50, [UNLIMITED] * 50, RNG.integers(1, 200, 50))
    ),
}


@pytest.mark.parametrize("capped", [False, True])
@pytest.mark.parametrize("name", QUEUES)
def test_a_queue_is_bounded_near_its_linear_relaxation(name, capped):
    cap = int(Airspace(QUEUES[name]).greedy().max()) if capped else None
    relaxed = linear_relaxation(QUEUES[name], cap)
    assert 0.98 * relaxed <= lower_bound(QUEUES[name], max_delay=cap) < relaxed + 1


@pytest.mark.parametrize("cap", [None, 3 * 749])
def test_a_long_queue_is_bounded_near_its_optimum(cap):
    # Alike flights are best served in order, so each pair waits three minutes longer than the last.
    optimum = 2 * 3 * sum(range(750))
    assert 0.98 * optimum <= lower_bound(queue(np.arange(1500) // 2 * 2, 5, 2), max_delay=cap) <= optimum


def test_a_queue_beside_a_network_adds_its_bound(monkeypatch):
    monkeypatch.setattr("rubi_envs.atfmp.model.bound.MOST_QUEUE_CELLS", 0)
    day, runway = generate(200), QUEUES["steady"]
    moved = runway.crossings._replace(
        flight=runway.crossings.flight + 200, sector=runway.crossings.sector + len(day.sectors)
    )
    crossings = Crossings(*np.concatenate([day.crossings, moved], axis=1))
    both = Scenario.of(day.flights + runway.flights, day.sectors + runway.sectors, [*day.capacity, 1], crossings)
    assert lower_bound(both) == pytest.approx(lower_bound(day) + sum(range(50)), rel=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_the_smoothed_bound_agrees_with_its_definition(seed):
    traffic = Airspace(random_scenario(seed)).traffic
    random = np.random.default_rng(seed)
    prices, least = random.uniform(0, 2, len(traffic.capacity)), random.integers(5, size=12)
    waits = Waits(least, least + random.integers(1, 50, 12), random.uniform(0, 2, 12))
    delays = [np.r_[low:high:3, high] for low, high in zip(waits.least, waits.most, strict=True)]
    options = [uses(traffic, flight, delays[flight]) for flight in range(12)]
    odds = [-(waits.weight[k] * delays[k] + prices @ options[k]) / 0.7 for k in range(12)]
    value, overload = smoothed_bound(traffic, waits, prices, 3, 0.7)
    assert value == pytest.approx(-0.7 * sum(map(logsumexp, odds)) - prices @ traffic.capacity)
    occupancy = sum(it @ softmax(logits) for it, logits in zip(options, odds, strict=True))
    np.testing.assert_allclose(overload, occupancy - traffic.capacity, atol=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_each_chain_pays_the_least_of_all_its_delays(seed):
    day, random = constrained_scenario(seed), np.random.default_rng(seed)
    airspace = Airspace(day)
    problem = pose(airspace, longest_delays(airspace, 9 if seed % 2 else 40), 40)
    traffic, chains = problem.traffic, problem.chains
    prices = random.integers(-3 * MINUTE, 3 * MINUTE, len(traffic.capacity)).clip(0).astype(np.int32)

    @cache
    def cheapest(legs, passed):
        """What the `legs` pay at least, after a leg with the delay `passed`."""
        if not legs:
            return 0
        flight = legs[0]
        delays = np.arange(max(chains.least[flight], passed - chains.slack[flight]), chains.most[flight] + 1)
        own = chains.weight[flight] * delays + prices.astype(np.int64) @ uses(traffic, flight, delays)
        return min(paid + cheapest(legs[1:], delay) for paid, delay in zip(own, delays, strict=True))

    paid = sum(cheapest(tuple(chains.legs[start:stop]), -(10**6)) for start, stop in pairwise(chains.first))
    assert dual_value(problem, prices) == paid - prices.astype(np.int64) @ traffic.capacity
