"""Connections and limits: which delays a flight may take, whatever the sectors hold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.model.rows import UNLIMITED, Connections, Limits, RowError, first
from rubi_envs.core.errors import some
from rubi_envs.jit.decorators import Array, inlined, kernel, lean_kernel

ABSENT = -1
"""The delay of a flight that does not fly. It passes nothing on."""


class Links(NamedTuple):
    """Connections by flight: f has the rows `first[f]` up to `first[f + 1]`, each to a flight `other`."""

    first: Array
    other: Array
    slack: Array


class Constraints(NamedTuple):
    """A scenario's connections and limits, laid out for compiled code.

    Attributes:
        order: The flights as the scheduler takes them: the fixed ones, then the rest by rank, but each after its
            inbound flights.
        place: By flight, its place in that order.
        least: By flight, its shortest delay, before it inherits any.
        most: By flight, its longest delay, lowered so that the flights after it can keep to theirs.
        weight: By flight, how much a minute of its delay counts.
        inbound: The flights that each one waits for.
        onward: The flights that wait for it.
    """

    order: Array
    place: Array
    least: Array
    most: Array
    weight: Array
    inbound: Links
    onward: Links


def for_every_flight(limits: Limits, count: int) -> Limits:
    """The `limits`, in new arrays with a row for each of `count` flights, by rank."""
    least, most, weight = np.zeros(count, np.int64), np.full(count, UNLIMITED), np.ones(count)
    least[limits.flight], most[limits.flight], weight[limits.flight] = limits[1:]
    return Limits(np.arange(count), least, most, weight)


def constrain(flights: Sequence[str], connections: Connections, limits: Limits) -> Constraints:
    """Lay out the `connections` and `limits` of the named `flights`, or refuse them if no delays can meet them."""
    count = len(flights)
    _, least, most, weight = for_every_flight(limits, count)
    inbound = _links(count, connections.next, connections.flight, connections.slack)
    onward = _links(count, *connections)
    if not len(connections.flight):
        order, earliest = np.arange(count), least
    else:
        order, cycle = _inbound_first(inbound, np.zeros(count, bool))
        if len(cycle):
            (row,) = first((connections.next == cycle[-1]) & (connections.flight == cycle[0]))
            names = [repr(flights[flight]) for flight in cycle[::-1]]
            raise RowError("connections", row, f"the connections go round in a cycle, through {some(names)}")
        earliest = least.copy()
        _pass_on(order, inbound, earliest)
        inherited = earliest[connections.flight] - connections.slack
        for row in first(inherited > most[connections.next]):
            before, after = flights[connections.flight[row]], flights[connections.next[row]]
            cause = (
                f"the limits cross: flight {after!r} inherits at least {inherited[row]:,} minutes from {before!r}, "
                f"but its max_delay is {most[connections.next[row]]:,}"
            )
            raise RowError("connections", row, cause)
        pass_back(order, onward, most)
    fixed = earliest == most
    if fixed.any():
        least[fixed] = most[fixed]
        order = np.r_[np.flatnonzero(fixed), _inbound_first(inbound, fixed)[0]]
    place = np.empty_like(order)
    place[order] = np.arange(count)
    return Constraints(order, place, least, most, weight, inbound, onward)


def _links(count: int, own: Array, other: Array, slack: Array) -> Links:
    rows = np.argsort(own, kind="stable")
    return Links(np.r_[0, np.cumsum(np.bincount(own, minlength=count))], other[rows], slack[rows])


@inlined
def links_of(links: Links, flight: int) -> range:
    """The numbers of a flight's rows in `links`."""
    return range(links.first[flight], links.first[flight + 1])


@inlined
def inherited(inbound: Links, delays: Array, flight: int) -> int:
    """The delay that a flight's `inbound` flights pass on to it, when they have these `delays`."""
    passed = 0
    for link in links_of(inbound, flight):
        if delays[inbound.other[link]] != ABSENT:
            passed = max(passed, delays[inbound.other[link]] - inbound.slack[link])
    return passed


@inlined
def allowed(constraints: Constraints, delays: Array, flight: int, choice: int) -> int:
    """The delay nearest to `choice` that a flight may take, when those before it in the order have these `delays`."""
    wanted = max(choice, constraints.least[flight], inherited(constraints.inbound, delays, flight))
    return min(wanted, constraints.most[flight])


@lean_kernel
def hold(constraints: Constraints, delays: Array) -> None:
    """Turn choices into the `delays` that the connections and limits make of them. Both are worlds × flights."""
    for world in range(len(delays)):
        for flight in constraints.order:
            delays[world, flight] = allowed(constraints, delays[world], flight, delays[world, flight])


@lean_kernel
def _pass_on(order: Array, inbound: Links, least: Array) -> None:
    for flight in order:
        least[flight] = max(least[flight], inherited(inbound, least, flight))


@lean_kernel
def pass_back(order: Array, onward: Links, most: Array) -> None:
    """Lower the longest delays, `most`, until no flight passes on more than its `onward` flights may take."""
    for flight in order[::-1]:
        for link in links_of(onward, flight):
            if most[onward.other[link]] != UNLIMITED:
                most[flight] = min(most[flight], most[onward.other[link]] + onward.slack[link])


@kernel
def _inbound_first(inbound: Links, skipped: Array) -> tuple[Array, Array]:
    """All but the `skipped`, by rank, with each flight's inbound ones moved ahead of it; and a cycle, if any."""
    count = len(skipped)
    order, path, next_link = np.empty(count, np.int64), np.empty(count, np.int64), inbound.first.copy()
    taken, depth_of, placed = skipped.copy(), np.full(count, -1), 0
    for start in range(count):
        path[0], depth = start, 0
        while not taken[start]:
            flight = path[depth]
            depth_of[flight] = depth
            if next_link[flight] == inbound.first[flight + 1]:
                order[placed], taken[flight] = flight, True
                placed, depth = placed + 1, depth - 1
                continue
            before = inbound.other[next_link[flight]]
            next_link[flight] += 1
            if not taken[before]:
                if depth_of[before] >= 0:
                    return order[:0], path[depth_of[before] : depth + 1]
                depth += 1
                path[depth] = before
    return order[:placed], path[:0]
