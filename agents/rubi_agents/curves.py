"""Learning curves."""

from pathlib import Path

import numpy as np

from rubi_envs.files.output import write_csv
from rubi_envs.jit.decorators import Array

POINTS = 100
TABLE, PICTURE = FILES = ("curve.csv", "curve.png")


def in_bins(values: Array) -> tuple[Array, Array]:
    """The ends of up to POINTS runs of about equal length, and the mean of the `values` in each."""
    edges = np.linspace(0, len(values), min(POINTS, len(values)) + 1).astype(np.int64)
    return edges[1:], np.add.reduceat(values, edges[:-1]) / np.diff(edges)


def save_curve(lengths: Array, returns: Array, title: str, folder: Path) -> None:
    """Write the episodes' lengths and own rewards in the course of training, as a table and a picture."""
    from matplotlib.figure import Figure

    (episodes, steps), (_, rewards) = (in_bins(it) if len(it) else (it, it) for it in (lengths, returns))
    write_csv(folder / TABLE, ("episode", "steps", "team_reward"), zip(episodes, steps, rewards, strict=True))
    figure = Figure(figsize=(11, 4.2), dpi=100, layout="constrained")
    figure.suptitle(title, parse_math=False)
    for axes, values, name in zip(figure.subplots(1, 2), (steps, rewards), ("Steps", "Team reward"), strict=True):
        axes.plot(episodes, values, color="#1769aa")
        axes.set(xlabel="Episode", ylabel=f"{name} in an episode")
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(folder / PICTURE)
