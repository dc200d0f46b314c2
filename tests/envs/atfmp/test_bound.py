import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import logsumexp, softmax

from rubi_envs.atfmp import Airspace, Scenario, generate, lower_bound
from rubi_envs.atfmp.model.queue_prices import smoothed_bound
from rubi_envs.atfmp.model.rows import NO_WINDOWS, Crossings, Windows
from tests.support import random_scenario


def queue(enter, minutes, capacity, windows=NO_WINDOWS):
    enter, flight = np.asarray(enter).astype(int), np.arange(len(enter))
    crossings = Crossings(flight, 0 * flight, enter, enter + minutes)
    return Scenario.of(list(map(str, flight)), ["runway"], [capacity], crossings, windows)


def uses(traffic, flight, delays):
    """Cells × delays: 1 where the flight is in that cell at that delay."""
    crossings = range(traffic.first[flight], traffic.first[flight + 1])
    cells = np.array([traffic.enter[it] + minute for it in crossings for minute in range(traffic.minutes[it])], int)
    rows, columns = (cells[:, None] + delays).ravel(), np.tile(np.arange(len(delays)), len(cells))
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(traffic.capacity), len(delays)))


def linear_relaxation(scenario):
    flights, airspace = len(scenario.flights), Airspace(scenario)
    delays = np.arange(np.ptp(scenario.crossings.enter) + 2 * airspace.greedy().max())
    traffic = airspace.with_slack(len(delays))
    cells = sparse.hstack([uses(traffic, flight, delays) for flight in range(flights)])
    one_each = sparse.kron(sparse.eye(flights), np.ones((1, len(delays))))
    return linprog(
        np.tile(delays, flights), cells, traffic.capacity, one_each, np.ones(flights), method="highs-ipm"
    ).fun


RNG = np.random.default_rng(0)
QUEUES = {
    "steady": queue(3 * np.arange(50), 4, 1),
    "four at a time": queue(1.6 * np.arange(90), 7, 4),
    "barely saturated": queue(0.9 * np.arange(70), 3, 3),
    "random": queue(RNG.uniform(0, 110, 60), 3, 1),
    "mixed lengths": queue(RNG.uniform(0, 90, 70), RNG.integers(2, 7, 70), 2),
    "closed for a time": queue(3 * np.arange(50), 2, 1, Windows([0], [0], [20], [80])),
}


@pytest.mark.parametrize("name", QUEUES)
def test_a_queue_is_bounded_near_its_linear_relaxation(name):
    relaxed = linear_relaxation(QUEUES[name])
    assert 0.98 * relaxed <= lower_bound(QUEUES[name]) < relaxed + 1


def test_a_long_queue_is_bounded_near_its_optimum():
    # Alike flights are best served in order, so each pair waits three minutes longer than the last.
    optimum = 2 * 3 * sum(range(750))
    assert 0.98 * optimum <= lower_bound(queue(np.arange(1500) // 2 * 2, 5, 2)) <= optimum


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
    prices, delays = (
        np.random.default_rng(seed).uniform(0, 2, len(traffic.capacity)),
        np.arange(0, traffic.slack + 1, 3),
    )
    options = [uses(traffic, flight, delays) for flight in range(12)]
    odds = [-(delays + prices @ it) / 0.7 for it in options]
    value, overload = smoothed_bound(traffic, prices, 3, 0.7)
    assert value == pytest.approx(-0.7 * sum(map(logsumexp, odds)) - prices @ traffic.capacity)
    occupancy = sum(it @ softmax(logits) for it, logits in zip(options, odds, strict=True))
    np.testing.assert_allclose(overload, occupancy - traffic.capacity, atol=1e-5)
