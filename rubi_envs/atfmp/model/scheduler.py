"""The greedy scheduler: in turn, each flight gets the first delay, from its own choice on, at which it fits.

A flight that does not fit from there to its longest delay tries the shorter ones that it may take. If none fits either,
it takes the longest and overloads a sector: connections and limits always hold.
"""

from typing import NamedTuple

from rubi_envs.atfmp.model.constraints import Constraints, allowed
from rubi_envs.atfmp.model.traffic import Traffic, count_below, occupy, route
from rubi_envs.jit.decorators import Array, at, inlined, kernel

NO_ROOM = -2


class Span(NamedTuple):
    """A flight tries the delays from `start` to `most`, and then those from `least` up to `start`."""

    least: int
    start: int
    most: int


@inlined
def span_of(constraints: Constraints, delays: Array, flight: int, choice: int) -> Span:
    """The delays that a flight tries after this `choice`, when those before it in the order have these `delays`."""
    least, most = allowed(constraints, delays, flight, 0), constraints.most[flight]
    return Span(least, min(max(choice, least), most), most)


@inlined
def next_try(span: Span, delay: int, wait: int) -> int:
    """The delay to try after one at which a full cell lies up to `wait` minutes ahead, or NO_ROOM."""
    later = delay + wait
    if delay >= span.start:
        if later <= span.most:
            return later
        later = span.least
    return later if later < span.start else NO_ROOM


@inlined
def first_fit(traffic: Traffic, room: Array, flight: int, span: Span) -> int:
    """The delay that a flight gets from its `span`. It is above the slack if the horizon is too short to tell."""
    delay = span.start
    while delay <= traffic.slack and count_below(traffic, room, flight, delay, 1):
        delay = next_try(span, delay, last_full_minute(traffic, room, flight, delay) + 1)
        if delay == NO_ROOM:
            return span.most
    return delay


@inlined
def last_full_minute(traffic: Traffic, room: Array, flight: int, delay: int) -> int:
    """How far into a crossing a full cell lies, at most. Until the flight enters after it, it cannot fit."""
    last = -1
    for crossing in route(traffic, flight):
        for minute in range(traffic.minutes[crossing] - 1, last, -1):
            if room[at(traffic.enter[crossing] + delay, minute)] <= 0:
                last = minute
                break
    return last


@kernel
def schedule(traffic: Traffic, constraints: Constraints, choices: Array, delays: Array, room: Array) -> bool:
    """Fill in `delays` for `choices`, both worlds × flights. Return False if a flight needs more than the slack."""
    for world in range(len(choices)):
        for cell in range(len(room)):
            room[cell] = traffic.capacity[cell]
        for flight in constraints.order:
            delay = first_fit(
                traffic, room, flight, span_of(constraints, delays[world], flight, choices[world, flight])
            )
            if delay > traffic.slack:
                return False
            delays[world, flight] = delay
            occupy(traffic, room, flight, delay, 1)
    return True
