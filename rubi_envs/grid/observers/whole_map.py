"""What agents see on a layout: everything."""

from typing import Any

import numpy as np

from rubi_envs.grid.engine import LOADS, NOWHERE, Record
from rubi_envs.grid.layout import Parts
from rubi_envs.jit.decorators import Array, at, inlined, lean_kernel
from rubi_envs.jit.executor import Span


def sizes(agents: int, doors: int, has_depot: bool) -> tuple[int, int]:
    """How many numbers describe one agent, and the whole state."""
    return 2 + has_depot, agents * (2 + has_depot) + doors + has_depot


@inlined
def observe(cells: Array, world: Record, agents: Array, doors: int, has_depot: bool, seen: Array) -> None:
    """Fill in each agent's row: every agent's part, the doors, the loads in the depot, its own part, and who it is."""
    each = 2 + has_depot
    after_agents = each * len(agents)
    own = after_agents + doors + has_depot
    for number, agent in enumerate(agents):
        part = cells[agent.cell].down, cells[agent.cell].across, np.float32(agent.loaded)
        for observer in range(len(agents)):
            _describe(part, has_depot, seen[observer], each * number)
            seen[observer, at(own + each, number)] = observer == number
        _describe(part, has_depot, seen[number], own)
    open_doors, in_depot = world.open_doors, np.float32(world.in_depot) / np.float32(LOADS)
    if world.has_plates:
        for agent in agents:
            if agent.cell != NOWHERE:
                open_doors |= cells[agent.cell].holds
    for observer in range(len(agents)):
        for door in range(doors):
            seen[observer, at(after_agents, door)] = (open_doors >> door) & 1
        if has_depot:
            seen[observer, at(after_agents, doors)] = in_depot


@inlined
def _describe(part: tuple[Any, Any, Any], has_depot: bool, row: Array, place: int) -> None:
    row[at(place, 0)], row[at(place, 1)] = part[0], part[1]
    if has_depot:
        row[at(place, 2)] = part[2]


@lean_kernel
def observe_all(span: Span, maps: Array, worlds: Array, agents: Array, parts: Parts, seen: Array) -> None:
    """`observe` for the worlds of `span`, into worlds × agents × numbers."""
    for world in range(span.first, span.last):
        observe(maps[0], worlds[world], agents[world], len(parts.doors), len(parts.depot) > 0, seen[world])
