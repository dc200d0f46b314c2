"""Prices that follow the load from round to round, and what each aircraft sees of them.

They are whole numbers of ticks, so that an episode is the same on every processor.
"""

import numpy as np

from rubi_envs.atfmp.model.congestion import Totals, count_arrivals, count_full, total_up
from rubi_envs.atfmp.model.traffic import Traffic, route
from rubi_envs.jit.decorators import Array, at, inlined, kernel, padded

TICKS_A_MINUTE = 20
"""A price moves one tick in a round for each aircraft over or under capacity."""
HIGHEST_MINUTES = 60


@kernel
def reprice(traffic: Traffic, choices: Array, prices: Array) -> None:
    """Move each cell's entry in `prices` by its overload, or by its spare room, under the flights' `choices`."""
    arrivals = np.empty_like(prices)
    count_arrivals(traffic, choices, arrivals)
    occupancy = 0
    for cell in range(len(prices)):
        occupancy += arrivals[cell]
        prices[cell] = min(max(prices[cell] + occupancy - traffic.capacity[cell], 0), HIGHEST_MINUTES * TICKS_A_MINUTE)


@kernel
def observe_priced(traffic: Traffic, choices: Array, prices: Array, seen: Array, hotspots: Array) -> None:
    """Fill in what the flights of one world observe.

    Args:
        traffic: The day.
        choices: By flight.
        prices: By cell, in ticks.
        seen: Flights × numbers. It gets the full cells met at each delay, then each delay's price in minutes. The
            last two numbers are left alone.
        hotspots: By flight. It gets the number of crossings in which the flight meets an overload.
    """
    options = (seen.shape[1] - 2) // 2
    before, prices_before = Totals(np.empty_like(prices), np.empty_like(prices)), np.empty_like(prices)
    met, paid = np.empty(padded(options), np.int32), np.empty(padded(options), np.int32)
    total_up(traffic, choices, before)
    total = 0  # As an int32 it may wrap around; differences over one crossing do not.
    for cell in range(len(prices)):
        prices_before[cell] = total
        total += prices[cell]
    for flight in range(len(choices)):
        count_full(traffic, before, flight, choices[flight], options, met)
        _price_delays(traffic, prices_before, flight, options, paid)
        for delay in range(options):
            seen[flight, at(0, delay)] = met[at(0, delay)]
        for delay in range(options):
            seen[flight, at(options, delay)] = np.float32(paid[at(0, delay)]) / np.float32(TICKS_A_MINUTE)
        hotspots[flight] = _count_hotspots(traffic, before, flight, choices[flight]) if met[choices[flight]] else 0


@inlined
def _price_delays(traffic: Traffic, prices_before: Array, flight: int, options: int, paid: Array) -> None:
    for delay in range(padded(options)):
        paid[at(0, delay)] = 0
    for crossing in route(traffic, flight):
        enter = traffic.enter[crossing]
        leave = enter + traffic.minutes[crossing]
        if prices_before[at(enter, 0)] != prices_before[at(leave, options)]:
            for delay in range(padded(options)):
                paid[at(0, delay)] += prices_before[at(leave, delay)] - prices_before[at(enter, delay)]


@inlined
def _count_hotspots(traffic: Traffic, before: Totals, flight: int, delay: int) -> int:
    count = 0
    for crossing in route(traffic, flight):
        enter = at(traffic.enter[crossing], delay)
        leave = at(traffic.enter[crossing] + traffic.minutes[crossing], delay)
        count += before.full[leave] - before.full[enter] > before.brimful[leave] - before.brimful[enter]
    return count
