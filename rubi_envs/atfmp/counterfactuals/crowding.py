"""What one flight's choice or absence does to the others' shares of the overload, when there is no scheduler."""

import numpy as np

from rubi_envs.atfmp.counterfactuals.cascade import MAX_CHANGES
from rubi_envs.atfmp.counterfactuals.occupants import NO_ONE, Occupants
from rubi_envs.atfmp.model.congestion import share
from rubi_envs.atfmp.model.traffic import Traffic, occupy, route
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array, at, inlined, kernel


@inlined
def _burden(traffic: Traffic, occupants: Occupants, scopes: Array, flight: int, delay: int) -> float:
    """What a flight that is out of `occupants.room` would add, at `delay`, to the shares of its scope."""
    burden = 0.0
    for crossing in route(traffic, flight):
        for minute in range(traffic.minutes[crossing]):
            cell = at(traffic.enter[crossing] + delay, minute)
            if occupants.room[cell] <= 0:
                capacity, mates, slot = traffic.capacity[cell], 0, occupants.last[cell]
                while slot != NO_ONE:
                    mates += (occupants.flight[slot] != flight) & (scopes[occupants.flight[slot]] == scopes[flight])
                    slot = occupants.below[slot]
                others = capacity - occupants.room[cell]
                burden += (mates + 1) * share(others + 1, capacity) - mates * share(others, capacity)
    return burden


@kernel
def added_shares(traffic: Traffic, occupants: Occupants, choices: Array, scopes: Array) -> Array:
    """For each flight, the shares of those with its label in `scopes`, less what they would be had it chosen 0."""
    added = np.zeros(len(choices))
    for flight in range(len(choices)):
        if choices[flight]:
            occupy(traffic, occupants.room, flight, choices[flight], -1)
            added[flight] = _burden(traffic, occupants, scopes, flight, choices[flight])
            added[flight] -= _burden(traffic, occupants, scopes, flight, 0)
            occupy(traffic, occupants.room, flight, choices[flight], 1)
    return added


@kernel
def share_changes(traffic: Traffic, occupants: Occupants, choices: Array) -> tuple[Array, Array, Array]:
    """As CSR data, columns and row starts: each flight's share, less its share had the row's flight been absent."""
    columns, changes = [np.int32(0)][:0], [0.0][:0]
    starts = np.zeros(len(choices) + 1, np.int32)
    entry = np.full(len(choices), -1)
    for absent in range(len(choices)):
        for crossing in route(traffic, absent):
            for minute in range(traffic.minutes[crossing]):
                cell = at(traffic.enter[crossing] + choices[absent], minute)
                if occupants.room[cell] >= 0:
                    continue
                capacity, slot = traffic.capacity[cell], occupants.last[cell]
                now, fewer = (
                    share(capacity - occupants.room[cell], capacity),
                    share(capacity - occupants.room[cell] - 1, capacity),
                )
                while slot != NO_ONE:
                    flight = occupants.flight[slot]
                    if entry[flight] < starts[absent]:
                        entry[flight] = len(columns)
                        columns.append(flight)
                        changes.append(0.0)
                    changes[entry[flight]] += now if flight == absent else now - fewer
                    slot = occupants.below[slot]
        if len(columns) > MAX_CHANGES:
            raise InputError("so many flights share overloaded sectors that their pairs are too many to list")
        starts[absent + 1] = len(columns)
    return np.array(changes), np.array(columns), starts
