"""The rules of the grid tasks in plain Python, and random layouts to try them on."""

import numpy as np

from rubi_envs import InputError
from rubi_envs.grid import Layout

MOVES = {1: (-1, 0), 2: (1, 0), 3: (0, -1), 4: (0, 1)}


PLATE_OF = dict(zip("abcdefghi", "rstuvwxyz", strict=True))


def random_layout(seed, plates=False):
    random = np.random.default_rng(seed)
    while True:
        marks = (
            "ABCDEFH"[: random.integers(1, 8 if plates else 6)]
            + "GG"[: random.integers(1, 3)]
            + "S" * (seed % 2)
            + ("ra3cra##" if plates else "1a3c1")[: random.choice([2, 4, 8] if plates else [0, 2, 5])]
        )
        cells = random.permutation(list((marks + "#" * random.integers(3)).ljust(20 if plates else 16, ".")))
        cells = cells.reshape(-1, 4)
        text = "\n".join("".join(row) for row in cells)
        try:
            Layout(text)
        except InputError:
            continue
        return text


def beside(place, action):
    return place[0] + MOVES[action][0], place[1] + MOVES[action][1]


class PlainGrid:
    loads = 5

    def __init__(self, text, absent=None):
        self.marks = {(r, c): mark for r, row in enumerate(text.split()) for c, mark in enumerate(row) if mark != "#"}
        starts = sorted((mark, place) for place, mark in self.marks.items() if mark.isupper() and mark not in "GS")
        self.places = {agent: place for agent, (_, place) in enumerate(starts) if agent != absent}
        self.transport = "S" in text
        self.opened, self.loaded, self.in_depot, self.delivered, self.solved = set(), set(), self.loads, 0, False

    def beside(self, agent, action):
        return beside(self.places[agent], action)

    def is_open(self, door):
        return door in self.opened or PLATE_OF[door] in map(self.marks.get, self.places.values())

    def may_enter(self, place, origin):
        door = self.marks.get(place)
        if door not in PLATE_OF or self.is_open(door):
            return door is not None
        plates = [it for it, mark in self.marks.items() if mark == PLATE_OF[door]]
        steps = self.steps_from(plates, None)
        return origin not in self.steps_from(plates, door) and steps.get(origin, 0) > steps.get(place, 0)

    def steps_from(self, starts, barrier):
        steps, queue = dict.fromkeys(starts, 0), list(starts)
        for place in queue:
            for to in (beside(place, way) for way in MOVES):
                if to not in steps and self.marks.get(to, barrier) != barrier:
                    steps[to] = steps[place] + 1
                    queue.append(to)
        return steps

    def step(self, actions):
        """Return the agents who were paid, the effective actions, and the agents who caused a change."""
        if self.solved:
            return set(), {}, set()
        moves = {agent: self.beside(agent, actions[agent]) for agent in self.places if actions[agent] in MOVES}
        moves = {agent: to for agent, to in moves.items() if self.may_enter(to, self.places[agent])}
        while blocked := {
            agent
            for agent, to in moves.items()
            for other, place in self.places.items()
            if other != agent
            and (moves.get(other, place) == to or (place == to and moves.get(other) == self.places[agent]))
        }:
            moves = {agent: to for agent, to in moves.items() if agent not in blocked}
        self.places |= moves
        effective = {agent: actions[agent] for agent in moves}
        under = {agent: self.marks[place] for agent, place in self.places.items()}
        pressed = {agent: chr(ord("a") + int(mark) - 1) for agent, mark in under.items() if mark.isdigit()}
        causes = {agent for agent, door in pressed.items() if door not in self.opened}
        causes |= {agent for agent in moves if under[agent] in PLATE_OF.values()}
        self.opened |= set(pressed.values())
        if not self.transport:
            return self.reach_goals({agent for agent, mark in under.items() if mark == "G"}), effective, causes

        free = {place: agent for agent, place in self.places.items() if agent not in self.loaded}
        offers = {
            agent: next((free[self.beside(agent, way)] for way in MOVES if self.beside(agent, way) in free), None)
            for agent in self.loaded
            if actions[agent] == 5
        }
        for giver, taker in offers.items():
            if taker is not None and list(offers.values()).count(taker) == 1:
                self.loaded ^= {giver, taker}
                effective[giver] = 5
                causes.add(giver)
        for agent, mark in under.items():
            if mark == "S" and agent not in self.loaded and self.in_depot:
                self.loaded.add(agent)
                self.in_depot -= 1
        paid = {agent for agent in self.loaded if under[agent] == "G"}
        self.loaded -= paid
        self.delivered += len(paid)
        self.solved = self.delivered == self.loads
        return paid, effective, causes

    def reach_goals(self, agents):
        self.solved = bool(agents)
        return agents

    def state(self):
        far = np.maximum(np.max(list(self.marks), axis=0), 3)
        parts = [[*(place / far), *[agent in self.loaded] * self.transport] for agent, place in self.places.items()]
        doors = sorted({mark for mark in self.marks.values() if mark in PLATE_OF})
        return parts, [
            *np.ravel(parts),
            *map(self.is_open, doors),
            *[self.in_depot / 5] * self.transport,
        ]
