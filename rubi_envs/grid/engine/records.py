"""What the engine works on: a world is one WORLD record and a row of AGENT records, on a map of CELL records."""

from typing import Any

import numpy as np

from rubi_envs.jit.decorators import Array, inlined

STAY, UP, DOWN, LEFT, RIGHT, PASS = range(6)
MOVES = {UP: (-1, 0), DOWN: (1, 0), LEFT: (0, -1), RIGHT: (0, 1)}
OPPOSITE = np.array([STAY, DOWN, UP, RIGHT, LEFT, STAY])
"""By action, the move that undoes it."""
LOADS = 5
NOWHERE = NO_ONE = -1

CELL = np.dtype(
    [
        ("leads_to", np.int32, 6),  # By action; the cell itself where a wall is in the way.
        ("door", np.int16),  # The bit of a door that a switch opens, and the same on that switch.
        ("switch", np.int16),
        ("holds", np.int16),  # On a plate, the bit of the door that it holds open.
        ("mark", np.uint16),  # The engine's scratch space: the number of an agent, which may be out of date.
        ("plate", np.int32),  # On a door that plates hold open, the first of them; on each, the next, or NOWHERE.
        ("guarded", np.uint8),  # On such a door, a bit for each move that enters it only while it is held open.
        ("goal", np.bool_),
        ("depot", np.bool_),
        ("down", np.float32),  # Row and column, from 0 to 1.
        ("across", np.float32),
    ],
    align=True,
)
WORLD = np.dtype(
    [
        ("steps_left", np.int64),
        ("open_doors", np.int16),  # Those that switches have opened.
        ("in_depot", np.int8),
        ("undelivered", np.int8),
        ("has_depot", np.bool_),
        ("has_plates", np.bool_),
        ("open_ended", np.bool_),  # Only the clock ends it: a goal is used up by its claim, and a depot never is.
        ("solved", np.bool_),
    ],
    align=True,
)
AGENT = np.dtype(
    [
        ("reward", np.float64),  # These three describe the last step.
        ("effective_action", np.int32),
        ("caused_change", np.int32),
        ("cell", np.int32),  # NOWHERE for an absent agent.
        ("target", np.int32),  # Within a step: the cell that it wants, then the agent that it passes to.
        ("loaded", np.bool_),
        ("blocked", np.bool_),  # Scratch space, like the next.
        ("offers", np.int8),
    ],
    align=True,
)
Record = Any


@inlined
def state_code(cells: Array, world: Record, agents: Array) -> int:
    """A number for a state, its clock apart. It is unique if `Layout.states` fits in 63 bits."""
    code = (np.int64(world.open_doors) * (LOADS + 1) + world.in_depot) * (LOADS + 1) + world.undelivered
    for agent in agents:
        code = (code * len(cells) + agent.cell) * 2 + agent.loaded
    return code


@inlined
def copy_world(world: Record, agents: Array, to_world: Record, to_agents: Array) -> None:
    """Copy a `world` and its `agents` over the other two."""
    to_world.steps_left, to_world.open_doors, to_world.solved = world.steps_left, world.open_doors, world.solved
    to_world.has_depot, to_world.in_depot, to_world.undelivered = world.has_depot, world.in_depot, world.undelivered
    to_world.has_plates, to_world.open_ended = world.has_plates, world.open_ended
    for number in range(len(agents)):
        to_agents[number] = agents[number]
