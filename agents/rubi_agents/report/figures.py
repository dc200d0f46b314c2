"""A comparison's figures."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from rubi_agents.evaluation import checkpoints
from rubi_agents.report.comparison import Comparison
from rubi_agents.statistics import estimate, interquartile_mean, mean, optimality_gap
from rubi_envs.jit.decorators import Array

LOWEST_SHOWN = -1.0
"""An air traffic score has no floor, and one far below greedy's 0 would squash the rest."""


def aggregates(comparison: Comparison) -> Figure:
    names = comparison.ranked
    figure = _figure(1.3 + 0.32 * len(names))
    statistics = {
        "Interquartile mean (higher is better)": interquartile_mean,
        "Optimality gap (lower is better)": optimality_gap,
    }
    for axes, (title, statistic) in zip(figure.subplots(1, 2, sharey=True), statistics.items(), strict=True):
        for place, name in enumerate(names):
            value, low, high = comparison.overall(statistic, name)
            axes.plot(
                [low, high],
                [place, place],
                color=_style(comparison, name)["color"],
                linewidth=11,
                alpha=0.55,
                solid_capstyle="butt",
            )
            axes.plot(value, place, "k|", markersize=13)
        axes.set_yticks(range(len(names)), names)
        axes.set(title=title, ylim=(max(len(names), 1) - 0.4, -0.6))
        axes.grid(axis="x", alpha=0.3)
    return figure


def profiles(comparison: Comparison) -> Figure:
    figure = _figure(5)
    axes, thresholds = figure.subplots(), np.linspace(0, 1, 101)
    for name in comparison.ranked:
        above = [scores > thresholds[:, None] for scores in comparison.strata(name)]
        _band(axes, thresholds, estimate(mean, above), _style(comparison, name))
    axes.set(xlabel="Score τ", ylabel="Share of runs that score above τ", xlim=(0, 1), ylim=(-0.02, 1.02))
    _legend(figure, comparison, comparison.ranked)
    return figure


def curves(comparison: Comparison) -> Figure:
    columns = min(len(comparison.steps), 3) if len(comparison.steps) != 4 else 2
    rows = -(-len(comparison.steps) // columns)
    figure = _figure(1 + 3.2 * rows)
    for number, (task, steps) in enumerate(comparison.steps.items(), 1):
        axes = figure.add_subplot(rows, columns, number)
        for name, entrant in comparison.entrants.items():
            if entrant.is_whole(task):
                style = _style(comparison, name) | {"marker": "o", "markevery": [-1]}
                _band(axes, np.array(checkpoints(steps)), estimate(mean, [entrant.curves(task)]), style)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set(title=task, xlabel="Steps", ylabel="Mean score", ylim=(max(axes.get_ylim()[0], LOWEST_SHOWN), 1.05))
    _legend(figure, comparison, list(comparison.entrants))
    return figure


def _figure(height: float) -> Figure:
    return Figure(figsize=(11, height), dpi=130, layout="constrained")


def _style(comparison: Comparison, name: str) -> dict[str, Any]:
    number = list(comparison.entrants).index(name)
    return {"color": colormaps["tab10"](number % 10), "linestyle": ("-", "--", ":", "-.")[number // 10 % 4]}


def _band(axes: Axes, x: Array, estimated: tuple[Array, Array, Array], style: dict[str, Any]) -> None:
    axes.plot(x, estimated[0], **style)
    axes.fill_between(x, *estimated[1:], color=style["color"], alpha=0.15, linewidth=0)


def _legend(figure: Figure, comparison: Comparison, names: list[str]) -> None:
    if names:
        lines = [Line2D([], [], **_style(comparison, name)) for name in names]
        figure.legend(lines, names, loc="outside lower center", ncols=min(len(names), 4), frameon=False)
