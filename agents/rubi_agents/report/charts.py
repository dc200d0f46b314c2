"""A comparison's line charts as numbers. `figures` draws them for a paper, and `svg` for the page."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from rubi_agents.evaluation import checkpoints
from rubi_agents.report.comparison import Comparison
from rubi_agents.statistics import Estimate, mean
from rubi_envs.jit.decorators import Array

LOWEST_SHOWN = -1.0
"""An air traffic score has no floor, and one far below 0 would squash the rest."""
COLOURS = (
    *("#2563c9", "#e06c00", "#15915f", "#d12f4b", "#8455cc"),
    *("#0f9bb3", "#96622e", "#d955a8", "#83900c", "#333c4d"),
)
DASHES = ((), (5, 2.5), (1.2, 2), (5, 2, 1.2, 2))
USUALLY_HIGHLIGHTED, OWN_HIGHLIGHTED = 8, 4
LOG_POINTS, MOST_LOGGED = 41, 16


class Line(NamedTuple):
    """An entrant's line: at each of `x`, the value and the interval in `y`. NaN leaves a gap."""

    x: Array
    y: Estimate


class Chart(NamedTuple):
    """`lines` are by entrant. With `sizes`, the x axis is logarithmic and marks those; else it starts at 0."""

    title: str
    x_label: str
    y_label: str
    lines: dict[str, Line]
    y_limits: tuple[float, float]
    x_end: float
    sizes: tuple[int, ...] = ()


class Style(NamedTuple):
    """How an entrant's lines are drawn. Unless it is `highlighted`, they are grey."""

    colour: str
    dashes: tuple[float, ...]
    highlighted: bool


def styles(comparison: Comparison, highlighted: list[str] | None = None) -> dict[str, Style]:
    """Each entrant's style. The `highlighted` ones get the clearest colours; by default they are a telling few."""
    highlighted = highlighted or _telling(comparison)
    order = dict.fromkeys([*highlighted, *comparison.entrants])
    return {
        name: Style(COLOURS[at % len(COLOURS)], DASHES[at // len(COLOURS) % len(DASHES)], name in highlighted)
        for at, name in enumerate(order)
    }


def _telling(comparison: Comparison) -> list[str]:
    """The folders' own best, the two ends of the credit gap, and then the best reward of each other algorithm."""
    entrants = comparison.entrants
    if len(entrants) <= len(COLOURS):
        return list(entrants)
    own = [name for name, it in entrants.items() if not it.is_baseline]
    anchors = [name for task in comparison.tasks for name in comparison.anchors(task) or ()]
    best: dict[str, str] = {}
    for name, entrant in entrants.items():
        best.setdefault(entrant.algorithm, name)
    first = own[:OWN_HIGHLIGHTED] if len(own) < len(entrants) else []
    chosen = list(dict.fromkeys([*first, *anchors, *best.values(), *entrants]))[:USUALLY_HIGHLIGHTED]
    return [name for name in entrants if name in chosen]


def team_size_charts(comparison: Comparison) -> list[Chart]:
    """For each family, the score against the size of the team."""
    charts = []
    for title, tasks in comparison.families().items():
        lines = {}
        for name, entrant in comparison.entrants.items():
            if whole := [task for task in tasks if entrant.is_whole(task.name)]:
                points = [mean(task.normalised(entrant.scores(task.name))) for task in whole]
                lines[name] = Line(np.array([task.facts["agents"] for task in whole]), Estimate(*np.array(points).T))
        sizes = tuple(task.facts["agents"] for task in tasks)
        label = "Score" if all(task.has_scale for task in tasks) else "Normalised team return"
        charts.append(Chart(title, "Agents", label, lines, _score_limits(lines), sizes[-1], sizes))
    return charts


def learning_curves(comparison: Comparison) -> list[Chart]:
    """For each task, the score against the steps of training."""
    charts = []
    for name, task in comparison.tasks.items():
        steps = np.array(checkpoints(task.steps))
        whole = {label: it for label, it in comparison.entrants.items() if it.is_whole(name)}
        lines = {label: Line(steps, mean(it.curves(name))) for label, it in whole.items()}
        label, limits = ("Score", _score_limits(lines)) if task.has_scale else ("Team return", _limits(lines))
        charts.append(Chart(task.title, "Steps", label, lines, limits, task.steps))
    return charts


def performance_profile(comparison: Comparison) -> Chart:
    """The share of runs that score above each threshold."""
    thresholds = np.linspace(0, 1, 51)
    lines = {
        name: Line(thresholds, mean(*(scores > thresholds[:, None] for scores in comparison.normalised(name))))
        for name in comparison.ranked
    }
    return Chart("All tasks", "Score", "Share of runs above it", lines, (-0.03, 1.03), 1)


def logged_charts(comparison: Comparison) -> dict[str, list[Chart]]:
    """By the name of each of the first MOST_LOGGED metrics that algorithms logged, its mean on each task."""
    charts = defaultdict(list)
    for name, task in comparison.tasks.items():
        lines: dict[str, dict[str, Line]] = defaultdict(dict)
        for label, entrant in comparison.entrants.items():
            runs = entrant.runs[name] if entrant.is_whole(name) else []
            for metric in list(dict.fromkeys(metric for run in runs for metric in run.logs))[:MOST_LOGGED]:
                series = [np.array(run.logs[metric], np.float64).T for run in runs if run.logs.get(metric)]
                steps = np.unique(
                    np.linspace(max(it[0, 0] for it in series), min(it[0, -1] for it in series), LOG_POINTS)
                )
                lines[metric][label] = Line(steps, mean(np.array([np.interp(steps, *it) for it in series]).T))
        for metric, found in lines.items():
            charts[metric].append(Chart(task.title, "Steps", metric, found, _limits(found), task.steps))
    return dict(list(charts.items())[:MOST_LOGGED])


def _values(lines: dict[str, Line]) -> Array:
    values = np.concatenate([[], *(line.y.value for line in lines.values())])
    return values[np.isfinite(values)]


def _score_limits(lines: dict[str, Line]) -> tuple[float, float]:
    values = _values(lines)
    low, high = max(values.min(initial=0), LOWEST_SHOWN), values.max(initial=1)
    return low - 0.03 * (high - low), high + 0.03 * (high - low)


def _limits(lines: dict[str, Line]) -> tuple[float, float]:
    values = _values(lines)
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    margin = max(0.06 * (high - low), 1e-4 * abs(high)) or 0.5
    return low - margin, high + margin
