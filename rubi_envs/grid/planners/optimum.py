"""Relay's exact optimum, by dynamic programming over the states of one corridor.

Bends do not change it. They matter only when an agent passes between two empty-handed neighbours, and the best play
never needs that: the tests find the same optimum whichever of the two such a pass goes to.
"""

from functools import cache, lru_cache
from itertools import combinations

import numpy as np

from rubi_envs.grid.engine import OPPOSITE, PASS, RIGHT, STAY, play
from rubi_envs.grid.generators.corridors import CREW, Corridors, connect, empty_corridors
from rubi_envs.jit.decorators import Array, kernel


@lru_cache(256)
def most_deliveries(length: int, steps: int, way_on: int = RIGHT) -> Array:
    """The most loads that three agents can deliver, as an array by their three starts, in rising order.

    Args:
        length: How many cells the corridor has, with its depot, which is cell 0, and its goal.
        steps: The horizon.
        way_on: The direction in which it runs.
    """
    places, successors, rewards = _transitions(length, way_on)
    best = np.zeros((length,) * CREW, np.int64)
    best[tuple(places.T)] = _best_returns(successors, rewards, steps)[:: 2**CREW]
    return best


@cache
def _transitions(length: int, way_on: int) -> tuple[Array, Array, Array]:
    """All sets of places; and by state and joint action, the next state and the reward.

    The state `8 * k + loads` has the agents at `places[k]`, with a bit of `loads` for each.
    """
    places = np.array(list(combinations(range(length), CREW)))
    numbers = np.zeros((length,) * CREW, np.int64)
    numbers[tuple(places.T)] = np.arange(len(places))
    corridor = empty_corridors(1, 1)
    corridor.spots["way_on"][..., : length - 1], corridor.spots["way_back"][..., 1:] = way_on, OPPOSITE[way_on]
    joint = np.array([STAY, way_on, OPPOSITE[way_on], PASS])[np.indices((4,) * CREW).reshape(CREW, -1).T].copy()
    return places, *_try_all(corridor, length, places, numbers, joint)


@kernel
def _try_all(corridor: Corridors, length: int, places: Array, numbers: Array, joint: Array) -> tuple[Array, Array]:
    cells, world, agents = corridor.cells[0, 0], corridor.worlds[0, 0], corridor.agents[0, 0]
    connect(cells, corridor.spots[0, 0], length)
    successors = np.zeros((len(places) << CREW, len(joint)), np.int32)
    rewards = np.zeros_like(successors)
    for state in range(len(successors)):
        for choice, actions in enumerate(joint):
            for member, agent in enumerate(agents):
                agent.cell, agent.loaded = places[state >> CREW, member], state >> member & 1
            world.steps_left = 1
            play(cells, world, agents, actions)
            successors[state, choice] = numbers[agents[0].cell, agents[1].cell, agents[2].cell] << CREW
            for member, agent in enumerate(agents):
                successors[state, choice] += agent.loaded << member
                rewards[state, choice] += agent.reward > 0
    return successors, rewards


@kernel
def _best_returns(successors: Array, rewards: Array, steps: int) -> Array:
    """By state, the most that can be earned in `steps`."""
    values = np.zeros(len(successors), np.int32)
    for _ in range(steps):
        later = values.copy()
        for state in range(len(values)):
            for choice in range(successors.shape[1]):
                values[state] = max(values[state], rewards[state, choice] + later[successors[state, choice]])
    return values
