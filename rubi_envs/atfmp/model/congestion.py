"""Congestion as each aircraft meets it: what it observes, and its share of the overload.

Both come from running totals along the cells, so a crossing costs two look-ups however long it is.
"""

from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.model.traffic import Traffic, route
from rubi_envs.jit.decorators import Array, at, inlined, kernel, padded

WHOLE_SHARE = 2**47
"""Shares are totalled as whole numbers. Rounding would let a distant cell change a flight's last digits."""


class Totals(NamedTuple):
    """How many cells before each are full, and how many brimful: exactly full, so not full for those in them."""

    full: Array
    brimful: Array


@inlined
def count_arrivals(traffic: Traffic, delays: Array, arrivals: Array) -> None:
    """Set `arrivals` to how many more aircraft each cell holds than the cell before it."""
    for cell in range(len(arrivals)):
        arrivals[cell] = 0
    for flight in range(len(delays)):
        for crossing in route(traffic, flight):
            enter = traffic.enter[crossing] + delays[flight]
            arrivals[at(enter, 0)] += 1
            arrivals[at(enter, traffic.minutes[crossing])] -= 1


@inlined
def total_up(traffic: Traffic, delays: Array, before: Totals) -> None:
    """Fill in the totals `before` each cell, when the flights take these `delays`."""
    count_arrivals(traffic, delays, before.full)
    occupancy = full = brimful = 0
    for cell in range(len(before.full)):
        occupancy += before.full[cell]
        before.full[cell], before.brimful[cell] = full, brimful
        full += occupancy >= traffic.capacity[cell]
        brimful += occupancy == traffic.capacity[cell]


@kernel
def observe(traffic: Traffic, choices: Array, held: Array, rounds_left: Array, observations: Array) -> None:
    """Fill in worlds × flights × (full cells met at each delay, own choice, rounds left).

    The others are where the connections and limits have `held` their `choices`.
    """
    options = observations.shape[2] - 2
    before = Totals(np.empty_like(traffic.capacity), np.empty_like(traffic.capacity))
    met = np.empty(padded(options), np.int32)
    for world in range(len(choices)):
        total_up(traffic, held[world], before)
        for flight in range(choices.shape[1]):
            count_full(traffic, before, flight, held[world, flight], options, met)
            for delay in range(options):
                observations[world, flight, delay] = met[delay]
            observations[world, flight, options] = choices[world, flight]
            observations[world, flight, options + 1] = rounds_left[world]


@inlined
def count_full(traffic: Traffic, before: Totals, flight: int, choice: int, options: int, met: Array) -> None:
    """Set `met` to the cells, full of others, that a `flight` that took `choice` meets at each of its `options`."""
    for delay in range(padded(options)):
        met[at(0, delay)] = 0
    crossings, reach = route(traffic, flight), max(options, choice)
    for crossing in crossings:
        enter = traffic.enter[crossing]
        leave = enter + traffic.minutes[crossing]
        if before.full[at(enter, 0)] == before.full[at(leave, reach)]:
            continue
        low, high = _own_brimful(traffic, before, crossing, choice)
        for delay in range(padded(options)):
            full = before.full[at(leave, delay)] - before.full[at(enter, delay)]
            met[at(0, delay)] += full - _overlap(before, at(enter, delay), at(leave, delay), low, high)
        # A flight that soon comes back to a sector may also meet itself from its other visit.
        later = crossing + 1
        while later < crossings.stop and traffic.enter[later] < leave + reach:
            again = traffic.enter[later]
            gone = again + traffic.minutes[later]
            later_low, later_high = _own_brimful(traffic, before, later, choice)
            for delay in range(options):
                met[delay] -= _overlap(before, at(enter, delay), at(leave, delay), later_low, later_high)
                met[delay] -= _overlap(before, at(again, delay), at(gone, delay), low, high)
            later += 1


@inlined
def _own_brimful(traffic: Traffic, before: Totals, crossing: int, choice: int) -> tuple[int, int]:
    enter = traffic.enter[crossing] + choice
    return before.brimful[at(enter, 0)], before.brimful[at(enter, traffic.minutes[crossing])]


@inlined
def _overlap(before: Totals, enter: np.uint64, leave: np.uint64, low: int, high: int) -> np.int32:
    """How many of the brimful cells numbered from `low` up to `high` lie from `enter` up to `leave`."""
    return max(np.int32(min(before.brimful[leave], high) - max(before.brimful[enter], low)), np.int32(0))


@inlined
def share(occupancy: int, capacity: int) -> float:
    """Each occupant's share of a cell's overload."""
    return (occupancy - capacity) / occupancy if occupancy > capacity else 0.0


@kernel
def overload_shares(traffic: Traffic, delays: Array) -> Array:
    """Worlds × flights: the sum of a flight's shares in all its cells."""
    shares = np.zeros(delays.shape)
    before = np.empty(len(traffic.capacity), np.int64)
    for world in range(len(delays)):
        count_arrivals(traffic, delays[world], before)
        occupancy = total = 0  # The total may wrap around; differences over one crossing do not.
        for cell in range(len(before)):
            occupancy += before[cell]
            before[cell] = total
            if occupancy > traffic.capacity[cell]:
                total += round(WHOLE_SHARE * share(occupancy, traffic.capacity[cell]))
        for flight in range(delays.shape[1]):
            for crossing in route(traffic, flight):
                enter = traffic.enter[crossing] + delays[world, flight]
                shares[world, flight] += (
                    before[at(enter, traffic.minutes[crossing])] - before[at(enter, 0)]
                ) / WHOLE_SHARE
    return shares
