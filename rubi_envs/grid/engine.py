"""The rules of the grid tasks. docs/grid-tasks.md states them in words.

A world is one WORLD record and a row of AGENT records, on a map of CELL records.
"""

from typing import Any

import numpy as np

from rubi_envs.jit.decorators import Array, inlined

STAY, UP, DOWN, LEFT, RIGHT, PASS = range(6)
LOADS = 5
NOWHERE = -1

CELL = np.dtype(
    [
        ("leads_to", np.int32, 6),  # By action; the cell itself where a wall is in the way.
        ("door", np.int16),  # The bit of a door, and of the door that a switch opens.
        ("switch", np.int16),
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
        ("open_doors", np.int16),
        ("in_depot", np.int8),
        ("undelivered", np.int8),
        ("has_depot", np.bool_),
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
        ("blocked", np.bool_),
    ],
    align=True,
)
Record = Any


@inlined
def running(world: Record) -> bool:
    return world.steps_left > 0 and not world.solved


@inlined
def play(cells: Array, world: Record, agents: Array, actions: Array) -> None:
    """One step. A world that has ended stays as it is, and pays nothing."""
    for agent in agents:
        agent.reward, agent.effective_action, agent.caused_change = 0.0, STAY, 0
    if not running(world):
        return
    world.steps_left -= 1
    _move(cells, world, agents, actions)
    if world.has_depot:
        _pass_loads(cells, agents, actions)
        _take_and_deliver(cells, world, agents)
    else:
        for agent in agents:
            if agent.cell != NOWHERE and cells[agent.cell].goal:
                agent.reward, world.solved = 1.0, True


@inlined
def _move(cells: Array, world: Record, agents: Array, actions: Array) -> None:
    for number, agent in enumerate(agents):
        agent.target = agent.cell
        if agent.cell != NOWHERE:
            wanted = cells[agent.cell].leads_to[actions[number]]
            agent.target += (cells[wanted].door & ~world.open_doors == 0) * (wanted - agent.cell)
    while _mark_blocked(agents):
        for agent in agents:
            agent.target += agent.blocked * (agent.cell - agent.target)  # A branch here would often be mispredicted.
    was_open = world.open_doors
    for number, agent in enumerate(agents):
        if agent.cell != NOWHERE:
            agent.effective_action = actions[number] * (agent.target != agent.cell)
            agent.cell = agent.target
            agent.caused_change = (cells[agent.cell].switch & ~was_open) != 0
            world.open_doors |= cells[agent.cell].switch


@inlined
def _mark_blocked(agents: Array) -> bool:
    """Mark all movers that clash before any gives way, so that their order does not matter. Return whether any do."""
    clash = False
    for agent in agents:
        wanted_by, swapping = 0, False
        for other in agents:
            wanted_by += other.target == agent.target
            swapping |= (other.target == agent.cell) & (other.cell == agent.target)
        agent.blocked = (agent.target != agent.cell) & ((wanted_by > 1) | swapping)
        clash |= agent.blocked
    return clash


@inlined
def _pass_loads(cells: Array, agents: Array, actions: Array) -> None:
    for number, agent in enumerate(agents):
        agent.target = _receiver(cells, agents, agent.cell) if (actions[number] == PASS) & agent.loaded else NOWHERE
    for agent in agents:
        if agent.target != NOWHERE:
            givers = 0
            for other in agents:
                givers += other.target == agent.target
            if givers == 1:
                agent.loaded, agents[agent.target].loaded = False, True
                agent.effective_action, agent.caused_change = PASS, 1


@inlined
def _receiver(cells: Array, agents: Array, cell: int) -> int:
    for direction in range(UP, RIGHT + 1):
        for number, other in enumerate(agents):
            if other.cell == cells[cell].leads_to[direction] and not other.loaded:
                return number
    return NOWHERE


@inlined
def _take_and_deliver(cells: Array, world: Record, agents: Array) -> None:
    for agent in agents:
        if agent.cell == NOWHERE:
            continue
        if cells[agent.cell].depot & (world.in_depot > 0) & (not agent.loaded):
            agent.loaded = True
            world.in_depot -= 1
        elif cells[agent.cell].goal & agent.loaded:
            agent.loaded, agent.reward = False, 1.0
            world.undelivered -= 1
    world.solved = world.undelivered == 0


@inlined
def state_code(cells: Array, world: Record, agents: Array) -> int:
    """A number for a state, its clock apart. It is unique if `Layout.states` fits in 63 bits."""
    code = (np.int64(world.open_doors) * (LOADS + 1) + world.in_depot) * (LOADS + 1) + world.undelivered
    for agent in agents:
        code = (code * len(cells) + agent.cell) * 2 + agent.loaded
    return code


@inlined
def copy_world(world: Record, agents: Array, to_world: Record, to_agents: Array) -> None:
    to_world.steps_left, to_world.open_doors, to_world.solved = world.steps_left, world.open_doors, world.solved
    to_world.has_depot, to_world.in_depot, to_world.undelivered = world.has_depot, world.in_depot, world.undelivered
    for number in range(len(agents)):
        to_agents[number] = agents[number]
