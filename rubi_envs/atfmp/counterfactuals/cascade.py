"""What the scheduler would have done had one flight chosen 0 or been absent, without running it again.

A flight's delay can change for three reasons only: a cell of its own has filled up ahead of it, a cell that refused it
another delay has room, or it inherits more or less. So each change queues the flights that it displaces, frees or
passes on to, and those alone are revisited, in the scheduler's order. Meanwhile `occupants.room` includes the changes
so far, while the chains stay as they were.
"""

from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.counterfactuals.moves import MAX_CHANGES, Round, minutes_apart
from rubi_envs.atfmp.counterfactuals.occupants import NO_ONE, Occupants
from rubi_envs.atfmp.model.constraints import ABSENT, Constraints, links_of
from rubi_envs.atfmp.model.rows import UNLIMITED
from rubi_envs.atfmp.model.scheduler import NO_ROOM, next_try, span_of
from rubi_envs.atfmp.model.traffic import Traffic, occupy, route
from rubi_envs.core.errors import InputError
from rubi_envs.jit import heap
from rubi_envs.jit.decorators import Array, at, inlined, kernel, padded

OUT_OF_SLACK = -1


class Cascade(NamedTuple):
    """Each cell's chain of the flights that it refused, and room for the flights that one change moves.

    A cascade stays among the flights with one label in `groups`. Between cascades, `delays` are the real ones.
    `overloaded` says that some flight of the real round had no room.
    """

    groups: Array
    place: Array
    overloaded: bool
    delays: Array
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
def prepare(traffic: Traffic, constraints: Constraints, occupants: Occupants, real: Round, groups: Array) -> Cascade:
    """Find out which cells refused whom in the `real` round."""
    flights, first_refusal = len(real.delays), np.full(len(traffic.capacity), NO_ONE, np.int32)
    next_refusal, refused, refused_delay = [np.int32(0)][:0], [np.int32(0)][:0], [np.int32(0)][:0]
    for flight in range(flights):
        span = span_of(constraints, real.delays, flight, real.choices[flight])
        # A flight at its longest delay may be there because nothing fitted, that delay included.
        delay, fitted = span.start, real.delays[flight] if real.delays[flight] < span.most else NO_ROOM
        while delay != fitted and delay != NO_ROOM:
            cell, wait = _refusal(traffic, occupants, flight, delay)
            if not wait:
                break
            next_refusal.append(first_refusal[cell])
            first_refusal[cell] = len(refused)
            refused.append(np.int32(flight))
            refused_delay.append(np.int32(delay))
            delay = next_try(span, delay, wait)
    return Cascade(
        groups,
        constraints.place,
        occupants.room.min() < 0,
        real.delays.copy(),
        first_refusal,
        np.array(next_refusal),
        np.array(refused),
        np.array(refused_delay),
        np.zeros(flights + 1, np.int64),
        np.full(flights, NO_ONE, np.int32),
        np.empty(flights, np.int32),
        np.empty(flights, np.int32),
        np.empty(flights, np.int64),
    )


def for_one_thread(occupants: Occupants, cascade: Cascade) -> tuple[Occupants, Cascade]:
    """Both, with copies of the arrays that a cascade writes to."""
    written = "delays", "queue", "queued_by", "retry_from", "moved", "new_delay"
    copies = {name: getattr(cascade, name).copy() for name in written}
    return occupants._replace(room=occupants.room.copy()), cascade._replace(**copies)


@inlined
def _revisit(cascade: Cascade, cause: int, flight: int, delay: int) -> None:
    """Queue a flight to try again from `delay`. Shorter delays are still refused, unless they are queued too."""
    if cascade.queued_by[flight] == cause:
        cascade.retry_from[flight] = min(cascade.retry_from[flight], delay)
    elif cascade.groups[flight] == cascade.groups[cause]:
        cascade.queued_by[flight], cascade.retry_from[flight] = cause, delay
        heap.push(cascade.queue, cascade.place[flight])


@inlined
def _move(traffic: Traffic, occupants: Occupants, cascade: Cascade, cause: int, flight: int, new: int) -> None:
    """Give a flight its `new` delay, and queue those that this frees or displaces."""
    old, room = cascade.delays[flight], occupants.room
    cascade.delays[flight] = new
    for crossing in route(traffic, flight):
        for minute in minutes_apart(traffic.minutes[crossing], old, new):
            cell = at(traffic.enter[crossing] + old, minute)
            room[cell] += 1
            # It may still look full, of later flights that had no room anywhere. They stand in no one's way.
            freed = room[cell] == 1 or (cascade.overloaded and room[cell] < 1)
            refusal = cascade.first_refusal[cell] if freed else NO_ONE
            while refusal != NO_ONE:
                if cascade.place[cascade.refused[refusal]] > cascade.place[flight]:
                    _revisit(cascade, cause, cascade.refused[refusal], cascade.refused_delay[refusal])
                refusal = cascade.next_refusal[refusal]
    for crossing in route(traffic, flight):
        for minute in minutes_apart(traffic.minutes[crossing], new, old):
            cell = at(traffic.enter[crossing] + new, minute)
            room[cell] -= 1
            if room[cell] < 0:
                slot = _slot_from_last(occupants, cell, -room[cell] - 1)
                if slot >= occupants.end_slot[flight]:
                    displaced = occupants.flight[slot]
                    _revisit(cascade, cause, displaced, cascade.delays[displaced])


@inlined
def _pass_on(constraints: Constraints, real: Round, cascade: Cascade, cause: int, flight: int, new: int) -> None:
    """Queue the flights that wait for this one, if its real or its `new` delay reaches them."""
    onward = constraints.onward
    for link in links_of(onward, flight):
        after = onward.other[link]
        if max(real.delays[flight], new) > onward.slack[link] and constraints.least[after] < constraints.most[after]:
            _revisit(cascade, cause, after, 0)


@inlined
def _refit(
    traffic: Traffic, constraints: Constraints, occupants: Occupants, cascade: Cascade, flight: int, choice: int
) -> int:
    """As the scheduler's `first_fit`, among the flights before this one alone."""
    span = span_of(constraints, cascade.delays, flight, choice)
    delay = max(span.start, cascade.retry_from[flight]) if span.most == UNLIMITED else span.start
    while delay <= traffic.slack:
        wait = _refusal(traffic, occupants, flight, delay)[1]
        if not wait:
            break
        delay = next_try(span, delay, wait)
        if delay == NO_ROOM:
            return span.most
    return delay


@inlined
def _follow(
    traffic: Traffic,
    constraints: Constraints,
    occupants: Occupants,
    real: Round,
    cascade: Cascade,
    cause: int,
    choice: int,
) -> int:
    """Let `cause` choose `choice`, or be ABSENT. Return how many flights that moves, or OUT_OF_SLACK."""
    moves = 0
    _revisit(cascade, cause, cause, 0)
    while cascade.queue[0]:
        flight = constraints.order[heap.pop(cascade.queue)]
        chosen = choice if flight == cause else real.choices[flight]
        delay = ABSENT if chosen == ABSENT else _refit(traffic, constraints, occupants, cascade, flight, chosen)
        if delay > traffic.slack:
            return OUT_OF_SLACK
        if delay != real.delays[flight]:
            _move(traffic, occupants, cascade, cause, flight, delay)
            _pass_on(constraints, real, cascade, cause, flight, delay)
            cascade.moved[moves], cascade.new_delay[moves] = flight, delay
            moves += 1
    for move in range(moves):
        flight = cascade.moved[move]
        cascade.delays[flight] = real.delays[flight]
        occupy(traffic, occupants.room, flight, real.delays[flight], 1)
        if cascade.new_delay[move] != ABSENT:
            occupy(traffic, occupants.room, flight, cascade.new_delay[move], -1)
    return moves


@inlined
def _change(constraints: Constraints, real: Round, cascade: Cascade, move: int) -> float:
    """A moved flight's real reward, less that in the twin."""
    flight = cascade.moved[move]
    return constraints.weight[flight] * (max(cascade.new_delay[move], 0) - real.delays[flight])


@kernel
def scheduled_differences(
    traffic: Traffic,
    constraints: Constraints,
    occupants: Occupants,
    cascade: Cascade,
    real: Round,
    teams: Array,
    causes: slice,
    differences: Array,
) -> bool:
    """For the flights `causes`, add the team's delay had each chosen 0, less the real one. False if out of slack."""
    for cause in range(causes.start, causes.stop):
        if real.choices[cause]:
            moves = _follow(traffic, constraints, occupants, real, cascade, cause, 0)
            if moves == OUT_OF_SLACK:
                return False
            for move in range(moves):
                if teams[cascade.moved[move]] == teams[cause]:
                    differences[cause] += _change(constraints, real, cascade, move)
    return True


@kernel
def scheduled_changes(
    traffic: Traffic, constraints: Constraints, occupants: Occupants, cascade: Cascade, real: Round
) -> tuple[Array, Array, Array]:
    """As CSR data, columns and row starts: each flight's delay had the row's flight been absent, less the real one.

    There are no row starts if the slack ran out.
    """
    columns, changes = [np.int32(0)][:0], [0.0][:0]
    starts = np.zeros(len(real.delays) + 1, np.int32)
    for cause in range(len(real.delays)):
        moves = _follow(traffic, constraints, occupants, real, cascade, cause, ABSENT)
        if moves == OUT_OF_SLACK:
            starts = starts[:0]
            break
        if len(columns) > MAX_CHANGES:
            raise InputError("the scheduler's cascades are too long to list: probe with scheduler=False")
        for move in range(moves):
            columns.append(cascade.moved[move])
            changes.append(_change(constraints, real, cascade, move))
        starts[cause + 1] = len(columns)
    return np.array(changes), np.array(columns), starts
