"""What the scheduler would have done had one flight chosen 0 or been absent, without running it again.

A flight's delay can change for two reasons only: a cell of its own has filled up ahead of it, or a cell that refused
it a shorter delay has room. So each change queues the flights that it displaces or frees, and those alone are
revisited, in rank order. Meanwhile `occupants.room` includes the changes so far, while the chains stay as they were.
"""

from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.counterfactuals.occupants import NO_ONE, Occupants
from rubi_envs.atfmp.model.traffic import Traffic, occupy, route
from rubi_envs.core.errors import InputError
from rubi_envs.jit import heap
from rubi_envs.jit.decorators import Array, at, inlined, kernel, padded

ABSENT = -1
OUT_OF_SLACK = -1
MAX_CHANGES = 2**27


class Round(NamedTuple):
    """The real round, by flight. A cascade stays among the flights with one label in `groups`."""

    choices: Array
    delays: Array
    groups: Array


class Cascade(NamedTuple):
    """Each cell's chain of the flights that it refused, and room for the flights that one change moves."""

    first_refusal: Array
    next_refusal: Array
    refused: Array
    refused_delay: Array
    queue: Array
    queued_by: Array
    retry_from: Array
    moved: Array
    new_delay: Array


@inlined
def _slot_from_last(occupants: Occupants, cell: np.uint64, steps: int) -> int:
    slot = occupants.last[cell]
    while steps and slot != NO_ONE:
        slot, steps = occupants.below[slot], steps - 1
    return slot


@inlined
def _refusal(traffic: Traffic, occupants: Occupants, flight: int, delay: int) -> tuple[int, int]:
    """A cell that earlier flights fill at this delay, and how many minutes' wait gets past it; a wait of 0 if none."""
    for crossing in route(traffic, flight):
        enter, minutes = traffic.enter[crossing] + delay, traffic.minutes[crossing]
        full = False
        for minute in range(padded(minutes)):
            full |= (np.int32(minute) < minutes) & (occupants.room[at(enter, minute)] <= 0)
        if not full:
            continue
        for minute in range(minutes - 1, -1, -1):
            excess = -occupants.room[at(enter, minute)]
            # This flight and later ones are counted in the room, but do not stand in its way.
            if excess >= 0 and _slot_from_last(occupants, at(enter, minute), excess) < occupants.first_slot[flight]:
                return enter + minute, minute + 1
    return 0, 0


@kernel
def _prepare(traffic: Traffic, occupants: Occupants, real: Round) -> Cascade:
    flights, most = len(real.delays), (real.delays - real.choices).sum()
    cascade = Cascade(
        np.full(len(traffic.capacity), NO_ONE, np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.zeros(flights + 1, np.int64),
        np.full(flights, NO_ONE, np.int32),
        np.empty(flights, np.int32),
        np.empty(flights, np.int32),
        np.empty(flights, np.int64),
    )
    refusals = 0
    for flight in range(flights):
        delay = real.choices[flight]
        while delay < real.delays[flight]:
            cell, wait = _refusal(traffic, occupants, flight, delay)
            cascade.refused[refusals], cascade.next_refusal[refusals] = flight, cascade.first_refusal[cell]
            cascade.refused_delay[refusals], cascade.first_refusal[cell] = delay, refusals
            refusals, delay = refusals + 1, delay + wait
    return cascade


@inlined
def _revisit(real: Round, cascade: Cascade, cause: int, flight: int, delay: int) -> None:
    """Queue a flight to try again from `delay`. Shorter delays are still refused, unless they are queued too."""
    if cascade.queued_by[flight] == cause:
        cascade.retry_from[flight] = min(cascade.retry_from[flight], delay)
    elif real.groups[flight] == real.groups[cause]:
        cascade.queued_by[flight], cascade.retry_from[flight] = cause, delay
        heap.push(cascade.queue, flight)


@inlined
def _minutes_apart(minutes: int, delay: int, other: int) -> range:
    """The minutes of a crossing at `delay` whose cells it does not have at the `other` delay."""
    if other == ABSENT:
        return range(minutes)
    return range(min(other - delay, minutes)) if delay < other else range(max(minutes - delay + other, 0), minutes)


@inlined
def _move(
    traffic: Traffic, occupants: Occupants, real: Round, cascade: Cascade, cause: int, flight: int, new: int
) -> None:
    """Give a flight its `new` delay, and queue those that this frees or displaces."""
    old, room = real.delays[flight], occupants.room
    for crossing in route(traffic, flight):
        for minute in _minutes_apart(traffic.minutes[crossing], old, new):
            cell = at(traffic.enter[crossing] + old, minute)
            room[cell] += 1
            refusal = cascade.first_refusal[cell] if room[cell] == 1 else NO_ONE
            while refusal != NO_ONE:
                _revisit(real, cascade, cause, cascade.refused[refusal], cascade.refused_delay[refusal])
                refusal = cascade.next_refusal[refusal]
    if new == ABSENT:
        return
    for crossing in route(traffic, flight):
        for minute in _minutes_apart(traffic.minutes[crossing], new, old):
            cell = at(traffic.enter[crossing] + new, minute)
            room[cell] -= 1
            if room[cell] < 0:
                slot = _slot_from_last(occupants, cell, -room[cell] - 1)
                if slot >= occupants.first_slot[flight + 1]:
                    displaced = occupants.flight[slot]
                    _revisit(real, cascade, cause, displaced, real.delays[displaced])


@inlined
def _follow(traffic: Traffic, occupants: Occupants, real: Round, cascade: Cascade, cause: int, choice: int) -> int:
    """Let `cause` choose `choice`, or be ABSENT. Return how many flights that moves, or OUT_OF_SLACK."""
    moves = 0
    heap.push(cascade.queue, cause)
    while cascade.queue[0]:
        flight = heap.pop(cascade.queue)
        delay = choice if flight == cause else cascade.retry_from[flight]
        wait = int(delay != ABSENT)
        while wait:
            if delay > traffic.slack:
                return OUT_OF_SLACK
            wait = _refusal(traffic, occupants, flight, delay)[1]
            delay += wait
        if delay != real.delays[flight]:
            _move(traffic, occupants, real, cascade, cause, flight, delay)
            cascade.moved[moves], cascade.new_delay[moves] = flight, delay
            moves += 1
    for move in range(moves):
        flight = cascade.moved[move]
        occupy(traffic, occupants.room, flight, real.delays[flight], 1)
        if cascade.new_delay[move] != ABSENT:
            occupy(traffic, occupants.room, flight, cascade.new_delay[move], -1)
    return moves


@kernel
def scheduled_differences(
    traffic: Traffic, occupants: Occupants, real: Round, teams: Array, differences: Array
) -> bool:
    """For each flight, add its team's delay had it chosen 0, less the real one. Return False if out of slack."""
    cascade = _prepare(traffic, occupants, real)
    for cause in range(len(differences)):
        if real.choices[cause]:
            moves = _follow(traffic, occupants, real, cascade, cause, 0)
            if moves == OUT_OF_SLACK:
                return False
            for move in range(moves):
                if teams[cascade.moved[move]] == teams[cause]:
                    differences[cause] += cascade.new_delay[move] - real.delays[cascade.moved[move]]
    return True


@kernel
def scheduled_changes(traffic: Traffic, occupants: Occupants, real: Round) -> tuple[Array, Array, Array]:
    """As CSR data, columns and row starts: each flight's delay had the row's flight been absent, less the real one.

    There are no row starts if the slack ran out.
    """
    cascade = _prepare(traffic, occupants, real)
    columns, changes = [np.int32(0)][:0], [0.0][:0]
    starts = np.zeros(len(real.delays) + 1, np.int32)
    for cause in range(len(real.delays)):
        moves = _follow(traffic, occupants, real, cascade, cause, ABSENT)
        if moves == OUT_OF_SLACK:
            starts = starts[:0]
            break
        if len(columns) > MAX_CHANGES:
            raise InputError("the scheduler's cascades are too long to list: probe with scheduler=False")
        for move in range(moves):
            columns.append(cascade.moved[move])
            changes.append(float(max(cascade.new_delay[move], 0) - real.delays[cascade.moved[move]]))
        starts[cause + 1] = len(columns)
    return np.array(changes), np.array(columns), starts
