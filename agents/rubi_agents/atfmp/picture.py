"""The picture of a plan: overload before and after, the learning curve, and the spread of delays."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.path import Path

from rubi_envs.atfmp import Airspace, Scenario
from rubi_envs.atfmp.geography.maps import SectorMap, sector_map
from rubi_envs.jit.decorators import Array

PLAN, GREEDY, OVERLOAD = "#1769aa", "#9aa0a6", "#d7301f"
WORST_SECTORS = 25


def draw_plan(
    scenario: Scenario,
    delays: Array,
    *,
    greedy_delays: Array,
    bound: int,
    curve: Sequence[tuple[int, int, int]],
    method: str,
    title: str,
) -> Figure:
    """Draw the four panels.

    Args:
        scenario: The day that was planned.
        delays: The plan's delay for each flight, by rank. Shape (flights,).
        greedy_delays: The greedy scheduler's, likewise.
        bound: The lower bound on the total delay.
        curve: At some steps of learning: the step, the total delay chosen, and what the scheduler made of it.
        method: The name of the learning method.
        title: The line above the panels.
    """
    figure = Figure(figsize=(13, 8.5), dpi=100, layout="constrained")
    figure.suptitle(title, fontsize=15)
    (before, after), (learning, spread) = figure.subplots(2, 2)
    airspace = Airspace(scenario)
    overloads = airspace.overload(np.zeros_like(delays)), airspace.overload(delays)
    scale = PowerNorm(0.5, 0, max(overloads[0].max(), 1))
    mapped = sector_map(scenario)
    for axes, overload, label in zip((before, after), overloads, ("With no delays", "With the plan"), strict=True):
        axes.set_title(f"{label}: overload {overload.sum():,}")
        if mapped:
            shapes = _draw_map(axes, mapped, overload, scale)
        else:
            _draw_bars(axes, scenario, overload, overloads[0])
    if mapped:
        figure.colorbar(shapes, ax=after, label="Aircraft-minutes above capacity", shrink=0.8)
    learning.set_title(f"Learning ({method})")
    _draw_curve(learning, curve, int(greedy_delays.sum()), bound)
    _draw_spread(spread, delays, greedy_delays)
    for axes in (before, after, learning, spread):
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_map(axes: Axes, mapped: SectorMap, overload: Array, scale: Normalize) -> PathCollection:
    outlines, low, high, aspect = mapped
    paths = [Path.make_compound_path(*(Path(ring, closed=True) for ring in rings)) for rings in outlines.values()]
    colours = overload[list(outlines)]
    shapes = PathCollection(paths, array=colours, norm=scale, cmap="OrRd", edgecolor="#777777", linewidth=0.3)
    axes.add_collection(shapes)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel="Longitude", ylabel="Latitude", aspect=aspect)
    return shapes


def _draw_bars(axes: Axes, scenario: Scenario, overload: Array, before: Array) -> None:
    worst = np.argsort(-before, kind="stable")[:WORST_SECTORS]
    axes.bar(range(len(worst)), overload[worst], color=OVERLOAD)
    axes.set_xticks(range(len(worst)), [scenario.sectors[k][:12] for k in worst], rotation=90, parse_math=False)
    axes.set(
        ylim=(0, 1.05 * max(before.max(), 1)), ylabel="Aircraft-minutes above capacity", xlabel="The worst sectors"
    )


def _draw_curve(axes: Axes, curve: Sequence[tuple[int, int, int]], greedy_delay: int, bound: int) -> None:
    steps, chosen, scheduled = zip(*curve, strict=True)
    axes.axhline(greedy_delay, color=GREEDY, label=f"Greedy, {greedy_delay:,}")
    axes.plot(steps, scheduled, color=PLAN, linewidth=2, label="Made feasible by the scheduler")
    axes.plot(steps, chosen, color=PLAN, linestyle=":", label="As chosen")
    axes.axhline(bound, color="black", linestyle="--", linewidth=1, label=f"Lower bound, {bound:,}")
    axes.set(xlabel="Step", ylabel="Total delay (minutes)", ylim=(0, None))
    axes.legend(frameon=False)


def _draw_spread(axes: Axes, planned: Array, greedy: Array) -> None:
    longest = int(max(planned.max(), greedy.max()))
    width = longest // 60 + 1
    edges = np.arange(0, longest + width + 1, width) - 0.5
    for delays, name, color, fill in ((greedy, "Greedy", GREEDY, True), (planned, "Plan", PLAN, False)):
        label = f"{name}: {np.count_nonzero(delays):,} flights wait, at most {delays.max():,} min"
        axes.stairs(np.histogram(delays, edges)[0], edges, color=color, fill=fill, linewidth=2, label=label)
    axes.set(title="Spread of delays", xlabel="Delay (minutes)", ylabel="Flights", yscale="log")
    axes.legend(frameon=False)
