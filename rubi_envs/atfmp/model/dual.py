"""The bound that given prices prove, and subgradient steps towards the best prices."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.model.chains import (
    Chains,
    add_later_legs,
    cheapest_option,
    first_option,
    new_table,
    passed_on,
    pin_leg,
    price_leg,
)
from rubi_envs.atfmp.model.constraints import ABSENT
from rubi_envs.atfmp.model.prices import MINUTE, repriced
from rubi_envs.atfmp.model.problem import Problem, crowding
from rubi_envs.atfmp.model.traffic import Traffic, by_sector, occupy, route
from rubi_envs.jit.decorators import Array, at, inlined, kernel

FIRST_STEP, LAST_STEP = 0.3, 0.002
"""In minutes of price for each aircraft over capacity."""
MOMENTUM = np.float32(0.85)


class Answer(NamedTuple):
    """The flights' cheapest `delays`, and the `room` that they leave. One that waits out the horizon is ABSENT."""

    delays: Array
    room: Array
    prices_before: Array
    """A work array: by cell, the sum of the prices before it."""


class Ascent(NamedTuple):
    """What a run of subgradient steps found. Values are in the units of prices.

    Attributes:
        best: The highest bound.
        prices: Those that gave it. Shape (cells,).
        late_gain: How much of the bound came in the second half.
        imbalance: For each sector, the price of the overload or the spare room that lasted through the last quarter.
            At the best prices it is 0. Shape (sectors,).
        cut_short: Whether, at the end, some flight would sooner wait longer than the horizon has room for.
    """

    best: int
    prices: Array
    late_gain: int
    imbalance: Array
    cut_short: bool


def ascend(problem: Problem, start: Array, steps: int, report: Callable[[float], None]) -> Ascent:
    """Take so many `steps` from the prices at the `start`, and `report` the fraction done after each."""
    prices, best_prices, answer = start.copy(), start.copy(), _no_answer(problem)
    trend = np.zeros(len(prices), np.float32)
    best, cut_short = [0], False
    sizes = (np.geomspace(FIRST_STEP, LAST_STEP, steps) * MINUTE / crowding(problem)).astype(np.float32)
    last_quarter = 3 * steps // 4
    for step, size in enumerate(sizes):
        if step == last_quarter:
            earlier = prices.copy()
        value = _answer(problem.traffic, problem.chains, problem.open_ended, prices, answer)
        if value > best[-1]:
            best_prices[:] = prices
        best.append(max(value, best[-1]))
        if step >= steps - 20:
            cut_short |= bool((answer.delays[problem.chains.legs] == ABSENT).any())
        _follow_overload(prices, trend, answer.room, size)
        report((step + 1) / steps)
    lasting_overload = (prices - earlier).astype(np.float32) / sizes[last_quarter:].sum()
    imbalance = by_sector(problem.traffic, np.abs(lasting_overload * prices)).sum(axis=1)
    return Ascent(best[-1], best_prices, best[-1] - best[steps // 2], imbalance, cut_short)


def dual_value(problem: Problem, prices: Array) -> int:
    """The bound on the cost of the `problem`'s chains that the cells' int32 `prices` give, in their units."""
    return _answer(problem.traffic, problem.chains, problem.open_ended, prices, _no_answer(problem))


def _no_answer(problem: Problem) -> Answer:
    room = problem.traffic.capacity.copy()
    return Answer(np.full_like(problem.chains.least, ABSENT), room, np.empty(len(room), np.int64))


@kernel
def _answer(traffic: Traffic, chains: Chains, open_ended: Array, prices: Array, answer: Answer) -> int:
    """Move every chain to its cheapest delays. Return what they pay there, less the price of all capacity."""
    value = total = 0
    for cell in range(len(prices)):
        answer.prices_before[cell] = total
        total += prices[cell]
        value -= prices[cell] * traffic.capacity[cell]
    table, delays = new_table(chains), chains.least.copy()
    for chain in range(len(chains.first) - 1):
        start, stop = chains.first[chain], chains.first[chain + 1]
        for place in range(stop - start):
            flight = chains.legs[start + place]
            least, most, weight = chains.least[flight], chains.most[flight], chains.weight[flight]
            paid = _price_at(traffic, answer.prices_before, flight, least)
            if paid <= weight and passed_on(chains, table, place, flight) == least:
                pin_leg(table, place, least, weight * least + paid)
            elif price_leg(traffic, chains, prices, table, place, flight, 0) == most and open_ended[flight]:
                # Past the horizon nothing has a price, but the delay alone costs at least this much.
                pin_leg(table, place, most, weight * most)
        add_later_legs(chains, table, chain)
        value += table.costs[0, cheapest_option(table, 0, chains.least[chains.legs[start]])]
        for place in range(stop - start):
            flight = chains.legs[start + place]
            delay = delays[flight] = cheapest_option(table, place, first_option(chains, delays, chain, place))
            _move(traffic, answer, flight, ABSENT if delay == chains.most[flight] and open_ended[flight] else delay)
    return value


@inlined
def _price_at(traffic: Traffic, prices_before: Array, flight: int, delay: int) -> int:
    paid = 0
    for crossing in route(traffic, flight):
        enter = traffic.enter[crossing] + delay
        paid += prices_before[at(enter, traffic.minutes[crossing])] - prices_before[at(enter, 0)]
    return paid


@inlined
def _move(traffic: Traffic, answer: Answer, flight: int, delay: int) -> None:
    if delay != answer.delays[flight]:
        if answer.delays[flight] != ABSENT:
            occupy(traffic, answer.room, flight, answer.delays[flight], -1)
        if delay != ABSENT:
            occupy(traffic, answer.room, flight, delay, 1)
        answer.delays[flight] = delay


@kernel
def _follow_overload(prices: Array, trend: Array, room: Array, size: float) -> None:
    for cell in range(len(prices)):
        overload = -np.float32(room[cell] if prices[cell] else min(room[cell], 0))
        # The tiny last term keeps a fading trend out of the subnormal numbers, which are slow.
        trend[cell] = MOMENTUM * trend[cell] + (np.float32(1) - MOMENTUM) * overload + np.float32(1e-20)
        prices[cell] = repriced(prices[cell], size * trend[cell])
