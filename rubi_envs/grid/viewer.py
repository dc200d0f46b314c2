"""Showing a grid world."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rubi_envs.grid.engine import LOADS, Record
from rubi_envs.grid.layout import DEPOT, DOORS, FLOOR, GOAL, STARTS, SWITCHES, Layout
from rubi_envs.jit.decorators import Array

NIGHT, TILE, CRATE, CRATE_EDGE, GREEN = "#1e2533", "#eef1f5", "#e3b069", "#7a5221", "#2fa66a"
AGENT_COLORS = ("#2274d9", "#e2493b", "#8e55c9", "#0f9b9b", "#d4569a", "#66707f")
DOOR_COLORS = ("#f2a516", "#21b3d6", "#c162e0", "#ef6f8b", "#8bbf2a", "#b5794a", "#5b7cfa", "#e8622c", "#8a94a6")
CELL_PIXELS, MOST_PIXELS, SUPERSAMPLING = 56, 1100, 2


def as_text(layout: Layout, world: Record, agents: Array) -> str:
    """The layout as it stands: agents where they are, open doors as floor, and a line on the loads."""
    gone = set(STARTS) | {door for bit, door in enumerate(layout.doors) if world["open_doors"] >> bit & 1}
    rows = [[FLOOR if mark in gone else mark for mark in row] for row in layout.rows]
    for letter, agent in zip(layout.letters, agents, strict=True):
        row, column = layout.places[agent["cell"]]
        rows[row][column] = letter
    lines = ["".join(row) for row in rows]
    if layout.has_depot:
        carriers = " ".join(np.array(layout.letters)[agents["loaded"]]) or "no one"
        lines.append(
            f"in the depot {world['in_depot']}, carried by {carriers}, delivered {LOADS - world['undelivered']}"
        )
    return "\n".join(lines)


def as_picture(layout: Layout, world: Record, agents: Array) -> Array:
    height, width = len(layout.rows) + 1, len(layout.rows[0]) + 1
    side = SUPERSAMPLING * (min(CELL_PIXELS, MOST_PIXELS // max(height, width)) // 2 * 2)
    image = Image.new("RGB", (width * side, height * side), NIGHT)
    pen = _Pen(ImageDraw.Draw(image), side)
    for place, mark, cell in zip(layout.places, layout.marks, layout.cells, strict=True):
        pen.go_to(place)
        pen.square(0.47, TILE)
        is_open = bool((cell["door"] | cell["switch"]) & world["open_doors"])
        if mark in DOORS:
            color = DOOR_COLORS[DOORS.index(mark)]
            pen.square(0.42, TILE if is_open else color, color)
            pen.label(mark, color if is_open else "white")
        elif mark in SWITCHES:
            color = DOOR_COLORS[SWITCHES.index(mark)]
            pen.disc(0.27, TILE if is_open else color, color)
            pen.label(mark, color if is_open else "white")
        elif mark == GOAL:
            pen.square(0.47, GREEN)
            pen.label(GOAL, "white")
            pen.crates(LOADS - world["undelivered"] if layout.has_depot else 0)
        elif mark == DEPOT:
            pen.square(0.47, "#f6e3c2")
            pen.label(DEPOT, CRATE_EDGE)
            pen.crates(world["in_depot"])
    for number, agent in enumerate(agents):
        pen.go_to(layout.places[agent["cell"]])
        pen.disc(0.31, AGENT_COLORS[number % len(AGENT_COLORS)], "white")
        pen.label(layout.letters[number], "white")
        if agent["loaded"]:
            pen.square(0.13, CRATE, CRATE_EDGE, (0.26, -0.26))
    return np.array(image.reduce(SUPERSAMPLING))


class _Pen:
    """Draws about the middle of one cell, in units of a cell's side."""

    def __init__(self, draw: ImageDraw.ImageDraw, side: int) -> None:
        self.draw, self.side, self.middle = draw, side, (0.0, 0.0)
        self.font = ImageFont.load_default(0.38 * side)

    def go_to(self, place: tuple[int, int]) -> None:
        self.middle = (place[1] + 1) * self.side, (place[0] + 1) * self.side

    def square(self, radius: float, fill: str, edge: str | None = None, offset: tuple[float, float] = (0, 0)) -> None:
        x, y = (middle + shift * self.side for middle, shift in zip(self.middle, offset, strict=True))
        reach = radius * self.side
        self.draw.rounded_rectangle(
            (x - reach, y - reach, x + reach, y + reach), reach / 4, fill, edge, int(reach / 9) + 1
        )

    def disc(self, radius: float, fill: str, edge: str) -> None:
        self.draw.circle(self.middle, radius * self.side, fill, edge, self.side // 25)

    def label(self, text: str, color: str) -> None:
        self.draw.text(self.middle, text, color, self.font, "mm", stroke_width=self.side // 100)

    def crates(self, count: int) -> None:
        for crate in range(count):
            self.square(0.07, CRATE, CRATE_EDGE, (0.17 * (crate - 2), 0.38))
