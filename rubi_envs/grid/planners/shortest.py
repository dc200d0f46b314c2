"""A small layout's shortest episode, by breadth-first search over joint actions."""

import numpy as np

from rubi_envs.core.errors import InputError
from rubi_envs.grid.engine import PASS, copy_world, play, state_code
from rubi_envs.grid.layout import Layout
from rubi_envs.jit.decorators import Array, kernel

MAX_STATES = 2_000_000
MAX_STEPS_TRIED = 200_000_000
UNSOLVABLE, TOO_LARGE = -1, -2


def shortest_episode(layout: str | Layout, passing: bool = True) -> Array:
    """The actions, as steps × agents, of an episode that no other is shorter than.

    Args:
        layout: The map.
        passing: Whether agents may pass loads.
    """
    layout = layout if isinstance(layout, Layout) else Layout(layout)
    options = layout.actions if passing else min(layout.actions, PASS)
    count = len(layout.letters)
    room = min(MAX_STATES, MAX_STEPS_TRIED // options**count, layout.states)
    last = TOO_LARGE
    if layout.states < 2**63 and room:
        joint = np.indices((options,) * count).reshape(count, -1).T.copy()
        worlds, agents = layout.start(room + 1, 2**62)
        came_from = np.zeros((room + 1, 2), np.int64)
        last = _search(layout.cells.copy(), worlds, agents, joint, came_from)
    if last == TOO_LARGE:
        raise InputError(f"the layout is too large to solve: with {count} agents the limit is {room:,} states")
    if last == UNSOLVABLE:
        raise InputError(
            "the layout cannot be solved: its agents are in each other's way, or too few to hold its doors"
        )
    script = []
    while last:
        last, action = came_from[last]
        script.append(joint[action])
    return np.array(script[::-1])


@kernel
def _search(cells: Array, worlds: Array, agents: Array, joint: Array, came_from: Array) -> int:
    """List the states in order of distance, each with the state and joint action before it. Return a solved one."""
    seen = {state_code(cells, worlds[0], agents[0])}
    state, found = 0, 1
    while state < found:
        for action in range(len(joint)):
            if found == len(worlds):
                return TOO_LARGE
            copy_world(worlds[state], agents[state], worlds[found], agents[found])
            play(cells, worlds[found], agents[found], joint[action])
            came_from[found, 0], came_from[found, 1] = state, action
            if worlds[found].solved:
                return found
            code = state_code(cells, worlds[found], agents[found])
            if code not in seen:
                seen.add(code)
                found += 1
        state += 1
    return UNSOLVABLE
