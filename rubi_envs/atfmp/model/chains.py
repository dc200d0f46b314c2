"""Flights in **chains** of connections, such as one aircraft's legs, and what a whole chain does best at given prices.

A leg's best delay depends on what it passes on. So a chain is priced from its last leg back, by dynamic programming.
"""

from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.model.prices import price_slopes, route_price
from rubi_envs.atfmp.model.rows import Connections, take
from rubi_envs.atfmp.model.traffic import Traffic, route
from rubi_envs.jit.decorators import LANES, Array, at, inlined, kernel

NEVER = 2**62
MOST_OPTIONS = 2**22
"""Chains are cut where their legs × delays would be more than this."""


class Chains(NamedTuple):
    """Chain c has the `legs` from `first[c]` up to `first[c + 1]`. Other arrays are by flight, and costs are as prices.

    Attributes:
        legs: The flights that are not fixed, chain by chain.
        slack: That of the connection from the leg before.
        least: The shortest delay.
        most: The longest.
        weight: The cost of a minute.
        kept: The delay in an earlier plan. Any other costs `change` more.
        knee: Each minute past this costs `push` more, for the connections that no chain holds.
    """

    first: Array
    legs: Array
    slack: Array
    least: Array
    most: Array
    weight: Array
    kept: Array
    change: Array
    knee: Array
    push: Array


class Table(NamedTuple):
    """Work arrays for one chain. Its k-th leg has `costs[k, d]` for the delays d from its least up to `top[k]`."""

    costs: Array
    top: Array
    slopes: Array


def link(
    traffic: Traffic, connections: Connections, least: Array, most: Array, weight: Array, apart: bool = False
) -> tuple[Chains, Connections]:
    """The chains of flights, and the `connections` that can bind but are in none.

    Where connections branch or join, a chain follows the one with the least slack.

    Args:
        traffic: The flights' routes.
        connections: All of the day's.
        least: As in Chains.
        most: As in Chains.
        weight: As in Chains.
        apart: Whether to cut a chain before a leg that could meet an earlier one in a cell.
    """
    binding = most[connections.flight] - connections.slack > least[connections.next]
    connections = take(connections, np.flatnonzero(binding)[np.argsort(connections.slack[binding], kind="stable")])
    longest, none = max(MOST_OPTIONS // (int(most.max()) + 1), 1), np.zeros_like(most)
    first, legs, slack, linked = _cover(traffic, connections, least < most, longest, apart)
    return Chains(first, legs, slack, least, most, weight, none, none, none, none), take(connections, ~linked)


@kernel
def _cover(
    traffic: Traffic, connections: Connections, free: Array, longest: int, apart: bool
) -> tuple[Array, Array, Array, Array]:
    onward, has_inbound = np.full(len(free), -1), np.zeros(len(free), np.bool_)
    for row in range(len(connections.flight)):
        if onward[connections.flight[row]] < 0 and not has_inbound[connections.next[row]]:
            onward[connections.flight[row]], has_inbound[connections.next[row]] = row, True
    first, legs, slack = [0], [np.int64(0)][:0], np.zeros(len(free), np.int64)
    linked = np.zeros(len(connections.flight), np.bool_)
    # By sector: the chain that last crossed it, and when that leaves it, less the slack so far.
    sectors = len(traffic.capacity) // traffic.horizon + 1
    crossed_by, clear = np.full(sectors, -1), np.zeros(sectors, np.int64)
    for head in np.flatnonzero(free & ~has_inbound):
        flight, row, spare = int(head), -1, 0
        while True:
            joins = row >= 0 and len(legs) - first[-1] < longest
            for crossing in route(traffic, flight):
                sector = traffic.enter[crossing] // traffic.horizon
                joins &= (
                    not apart or crossed_by[sector] != first[-1] or traffic.enter[crossing] - spare >= clear[sector]
                )
            if joins:
                linked[row], slack[flight] = True, connections.slack[row]
            elif len(legs):
                first.append(len(legs))
            legs.append(np.int64(flight))
            for crossing in route(traffic, flight):
                sector = traffic.enter[crossing] // traffic.horizon
                crossed_by[sector], clear[sector] = (
                    first[-1],
                    traffic.enter[crossing] + traffic.minutes[crossing] - spare,
                )
            row = onward[flight]
            if row < 0:
                break
            flight, spare = connections.next[row], spare + connections.slack[row]
    if len(legs):
        first.append(len(legs))
    return np.array(first), np.array(legs), slack, linked


@kernel
def new_table(chains: Chains) -> Table:
    """A table with room for any of the `chains`."""
    legs = np.diff(chains.first).max() if len(chains.legs) else 0
    return Table(np.empty((legs, chains.most.max() + 1), np.int64), np.empty(legs, np.int64), np.empty(LANES, np.int64))


@inlined
def passed_on(chains: Chains, table: Table, place: int, flight: int) -> int:
    """The longest delay that the leg at `place` in its chain may have to start from."""
    return max(table.top[place - 1] - chains.slack[flight], chains.least[flight]) if place else chains.least[flight]


@inlined
def price_leg(
    traffic: Traffic, chains: Chains, prices: Array, table: Table, place: int, flight: int, margin: int
) -> int:
    """Fill in a leg's own costs, once that is done for the legs before it. Return the last delay that it priced.

    Waiting less never harms later legs. So a delay is left out if a shorter one is always open to the leg, and costs
    `margin` less. A delay costs at least its minutes, which ends the search.
    """
    delay, most, weight = chains.least[flight], chains.most[flight], chains.weight[flight]
    kept, change, knee, push = chains.kept[flight], chains.change[flight], chains.knee[flight], chains.push[flight]
    always_open, worth, top = passed_on(chains, table, place, flight), NEVER, delay
    paid, lane = route_price(traffic, prices, flight, delay), LANES
    while True:
        cost = weight * delay + paid + change * (delay != kept) + push * max(delay - knee, 0)
        table.costs[place, at(delay, 0)] = cost
        if cost < worth:
            top = delay
            if delay >= always_open:
                worth = min(worth, cost + margin)
        if delay == most or weight * (delay + 1) >= worth:
            break
        if lane == LANES:
            price_slopes(traffic, prices, flight, delay, table.slopes)
            lane = 0
        paid, delay, lane = paid + table.slopes[at(lane, 0)], delay + 1, lane + 1
    table.top[place] = top
    return delay


@inlined
def pin_leg(table: Table, place: int, delay: int, cost: int) -> None:
    """Make `delay` the last that the leg at `place` can take, at this `cost`."""
    table.top[place], table.costs[place, delay] = delay, cost


@inlined
def add_later_legs(chains: Chains, table: Table, chain: int) -> None:
    """Add to each cost in the `table` the least that the later legs then pay."""
    start = chains.first[chain]
    for place in range(chains.first[chain + 1] - start - 1, 0, -1):
        before, flight = chains.legs[start + place - 1], chains.legs[start + place]
        cheapest, option = NEVER, table.top[place]
        for delay in range(table.top[place - 1], chains.least[before] - 1, -1):
            while option >= max(delay - chains.slack[flight], chains.least[flight]):
                cheapest, option = min(cheapest, table.costs[place, at(option, 0)]), option - 1
            table.costs[place - 1, at(delay, 0)] += cheapest


@inlined
def first_option(chains: Chains, delays: Array, chain: int, place: int) -> int:
    """The shortest delay of the leg at `place` in a `chain`, once the leg before it has its delay in `delays`."""
    flight = chains.legs[chains.first[chain] + place]
    if not place:
        return chains.least[flight]
    return max(delays[chains.legs[chains.first[chain] + place - 1]] - chains.slack[flight], chains.least[flight])


@inlined
def cheapest_option(table: Table, place: int, first: int) -> int:
    """The delay from `first` on at which the leg at `place` costs least."""
    best, least = first, table.costs[place, first]
    for delay in range(first + 1, table.top[place] + 1):
        if table.costs[place, at(delay, 0)] < least:
            best, least = delay, table.costs[place, at(delay, 0)]
    return best
