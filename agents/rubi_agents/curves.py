"""Learning curves."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rubi_envs.files.output import as_text, write_csv
from rubi_envs.jit.decorators import Array

POINTS = 100
TABLE, PICTURE = FILES = ("curve.csv", "curve.png")
COLORS = ("#1769aa", "#e08214", "#2fa66a", "#8e55c9", "#e2493b", "#66707f")


def in_bins(values: Array) -> tuple[Array, Array]:
    """The ends of up to POINTS runs of about equal length, and the mean of the `values` in each."""
    if not len(values):
        return np.zeros(0, np.int64), values
    edges = np.linspace(0, len(values), min(POINTS, len(values)) + 1).astype(np.int64)
    return edges[1:], np.add.reduceat(values, edges[:-1]) / np.diff(edges)


def save_curves(episodes: Mapping[str, tuple[Array, Array]], title: str, folder: Path) -> None:
    """Write how episodes went in the course of training, as a table and a picture.

    Args:
        episodes: By the name of a reward, the length and the team return of each episode of training.
        title: The picture's.
        folder: Where to write FILES.
    """
    from matplotlib.figure import Figure

    rows: list[tuple[object, ...]] = []
    figure = Figure(figsize=(11, 4.2), dpi=100, layout="constrained")
    figure.suptitle(title, parse_math=False)
    left, right = figure.subplots(1, 2, sharex=True)
    for number, (reward, (lengths, returns)) in enumerate(episodes.items()):
        (ends, mean_lengths), (_, mean_returns) = in_bins(lengths), in_bins(returns)
        steps = np.cumsum(lengths)[ends - 1].astype(np.int64)
        rows += zip(ends, mean_lengths, mean_returns, steps, [as_text(reward)] * len(ends), strict=True)
        for axes, values in ((left, mean_returns), (right, mean_lengths)):
            axes.plot(steps, values, color=COLORS[number % len(COLORS)])
    write_csv(folder / TABLE, ("episode", "steps", "team_reward", "training_steps", "reward"), rows)
    for axes, name in ((left, "Team reward"), (right, "Steps")):
        axes.set(xlabel="Steps of training", ylabel=f"{name} in an episode")
        axes.spines[["top", "right"]].set_visible(False)
    right.set_ylim(bottom=0)
    if len(episodes) > 1:
        for text in left.legend(left.lines, list(episodes), title="Reward", frameon=False).get_texts():
            text.set_parse_math(False)
    figure.savefig(folder / PICTURE)
