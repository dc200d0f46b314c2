"""Maps, written as text. The paper's figures are lost, so the three below are reconstructions."""

import re
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from rubi_envs.core.errors import InputError
from rubi_envs.grid.engine import AGENT, CELL, LOADS, MOVES, NOWHERE, OPPOSITE, STAY, WORLD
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
SWITCHES, DOORS, PLATES = "123456789", "abcdefghi", "rstuvwxyz"
STARTS = ascii_uppercase.replace(GOAL, "").replace(DEPOT, "")
MAX_SIDE = 256


class Parts(NamedTuple):
    """How many of each a layout has, in a form that compiled code specialises on."""

    agents: Sized
    doors: Sized
    depot: Sized


class Layout:
    """A checked map. `places` holds the row and column of each cell that is not a wall; agents go by their letters.

    Args:
        text: One line for each row, in the marks of docs/grid-tasks.md.
    """

    def __init__(self, text: str) -> None:
        self.rows = _rows(text)
        self.places = [(r, c) for r, row in enumerate(self.rows) for c, mark in enumerate(row) if mark != WALL]
        self.marks = "".join(self.rows).replace(WALL, "")
        self._check_marks()
        self.letters = sorted(set(self.marks) & set(STARTS))
        self.doors = sorted(set(self.marks) & set(DOORS))
        self.has_depot, self.has_plates = DEPOT in self.marks, not set(PLATES).isdisjoint(self.marks)
        counts = len(self.letters), len(self.doors), self.has_depot
        self.parts = Parts(*((True,) * count for count in counts))
        self.cells = self._cells()
        self._check_reach()

    @property
    def actions(self) -> int:
        """How many actions an agent has."""
        return 6 if self.has_depot else 5

    @property
    def states(self) -> int:
        """How many codes `state_code` can give."""
        return 2 ** len(self.doors) * (LOADS + 1) ** 2 * (2 * len(self.cells)) ** len(self.letters)

    @property
    def door_bits(self) -> Array:
        """By cell, the bit of the door that is there, whatever opens it; or 0."""
        return np.where(self.cells["guarded"], self.cells["holds"][self.cells["plate"]], self.cells["door"])

    def start(self, worlds: int, steps: int) -> tuple[Array, Array]:
        """WORLD and AGENT records at the start of an episode of at most `steps` steps."""
        world, agents = np.zeros(worlds, WORLD), np.zeros((worlds, len(self.letters)), AGENT)
        world["steps_left"], world["has_depot"], world["has_plates"] = steps, self.has_depot, self.has_plates
        world["in_depot"] = world["undelivered"] = LOADS * self.has_depot
        agents["cell"] = [self.marks.index(letter) for letter in self.letters]
        return world, agents

    def _error(self, cell: int, cause: str) -> InputError:
        return _error(*self.places[cell], cause)

    def _check_marks(self) -> None:
        seen: set[str] = set()
        present = set(self.marks)
        faults = {}
        for switch, door, plate in zip(SWITCHES, DOORS, PLATES, strict=True):
            if door not in present:
                faults[switch], faults[plate] = (
                    f"switch {switch} has no door {door}",
                    f"plate {plate} has no door {door}",
                )
            elif present >= {switch, plate}:
                faults[door] = f"door {door} has both a switch, {switch}, and a plate, {plate}"
            elif present.isdisjoint({switch, plate}):
                faults[door] = f"door {door} has no switch {switch} or plate {plate}"
        for cell, mark in enumerate(self.marks):
            if mark in seen and mark in STARTS + DEPOT:
                raise self._error(cell, f"there is a second {mark}")
            if mark in faults:
                raise self._error(cell, faults[mark])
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
            if (plates := marks == PLATES[DOORS.index(door)]).any():
                cells["holds"][plates] = 1 << bit
                _hang_on_plates(cells, np.flatnonzero(marks == door), np.flatnonzero(plates))
            else:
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
            openers = self.cells["switch"] | self.cells["holds"]
            reached = self._flood([depot], int(np.bitwise_or.reduce(openers[list(reached)])))
        if not any(self.marks[cell] == GOAL for cell in reached):
            raise self._error(self.marks.index(GOAL), f"no {'load' if self.has_depot else 'agent'} can reach the goal")

    def _flood(self, starts: list[int], open_doors: int) -> set[int]:
        """What can be walked to from `starts`, if each switch or plate on the way opens its door for good."""
        cells = self.cells
        leads_to, guarded, doors = cells["leads_to"].tolist(), cells["guarded"].tolist(), self.door_bits.tolist()
        openers = (cells["switch"] | cells["holds"]).tolist()
        pending = [(STAY, cell) for cell in starts]
        reached: set[int] = set()
        at_doors: list[tuple[int, int]] = []
        while pending:
            action, cell = pending.pop()
            leaving = guarded[cell] and not guarded[cell] >> action & 1
            if doors[cell] & ~open_doors and not leaving:
                at_doors.append((action, cell))
            elif cell not in reached:
                reached.add(cell)
                pending += enumerate(leads_to[cell])
                if openers[cell] & ~open_doors:
                    open_doors |= openers[cell]
                    pending, at_doors = pending + at_doors, []
        return reached


def _hang_on_plates(cells: Array, doors: Array, plates: Array) -> None:
    """Make the cells `doors` open only while one of `plates` is held, except to an agent that comes from inside.

    The inside is whatever can be walked to from those plates only through those doors.
    """
    cells["plate"][doors], cells["plate"][plates] = plates[0], [*plates[1:], NOWHERE]
    leads_to = cells["leads_to"].tolist()
    outside, steps = (_steps_from(plates.tolist(), leads_to, barriers) for barriers in (set(doors.tolist()), set()))
    for door in doors.tolist():
        for way in MOVES:
            beside = leads_to[door][way]
            if beside in outside or steps.get(beside, 0) <= steps.get(door, 0):
                cells["guarded"][door] |= 1 << OPPOSITE[way]


def _steps_from(starts: list[int], leads_to: list[list[int]], barriers: set[int]) -> dict[int, int]:
    """How far each cell is from `starts`, if it can be walked to without entering `barriers`."""
    steps, queue = dict.fromkeys(starts, 0), list(starts)
    for cell in queue:
        for beside in leads_to[cell]:
            if beside not in steps and beside not in barriers:
                steps[beside] = steps[cell] + 1
                queue.append(beside)
    return steps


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
        if unknown := re.search("[^#.A-Z1-9a-ir-z]", row):
            known = "# . G S, a start A-Z, a switch 1-9, a door a-i or a plate r-z"
            raise _error(number, unknown.start(), f"{unknown[0]!r} is none of {known}")
        if len(row) != len(rows[0]):
            raise _error(
                number, min(len(row), len(rows[0])), f"the row has {len(row)} cells, and the first has {len(rows[0])}"
            )
    return rows
