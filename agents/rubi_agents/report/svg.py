"""A chart for the page. It is drawn here, and not by matplotlib, so that the page can restyle each entrant's line."""

from collections.abc import Mapping

import numpy as np
from matplotlib.ticker import EngFormatter, MaxNLocator

from rubi_agents.report.charts import Chart, Line
from rubi_agents.report.markup import Html, tag
from rubi_envs.jit.decorators import Array

WIDTH, HEIGHT = 380, 270
LEFT, RIGHT, TOP, BOTTOM = 58, 14, 6, 42
PLOT_WIDTH, PLOT_HEIGHT = WIDTH - LEFT - RIGHT, HEIGHT - TOP - BOTTOM
INSET = 7
"""Keeps the points at both ends of the x axis whole."""


def chart_svg(chart: Chart, classes: Mapping[str, str]) -> Html:
    """`chart` with its title. Each entrant's line is there in grey, and in colour under its name in `classes`."""
    low, high = chart.y_limits
    x_ticks = chart.sizes or _ticks(0, chart.x_end)
    y_ticks = _ticks(low, high)
    grid = [
        (
            tag("path", d=f"M{LEFT} {TOP + y:.1f}h{PLOT_WIDTH}", class_="grid"),
            tag("text", label, x=LEFT - 6, y=f"{TOP + y + 4:.1f}", text_anchor="end"),
        )
        for y, label in zip(_down(chart, y_ticks), _labels(y_ticks), strict=True)
    ]
    marks = [
        tag("text", label, x=f"{LEFT + x:.1f}", y=TOP + PLOT_HEIGHT + 17)
        for x, label in zip(_across(chart, np.array(x_ticks)), _labels(np.array(x_ticks)), strict=True)
    ]
    titles = (
        tag("text", chart.x_label, x=LEFT + PLOT_WIDTH / 2, y=HEIGHT - 6),
        tag("text", chart.y_label, transform=f"translate(11 {TOP + PLOT_HEIGHT / 2})rotate(-90)"),
    )
    drawn = {name: _paths(chart, line) for name, line in reversed(chart.lines.items())}
    grey = [tag("path", tag("title", name), d=line, class_="other") for name, (line, _, _) in drawn.items()]
    coloured = [
        tag(
            "g",
            tag("title", name),
            (tag("path", d=path, class_=kind) for path, kind in zip(paths, ("line", "band", "dots"), strict=True)),
            class_=f"entrant {classes[name]}",
        )
        for name, paths in drawn.items()
    ]
    plot = tag("svg", grey, coloured, x=LEFT, y=TOP, width=PLOT_WIDTH, height=PLOT_HEIGHT)
    label = f"{chart.title}: {chart.y_label} against {chart.x_label}"
    picture = tag("svg", grid, marks, titles, plot, viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label=label)
    return tag("figure", tag("figcaption", chart.title), picture)


def _paths(chart: Chart, line: Line) -> tuple[str, str, str]:
    """The path data of a `line`, of its band and of its dots."""
    x = _across(chart, line.x)
    value, low, high = (_down(chart, it) for it in line.y)
    # Where a point has no interval, the band narrows to the line.
    low, high = np.where(np.isnan(low), value, low), np.where(np.isnan(high), value, high)
    points, lower, upper = (
        [f"{a:.1f} {b:.1f}" for a, b in zip(x.tolist(), y.tolist(), strict=True) if b == b] for y in (value, low, high)
    )
    if not points:
        return "", "", ""
    band = "" if lower == upper else "M" + " ".join([*lower, *reversed(upper)])
    return "M" + " ".join(points), band, "".join(f"M{it}h0" for it in (points if chart.sizes else points[-1:]))


def _across(chart: Chart, x: Array) -> Array:
    fractions = np.log(x / chart.sizes[0]) / np.log(chart.x_end / chart.sizes[0]) if chart.sizes else x / chart.x_end
    return INSET + fractions * (PLOT_WIDTH - 2 * INSET)


def _down(chart: Chart, y: Array) -> Array:
    low, high = chart.y_limits
    return np.clip((high - y) / (high - low), -100, 100) * PLOT_HEIGHT


def _ticks(low: float, high: float) -> Array:
    ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))
    return ticks[(low <= ticks) & (ticks <= high * (1 + 1e-9 * np.sign(high)))]


def _labels(ticks: Array) -> list[str]:
    if np.abs(ticks).max(initial=0) >= 10_000:
        return [EngFormatter(sep="").format_eng(it) for it in ticks]
    return [f"{round(it, 12):z.6g}".replace("-", "−") for it in ticks.tolist()]
