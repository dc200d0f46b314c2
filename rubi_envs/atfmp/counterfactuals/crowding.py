"""What one flight's choice or absence does to the rewards, when there is no scheduler.

In a flight's twin, that flight chooses 0 or does not fly, and those that wait for it inherit less. So a few flights
move. Charges differ only in the cells that they leave or enter, and where the twin's prices have drifted before.
"""

from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.counterfactuals.moves import Round, minutes_apart
from rubi_envs.atfmp.model.constraints import ABSENT, Constraints, allowed, links_of
from rubi_envs.atfmp.model.posted_prices import charge, next_price
from rubi_envs.atfmp.model.traffic import Traffic, route
from rubi_envs.jit import heap
from rubi_envs.jit.decorators import Array, at, inlined, kernel


class Listed(NamedTuple):
    """Some values for each flight's twin. That of flight f has the rows `first[f]` up to `first[f + 1]`."""

    first: Array
    where: Array
    value: Array


class Effects(NamedTuple):
    """One round's rewards, less those in each twin, and what that round leaves in the twins.

    Attributes:
        total: By twin, the change for everyone together.
        cells: A change for each flight that is really in the cell `where`.
        movers: A further change for the flight `where`, whose delay differs in the twin.
        gaps: The twin's price for the next round in the cell `where`, less the real one.
    """

    total: Array
    cells: Listed
    movers: Listed
    gaps: Listed


class Market(NamedTuple):
    """By cell, the real round's `room` and `prices`; the `weight` of congestion; and whether prices follow the load."""

    room: Array
    prices: Array
    weight: float
    repriced: bool


class Twin(NamedTuple):
    """Work arrays. Between twins, `delays` are the real ones, and `joined`, `gap` and `marked` are 0 for every cell."""

    delays: Array
    queue: Array
    moved: Array
    joined: Array
    gap: Array
    marked: Array
    touched: Array


def no_gaps(flights: int) -> Listed:
    """The gaps of so many `flights`' twins, while their prices are the real ones."""
    return Listed(np.zeros(flights + 1, np.int64), np.zeros(0, np.int32), np.zeros(0))


def joined(parts: list[Effects]) -> Effects:
    """The effects in all twins, from those that `follow` gave for consecutive `parts` of them."""
    if len(parts) == 1:
        return parts[0]
    totals, *lists = zip(*parts, strict=True)
    whole = []
    for firsts, wheres, values in (zip(*it, strict=True) for it in lists):
        first = np.concatenate([[0], *map(np.diff, firsts)]).cumsum()
        whole.append(Listed(first, np.concatenate(wheres), np.concatenate(values)))
    return Effects(np.concatenate(totals), *whole)


@kernel
def follow(
    traffic: Traffic, constraints: Constraints, real: Round, market: Market, gaps: Listed, choice: int, causes: slice
) -> Effects:
    """Play the `real` round in the twins of the flights `causes`, each of which makes this `choice`: 0 or ABSENT."""
    flights, capacity, room, prices = len(real.delays), traffic.capacity, market.room, market.prices
    twin = Twin(
        real.delays.copy(),
        np.zeros(len(constraints.onward.other) + 2, np.int64),
        np.empty(flights, np.int64),
        np.zeros_like(room),
        np.zeros_like(room),
        np.zeros(len(room), np.bool_),
        np.empty_like(room),
    )
    total, first = np.zeros(causes.stop - causes.start), np.zeros((3, causes.stop - causes.start + 1), np.int64)
    cells, movers, gapped = [np.int32(0)][:0], [np.int32(0)][:0], [np.int32(0)][:0]
    eaches, owns, next_gaps = [0.0][:0], [0.0][:0], [0.0][:0]
    for place, cause in enumerate(range(causes.start, causes.stop)):
        moves, touched = _knock_on(constraints, real, twin, cause, choice), 0
        for row in range(gaps.first[cause], gaps.first[cause + 1]):
            twin.gap[gaps.where[row]] = gaps.value[row]
            touched = _touch(twin, gaps.where[row], touched)
        for flight in twin.moved[:moves]:
            touched = _shift(
                traffic, market, twin, flight, real.delays[flight], twin.delays[flight], -1, touched, moves
            )
            touched = _shift(traffic, market, twin, flight, twin.delays[flight], real.delays[flight], 1, touched, moves)
        for flight in twin.moved[:moves]:
            old, new = real.delays[flight], twin.delays[flight]
            own = constraints.weight[flight] * (max(new, 0) - old)
            own += _charged(traffic, market, twin, flight, new, old) - _charged(traffic, market, twin, flight, old, new)
            movers.append(np.int32(flight))
            owns.append(own)
            total[place] += own
            twin.delays[flight] = old
        for cell in twin.touched[:touched]:
            twin_room, twin_price = room[cell] - twin.joined[cell], prices[cell] + twin.gap[cell]
            each = charge(capacity[cell], twin_room, twin_price, market.weight)
            each -= charge(capacity[cell], room[cell], prices[cell], market.weight)
            if each and room[cell] < capacity[cell]:
                cells.append(cell)
                eaches.append(each)
                total[place] += each * (capacity[cell] - room[cell])
            gap = next_price(twin_price, twin_room) - next_price(prices[cell], room[cell])
            if gap and market.repriced:
                gapped.append(cell)
                next_gaps.append(float(gap))
            twin.joined[cell] = twin.gap[cell] = twin.marked[cell] = False
        first[0, place + 1], first[1, place + 1], first[2, place + 1] = len(cells), len(movers), len(gapped)
    return Effects(
        total,
        Listed(first[0], np.array(cells), np.array(eaches)),
        Listed(first[1], np.array(movers), np.array(owns)),
        Listed(first[2], np.array(gapped), np.array(next_gaps)),
    )


@inlined
def _knock_on(constraints: Constraints, real: Round, twin: Twin, cause: int, choice: int) -> int:
    """Set the `twin`'s delays for the `choice` of `cause`. List the flights that this moves, and return how many."""
    moves = 0
    heap.push(twin.queue, constraints.place[cause])
    while twin.queue[0]:
        flight = constraints.order[heap.pop(twin.queue)]
        chosen = choice if flight == cause else real.choices[flight]
        delay = ABSENT if chosen == ABSENT else allowed(constraints, twin.delays, flight, chosen)
        if delay != twin.delays[flight]:
            twin.delays[flight], twin.moved[moves] = delay, flight
            moves += 1
            for link in links_of(constraints.onward, flight):
                heap.push(twin.queue, constraints.place[constraints.onward.other[link]])
    return moves


@inlined
def _touch(twin: Twin, cell: np.uint64, touched: int) -> int:
    if twin.marked[cell]:
        return touched
    twin.marked[cell], twin.touched[touched] = True, cell
    return touched + 1


@inlined
def _shift(
    traffic: Traffic,
    market: Market,
    twin: Twin,
    flight: int,
    delay: int,
    other: int,
    aircraft: int,
    touched: int,
    moves: int,
) -> int:
    """Add `aircraft` to the cells that a flight has at `delay` and not the `other`. Return how many are touched."""
    for crossing in route(traffic, flight):
        for minute in minutes_apart(traffic.minutes[crossing], delay, other):
            cell = at(traffic.enter[crossing] + delay, minute)
            # A free cell with room for all who move charges nothing in either world.
            if market.room[cell] < moves or market.prices[cell] or twin.gap[cell]:
                twin.joined[cell] += aircraft
                touched = _touch(twin, cell, touched)
    return touched


@inlined
def _charged(traffic: Traffic, market: Market, twin: Twin, flight: int, delay: int, other: int) -> float:
    """What the `twin` charges in the cells that a flight has at `delay` and not at the `other`."""
    charged = 0.0
    for crossing in route(traffic, flight):
        for minute in minutes_apart(traffic.minutes[crossing], delay, other):
            cell = at(traffic.enter[crossing] + delay, minute)
            if twin.marked[cell]:
                room, price = market.room[cell] - twin.joined[cell], market.prices[cell] + twin.gap[cell]
                charged += charge(traffic.capacity[cell], room, price, market.weight)
    return charged
