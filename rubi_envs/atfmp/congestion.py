"""Congestion as each aircraft meets it: what it observes, and its share of the overload."""

import numpy as np

from rubi_envs.atfmp.traffic import Traffic, count_below, fly_all, full_slopes, occupy, route
from rubi_envs.compiled import Array, at, kernel, padded


@kernel
def observe(traffic: Traffic, choices: Array, rounds_left: Array, observations: Array) -> None:
    """Fill in worlds × flights × (full cells met at each delay, own choice, rounds left)."""
    max_delay = observations.shape[2] - 3
    room = np.empty_like(traffic.capacity)
    slopes = np.empty(padded(max_delay), np.int32)
    for world in range(len(choices)):
        fly_all(traffic, choices[world], room)
        for flight in range(choices.shape[1]):
            choice = choices[world, flight]
            occupy(traffic, room, flight, choice, -1)
            met = count_below(traffic, room, flight, 0, 1)
            full_slopes(traffic, room, flight, max_delay, slopes)
            occupy(traffic, room, flight, choice, 1)
            observations[world, flight, 0] = met
            for delay in range(max_delay):
                met += slopes[delay]
                observations[world, flight, delay + 1] = met
            observations[world, flight, max_delay + 1] = choice
            observations[world, flight, max_delay + 2] = rounds_left[world]


@kernel
def overload_shares(traffic: Traffic, delays: Array) -> Array:
    """Worlds × flights: the sum, over a flight's cells, of the overload divided by the occupancy."""
    shares = np.zeros(delays.shape)
    room = np.empty_like(traffic.capacity)
    for world in range(len(delays)):
        fly_all(traffic, delays[world], room)
        for flight in range(delays.shape[1]):
            if count_below(traffic, room, flight, delays[world, flight], 0):
                shares[world, flight] = _share(traffic, room, flight, delays[world, flight])
    return shares


@kernel
def _share(traffic: Traffic, room: Array, flight: int, delay: int) -> float:
    share = 0.0
    for crossing in route(traffic, flight):
        for minute in range(traffic.minutes[crossing]):
            cell = at(traffic.enter[crossing] + delay, minute)
            if room[cell] < 0:
                share -= room[cell] / (traffic.capacity[cell] - room[cell])
    return share
