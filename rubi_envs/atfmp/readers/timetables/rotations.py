"""Connections from tail numbers: an aircraft cannot leave before it has landed and been turned round."""

import re

import numpy as np

from rubi_envs.atfmp.model.rows import NO_CONNECTIONS, Connections
from rubi_envs.atfmp.model.scenario import Listing
from rubi_envs.atfmp.readers.day import Day
from rubi_envs.core.errors import some
from rubi_envs.jit.decorators import Array

TURNAROUND = 30
MOST_LEGS_AT_ONCE = 3
"""On-time records give the aircraft that flew beside the times that were planned, so swaps make a few legs overlap."""
PLACEHOLDER = re.compile(r"N?(0*|X+|Z+|9{5,})|U?NKNO?W?N?|UNK|UNASSIGNED|NOREG|NOTAIL|BLOCKED|PRIVATE|VARIOUS|TBC|TBN")


def rotations(day: Day, turnaround: int) -> tuple[Connections, list[str]]:
    """Join each aircraft's successive legs that meet at an airport, and say what was done.

    A connection always leads to a later departure, so there is no cycle.

    Args:
        day: The flights.
        turnaround: The minutes that an aircraft needs on the ground.
    """
    listings, departure, arrival = day.listings(), day.departure, day.arrival
    numbers: dict[str, int] = {"": -1}
    aircraft = np.array([numbers.setdefault(_aircraft(it), len(numbers) - 1) for it in listings])
    if len(numbers) == 1:
        return NO_CONNECTIONS, []
    untold = np.count_nonzero(aircraft < 0)
    shared = _shared(aircraft, departure, arrival)
    aircraft[np.isin(aircraft, shared)] = -1

    order = np.lexsort((departure, aircraft))
    order = order[aircraft[order] >= 0]
    before, after = order[:-1], order[1:]
    # Positions are compared, as one airport may go by two codes.
    pairs = zip(before.tolist(), after.tolist(), strict=True)
    meet = [day.airports[listings[a].destination] == day.airports[listings[b].origin] for a, b in pairs]
    joined = (aircraft[before] == aircraft[after]) & np.array(meet, bool)
    ground = departure[after] - arrival[before]
    overlapping = np.count_nonzero(joined & (ground < 0))
    joined &= ground >= 0

    notes = [f"Connections from tail numbers, with a turnaround of {turnaround} minutes: {joined.sum():,}"]
    if overlapping:
        notes.append(f"Legs not connected, as one is scheduled to leave before the other has landed: {overlapping:,}")
    if untold:
        notes.append(f"Flights not connected, as they have no tail number: {untold:,}")
    if len(shared):
        tails = list(numbers)[1:]
        notes.append(f"Tail numbers not used, as several aircraft share them: {some([tails[k] for k in shared])}")
    slack = np.maximum(ground[joined] - turnaround, 0)
    return Connections(day.routed[before[joined]], day.routed[after[joined]], slack), notes


def _aircraft(listing: Listing) -> str:
    """The tail number in one spelling, or nothing for a placeholder. A bare fleet number is its carrier's alone."""
    tail = re.sub("[^A-Z0-9]", "", listing.tail.upper())
    if PLACEHOLDER.fullmatch(tail):
        return ""
    return f"{listing.carrier} {int(tail)}".strip() if tail.isdecimal() else tail


def _shared(aircraft: Array, departure: Array, arrival: Array) -> Array:
    """The numbers of the `aircraft` that would be in the air too many times at once."""
    owner, change = np.tile(aircraft, 2), np.repeat([1, -1], len(aircraft))
    order = np.lexsort((change, np.r_[departure, arrival], owner))
    crowded = owner[order][np.cumsum(change[order]) > MOST_LEGS_AT_ONCE]
    return np.unique(crowded[crowded >= 0])
