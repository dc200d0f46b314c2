"""A comparison's figures for a paper."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from rubi_agents.report.charts import Chart, Style
from rubi_agents.report.comparison import Comparison
from rubi_agents.statistics import interquartile_mean, optimality_gap

GREY = "#c3c9d4"
LOOK: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 11}
MOST_RANKED = 100


def save_aggregates(comparison: Comparison, styles: Mapping[str, Style], path: Path) -> None:
    """Draw the interquartile mean and the optimality gap of each ranked entrant, in its `styles`, to `path`."""
    names = comparison.ranked[:MOST_RANKED]
    statistics = {
        "Interquartile mean (higher is better)": interquartile_mean,
        "Optimality gap (lower is better)": optimality_gap,
    }
    with rc_context(LOOK):
        figure = _figure(11, 1.3 + 0.27 * len(names))
        for axes, (title, statistic) in zip(figure.subplots(1, 2, sharey=True), statistics.items(), strict=True):
            for place, name in enumerate(names):
                value, low, high = statistic(*comparison.normalised(name))
                colour = styles[name].colour if styles[name].highlighted else "#8992a3"
                axes.plot([low, high], [place, place], color=colour, linewidth=10, alpha=0.55, solid_capstyle="butt")
                axes.plot(value, place, "k|", markersize=12)
            axes.set_yticks(range(len(names)), names)
            axes.set(title=title, ylim=(max(len(names), 1) - 0.4, -0.6))
            axes.grid(axis="x", alpha=0.3)
        figure.savefig(path)


def save_charts(charts: Sequence[Chart], styles: Mapping[str, Style], path: Path) -> None:
    """Draw `charts` side by side, with the entrants in their `styles` and one legend, to `path`."""
    columns = 2 if len(charts) == 4 else min(len(charts), 3)
    rows = -(-len(charts) // columns)
    shown = [name for name in styles if any(name in chart.lines for chart in charts)]
    keys = {name: Line2D([], [], **_look(styles[name])) for name in shown if styles[name].highlighted}
    if len(keys) < len(shown):
        keys[f"{len(shown) - len(keys)} others"] = Line2D([], [], color=GREY)
    with rc_context(LOOK):
        figure = _figure(11 if columns > 1 else 8, 0.9 + (3.2 if rows > 1 else 4) * rows)
        for number, chart in enumerate(charts, 1):
            _draw(figure.add_subplot(rows, columns, number), chart, styles)
        if keys:
            wide = max(map(len, keys)) > 22 or columns == 1
            figure.legend(keys.values(), keys, loc="outside lower center", ncols=3 if wide else 5, frameon=False)
        figure.savefig(path)


def _draw(axes: Axes, chart: Chart, styles: Mapping[str, Style]) -> None:
    for name, (x, (value, low, high)) in reversed(chart.lines.items()):
        if styles[name].highlighted:
            axes.plot(x, value, marker="o", markersize=5, markevery=1 if chart.sizes else [-1], **_look(styles[name]))
            axes.fill_between(x, low, high, color=styles[name].colour, alpha=0.13, linewidth=0)
        else:
            axes.plot(x, value, color=GREY, linewidth=0.7, zorder=0)
    if chart.sizes:
        axes.set_xscale("log")
        axes.set_xticks(chart.sizes, [f"{size:,}" for size in chart.sizes])
        axes.minorticks_off()
    elif chart.x_end > 1:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(title=chart.title, xlabel=chart.x_label, ylabel=chart.y_label, ylim=chart.y_limits)


def _look(style: Style) -> dict[str, Any]:
    return {"color": style.colour, "linewidth": 2, "linestyle": (0, style.dashes)}


def _figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=130, layout="constrained")
