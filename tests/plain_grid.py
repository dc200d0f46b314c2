"""The rules of the grid tasks in plain Python, and random layouts to try them on."""

import numpy as np

from rubi_envs import InputError
from rubi_envs.grid import Layout

MOVES = {1: (-1, 0), 2: (1, 0), 3: (0, -1), 4: (0, 1)}


def random_layout(seed):
    random = np.random.default_rng(seed)
    while True:
        marks = (
            "ABCDE"[: random.integers(1, 6)]
            + "GG"[: random.integers(1, 3)]
            + "S" * (seed % 2)
            + "1a3c1"[: random.choice([0, 2, 5])]
        )
        cells = random.permutation(list((marks + "#" * random.integers(3)).ljust(16, "."))).reshape(4, 4)
        text = "\n".join("".join(row) for row in cells)
        try:
            Layout(text)
        except InputError:
            continue
        return text


class PlainGrid:
    def __init__(self, text, absent=None):
        self.marks = {(r, c): mark for r, row in enumerate(text.split()) for c, mark in enumerate(row) if mark != "#"}
        starts = sorted((mark, place) for place, mark in self.marks.items() if mark.isupper() and mark not in "GS")
        self.places = {agent: place for agent, (_, place) in enumerate(starts) if agent != absent}
        self.transport = "S" in text
        self.opened, self.loaded, self.in_depot, self.delivered, self.solved = set(), set(), 5, 0, False

    def beside(self, agent, action):
        return tuple(np.add(self.places[agent], MOVES[action]).tolist())

    def step(self, actions):
        """Return the agents who were paid, the effective actions, and the agents who caused a change."""
        if self.solved:
            return set(), {}, set()
        moves = {agent: self.beside(agent, actions[agent]) for agent in self.places if actions[agent] in MOVES}
        moves = {
            agent: to
            for agent, to in moves.items()
            if to in self.marks and (not self.marks[to].islower() or self.marks[to] in self.opened)
        }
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
        self.opened |= set(pressed.values())
        if not self.transport:
            paid = {agent for agent, mark in under.items() if mark == "G"}
            self.solved = bool(paid)
            return paid, effective, causes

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
        self.solved = self.delivered == 5
        return paid, effective, causes

    def state(self):
        far = np.maximum(np.max(list(self.marks), axis=0), 3)
        parts = [[*(place / far), *[agent in self.loaded] * self.transport] for agent, place in self.places.items()]
        doors = sorted({mark for mark in self.marks.values() if mark.islower()})
        return parts, [
            *np.ravel(parts),
            *(door in self.opened for door in doors),
            *[self.in_depot / 5] * self.transport,
        ]
