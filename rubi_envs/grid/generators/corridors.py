"""Maps of corridors: in each tile, one that winds from a depot to a goal, and never touches itself."""

from typing import NamedTuple

import numpy as np

from rubi_envs.grid.engine import AGENT, CELL, LOADS, NOWHERE, OPPOSITE, STAY, UP, WORLD
from rubi_envs.grid.generators.tiles import Tiles, below, is_test_shape
from rubi_envs.jit.decorators import Array, inlined, kernel, lean_kernel
from rubi_envs.jit.executor import SKIP, Span

CREW = 3
SHORTEST, LONGEST = 6, 10
SIDE = 6
"""Of a tile. Its last row and column are wall."""
SPOT = np.dtype([("row", np.int16), ("column", np.int16), ("way_on", np.int8), ("way_back", np.int8)])

# While a corridor is drawn, its tile is a board of 8 × 8 bits, with a margin all round.
_SHIFTS = np.array([0, -8, 8, -1, 1])
_INSIDE = sum(1 << 8 * row + column for row in range(1, SIDE) for column in range(1, SIDE))


class Corridors(NamedTuple):
    """The state of a batch of corridors. Every array starts with the axes worlds × corridors.

    No one can leave a corridor, so the engine plays each as a world of its own, in which cell 0 is the depot.

    Attributes:
        agents: By member of the crew, the engine's records.
        cells: By cell, the engine's records.
        spots: By cell, where it is on the map, and the moves towards the goal and the depot; STAY at an end.
        lengths: How many cells there are.
        starts: By member of the crew, its first cell.
        delivered: The loads so far.
    """

    worlds: Array
    agents: Array
    cells: Array
    spots: Array
    lengths: Array
    starts: Array
    delivered: Array


def empty_corridors(worlds: int, corridors: int) -> Corridors:
    """Room for `worlds` maps of `corridors` each."""
    shape = worlds, corridors
    records = np.zeros(shape, WORLD)
    records["has_depot"] = records["open_ended"] = True
    records["in_depot"] = records["undelivered"] = LOADS
    return Corridors(
        records,
        np.zeros((*shape, CREW), AGENT),
        np.zeros((*shape, LONGEST), CELL),
        np.zeros((*shape, LONGEST), SPOT),
        np.zeros(shape, np.int64),
        np.zeros((*shape, CREW), np.int64),
        np.zeros(shape, np.int64),
    )


@kernel
def draw_crews(corridors: int) -> Array:
    """Corridors × 3 numbers of agents: a shuffle that depends on nothing but how many there are."""
    numbers, rng_states = np.arange(CREW * corridors), np.full(1, corridors, np.uint64)
    for last in range(len(numbers) - 1, 0, -1):
        other = below(rng_states, 0, last + 1)
        numbers[last], numbers[other] = numbers[other], numbers[last]
    return numbers.reshape(corridors, CREW)


@lean_kernel
def generate(
    span: Span,
    tiles: Tiles,
    corridors: Corridors,
    crews: Array,
    worlds: Array,
    rng_states: Array,
    test: bool,
    absent: Array,
) -> None:
    """Give each of `worlds` a new map, of test shapes or of the others, and take out the agents that are `absent`."""
    for world in worlds[span.first : span.last]:
        if world == SKIP:
            continue
        for tile in range(tiles.number):
            length = SHORTEST + below(rng_states, world, LONGEST - SHORTEST + 1)
            spots = corridors.spots[world, tile]
            shape = 0
            while not shape or is_test_shape(shape) != test:
                shape = _wind(spots, length, rng_states, world)
            for cell in range(length):
                spots[cell].row += tile // tiles.columns * SIDE
                spots[cell].column += tile % tiles.columns * SIDE
            connect(corridors.cells[world, tile], spots, length)
            corridors.lengths[world, tile], corridors.delivered[world, tile] = length, 0
            taken = 0
            for member, agent in enumerate(corridors.agents[world, tile]):
                start = below(rng_states, world, length)
                while taken >> start & 1:
                    start = below(rng_states, world, length)
                taken |= 1 << start
                corridors.starts[world, tile, member] = start
                agent.cell = NOWHERE if absent[world, crews[tile, member]] else start
                agent.loaded, agent.reward, agent.effective_action, agent.caused_change = False, 0.0, STAY, 0


@inlined
def connect(cells: Array, spots: Array, length: int) -> None:
    """Fill in the engine's records of a corridor of `length` cells, from the ways in its `spots`."""
    for cell in range(length):
        for action in range(len(OPPOSITE)):
            cells[cell].leads_to[action] = cell
        cells[cell].leads_to[spots[cell].way_on] = cell + (cell < length - 1)
        cells[cell].leads_to[spots[cell].way_back] = cell - (cell > 0)
        cells[cell].depot, cells[cell].goal = cell == 0, cell == length - 1


@inlined
def _wind(spots: Array, length: int, rng_states: Array, world: int) -> int:
    """Walk at random through a tile, into `spots`. Return the board of the cells taken, or 0 at a dead end."""
    here = 8 * (1 + below(rng_states, world, SIDE - 1)) + 1 + below(rng_states, world, SIDE - 1)
    board, free, way = 0, _INSIDE, STAY
    for cell in range(length):
        board |= 1 << here
        free &= ~board
        spots[cell].row, spots[cell].column = here // 8 - 1, here % 8 - 1
        spots[cell].way_back, spots[cell].way_on = OPPOSITE[way], STAY
        if cell < length - 1:
            around = (1 << (here - 8)) | (1 << (here + 8)) | (1 << (here - 1)) | (1 << (here + 1))
            if not around & free:
                return 0
            way = STAY
            while not free & (1 << (here + _SHIFTS[way])):
                way = UP + below(rng_states, world, 4)
            spots[cell].way_on, here, free = way, here + _SHIFTS[way], free & ~around
    return board
