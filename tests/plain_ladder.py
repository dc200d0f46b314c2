"""The ladder in plain Python. A world is read from `state()`, as docs/ladder.md describes that."""

import math

import numpy as np

from rubi_envs import TASKS, make_batch
from rubi_envs.core.registry import resolved
from tests.plain_grid import MOVES, PLATE_OF, PlainGrid, beside


def tiles_of(count):
    """Rows and columns of tiles."""
    least = math.ceil(math.sqrt(count))
    columns = next((it for it in range(least, count + 1) if count % it == 0 and it <= 2 * count // it), least)
    return math.ceil(count / columns), columns


def places_in(numbers, shape):
    return [tuple(it) for it in np.rint(np.reshape(numbers, (-1, 2)) * shape).astype(int).tolist()]


def distance(place, other):
    return abs(place[0] - other[0]) + abs(place[1] - other[1])


class PlainVaults(PlainGrid):
    def __init__(self, state, agents, depth, absent=None):
        super().__init__("")
        self.depth, self.side, count = depth, 2 * depth + 5, agents // (depth + 1)
        self.columns, shape = tiles_of(count)[1], np.multiply(tiles_of(count), self.side)
        self.places = {k: it for k, it in enumerate(places_in(state[: 2 * agents], shape)) if k != absent}
        self.vaults = [places_in(it[: 4 * depth + 2], shape) for it in state[2 * agents : -1].reshape(count, -1)]
        self.marks = {place: "." for place in np.ndindex(*shape) if self.tile(place) < count}
        self.doors = {}
        for *landmarks, goal in self.vaults:
            (top, left), (bottom, right) = (it([*landmarks[2:], goal], axis=0) for it in (np.min, np.max))
            for row, column in np.ndindex(bottom - top + 3, right - left + 3):
                del self.marks[top - 1 + row, left - 1 + column]
            inward = next(way for way in MOVES if beside(landmarks[-2], way) == goal)
            for letter, door, plate in zip(PLATE_OF, landmarks[::2], landmarks[1::2], strict=False):
                self.marks |= {door: letter, beside(door, inward): ".", plate: PLATE_OF[letter]}
                self.doors[door] = plate, beside(door, inward)
            self.marks[goal] = "G"

    def tile(self, place):
        return place[0] // self.side * self.columns + place[1] // self.side

    def held(self, door):
        return self.doors[door][0] in self.places.values()

    def may_enter(self, place, origin):
        return place in self.marks and (place not in self.doors or self.held(place) or origin == self.doors[place][1])

    def reach_goals(self, agents):
        self.marks |= {self.places[agent]: "." for agent in agents}
        return agents

    def window(self, agent, view):
        row, column = self.places[agent]
        return [(row + r - view, column + c - view) for r, c in np.ndindex(2 * view + 1, 2 * view + 1)]

    def layers(self, agent, view, time_left):
        taken = set(self.places.values())
        flags = [
            (it not in self.marks, it in self.doors and not self.held(it), mark in "rstu", mark == "G", it in taken)
            for it in self.window(agent, view)
            for mark in [self.marks.get(it, "#")]
        ]
        return [*np.transpose(flags).ravel(), time_left]

    def offsets(self, agent, view, time_left):
        here, side, tile = self.places[agent], self.side, self.tile(self.places[agent])

        def offset(place):
            return [cells / (abs(cells) + 1) for cells in np.subtract(place, here).tolist()]

        near = [
            (number != tile, distance(vault[0], here), number)
            for number, vault in enumerate(self.vaults)
            if self.marks[vault[-1]] == "G" and max(abs(np.array(vault[-1]) // side - np.array(here) // side)) <= 1
        ]
        numbers = [
            time_left,
            *(np.array(here) % side / (side // 2) - 1),
            bool(near) and min(near)[2] == tile,
            bool(near),
        ]
        numbers += [beside(here, way) in self.places.values() for way in MOVES]
        if near:
            vault = self.vaults[min(near)[2]]
            numbers += [*np.ravel([offset(it) for it in vault]), *map(self.held, vault[:-1:2])]
        else:
            numbers += [0] * (5 * self.depth + 2)
        mates = sorted((distance(it, here), it) for it in self.places.values() if it != here and self.tile(it) == tile)
        for slot in range(self.depth + 1):
            numbers += [1, *offset(mates[slot][1])] if slot < len(mates) else [0, 0, 0]
        return numbers + [it not in self.marks for it in self.window(agent, view)]

    def observation(self, task, agent, time_left):
        return (self.offsets if task.offsets else self.layers)(agent, task.view, time_left)


class PlainRelay(PlainGrid):
    loads = math.inf

    def __init__(self, state, agents, absent=None):
        super().__init__("")
        self.transport, shape = True, np.multiply(tiles_of(agents // 3), 6)
        self.starts = places_in(state[: 3 * agents].reshape(-1, 3)[:, :2], shape)
        self.places = {agent: place for agent, place in enumerate(self.starts) if agent != absent}
        self.corridors = [
            places_in(it[2:], shape)[: round(10 * it[0])] for it in state[3 * agents : -1].reshape(-1, 22)
        ]
        for cells in self.corridors:
            self.marks |= dict.fromkeys(cells, ".") | {cells[0]: "S", cells[-1]: "G"}

    def observation(self, task, agent, time_left):
        here = self.places[agent]
        cells = next(it for it in self.corridors if here in it)
        numbered, at = dict(enumerate(cells)), cells.index(here)
        post = sum(start in cells[: cells.index(self.starts[agent])] for start in self.starts)
        numbers = [time_left, agent in self.loaded, *np.eye(3)[post]]
        numbers += [beside(here, way) == numbered.get(at + side) for side in (1, -1) for way in MOVES]
        loaded = {place: other in self.loaded for other, place in self.places.items()}
        for place in (numbered.get(at + side * far) for far in range(1, task.view + 1) for side in (1, -1)):
            numbers += [loaded.get(place) is True, loaded.get(place) is False, place in (cells[0], cells[-1])]
        return numbers


def plain_world(task, state, absent=None):
    agents = len(task.possible_agents)
    return (
        PlainVaults(state, agents, task.depth, absent) if hasattr(task, "depth") else PlainRelay(state, agents, absent)
    )


def ladder(name, worlds=1, **options):
    return make_batch(f"rubi/{name}-v0", worlds, **options)


def scripted(name, task):
    return resolved(TASKS[f"rubi/{name}-v0"].scripted)(task)


def player(name, task, noise, seed=0):
    """From observations to the scripted actions, each of which is random with the chance `noise`."""
    policy, rng = scripted(name, task), np.random.default_rng(seed)

    def act(observations):
        shape = observations.shape[:2]
        return np.where(
            rng.random(shape) < noise, rng.integers(task.action_count, size=shape), policy.act_batch(observations)
        )

    return act
