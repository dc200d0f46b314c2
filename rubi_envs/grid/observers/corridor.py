"""What an agent of Relay sees: the way on and the way back, and who and what is near it along its corridor."""

import numpy as np
from gymnasium import spaces

from rubi_envs.grid.engine import NOWHERE, STAY, UP
from rubi_envs.grid.generators.corridors import CREW, Corridors
from rubi_envs.jit.decorators import Array, at, clear, lean_kernel
from rubi_envs.jit.executor import SKIP, Executor, Span

TIME, LOAD, POST, WAY_ON, WAY_BACK, CELLS = 0, 1, 2, 5, 9, 13
"""Where each part starts."""
LOADED_AGENT, EMPTY_AGENT, END = range(3)
FLAGS = 3


def cell_flags(distance: int, ahead: bool) -> int:
    """Where the flags start of the cell at `distance`, from 1, towards the goal if `ahead` and else the depot."""
    return CELLS + (2 * (distance - 1) + (not ahead)) * FLAGS


class AlongCorridor:
    """The time left; its load; as one-hots, its post and the ways on and back; and three flags for each cell in view.

    An agent's post is how many of its crew are between it and the depot. Without it, a shared policy could not tell
    helpers from scorers, and what local reward teaches the scorers would carry over to the helpers.

    Args:
        view: How many cells an agent sees in each direction.
    """

    def __init__(self, view: int) -> None:
        self._view, self.size = view, cell_flags(view + 1, True)
        self.space = spaces.Box(0, 1, (self.size,))

    def look(
        self, executor: Executor, corridors: Corridors, crews: Array, worlds: Array, max_cycles: int, seen: Array
    ) -> None:
        """For each of `worlds` that is not SKIP, write what its agents see to the row of `seen` in the same place."""
        executor.run(_observe, len(worlds), corridors, crews, worlds, max_cycles, self._view, seen)


@lean_kernel
def _observe(
    span: Span, corridors: Corridors, crews: Array, worlds: Array, max_cycles: int, view: int, seen: Array
) -> None:
    for place in range(span.first, span.last):
        world = worlds[place]
        if world == SKIP:
            continue
        clear(seen[place])
        time_left = corridors.worlds[world, 0].steps_left / max_cycles
        for tile in range(len(crews)):
            agents, last = corridors.agents[world, tile], corridors.lengths[world, tile] - 1
            for member in range(CREW):
                cell = agents[member].cell
                if cell == NOWHERE:
                    continue
                numbers, spot = seen[place, crews[tile, member]], corridors.spots[world, tile, cell]
                # A flag that does not apply is written to the place of the time, which is written last. Branches
                # here would often be mispredicted.
                numbers[at(WAY_ON - UP + spot.way_on, 0) if spot.way_on != STAY else at(TIME, 0)] = 1
                numbers[at(WAY_BACK - UP + spot.way_back, 0) if spot.way_back != STAY else at(TIME, 0)] = 1
                for there, flag in (
                    (0, END),
                    (last, END),
                    (np.int64(agents[(member + 1) % CREW].cell), EMPTY_AGENT - agents[(member + 1) % CREW].loaded),
                    (np.int64(agents[(member + 2) % CREW].cell), EMPTY_AGENT - agents[(member + 2) % CREW].loaded),
                ):
                    distance = abs(there - cell)
                    in_view = (there != NOWHERE) & (distance > 0) & (distance <= view)
                    numbers[at(in_view * (CELLS + (2 * (distance - 1) + (there < cell)) * FLAGS + flag), 0)] = 1
                starts = corridors.starts[world, tile]
                own = starts[member]
                numbers[at(POST, (starts[0] < own) + (starts[1] < own) + (starts[2] < own))] = 1
                numbers[TIME], numbers[LOAD] = time_left, agents[member].loaded
