"""What held each delayed flight."""

from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp import Airspace
from rubi_envs.atfmp.model.constraints import for_every_flight
from rubi_envs.atfmp.model.traffic import Traffic, occupy, room_left, route
from rubi_envs.jit.decorators import Array, kernel

NONE = -1


class Reasons(NamedTuple):
    """By rank, why each flight waits.

    Attributes:
        kind: "sector" if one is full a minute sooner, "inbound" if it waits for another flight, "limit" if its own
            limits or the time of replanning allow no less, "gone" if it had left by then, and "choice" if it could
            leave sooner. It is empty for a flight that is on time.
        sector: The number of the sector that holds it, or NONE.
        inbound: The rank of the flight that holds it, or NONE.
    """

    kind: Array
    sector: Array
    inbound: Array


def find_reasons(airspace: Airspace, delays: Array, gone: Array) -> Reasons:
    """The reasons for the feasible `delays` in `airspace`, where the flights in the mask `gone` have left."""
    before, after, slack = airspace.scenario.connections
    passed, inbound = delays[before] - slack, np.full(len(delays), NONE)
    floor = for_every_flight(airspace.scenario.limits, len(delays)).min_delay
    waits = (delays > floor) & ~gone
    holding = (passed == delays[after]) & waits[after]
    inbound[after[holding]] = before[holding]
    np.maximum.at(floor, after, passed)
    traffic = airspace.with_slack(int(delays.max()))
    sector = _fullest_sectors(traffic, room_left(traffic, delays), floor, delays)
    causes = [delays == 0, gone, ~waits, inbound != NONE, sector != NONE]
    return Reasons(np.select(causes, ["", "gone", "limit", "inbound", "sector"], "choice"), sector, inbound)


@kernel
def _fullest_sectors(traffic: Traffic, room: Array, floor: Array, delays: Array) -> Array:
    """For each flight, a sector that keeps it from leaving a minute sooner, or NONE.

    Of several, it is the one that is full at the most delays from `floor` on.
    """
    sectors = np.full(len(delays), NONE)
    for flight in range(len(delays)):
        if delays[flight] <= floor[flight]:
            continue
        occupy(traffic, room, flight, delays[flight], -1)
        most = 0
        for crossing in route(traffic, flight):
            enter, minutes = traffic.enter[crossing], traffic.minutes[crossing]
            full = int(np.count_nonzero(room[enter + floor[flight] : enter + floor[flight] + minutes] <= 0))
            refused, blocks = 0, False
            for delay in range(floor[flight], delays[flight]):
                blocks = full > 0
                refused += blocks
                full += int(room[enter + delay + minutes] <= 0) - int(room[enter + delay] <= 0)
            if blocks and refused > most:
                most, sectors[flight] = refused, enter // traffic.horizon
        occupy(traffic, room, flight, delays[flight], 1)
    return sectors
