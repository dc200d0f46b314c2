"""A scene as a picture. Each kind of cell is drawn once, and then copied to wherever it occurs."""

from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from rubi_envs.grid.engine import LOADS
from rubi_envs.grid.layout import DEPOT, DOORS, GOAL, PLATES, SWITCHES, WALL
from rubi_envs.grid.viewer.scene import Scene
from rubi_envs.jit.decorators import Array

NIGHT, TILE, CRATE, CRATE_EDGE, SAND = "#1e2533", "#eef1f5", "#e3b069", "#7a5221", "#f6e3c2"
GREEN, PALE_GREEN = "#2fa66a", "#bfe5d1"
AGENT_COLORS = ("#2274d9", "#e2493b", "#8e55c9", "#0f9b9b", "#d4569a", "#66707f")
DOOR_COLORS = ("#f2a516", "#21b3d6", "#c162e0", "#ef6f8b", "#8bbf2a", "#b5794a", "#5b7cfa", "#e8622c", "#8a94a6")
MOST_PIXELS, LARGEST_CELL, SMALLEST_CELL, SUPERSAMPLING = 1100, 56, 6, 4
SMALLEST_DETAILED_CELL = 20
"""A smaller cell has no labels, and no gap to the next."""


def draw(scene: Scene) -> Array:
    """The `scene` as height × width × 3 bytes."""
    height, width = scene.marks.shape
    side = int(np.clip(MOST_PIXELS // (max(height, width) + 1) // 2 * 2, SMALLEST_CELL, LARGEST_CELL))
    codes = (scene.loads * 2 + scene.active) * 128 + scene.marks.view(np.uint32)
    kinds, kind_at = np.unique(codes, return_inverse=True)
    grounds = [(chr(code % 128), bool(code // 128 % 2), code // 256) for code in kinds.tolist()]
    cells = np.stack([_cell(side, *ground) for ground in grounds])[kind_at]
    for figure in scene.figures:
        label = figure.label if side >= SMALLEST_DETAILED_CELL else ""
        agent = AGENT_COLORS[figure.color % len(AGENT_COLORS)], label, bool(figure.loaded)
        cells[figure.place] = _cell(side, *grounds[kind_at[figure.place]], agent)
    picture = np.full(((height + 1) * side, (width + 1) * side, 3), ImageColor.getrgb(NIGHT), np.uint8)
    picture[side // 2 : -side // 2, side // 2 : -side // 2] = cells.swapaxes(1, 2).reshape(height * side, -1, 3)
    return picture


@lru_cache(4096)
def _cell(side: int, mark: str, active: bool, loads: int, agent: tuple[str, str, bool] | None = None) -> Array:
    """One cell of `side` pixels, with any `agent` on it: its colour, its label and whether it has a load."""
    pen = _Pen(side)
    if mark != WALL:
        pen.ground(PALE_GREEN if mark == GOAL and active else {GOAL: GREEN, DEPOT: SAND}.get(mark, TILE))
    if mark in DOORS + SWITCHES + PLATES:
        color = DOOR_COLORS[(DOORS + SWITCHES + PLATES).index(mark) % len(DOORS)]
        if mark in PLATES:
            pen.disc(0.44, color if active else TILE, color, 0.12)
        else:
            if mark in DOORS:
                pen.square(0.42, TILE if active else color, color)
            else:
                pen.disc(0.27, TILE if active else color, color)
            pen.label(mark, color if active else "white")
    elif mark == GOAL:
        pen.label(str(loads) if loads > LOADS else GOAL, "white")
    elif mark == DEPOT:
        pen.label(DEPOT, CRATE_EDGE)
    for crate in range(min(loads, LOADS)):
        pen.square(0.07, CRATE, CRATE_EDGE, (0.17 * (crate - 2), 0.38))
    if agent:
        color, label, loaded = agent
        pen.disc(0.31 if pen.detailed else 0.4, color, "white" if pen.detailed else color)
        pen.label(label, "white")
        if loaded:
            pen.square(0.13 if pen.detailed else 0.22, CRATE, CRATE_EDGE, (0.26, -0.26))
    return np.array(pen.image.reduce(SUPERSAMPLING))


_font = cache(ImageFont.load_default)


class _Pen:
    """Draws one cell of `side` pixels, about its middle and in units of its side."""

    def __init__(self, side: int) -> None:
        self.detailed, self.side = side >= SMALLEST_DETAILED_CELL, side * SUPERSAMPLING
        self.image = Image.new("RGB", (self.side, self.side), NIGHT)
        self.draw, self.middle = ImageDraw.Draw(self.image), ((self.side - 1) / 2,) * 2

    def ground(self, fill: str) -> None:
        if self.detailed:
            self.square(0.47, fill)
        else:
            self.draw.rectangle((0, 0, self.side, self.side), fill)

    def square(self, radius: float, fill: str, edge: str | None = None, offset: tuple[float, float] = (0, 0)) -> None:
        x, y = (middle + shift * self.side for middle, shift in zip(self.middle, offset, strict=True))
        reach = radius * self.side
        self.draw.rounded_rectangle(
            (x - reach, y - reach, x + reach, y + reach), reach / 4, fill, edge, int(reach / 9) + 1
        )

    def disc(self, radius: float, fill: str, edge: str, rim: float = 0.04) -> None:
        self.draw.circle(self.middle, radius * self.side, fill, edge, round(rim * self.side))

    def label(self, text: str, color: str) -> None:
        if self.detailed:
            self.draw.text(self.middle, text, color, _font(0.38 * self.side), "mm", stroke_width=self.side // 100)
