"""A scenario laid out for compiled code, and what one flight does to it.

Each sector has `horizon` consecutive **cells**, one a minute, so a crossing is a run of cells and a delay shifts it.
`room` is, for each cell, capacity less occupancy: a cell is full at 0 and overloaded below.
"""

from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.model.rows import Crossings, take
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import LANES, Array, at, inlined, kernel, padded

MAX_CELLS = 2**28


class Traffic(NamedTuple):
    """Flight f has the crossings `first[f]` up to `first[f + 1]`. On time, crossing c starts in cell `enter[c]`."""

    first: Array
    enter: Array
    minutes: Array
    capacity: Array
    """By cell, with spare cells at the end for padded loops."""
    horizon: int
    slack: int
    """The longest delay that the horizon has room for."""


def counted(scenario: Scenario) -> Crossings:
    """When each flight counts against each sector's capacity: while there, or for `per` minutes from its entry."""
    flight, sector, enter, leave = scenario.crossings
    if not scenario.per.any():
        return scenario.crossings
    until = enter + scenario.per[sector]
    # A flight that enters again counts once at a time.
    again = np.flatnonzero((flight[1:] == flight[:-1]) & (sector[1:] == sector[:-1]))
    until[again] = np.minimum(until[again], enter[again + 1])
    return Crossings(flight, sector, enter, np.where(scenario.per[sector] > 0, until, leave))


def lay_out(scenario: Scenario, slack: int) -> Traffic:
    """Number the cells, leaving room for delays of up to `slack` minutes."""
    crossings = counted(scenario)
    origin = int(crossings.enter.min())
    horizon = int(crossings.leave.max()) - origin + slack
    sectors = len(scenario.sectors)
    if sectors * horizon > MAX_CELLS:
        raise InputError(
            f"{sectors:,} sectors over {horizon:,} minutes, {slack:,} of them for delays, "
            f"are more than the limit of {MAX_CELLS:,} sector-minutes"
        )
    capacity = np.ones(sectors * horizon + LANES, np.int32)
    by_sector = capacity[: sectors * horizon].reshape(sectors, horizon)
    by_sector[:] = scenario.capacity[:, None]
    # Lowest last, so that it holds where windows overlap.
    for sector, level, start, end in zip(*take(scenario.windows, np.argsort(-scenario.windows.capacity)), strict=True):
        by_sector[sector, max(start - origin, 0) : max(end - origin, 0)] = level
    flight, sector, enter, leave = take(crossings, crossings.leave > crossings.enter)
    return Traffic(
        first=np.searchsorted(flight, np.arange(len(scenario.flights) + 1)).astype(np.uint32),
        enter=(sector * horizon + enter - origin).astype(np.int32),
        minutes=(leave - enter).astype(np.int32),
        capacity=capacity,
        horizon=horizon,
        slack=slack,
    )


@inlined
def route(traffic: Traffic, flight: int) -> range:
    """The numbers of a flight's crossings."""
    return range(traffic.first[flight], traffic.first[flight + 1])


@inlined
def occupy(traffic: Traffic, room: Array, flight: int, delay: int, aircraft: int) -> None:
    """Put a flight into the air (`aircraft` 1), or take it out (-1)."""
    for crossing in route(traffic, flight):
        enter, minutes = traffic.enter[crossing] + delay, traffic.minutes[crossing]
        for minute in range(padded(minutes)):
            room[at(enter, minute)] -= np.int32(aircraft) * (np.int32(minute) < minutes)


@inlined
def count_below(traffic: Traffic, room: Array, flight: int, delay: int, level: int) -> int:
    """In how many of a flight's cells the room is below `level`."""
    count = np.int32(0)
    for crossing in route(traffic, flight):
        enter, minutes = traffic.enter[crossing] + delay, traffic.minutes[crossing]
        for minute in range(padded(minutes)):
            count = np.int32(count + ((np.int32(minute) < minutes) & (room[at(enter, minute)] < np.int32(level))))
    return int(count)


@inlined
def full_slopes(traffic: Traffic, room: Array, flight: int, delays: int, slopes: Array) -> None:
    """Set `slopes[d]`, for d below `delays`, to how many more full cells a flight meets at delay d + 1 than at d.

    A minute's delay gives up the first cell of each crossing and takes the one after its last.
    """
    for delay in range(padded(delays)):
        slopes[at(0, delay)] = 0
    for crossing in route(traffic, flight):
        enter = traffic.enter[crossing]
        leave = enter + traffic.minutes[crossing]
        for delay in range(padded(delays)):
            slopes[at(0, delay)] += np.int32(room[at(leave, delay)] <= 0) - np.int32(room[at(enter, delay)] <= 0)


@kernel
def fly_all(traffic: Traffic, delays: Array, room: Array) -> None:
    """Set `room` to what is left when every flight takes its delay."""
    for cell in range(len(room)):
        room[cell] = traffic.capacity[cell]
    for flight in range(len(delays)):
        occupy(traffic, room, flight, delays[flight], 1)
