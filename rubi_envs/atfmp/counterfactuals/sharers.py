"""From a twin's effects on cells to its effects on the flights that share them."""

import numpy as np

from rubi_envs.atfmp.counterfactuals.crowding import Effects
from rubi_envs.atfmp.counterfactuals.moves import MAX_CHANGES
from rubi_envs.atfmp.counterfactuals.occupants import NO_ONE, Occupants
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array, kernel


@kernel
def changes_in_scope(effects: Effects, occupants: Occupants, scopes: Array) -> Array:
    """For each flight's twin, the sum of the changes for the flights with the same label in `scopes`."""
    cells, movers, sums = effects.cells, effects.movers, np.zeros(len(scopes))
    for cause in range(len(scopes)):
        for row in range(movers.first[cause], movers.first[cause + 1]):
            sums[cause] += movers.value[row] * (scopes[movers.where[row]] == scopes[cause])
        for row in range(cells.first[cause], cells.first[cause + 1]):
            mates, slot = 0, occupants.last[cells.where[row]]
            while slot != NO_ONE:
                mates += scopes[occupants.flight[slot]] == scopes[cause]
                slot = occupants.below[slot]
            sums[cause] += mates * cells.value[row]
    return sums


@kernel
def changes_by_flight(effects: Effects, occupants: Occupants) -> tuple[Array, Array, Array]:
    """As CSR data, columns and row starts: the changes, twins × flights."""
    cells, movers, flights = effects.cells, effects.movers, len(effects.total)
    columns, changes = [np.int32(0)][:0], [0.0][:0]
    starts, entry = np.zeros(flights + 1, np.int32), np.full(flights, -1)
    for cause in range(flights):
        for row in range(movers.first[cause], movers.first[cause + 1]):
            entry[movers.where[row]] = len(columns)
            columns.append(movers.where[row])
            changes.append(movers.value[row])
        for row in range(cells.first[cause], cells.first[cause + 1]):
            slot = occupants.last[cells.where[row]]
            while slot != NO_ONE:
                flight = occupants.flight[slot]
                if entry[flight] < starts[cause]:
                    entry[flight] = len(columns)
                    columns.append(flight)
                    changes.append(0.0)
                changes[entry[flight]] += cells.value[row]
                slot = occupants.below[slot]
        if len(columns) > MAX_CHANGES:
            raise InputError("so many flights share overloaded sectors that their pairs are too many to list")
        starts[cause + 1] = len(columns)
    return np.array(changes), np.array(columns), starts
