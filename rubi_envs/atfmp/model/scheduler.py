"""The greedy scheduler: in rank order, each flight gets the first delay, from its own choice on, at which it fits."""

from rubi_envs.atfmp.model.traffic import Traffic, count_below, occupy, route
from rubi_envs.jit.decorators import Array, at, inlined, kernel


@inlined
def first_fit(traffic: Traffic, room: Array, flight: int, delay: int) -> int:
    """The smallest delay from `delay` on at which a flight meets no full cell; above the slack if there is none."""
    while delay <= traffic.slack and count_below(traffic, room, flight, delay, 1):
        delay += last_full_minute(traffic, room, flight, delay) + 1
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
def schedule(traffic: Traffic, choices: Array, delays: Array, room: Array) -> bool:
    """Fill in `delays` for `choices`, both worlds × flights. Return False if a flight needs more than the slack."""
    for world in range(len(choices)):
        for cell in range(len(room)):
            room[cell] = traffic.capacity[cell]
        for flight in range(choices.shape[1]):
            delay = first_fit(traffic, room, flight, choices[world, flight])
            if delay > traffic.slack:
                return False
            delays[world, flight] = delay
            occupy(traffic, room, flight, delay, 1)
    return True
