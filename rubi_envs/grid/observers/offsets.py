"""What an agent of Vaults sees: the walls around it, and the way to a vault and to its nearest teammates."""

import numpy as np
from gymnasium import spaces

from rubi_envs.grid.engine import NO_ONE, NOWHERE, Record
from rubi_envs.grid.generators.vaults import WALL, Floors, Site
from rubi_envs.jit.decorators import Array, Sized, at, inlined, lean_kernel
from rubi_envs.jit.executor import SKIP, Executor, Span

TIME, IN_TILE, OWN_VAULT, ANY_VAULT, NEIGHBOURS, LANDMARKS = 0, 1, 3, 4, 5, 9
"""Where each part starts. After the landmarks come the doors, the teammates and the walls."""
FAR = 1 << 40
FARTHEST = 32
"""No offset is longer, since it stays within two tiles."""
SQUASHED = np.array([cells / (abs(cells) + 1) for cells in range(-FARTHEST, FARTHEST + 1)], np.float32)


class Offsets:
    """docs/ladder.md lists the numbers. An offset of x cells is x ÷ (|x| + 1), so that the last steps stand out.

    Args:
        depth: How many doors a vault has.
        view: How many cells of wall an agent sees in each direction. The map's border must be as wide.
    """

    def __init__(self, depth: int, view: int) -> None:
        self._sizes = (True,) * depth, (True,) * (2 * view + 1)
        doors, teammates, walls = part_starts.py_func(depth)  # type: ignore[attr-defined]
        low = np.zeros(walls + (2 * view + 1) ** 2, np.float32)
        low[IN_TILE:OWN_VAULT] = low[LANDMARKS:doors] = low[teammates + 1 : walls : 3] = -1
        low[teammates + 2 : walls : 3] = -1
        self.space, self.size = spaces.Box(low, np.ones_like(low)), len(low)

    def look(self, executor: Executor, site: Site, floors: Floors, worlds: Array, max_cycles: int, seen: Array) -> None:
        """For each of `worlds` that is not SKIP, write what its agents see to the row of `seen` in the same place."""
        scratch = executor.empty((executor.spans(len(worlds)), 3, seen.shape[1]), np.int64)
        executor.run(_observe, len(worlds), site, floors, worlds, max_cycles, self._sizes, scratch, seen)


@inlined
def part_starts(depth: int) -> tuple[int, int, int]:
    """Where the doors, the teammates and the walls start, for vaults of `depth` doors."""
    doors = LANDMARKS + 2 * (2 * depth + 1)
    return doors, doors + depth, doors + depth + 3 * (depth + 1)


@lean_kernel
def _observe(
    span: Span,
    site: Site,
    floors: Floors,
    worlds: Array,
    max_cycles: int,
    sizes: tuple[Sized, Sized],
    scratch: Array,
    seen: Array,
) -> None:
    depth, window = len(sizes[0]), len(sizes[1])
    doors, teammates, walls = part_starts(depth)
    first_in_tile, next_in_tile, unclaimed = scratch[span.number, 0], scratch[span.number, 1], scratch[span.number, 2]
    for place in range(span.first, span.last):
        world = worlds[place]
        if world == SKIP:
            continue
        agents, occupants, scenery = floors.agents[world], floors.occupants[world], floors.scenery[world]
        time_left = floors.worlds[world, 0].steps_left / max_cycles
        _sort_into_tiles(site, floors, world, first_in_tile, next_in_tile, unclaimed)
        for number, agent in enumerate(agents):
            numbers, cell = seen[place, number], agent.cell
            if cell == NOWHERE:
                numbers[:] = 0
                continue
            for empty in range(LANDMARKS, walls):
                numbers[empty] = 0
            here = site.places[at(cell, 0)]
            vault = (
                here.tile if unclaimed[here.tile] else _nearest_vault(site, floors.landmarks[world], unclaimed, here)
            )
            numbers[TIME], numbers[OWN_VAULT], numbers[ANY_VAULT] = time_left, vault == here.tile, vault != NOWHERE
            numbers[IN_TILE], numbers[IN_TILE + 1] = here.down, here.across
            for way, step in enumerate((-site.width, site.width, -1, 1)):
                numbers[NEIGHBOURS + way] = occupants[at(cell + step, 0)] != NO_ONE
            if vault != NOWHERE:
                landmarks = floors.landmarks[world, vault]
                for mark in range(2 * depth + 1):
                    _offset(here, site.places[at(landmarks[mark], 0)], numbers, LANDMARKS + 2 * mark)
                for door in range(depth):
                    numbers[doors + door] = occupants[at(landmarks[2 * door + 1], 0)] != NO_ONE
            rank = _rank(here, here, cell)
            for slot in range(depth + 1):
                rank = _next_nearest(site, agents, here, first_in_tile[here.tile], next_in_tile, rank)
                if rank == FAR:
                    break
                numbers[teammates + 3 * slot] = 1
                _offset(here, site.places[rank & 0xFFFFFF], numbers, teammates + 3 * slot + 1)
            corner = cell - window // 2 * (site.width + 1)
            for row in range(window):
                for column in range(window):
                    numbers[walls + row * window + column] = scenery[at(corner + row * site.width, column)] == WALL


@inlined
def _sort_into_tiles(
    site: Site, floors: Floors, world: int, first_in_tile: Array, next_in_tile: Array, unclaimed: Array
) -> None:
    """Link each tile's agents into a list, and note whose vault is `unclaimed`."""
    for tile in range(site.tiles.number):
        first_in_tile[tile], unclaimed[tile] = NO_ONE, floors.cells[world, floors.landmarks[world, tile, -1]].goal
    for number, agent in enumerate(floors.agents[world]):
        if agent.cell != NOWHERE:
            tile = site.places[agent.cell].tile
            next_in_tile[number], first_in_tile[tile] = first_in_tile[tile], number


@inlined
def _rank(here: Record, there: Record, tie_breaker: int) -> int:
    """Lower for a nearer place, in rows plus columns. The last 24 bits hold `tie_breaker`."""
    return (abs(there.row - here.row) + abs(there.column - here.column)) << 24 | tie_breaker


@inlined
def _nearest_vault(site: Site, landmarks: Array, unclaimed: Array, here: Record) -> int:
    """Among the tiles around, the one with the unclaimed vault whose outer door is nearest; or NOWHERE."""
    best = FAR
    for tile in site.around[here.tile]:
        if unclaimed[at(tile, 0)]:
            best = min(best, _rank(here, site.places[at(landmarks[tile, 0], 0)], tile))
    return best & 0xFFFFFF if best < FAR else NOWHERE


@inlined
def _next_nearest(site: Site, agents: Array, here: Record, other: int, next_in_tile: Array, last: int) -> int:
    """The least rank above `last` in the list that starts with the agent `other`; or FAR."""
    best = FAR
    while other != NO_ONE:
        cell = agents[at(other, 0)].cell
        rank = _rank(here, site.places[at(cell, 0)], cell)
        best, other = min(best, rank if rank > last else FAR), next_in_tile[at(other, 0)]
    return best


@inlined
def _offset(here: Record, there: Record, numbers: Array, first: int) -> None:
    numbers[first] = SQUASHED[at(there.row - here.row + FARTHEST, 0)]
    numbers[first + 1] = SQUASHED[at(there.column - here.column + FARTHEST, 0)]
