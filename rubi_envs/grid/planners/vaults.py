"""The scripted policy of Vaults, at any depth.

Each agent rebuilds its tile from what it sees, so a tile's crew agree on a plan. The doors cut the tile into zones.
While too few have gone on from a zone, whoever in it is nearest to its plate holds that, and the others go through its
door. The nearest agent is never blocked, since anyone in its way would be nearer, so every vault gets claimed.
"""

from typing import Any

import numpy as np

from rubi_envs.grid.engine import RIGHT, STAY, UP
from rubi_envs.grid.observers.offsets import IN_TILE, LANDMARKS, OWN_VAULT, Offsets, part_starts
from rubi_envs.grid.planners.scripted import ScriptedPolicy
from rubi_envs.jit.decorators import Array, inlined, kernel
from rubi_envs.jit.executor import Executor

UNREACHED, BARRED = 1000, 2000


class VaultsPolicy(ScriptedPolicy):
    """Claims each vault with the agents that start in its tile. With `offsets=False` it reads the task's state.

    Args:
        task: The batch or PettingZoo environment that it is for.
    """

    def __init__(self, task: Any) -> None:
        super().__init__(task)
        if not self.task.offsets:
            self.better_view = self._offsets

    def choose(self, seen: Array) -> Array:
        return _choose_all(seen, self.task.depth)

    def _offsets(self, worlds: Array) -> Array:
        task, observer = self.task, Offsets(self.task.depth, 1)
        seen = np.empty((len(worlds), len(task.possible_agents), observer.size), np.float32)
        observer.look(Executor(), task.site, task.floors, worlds, task.max_cycles, seen)
        return seen


@kernel
def _choose_all(seen: Array, depth: int) -> Array:
    """Cells are numbered row by row within the tile, with one barred cell all round."""
    width = 2 * depth + 7
    actions, landmarks = np.zeros(len(seen), np.int64), np.empty(2 * depth + 1, np.int64)
    crew, floor, queue = np.empty(depth + 2, np.int64), np.empty(width**2, np.int64), np.empty(width**2, np.int64)
    distances, steps = np.empty((3, width**2), np.int64), np.array([0, -width, width, -1, 1])
    for agent, numbers in enumerate(seen):
        if numbers[OWN_VAULT]:
            size = _read_tile(numbers, width, landmarks, crew)
            _lay_floor(landmarks, width, floor)
            actions[agent] = _plan(floor, steps, landmarks, crew[:size], distances, queue)
    return actions


@inlined
def _read_tile(numbers: Array, width: int, landmarks: Array, crew: Array) -> int:
    """Fill in the cells of the `landmarks` and of the `crew`, the agent's own first. Return the crew's size."""
    half, teammates, size = width // 2 - 1, part_starts(len(landmarks) // 2)[1], 1
    row, column = 1 + round((numbers[IN_TILE] + 1) * half), 1 + round((numbers[IN_TILE + 1] + 1) * half)
    crew[0] = _clipped(row, column, width)
    for mark in range(len(landmarks)):
        landmarks[mark] = _cell(row, column, numbers, LANDMARKS + 2 * mark, width)
    while size < len(crew) and numbers[teammates + 3 * (size - 1)]:
        crew[size] = _cell(row, column, numbers, teammates + 3 * size - 2, width)
        size += 1
    return size


@inlined
def _cell(row: int, column: int, numbers: Array, offset: int, width: int) -> int:
    """The cell at the offset that starts at `numbers[offset]`."""
    down, across = numbers[offset], numbers[offset + 1]
    return _clipped(row + round(down / (1 - abs(down))), column + round(across / (1 - abs(across))), width)


@inlined
def _clipped(row: int, column: int, width: int) -> int:
    """The nearest cell of the tile, so that no numbers can lead outside the arrays."""
    return min(max(row, 1), width - 2) * width + min(max(column, 1), width - 2)


@inlined
def _lay_floor(landmarks: Array, width: int, floor: Array) -> None:
    """Mark each cell UNREACHED or BARRED. A vault's walls are the rectangle around all that is inside it."""
    top, bottom, left, right = width, 0, width, 0
    for cell in landmarks[2:]:
        top, bottom = min(top, cell // width - 1), max(bottom, cell // width + 1)
        left, right = min(left, cell % width - 1), max(right, cell % width + 1)
    door, goal = landmarks[0], landmarks[-1]
    floor[:] = BARRED
    for row in range(1, width - 1):
        for column in range(1, width - 1):
            if not (top <= row <= bottom and left <= column <= right):
                floor[row * width + column] = UNREACHED
    for cell in range(min(door, goal), max(door, goal) + 1, 1 if door // width == goal // width else width):
        floor[cell] = UNREACHED
    for cell in landmarks:
        floor[cell] = UNREACHED


@inlined
def _plan(floor: Array, steps: Array, landmarks: Array, crew: Array, distances: Array, queue: Array) -> int:
    """The action of the agent on `crew[0]`."""
    depth, own, to_goal, to_plate, to_door = len(landmarks) // 2, crew[0], distances[0], distances[1], distances[2]
    _measure(floor, steps, landmarks[-1], 0, to_goal, queue)
    zone = _zone(to_goal, landmarks, own)
    if zone == depth:
        return _towards(to_goal, steps, own)
    door, plate = landmarks[2 * zone], landmarks[2 * zone + 1]
    _measure(floor, steps, plate, 0, to_plate, queue)
    holder, gone_on = own, 0
    for cell in crew:
        gone_on += _zone(to_goal, landmarks, cell) > zone
        if _zone(to_goal, landmarks, cell) == zone and (to_plate[cell], cell) < (to_plate[holder], holder):
            holder = cell
    if gone_on >= depth - zone:
        return STAY
    if holder == own:
        return _towards(to_plate, steps, own)
    _measure(floor, steps, door, plate, to_door, queue)
    action = _towards(to_door, steps, own)
    # Two who want one cell would both stay, so the holder goes first, and then whoever is nearer to the door.
    for cell in crew:
        way = to_plate if cell == holder else to_door
        first = cell == holder or (_zone(to_goal, landmarks, cell) == zone and (way[cell], cell) < (way[own], own))
        if first and cell + steps[_towards(way, steps, cell)] == own + steps[action]:
            return STAY
    return action


@inlined
def _zone(to_goal: Array, landmarks: Array, cell: int) -> int:
    """How many doors an agent on `cell` has entered."""
    zone = 0
    for door in landmarks[:-1:2]:
        zone += to_goal[cell] <= to_goal[door]
    return zone


@inlined
def _measure(floor: Array, steps: Array, target: int, avoided: int, distances: Array, queue: Array) -> None:
    """Fill in each cell's `distances` to `target`, by ways that do not cross the cell `avoided`."""
    for cell in range(len(floor)):
        distances[cell] = floor[cell]
    distances[avoided], distances[target], queue[0] = BARRED, 0, target
    done, listed = 0, 1
    while done < listed:
        for way in range(UP, RIGHT + 1):
            beside = queue[done] + steps[way]
            if distances[beside] == UNREACHED:
                distances[beside], queue[listed] = distances[queue[done]] + 1, beside
                listed += 1
        done += 1


@inlined
def _towards(distances: Array, steps: Array, cell: int) -> int:
    for way in range(UP, RIGHT + 1):
        if distances[cell + steps[way]] < distances[cell]:
            return way
    return STAY
