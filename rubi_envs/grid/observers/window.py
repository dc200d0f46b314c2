"""What an agent of DeepVaults sees: a square window around it, and nothing else but the time."""

import numpy as np
from gymnasium import spaces

from rubi_envs.grid.engine import NO_ONE, NOWHERE
from rubi_envs.grid.generators.vaults import DOOR, GOAL, PLATE, WALL, Floors, Site
from rubi_envs.jit.decorators import Array, Sized, at, inlined, lean_kernel
from rubi_envs.jit.executor import SKIP, Executor, Span

WALLS, SHUT_DOORS, PLATES, GOALS, AGENTS = range(5)
LAYERS = 5


class Window:
    """Five layers of flags, each row by row: walls, shut doors, plates, unclaimed goals and agents. Then the time left.

    Args:
        view: How many cells an agent sees in each direction. The map's border must be as wide.
    """

    def __init__(self, view: int) -> None:
        self._side = (True,) * (2 * view + 1)
        self.size = LAYERS * len(self._side) ** 2 + 1
        self.space = spaces.Box(0, 1, (self.size,))

    def look(self, executor: Executor, site: Site, floors: Floors, worlds: Array, max_cycles: int, seen: Array) -> None:
        """For each of `worlds` that is not SKIP, write what its agents see to the row of `seen` in the same place."""
        scratch = executor.empty((executor.spans(len(worlds)), LAYERS, len(site.places)), np.float32)
        executor.run(_observe, len(worlds), floors, worlds, max_cycles, site.width, self._side, scratch, seen)


@lean_kernel
def _observe(
    span: Span, floors: Floors, worlds: Array, max_cycles: int, width: int, side: Sized, scratch: Array, seen: Array
) -> None:
    layers = scratch[span.number]
    for place in range(span.first, span.last):
        world = worlds[place]
        if world == SKIP:
            continue
        _paint(floors, world, layers)
        for number, agent in enumerate(floors.agents[world]):
            numbers = seen[place, number]
            if agent.cell == NOWHERE:
                numbers[:] = 0
                continue
            corner = agent.cell - len(side) // 2 * (width + 1)
            for layer in range(LAYERS):
                for row in range(len(side)):
                    start, first_cell = (layer * len(side) + row) * len(side), corner + row * width
                    for column in range(len(side)):
                        numbers[at(start, column)] = layers[layer, at(first_cell, column)]
            numbers[-1] = floors.worlds[world, 0].steps_left / max_cycles


@inlined
def _paint(floors: Floors, world: int, layers: Array) -> None:
    """Fill in `layers` for the whole map of one `world`."""
    scenery, occupants = floors.scenery[world], floors.occupants[world]
    for layer, kind in ((WALLS, WALL), (SHUT_DOORS, DOOR), (PLATES, PLATE), (GOALS, GOAL)):
        for cell in range(len(scenery)):
            layers[layer, cell] = scenery[cell] == kind
    for cell in range(len(scenery)):
        layers[AGENTS, cell] = occupants[cell] != NO_ONE
    for landmarks in floors.landmarks[world]:
        layers[GOALS, landmarks[-1]] = floors.cells[world, landmarks[-1]].goal
        for door in range(0, len(landmarks) - 1, 2):
            layers[SHUT_DOORS, landmarks[door]] = occupants[landmarks[door + 1]] == NO_ONE
