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
    origin: int
    """The scenario's minute in each sector's first cell."""


def counted(scenario: Scenario) -> Crossings:
    """When each flight counts against each sector's capacity: while there, or for `per` minutes from its entry."""
    crossings = scenario.crossings
    if not scenario.per.any():
        return crossings
    per = scenario.per[crossings.sector]
    return once_at_a_time(crossings._replace(leave=np.where(per > 0, crossings.enter + per, crossings.leave)))


def once_at_a_time(crossings: Crossings) -> Crossings:
    """The sorted `crossings`, with each ended where the same flight's next stay in that sector begins."""
    flight, sector, enter, leave = crossings
    stays, until = np.flatnonzero(leave > enter), leave.copy()
    this, later = stays[:-1], stays[1:]
    again = (flight[this] == flight[later]) & (sector[this] == sector[later])
    until[this[again]] = np.minimum(leave[this[again]], enter[later[again]])
    return crossings._replace(leave=until)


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
    levels = capacity[: sectors * horizon].reshape(sectors, horizon)
    levels[:] = scenario.capacity[:, None]
    # Lowest last, so that it holds where windows overlap.
    for sector, level, start, end in zip(*take(scenario.windows, np.argsort(-scenario.windows.capacity)), strict=True):
        levels[sector, max(start - origin, 0) : max(end - origin, 0)] = level
    flight, sector, enter, leave = take(crossings, crossings.leave > crossings.enter)
    return Traffic(
        first=np.searchsorted(flight, np.arange(len(scenario.flights) + 1)).astype(np.uint32),
        enter=(sector * horizon + enter - origin).astype(np.int32),
        minutes=(leave - enter).astype(np.int32),
        capacity=capacity,
        horizon=horizon,
        slack=slack,
        origin=origin,
    )


def only(traffic: Traffic, flights: Array) -> Traffic:
    """The `traffic` in which only the `flights` of this mask have routes."""
    counts = np.diff(traffic.first)
    kept, first = np.repeat(flights, counts), np.r_[0, np.cumsum(counts * flights)].astype(traffic.first.dtype)
    return traffic._replace(first=first, enter=traffic.enter[kept], minutes=traffic.minutes[kept])


def room_left(traffic: Traffic, delays: Array) -> Array:
    """Each cell's room when the flights take these `delays`."""
    room = np.empty_like(traffic.capacity)
    fly_all(traffic, delays, room)
    return room


def by_sector(traffic: Traffic, cells: Array) -> Array:
    """A value for each of the `traffic`'s `cells`, as sectors × minutes."""
    return cells[:-LANES].reshape(-1, traffic.horizon)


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


@kernel
def fly_all(traffic: Traffic, delays: Array, room: Array) -> None:
    """Set `room` to what is left when every flight takes its delay."""
    for cell in range(len(room)):
        room[cell] = traffic.capacity[cell]
    for flight in range(len(delays)):
        occupy(traffic, room, flight, delays[flight], 1)
