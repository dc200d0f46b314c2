"""What is where in one world, for the text and the picture alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rubi_envs.grid.engine import LOADS, NOWHERE, Record
from rubi_envs.grid.layout import DEPOT, DOORS, FLOOR, GOAL, STARTS, Layout
from rubi_envs.jit.decorators import Array


class Figure(NamedTuple):
    """An agent, at a row and column. `mark` stands for it in text, and `label` and the number `color` in a picture."""

    place: tuple[int, int]
    loaded: bool
    mark: str
    label: str
    color: int


class Scene(NamedTuple):
    """A map with agents on it. The arrays are rows × columns.

    Attributes:
        marks: The map, in the marks of a layout, without starts.
        active: True for an open door, a pressed switch or plate, and a claimed goal.
        loads: How many lie in a depot, or have been brought to a goal.
        figures: The agents.
        caption: A last line for the text.
    """

    marks: Array
    active: Array
    loads: Array
    figures: Sequence[Figure]
    caption: str = ""

    def text(self) -> str:
        """The map in characters, with open doors and claimed goals as floor."""
        marks = np.where(self.active & np.isin(self.marks, [*DOORS, GOAL]), FLOOR, self.marks)
        for figure in self.figures:
            marks[figure.place] = figure.mark
        return "\n".join([*map("".join, marks.tolist()), self.caption]).rstrip()


def layout_scene(layout: Layout, world: Record, agents: Array) -> Scene:
    """The scene of a `layout`, from the engine's records of a `world` and its `agents`."""
    marks, cells = np.array([list(row) for row in layout.rows]), layout.cells
    marks[np.isin(marks, list(STARTS))] = FLOOR
    figures = [
        Figure(layout.places[agent["cell"]], agent["loaded"], letter, letter, number)
        for number, (letter, agent) in enumerate(zip(layout.letters, agents, strict=True))
        if agent["cell"] != NOWHERE
    ]
    held = np.bitwise_or.reduce(cells["holds"][agents["cell"]], where=agents["cell"] != NOWHERE)
    bits = layout.door_bits | cells["switch"] | cells["holds"]
    active = np.zeros(marks.shape, bool)
    active[tuple(np.transpose(layout.places))] = bits & (world["open_doors"] | held)
    if not layout.has_depot:
        return Scene(marks, active, np.zeros(marks.shape, int), figures)
    in_depot, delivered = int(world["in_depot"]), LOADS - int(world["undelivered"])
    carriers = " ".join(it.mark for it in figures if it.loaded) or "no one"
    caption = f"in the depot {in_depot}, carried by {carriers}, delivered {delivered}"
    return Scene(marks, active, in_depot * (marks == DEPOT) + delivered * (marks == GOAL), figures, caption)
