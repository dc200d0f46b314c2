"""Prices that follow the load from round to round, and what each aircraft sees of them.

They are whole numbers of ticks, so that an episode is the same on every processor.
"""

import numpy as np

from rubi_envs.atfmp.model.congestion import Totals, count_arrivals, count_full, share, total_up
from rubi_envs.atfmp.model.traffic import Traffic, route
from rubi_envs.jit.decorators import Array, at, inlined, kernel, lean_kernel, padded

TICKS_A_MINUTE = 10
"""A price moves one tick in a round for each aircraft over or under capacity."""
HIGHEST_MINUTES = 60


@inlined
def next_price(price: int, room: int) -> int:
    """What a cell's `price` becomes after a round that left it this `room`, which is negative if it was overloaded."""
    return min(max(price - room, 0), HIGHEST_MINUTES * TICKS_A_MINUTE)


@lean_kernel
def move_prices(prices: Array, room: Array) -> None:
    """Move the cells' `prices` after a round that left them this `room`."""
    for cell in range(len(prices)):
        prices[cell] = next_price(prices[cell], room[cell])


@inlined
def charge(capacity: int, room: int, price: int, weight: float) -> float:
    """What each aircraft in a cell pays, in minutes.

    They share the cell's `price` and the `weight` of congestion for each aircraft over `capacity`. If the cell has
    `room`, they get its price back for each free place. So the team pays the price for each aircraft that joins
    the first, as in a Lagrangian relaxation.
    """
    occupancy = capacity - room
    return weight * share(occupancy, capacity) - room * price / (TICKS_A_MINUTE * max(occupancy, 1))


@kernel
def play_round(traffic: Traffic, delays: Array, weight: float, prices: Array, rewards: Array) -> None:
    """Take from the flights' `rewards` the charges for their `delays`, at this `weight`. Then move the `prices`."""
    arrivals, charges = np.empty_like(prices), np.zeros(len(prices))
    charged_before = np.empty_like(prices)  # Few cells charge anything, so most crossings need no sum.
    count_arrivals(traffic, delays, arrivals)
    occupancy = charged = 0
    for cell in range(len(prices)):
        occupancy += arrivals[cell]
        charged_before[cell] = charged
        room = traffic.capacity[cell] - occupancy
        if room < 0 or prices[cell]:
            charges[cell] = charge(traffic.capacity[cell], room, prices[cell], weight)
            prices[cell] = next_price(prices[cell], room)
            charged += 1
    for flight in range(len(delays)):
        paid = -rewards[flight]
        for crossing in route(traffic, flight):
            enter, minutes = traffic.enter[crossing] + delays[flight], traffic.minutes[crossing]
            if charged_before[at(enter, minutes)] != charged_before[at(enter, 0)]:
                for minute in range(minutes):
                    paid += charges[at(enter, minute)]
        rewards[flight] = -paid


@kernel
def observe_priced(traffic: Traffic, delays: Array, prices: Array, seen: Array, hotspots: Array) -> None:
    """Fill in what the flights of one world observe.

    Args:
        traffic: The day.
        delays: By flight.
        prices: By cell, in ticks.
        seen: Flights × numbers. It gets the full cells met at each delay, then each delay's price in minutes. The
            last two numbers are left alone.
        hotspots: By flight. It gets the number of crossings in which the flight meets an overload.
    """
    options = (seen.shape[1] - 2) // 2
    before, prices_before = Totals(np.empty_like(prices), np.empty_like(prices)), np.empty_like(prices)
    met, paid = np.empty(padded(options), np.int32), np.empty(padded(options), np.int32)
    total_up(traffic, delays, before)
    total = 0  # As an int32 it may wrap around; differences over one crossing do not.
    for cell in range(len(prices)):
        prices_before[cell] = total
        total += prices[cell]
    for flight in range(len(delays)):
        own = delays[flight]
        count_full(traffic, before, flight, own, options, met)
        _price_delays(traffic, prices_before, flight, options, paid)
        for delay in range(options):
            seen[flight, at(0, delay)] = met[at(0, delay)]
        for delay in range(options):
            seen[flight, at(options, delay)] = np.float32(paid[at(0, delay)]) / np.float32(TICKS_A_MINUTE)
        hotspots[flight] = _count_hotspots(traffic, before, flight, own) if own >= options or met[own] else 0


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
