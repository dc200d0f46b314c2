"""Maps of vaults: an open floor, with a vault in each tile. With the doors a and b, and their plates r and s:

.r.....     .........
.......     ..#####..
..#a#..     .r#s###..
..#G#..     ..a.bG#..
..###..     ..#####..
"""

from typing import NamedTuple

import numpy as np

from rubi_envs.grid.engine import AGENT, CELL, MOVES, NO_ONE, NOWHERE, OPPOSITE, RIGHT, UP, WORLD, Record
from rubi_envs.grid.generators.tiles import Tiles, arrange, below, is_test_shape
from rubi_envs.jit.decorators import Array, inlined, lean_kernel
from rubi_envs.jit.executor import SKIP, Span

FLOOR, WALL, DOOR, PLATE, GOAL = range(5)
NEAREST_PLATE, FARTHEST_PLATE = 2, 4
"""In rows plus columns from the outer door. From next to it, an agent could let itself in."""
ANYWHERE = 1000
STEPS = np.array([(0, 0), *MOVES.values()])
PLACE = np.dtype(
    [("row", np.int16), ("column", np.int16), ("tile", np.int32), ("down", np.float32), ("across", np.float32)]
)


class Site(NamedTuple):
    """What all maps of one size share. Cells are numbered row by row, with `border` cells of wall all round.

    Attributes:
        places: By cell, its row and column without that border, its tile, and where it is in that, from −1 to 1.
        bare_cells: By cell, the CELL record of a floor with no vaults.
        bare_scenery: By cell, FLOOR or WALL.
        corners: By tile, its top left cell.
        around: By tile, the eight next to it; itself in the place of any that is missing.
    """

    places: Array
    bare_cells: Array
    bare_scenery: Array
    corners: Array
    around: Array
    width: int
    tiles: Tiles


class Floors(NamedTuple):
    """The state of a batch of vaults. Every array starts with the axis of worlds.

    Attributes:
        worlds: A row of one WORLD record.
        cells: By cell, the engine's records. A goal that has been claimed is no longer a `goal` there.
        scenery: By cell, FLOOR, WALL, DOOR, PLATE or GOAL.
        occupants: By cell, the number of the agent on it, or NO_ONE.
        landmarks: By vault, the cells of each door and its plate, from the outermost in, and then of the goal.
    """

    worlds: Array
    agents: Array
    cells: Array
    scenery: Array
    occupants: Array
    landmarks: Array


def site_for(vaults: int, depth: int, border: int) -> Site:
    """The ground for `vaults` of `depth` doors each, with a `border` of wall."""
    tiles = arrange(vaults, 2 * depth + 5)
    height, width = np.add(tiles.shape, 2 * border).tolist()
    rows, columns = np.indices((height, width)).reshape(2, -1) - border
    tile = rows // tiles.side * tiles.columns + columns // tiles.side
    is_floor = (rows >= 0) & (columns >= 0) & (columns < tiles.shape[1]) & (tile < vaults)
    places, cells, numbers = np.zeros(len(rows), PLACE), np.zeros(len(rows), CELL), np.arange(len(rows))
    places["row"], places["column"], places["tile"] = rows, columns, tile
    places["down"], places["across"] = np.array([rows, columns]) % tiles.side / (tiles.side // 2) - 1
    cells["leads_to"], floor = numbers[:, None], numbers[is_floor]
    for action, (down, across) in MOVES.items():
        beside = floor + down * width + across
        cells["leads_to"][floor, action] = np.where(is_floor[beside], beside, floor)
    corners = numbers[is_floor & (rows % tiles.side == 0) & (columns % tiles.side == 0)]
    return Site(places, cells, np.where(is_floor, FLOOR, WALL).astype(np.uint8), corners, _around(tiles), width, tiles)


def _around(tiles: Tiles) -> Array:
    own = np.arange(tiles.number)[:, None]
    downs, acrosses = np.delete(np.indices((3, 3)).reshape(2, -1) - 1, 4, axis=1)
    columns, beside = own % tiles.columns + acrosses, own + downs * tiles.columns + acrosses
    return np.where((columns >= 0) & (columns < tiles.columns) & (beside >= 0) & (beside < tiles.number), beside, own)


def empty_floors(site: Site, worlds: int, depth: int) -> Floors:
    """Room for `worlds` maps on `site`, with vaults of `depth` doors."""
    records, cells = np.zeros((worlds, 1), WORLD), len(site.places)
    records["has_plates"] = records["open_ended"] = True
    return Floors(
        records,
        np.zeros((worlds, site.tiles.number * (depth + 1)), AGENT),
        np.zeros((worlds, cells), CELL),
        np.tile(site.bare_scenery, (worlds, 1)),
        np.full((worlds, cells), NO_ONE, np.int16),
        np.zeros((worlds, site.tiles.number, 2 * depth + 1), np.int32),
    )


@lean_kernel
def generate(
    span: Span, site: Site, floors: Floors, worlds: Array, rng_states: Array, test: bool, absent: Array
) -> None:
    """Give each of `worlds` a new map, of test shapes or of the others, and take out the agents that are `absent`."""
    crew = floors.agents.shape[1] // site.tiles.number
    for world in worlds[span.first : span.last]:
        if world == SKIP:
            continue
        cells, scenery, occupants = floors.cells[world], floors.scenery[world], floors.occupants[world]
        for cell in range(len(cells)):
            cells[cell], scenery[cell], occupants[cell] = site.bare_cells[cell], site.bare_scenery[cell], NO_ONE
        for tile, corner in enumerate(site.corners):
            landmarks = floors.landmarks[world, tile]
            inward, top, left, height, width = _draw_shape(site, corner, landmarks, rng_states, world, test)
            _build(site, cells, scenery, landmarks, inward, corner + top * site.width + left, height, width)
            reach = _draw_reach(crew - 1, rng_states, world)
            for number in range(tile * crew, (tile + 1) * crew):
                cell = _draw_start(site, corner, scenery, occupants, landmarks, reach, rng_states, world)
                occupants[cell] = number
                floors.agents[world, number].cell = cell
        for number, agent in enumerate(floors.agents[world]):
            agent.reward, agent.effective_action, agent.caused_change = 0.0, 0, 0
            if absent[world, number]:  # Only now, so that the others start where they really do.
                occupants[agent.cell], agent.cell = NO_ONE, NOWHERE


@inlined
def _draw_shape(
    site: Site, corner: int, landmarks: Array, rng_states: Array, world: int, test: bool
) -> tuple[int, int, int, int, int]:
    """Fill in `landmarks`. Return the move that leads in, and the top, left, height and width of the vault's walls."""
    side, depth = site.tiles.side, len(landmarks) // 2
    length, breadth = 2 * depth + 1, 3 + (depth > 1)
    while True:
        inward = UP + below(rng_states, world, 4)
        down, across = STEPS[inward, 0], STEPS[inward, 1]
        height, width = (length, breadth) if down else (breadth, length)
        # The floor goes all round the walls, inside the tile.
        top, left = 1 + below(rng_states, world, side - height - 1), 1 + below(rng_states, world, side - width - 1)
        line = 1 + below(rng_states, world, breadth - 2)
        row = top + (line if across else 0 if down > 0 else height - 1)
        column = left + (line if down else 0 if across > 0 else width - 1)
        plate_row, plate_column = below(rng_states, world, side), below(rng_states, world, side)
        if top <= plate_row < top + height and left <= plate_column < left + width:
            continue
        if not NEAREST_PLATE <= abs(plate_row - row) + abs(plate_column - column) <= FARTHEST_PLATE:
            continue
        if (
            is_test_shape((((inward * 4 + line) * 16 + row) * 16 + column) * 256 + plate_row * 16 + plate_column)
            == test
        ):
            break
    ahead, aside = down * site.width + across, (1 if down else site.width) * (1 if line == 1 else -1)
    door = corner + row * site.width + column
    for inner in range(depth):
        landmarks[2 * inner] = door + 2 * inner * ahead
        landmarks[2 * inner + 1] = door + (2 * inner - 1) * ahead + aside
    landmarks[1], landmarks[-1] = corner + plate_row * site.width + plate_column, door + (2 * depth - 1) * ahead
    return inward, top, left, height, width


@inlined
def _draw_reach(depth: int, rng_states: Array, world: int) -> int:
    """How far from the outer door a crew may start, in rows plus columns.

    Random play all but never claims a deep vault from afar, so a learner needs some crews that start close by.
    """
    extra = below(rng_states, world, 4) if depth > 1 else 3
    return depth + extra if extra < 3 else ANYWHERE


@inlined
def _draw_start(
    site: Site,
    corner: int,
    scenery: Array,
    occupants: Array,
    landmarks: Array,
    reach: int,
    rng_states: Array,
    world: int,
) -> int:
    """A free cell of plain floor within `reach`. Only the one just behind the outer door may be inside the vault."""
    door, goal = site.places[landmarks[0]], site.places[landmarks[-1]]
    while True:
        cell = (
            corner + below(rng_states, world, site.tiles.side) * site.width + below(rng_states, world, site.tiles.side)
        )
        place = site.places[cell]
        distance = _distance(place, door)
        deep_inside = distance > 1 and distance + _distance(place, goal) == _distance(door, goal)
        if scenery[cell] == FLOOR and occupants[cell] == NO_ONE and distance <= reach and not deep_inside:
            return cell


@inlined
def _distance(place: Record, other: Record) -> int:
    return abs(place.row - other.row) + abs(place.column - other.column)


@inlined
def _build(
    site: Site, cells: Array, scenery: Array, landmarks: Array, inward: int, first: int, height: int, width: int
) -> None:
    """Put up a vault whose walls have `first` as their top left cell."""
    for row in range(height):
        for column in range(width):
            scenery[first + row * site.width + column] = WALL
    ahead = STEPS[inward, 0] * site.width + STEPS[inward, 1]
    for number in range(len(landmarks) // 2):
        door, plate = landmarks[2 * number], landmarks[2 * number + 1]
        scenery[door], scenery[door + ahead], scenery[plate] = DOOR, FLOOR, PLATE
        cells[door].guarded, cells[door].plate = 1 << inward, plate
        cells[plate].holds, cells[plate].plate = 1 << number, NOWHERE
    scenery[landmarks[-1]], cells[landmarks[-1]].goal = GOAL, True
    for row in range(height):
        for cell in range(first + row * site.width, first + row * site.width + width):
            if scenery[cell] == WALL:
                for way in range(UP, RIGHT + 1):
                    beside = cell + STEPS[way, 0] * site.width + STEPS[way, 1]
                    cells[beside].leads_to[OPPOSITE[way]] = beside
