"""Prices for the lower bound where sectors have long queues.

In a queue, a minute's price must fall at just the rate that makes waiting no better or worse, all the way to the
queue's end. Steps on single cells would take ages to build that slope. So here prices are straight lines between knots,
first far apart and then closer, and L-BFGS fits them to a smoothed bound, in which flights choose delays by a softmax.
They keep to their limits there, but not to their connections.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from rubi_envs.atfmp.model.chains import Chains
from rubi_envs.atfmp.model.prices import HIGHEST_PRICE, MINUTE
from rubi_envs.atfmp.model.traffic import Traffic, route
from rubi_envs.jit.decorators import Array, lean_kernel

FEWEST_KNOTS = 8
KNOTS_PER_DELAY = 48
"""Knots are close enough once the mean delay spans this many."""
MOST_OPTIONS = 100_000_000
"""Nor do they get so close that a pass looks at more crossings × delays than this."""
PASSES = 100
TEMPERATURE = 0.1
"""In minutes, for each minute between knots."""
FINEST = 1 / 16
"""Knots cannot be closer than a minute, but the temperature falls on as if they got this close."""
NEGLIGIBLE = 16
"""A delay that costs this many temperatures more than the cheapest is not chosen."""


class Waits(NamedTuple):
    """By flight: its shortest and its longest delay, and the cost of a minute."""

    least: Array
    most: Array
    weight: Array


def queue_prices(traffic: Traffic, chains: Chains, sectors: Array) -> Iterator[Array]:
    """Yield ever finer prices for all cells, in the units of `prices.py`.

    Args:
        traffic: The flights, with room for the longest delay that a good plan has.
        chains: Their limits and weights.
        sectors: The numbers of the sectors to price, in order. All others are free.
    """
    queued, flights = _only_in(traffic, sectors)
    waits = Waits(chains.least[flights], chains.most[flights], chains.weight[flights] / MINUTE)
    prices = np.zeros((len(sectors), traffic.horizon))
    scale = 2.0 ** (traffic.horizon // FEWEST_KNOTS).bit_length()
    while True:
        prices, value = _fitted(queued, waits, prices, math.ceil(scale), TEMPERATURE * scale)
        whole = np.zeros_like(traffic.capacity)
        whole[_cells(traffic, sectors)] = np.minimum(prices.ravel() * MINUTE, HIGHEST_PRICE)
        yield whole
        if scale <= max((value - waits.weight @ waits.least) / len(flights) / KNOTS_PER_DELAY, FINEST):
            return
        scale /= 2
        if len(queued.enter) * traffic.slack // _stride(math.ceil(scale)) > MOST_OPTIONS:
            return


def _cells(traffic: Traffic, sectors: Array) -> Array:
    return (sectors[:, None] * traffic.horizon + np.arange(traffic.horizon)).ravel()


def _stride(spacing: int) -> int:
    """How far apart the delays are that flights choose from."""
    return max(spacing // 2, 1)


def _only_in(traffic: Traffic, sectors: Array) -> tuple[Traffic, Array]:
    """The traffic of the sorted `sectors` alone, numbered from 0, and the flights that cross any of them."""
    sector, minute = np.divmod(traffic.enter, traffic.horizon)
    kept = np.isin(sector, sectors)
    first = np.r_[0, np.cumsum(kept)][traffic.first]
    enter = np.searchsorted(sectors, sector[kept]) * traffic.horizon + minute[kept]
    capacity = traffic.capacity[_cells(traffic, sectors)]
    queued = traffic._replace(first=np.unique(first), enter=enter, minutes=traffic.minutes[kept], capacity=capacity)
    return queued, np.flatnonzero(np.diff(first))


def _fitted(traffic: Traffic, waits: Waits, prices: Array, spacing: int, temperature: float) -> tuple[Array, float]:
    """The best prices, sectors × minutes, with knots `spacing` minutes apart, and their smoothed bound."""
    minutes = np.arange(traffic.horizon)
    knot, past = np.divmod(minutes, spacing)
    weights = np.r_[1 - past / spacing, past / spacing]
    between = sparse.csr_array((weights, (np.r_[minutes, minutes], np.r_[knot, knot + 1])))
    start = prices[:, np.minimum(np.arange(between.shape[1]) * spacing, traffic.horizon - 1)].T

    def loss(at_knots: Array) -> tuple[float, Array]:
        by_cell = (between @ at_knots.reshape(start.shape)).T.ravel()
        value, overload = smoothed_bound(traffic, waits, by_cell, _stride(spacing), temperature)
        return -value, -(between.T @ overload.reshape(prices.shape).T).ravel()

    options = {"maxfun": PASSES, "ftol": 1e-7}
    found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", bounds=Bounds(0), options=options)
    return (between @ found.x.reshape(start.shape)).T, -found.fun


def smoothed_bound(
    traffic: Traffic, waits: Waits, prices: Array, stride: int, temperature: float
) -> tuple[float, Array]:
    """The bound with a soft minimum over every `stride`th delay, and its gradient: each cell's expected overload.

    Args:
        traffic: The flights and the capacities.
        waits: Their limits and weights.
        prices: In minutes. Shape (cells,).
        stride: The minutes between the delays to choose from. The longest is always one of them.
        temperature: How soft the minimum is, in minutes.
    """
    change, costs = np.zeros(len(prices) + 1), np.empty(traffic.slack // stride + 2)
    paid = _choose_softly(traffic, waits, np.r_[0, np.cumsum(prices)], stride, temperature, costs, change)
    return paid - np.sum(prices * traffic.capacity), np.cumsum(change[:-1]) - traffic.capacity


@lean_kernel
def _choose_softly(
    traffic: Traffic, waits: Waits, before: Array, stride: int, temperature: float, costs: Array, change: Array
) -> float:
    """What the flights pay, given the sum of the prices `before` each cell. `change` gets their entries less exits."""
    value = 0.0
    for flight in range(len(traffic.first) - 1):
        first, last, weight = waits.least[flight], waits.most[flight], waits.weight[flight]
        count, least = 0, np.inf
        while (count - 1) * stride < last - first:
            delay = min(first + count * stride, last)
            cost = weight * delay
            if cost >= least + NEGLIGIBLE * temperature:  # A delay costs at least itself, which rules out the rest.
                break
            for crossing in route(traffic, flight):
                enter = traffic.enter[crossing] + delay
                cost += before[enter + traffic.minutes[crossing]] - before[enter]
            costs[count], least = cost, min(least, cost)
            count += 1
        total = 0.0
        for option in range(count):
            excess = (costs[option] - least) / temperature
            costs[option] = np.exp(-excess) if excess < NEGLIGIBLE else 0.0
            total += costs[option]
        value += least - temperature * np.log(total)
        for option in range(count):
            if costs[option]:
                for crossing in route(traffic, flight):
                    enter = traffic.enter[crossing] + min(first + option * stride, last)
                    change[enter] += costs[option] / total
                    change[enter + traffic.minutes[crossing]] -= costs[option] / total
    return value
