"""Who is in each cell, in the scheduler's order.

Every minute of every flight has a **slot**, numbered in that order, so comparing slots compares places. Each cell
holds a chain of slots, from its last occupant down.
"""

from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.model.traffic import Traffic, occupy, route
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import LANES, Array, at, kernel, padded

NO_ONE = -1
MAX_SLOTS = 2**30


class Occupants(NamedTuple):
    first_slot: Array
    end_slot: Array
    """By flight: its slots are those from the first up to the end."""
    flight: Array
    """By slot."""
    below: Array
    """By slot: the slot of the same cell's next occupant in the chain."""
    last: Array
    """By cell: the start of its chain."""
    room: Array


def empty_occupants(traffic: Traffic, order: Array) -> Occupants:
    """The arrays for the flights of `traffic`, taken in this `order`."""
    if traffic.minutes.sum() > MAX_SLOTS:
        raise InputError(f"counterfactuals are limited to {MAX_SLOTS:,} minutes flown in all")
    minutes = np.diff(np.r_[0, np.cumsum(traffic.minutes)][traffic.first]).astype(np.int32)
    end_slot = np.empty_like(minutes)
    end_slot[order] = np.cumsum(minutes[order])
    flight = np.repeat(order.astype(np.int32), minutes[order])
    below = np.empty(len(flight) + LANES, np.int32)
    last, room = np.empty_like(traffic.capacity), np.empty_like(traffic.capacity)
    return Occupants(end_slot - minutes, end_slot, flight, below, last, room)


@kernel
def list_occupants(traffic: Traffic, order: Array, delays: Array, occupants: Occupants) -> None:
    """Fill in `occupants` for the flights' `delays`."""
    last, below, room = occupants.last, occupants.below, occupants.room
    for cell in range(len(last)):
        last[cell], room[cell] = NO_ONE, traffic.capacity[cell]
    slot = 0
    for flight in order:
        occupy(traffic, room, flight, delays[flight], 1)
        for crossing in route(traffic, flight):
            enter, minutes = traffic.enter[crossing] + delays[flight], traffic.minutes[crossing]
            for minute in range(padded(minutes)):
                before = last[at(enter, minute)]
                below[at(slot, minute)] = before  # What the padding writes, the next crossing overwrites.
                last[at(enter, minute)] = max(before, np.int32((slot + minute + 1) * (np.int32(minute) < minutes) - 1))
            slot += minutes
