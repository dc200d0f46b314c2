"""Moving flights up into the gaps that a plan has left."""

import numpy as np

from rubi_agents.atfmp.brief import Brief
from rubi_envs.atfmp.model.constraints import Constraints
from rubi_envs.atfmp.model.scheduler import first_fit, span_of
from rubi_envs.atfmp.model.traffic import Traffic, occupy, room_left
from rubi_envs.jit.decorators import Array, lean_kernel


def close_gaps(brief: Brief, delays: Array) -> Array:
    """The `delays`, which meet the `brief`, shortened until no flight can leave sooner by itself at no cost."""
    traffic, delays = brief.airspace.with_slack(int(delays.max())), delays.copy()
    kept, change_cost = brief.earlier or (np.full_like(delays, -1), 0.0)
    room = room_left(traffic, delays)
    while _move_up(traffic, brief.airspace.constraints, room, delays, kept, change_cost):
        pass
    return delays


@lean_kernel
def _move_up(
    traffic: Traffic, constraints: Constraints, room: Array, delays: Array, kept: Array, change_cost: float
) -> int:
    moves = 0
    for flight in constraints.order:
        span, delay = span_of(constraints, delays, flight, 0), delays[flight]
        if span.least < delay:
            occupy(traffic, room, flight, delay, -1)
            sooner = first_fit(traffic, room, flight, span)
            if sooner < delay and (
                delay != kept[flight] or constraints.weight[flight] * (delay - sooner) > change_cost
            ):
                delays[flight], moves = sooner, moves + 1
            occupy(traffic, room, flight, delays[flight], 1)
    return moves
