"""Maps, written as text. The paper's figures are lost, so the three below are reconstructions."""

import re
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from rubi_envs.core.errors import InputError
from rubi_envs.grid.engine import AGENT, CELL, DOWN, LEFT, LOADS, RIGHT, UP, WORLD
from rubi_envs.jit.decorators import Array, Sized

SWITCH2 = """
A##1####
.##.####
.....a.G
.#######
B#######
"""
SWITCH3 = """
A#1#2###
.#.#a###
C.....bG
.#######
B#######
"""
TRANSPORT = """
SA.BG
#...#
"""

WALL, FLOOR, GOAL, DEPOT = "#.GS"
SWITCHES, DOORS = "123456789", "abcdefghi"
STARTS = ascii_uppercase.replace(GOAL, "").replace(DEPOT, "")
MOVES = {UP: (-1, 0), DOWN: (1, 0), LEFT: (0, -1), RIGHT: (0, 1)}
MAX_SIDE = 256


class Parts(NamedTuple):
    """How many of each a layout has, in a form that compiled code specialises on."""

    agents: Sized
    doors: Sized
    depot: Sized


class Layout:
    """A checked map. `places` holds the row and column of each cell that is not a wall; agents go by their letters."""

    def __init__(self, text: str) -> None:
        self.rows = _rows(text)
        self.places = [(r, c) for r, row in enumerate(self.rows) for c, mark in enumerate(row) if mark != WALL]
        self.marks = "".join(self.rows).replace(WALL, "")
        self._check_marks()
        self.letters = sorted(set(self.marks) & set(STARTS))
        self.doors = sorted(set(self.marks) & set(DOORS))
        self.has_depot = DEPOT in self.marks
        self.parts = Parts(*((True,) * count for count in (len(self.letters), len(self.doors), self.has_depot)))
        self.cells = self._cells()
        self._check_reach()

    @property
    def actions(self) -> int:
        return 6 if self.has_depot else 5

    @property
    def states(self) -> int:
        """How many codes `state_code` can give."""
        return 2 ** len(self.doors) * (LOADS + 1) ** 2 * (2 * len(self.cells)) ** len(self.letters)

    def start(self, worlds: int, steps: int) -> tuple[Array, Array]:
        """WORLD and AGENT records at the start of an episode of at most `steps` steps."""
        world, agents = np.zeros(worlds, WORLD), np.zeros((worlds, len(self.letters)), AGENT)
        world["steps_left"], world["has_depot"] = steps, self.has_depot
        world["in_depot"] = world["undelivered"] = LOADS * self.has_depot
        agents["cell"] = [self.marks.index(letter) for letter in self.letters]
        return world, agents

    def _error(self, cell: int, cause: str) -> InputError:
        return _error(*self.places[cell], cause)

    def _check_marks(self) -> None:
        seen: set[str] = set()
        partners = dict(zip(SWITCHES + DOORS, DOORS + SWITCHES, strict=True))
        present = set(self.marks)
        for cell, mark in enumerate(self.marks):
            if mark in seen and mark in STARTS + DEPOT:
                raise self._error(cell, f"there is a second {mark}")
            if mark in partners and partners[mark] not in present:
                kinds = ("switch", "door") if mark in SWITCHES else ("door", "switch")
                raise self._error(cell, f"{kinds[0]} {mark} has no {kinds[1]} {partners[mark]}")
            seen.add(mark)
        everywhere = f"from row 1, column 1 to row {len(self.rows)}, column {len(self.rows[0])}"
        if GOAL not in present:
            raise InputError(f"layout: there is no goal, G, {everywhere}")
        if not present & set(STARTS):
            raise InputError(f"layout: there is no agent, such as A, {everywhere}")

    def _cells(self) -> Array:
        cells = np.zeros(len(self.places), CELL)
        numbers = {place: cell for cell, place in enumerate(self.places)}
        cells["leads_to"] = np.arange(len(cells))[:, None]
        for action, (down, across) in MOVES.items():
            cells["leads_to"][:, action] = [
                numbers.get((r + down, c + across), cell) for (r, c), cell in numbers.items()
            ]
        marks = np.array(list(self.marks))
        for bit, door in enumerate(self.doors):
            cells["door"][marks == door] = cells["switch"][marks == SWITCHES[DOORS.index(door)]] = 1 << bit
        cells["goal"], cells["depot"] = marks == GOAL, marks == DEPOT
        far_corner = np.maximum([len(self.rows) - 1, len(self.rows[0]) - 1], 1)
        cells["down"], cells["across"] = (np.array(self.places) / far_corner).T
        return cells

    def _check_reach(self) -> None:
        reached = self._flood([self.marks.index(letter) for letter in self.letters], 0)
        if self.has_depot:
            depot = self.marks.index(DEPOT)
            if depot not in reached:
                raise self._error(depot, "no agent can reach the depot")
            reached = self._flood([depot], int(np.bitwise_or.reduce(self.cells["switch"][list(reached)])))
        if not any(self.marks[cell] == GOAL for cell in reached):
            raise self._error(self.marks.index(GOAL), f"no {'load' if self.has_depot else 'agent'} can reach the goal")

    def _flood(self, pending: list[int], open_doors: int) -> set[int]:
        """The cells that can be walked to, pressing every switch on the way."""
        leads_to, door, switch = (self.cells[field].tolist() for field in ("leads_to", "door", "switch"))
        reached: set[int] = set()
        at_doors: list[int] = []
        while pending:
            cell = pending.pop()
            if door[cell] & ~open_doors:
                at_doors.append(cell)
            elif cell not in reached:
                reached.add(cell)
                pending += leads_to[cell]
                if switch[cell] & ~open_doors:
                    open_doors |= switch[cell]
                    pending, at_doors = pending + at_doors, []
        return reached


def _error(row: int, column: int, cause: str) -> InputError:
    return InputError(f"layout, row {row + 1}, column {column + 1}: {cause}")


def _rows(text: str) -> list[str]:
    if not isinstance(text, str):
        raise InputError(f"layout must be text, with one line for each row, not {type(text).__name__}")
    rows = [line.strip() for line in text.lstrip("\ufeff").strip().splitlines()]
    if not rows:
        raise _error(0, 0, "the layout is empty")
    if max(len(rows), len(rows[0])) > MAX_SIDE:
        raise _error(len(rows) - 1, len(rows[0]) - 1, f"the limit is {MAX_SIDE} rows and {MAX_SIDE} columns")
    for number, row in enumerate(rows):
        if unknown := re.search("[^#.A-Z1-9a-i]", row):
            raise _error(
                number, unknown.start(), f"{unknown[0]!r} is none of # . G S, a start A-Z, a switch 1-9 or a door a-i"
            )
        if len(row) != len(rows[0]):
            raise _error(
                number, min(len(row), len(rows[0])), f"the row has {len(row)} cells, and the first has {len(rows[0])}"
            )
    return rows
