"""A day as planners and the bound take it: the flights that can move, in chains, and the room that the others leave."""

from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.atfmp.model.chains import Chains, link
from rubi_envs.atfmp.model.constraints import pass_back
from rubi_envs.atfmp.model.prices import MINUTE
from rubi_envs.atfmp.model.rows import UNLIMITED, Connections
from rubi_envs.atfmp.model.traffic import Traffic, lay_out, only, room_left
from rubi_envs.jit.decorators import Array

HEAVIEST = 2**20
"""In units of weight. Counting a flight as lighter than it is keeps costs in range, and a bound true."""
USUAL_CAPACITY = 30


class Problem(NamedTuple):
    """What is left to decide on a day.

    Attributes:
        traffic: The flights that can move. Its capacities are what the others leave, and at least 0.
        chains: Those flights, with the delays that they may take within the horizon.
        connections: All of the day's, of which the chains may hold only some.
        open_ended: By flight, whether it may also wait longer than the horizon has room for.
        unit: The weight whose minute costs MINUTE. It keeps prices of a usual size whatever the weights are.
    """

    traffic: Traffic
    chains: Chains
    connections: Connections
    open_ended: Array
    unit: float

    def weightless(self) -> "Problem":
        """The same problem with delays that cost nothing, so that only feasibility is left."""
        return self._replace(chains=self.chains._replace(weight=np.zeros_like(self.chains.weight)))


def longest_delays(airspace: Airspace, max_delay: int | None) -> Array:
    """By flight, the longest delay under this cap. One that its limits force past the cap gets no more than that."""
    constraints, earliest = airspace.constraints, airspace.earliest()
    most = np.minimum(
        constraints.most, np.maximum(earliest, UNLIMITED if max_delay is None else min(max_delay, UNLIMITED))
    )
    pass_back(constraints.order, constraints.onward, most)
    return most


def pose(airspace: Airspace, longest: Array, reach: int) -> Problem:
    """The problem in which each flight waits at most its `longest`, on a horizon for delays of up to `reach`."""
    least = airspace.earliest()
    most = np.minimum(airspace.held(np.maximum(reach, least + 1)), longest)
    free, traffic = least < most, lay_out(airspace.scenario, max(int(most.max()), 1))
    weights = airspace.constraints.weight[free & (airspace.constraints.weight > 0)]
    # A power of two divides exactly.
    unit = 2.0 ** round(np.log2(weights).mean()) if len(weights) else 1.0
    room = np.maximum(room_left(only(traffic, ~free), least), 0)
    weight = (np.minimum(airspace.constraints.weight / unit, HEAVIEST) * MINUTE).astype(np.int64)
    traffic, connections = only(traffic, free)._replace(capacity=room), airspace.scenario.connections
    return Problem(traffic, link(traffic, connections, least, most, weight)[0], connections, most < longest, unit)


def crowding(problem: Problem) -> float:
    """The capacity of a typical overloaded cell, in usual sectors, and at least 1.

    In a large sector many aircraft answer to one price, so a usual step would make them swing to and fro together.
    """
    overloaded = room_left(problem.traffic, problem.chains.least) < 0
    return max(float(np.median(problem.traffic.capacity[overloaded])) / USUAL_CAPACITY, 1) if overloaded.any() else 1
