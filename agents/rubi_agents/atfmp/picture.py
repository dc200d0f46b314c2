"""The picture of a plan: where the overload was, how learning went, who waits, and the costliest sectors' load."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from rubi_agents.atfmp.obstacles import zone
from rubi_envs.atfmp import Airspace, Scenario
from rubi_envs.atfmp.geography.maps import SectorMap, sector_map
from rubi_envs.atfmp.readers.minutes import clock_text
from rubi_envs.jit.decorators import Array

if TYPE_CHECKING:
    from rubi_agents.atfmp.plan import Plan

PLAN, GREEDY, OVERLOAD = "#1769aa", "#9aa0a6", "#d7301f"
WORST_SECTORS, CHARTED_SECTORS = 15, 6


def draw_plan(plan: "Plan") -> Figure:
    """Draw three panels on the whole `plan`, above demand against capacity in its costliest sectors."""
    figure = Figure(figsize=(15, 10), dpi=100, layout="constrained")
    saving = f"{plan.cut:.1%} below greedy and " if plan.greedy_fits else ""
    title = (
        f"{len(plan.delays):,} flights: {plan.delay:,} minutes of delay, {saving}within {plan.gap:.1%} of the optimum"
    )
    figure.suptitle(title, fontsize=15)
    upper, lower = figure.subfigures(2, squeeze=False, height_ratios=[2, 3])[:, 0]
    before, learning, spread = upper.subplots(1, 3)
    airspace = Airspace(plan.scenario)
    overload = airspace.overload(np.zeros_like(plan.delays))
    before.set_title(f"With no delays: overload {overload.sum():,}")
    if mapped := sector_map(plan.scenario):
        upper.colorbar(_draw_map(before, mapped, overload), label="Aircraft-minutes above capacity", shrink=0.7)
    else:
        _draw_bars(before, plan.scenario, overload)
    learning.set_title(f"Learning ({plan.method})")
    _draw_curve(learning, plan.curve, plan.greedy_delay, plan.bound)
    _draw_spread(spread, plan.delays, plan.greedy_delays)
    planned, capacity = airspace.load(plan.delays)
    demand, _ = airspace.load(np.zeros_like(plan.delays))
    costs = {it.sector: it.cost for it in plan.sectors[:CHARTED_SECTORS]} or {
        plan.scenario.sectors[demand.sum(axis=1).argmax()]: 0
    }
    for place, (name, cost) in enumerate(costs.items(), 1):
        axes, sector = (
            lower.add_subplot((len(costs) + 2) // 3, min(len(costs), 3), place),
            plan.scenario.sectors.index(name),
        )
        per = plan.scenario.per[sector]
        axes.set_title(f"{name[:40]}: cost {cost:,.0f} min", parse_math=False)
        axes.set_ylabel(f"Entries in {per} minutes" if per else "Aircraft")
        _draw_load(axes, airspace.traffic.origin, demand[sector], planned[sector], capacity[sector])
    lower.suptitle(f"The costliest sectors, by the time of day{zone(plan.scenario).replace(' ', ' in ')}")
    lower.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    for axes in figure.get_axes():
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_load(axes: Axes, origin: int, demand: Array, planned: Array, capacity: Array) -> None:
    used = np.r_[np.flatnonzero(demand + planned), demand.argmax()]
    start, end = used.min(), used.max() + 1
    edges, highest = origin + np.arange(start, end + 1), max(demand.max(), planned.max(), 1)
    axes.stairs(demand[start:end], edges, color=GREEDY, fill=True, alpha=0.6, label="Demand with no delays")
    axes.stairs(planned[start:end], edges, color=PLAN, zorder=3, label="With the plan")
    axes.stairs(capacity[start:end], edges, baseline=None, color=OVERLOAD, linewidth=3, label="Capacity")
    axes.set_ylim(0, 1.1 * max(highest, min(capacity[start:end].max(), 2 * highest)))
    axes.set_xticks(_round_times(edges[0], edges[-1]))
    axes.xaxis.set_major_formatter(lambda minute, _: clock_text(int(minute)))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _round_times(start: int, end: int) -> range:
    step = next(
        (it for it in (1, 5, 15, 30, 60, 120, 240, 480) if 7 * it > end - start), 1440 * ((end - start) // 7200 + 1)
    )
    return range(-(-start // step) * step, end + 1, step)


def _draw_map(axes: Axes, mapped: SectorMap, overload: Array) -> PathCollection:
    outlines, low, high, aspect = mapped
    paths = [Path.make_compound_path(*(Path(ring, closed=True) for ring in rings)) for rings in outlines.values()]
    colours, scale = overload[list(outlines)], PowerNorm(0.5, 0, max(overload.max(), 1))
    shapes = PathCollection(paths, array=colours, norm=scale, cmap="OrRd", edgecolor="#777777", linewidth=0.3)
    axes.add_collection(shapes)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel="Longitude", ylabel="Latitude", aspect=aspect)
    return shapes


def _draw_bars(axes: Axes, scenario: Scenario, overload: Array) -> None:
    worst = np.argsort(-overload, kind="stable")[:WORST_SECTORS]
    axes.bar(range(len(worst)), overload[worst], color=OVERLOAD)
    axes.set_xticks(range(len(worst)), [scenario.sectors[k][:12] for k in worst], rotation=90, parse_math=False)
    axes.set(
        ylim=(0, 1.05 * max(overload.max(), 1)), ylabel="Aircraft-minutes above capacity", xlabel="The worst sectors"
    )


def _draw_curve(axes: Axes, curve: Sequence[tuple[int, float, float]], greedy_delay: float, bound: float) -> None:
    steps, chosen, scheduled = zip(*curve, strict=True)
    axes.axhline(greedy_delay, color=GREEDY, label=f"Greedy, {greedy_delay:,}")
    axes.plot(steps, scheduled, color=PLAN, linewidth=2, label="Once scheduled")
    axes.plot(steps, chosen, color=PLAN, linestyle=":", label="As chosen")
    axes.axhline(bound, color="black", linestyle="--", linewidth=1, label=f"Lower bound, {bound:,}")
    axes.set(xlabel="Step", ylabel="Total delay (minutes)", ylim=(0, 1.3 * max(*scheduled, *chosen, bound, 1)))
    axes.legend(frameon=False, fontsize="small", ncols=2, loc="upper center")


def _draw_spread(axes: Axes, planned: Array, greedy: Array) -> None:
    longest = int(max(planned.max(), greedy.max()))
    width = longest // 60 + 1
    edges = np.arange(0, longest + width + 1, width) - 0.5
    for delays, name, color, fill in ((greedy, "Greedy", GREEDY, True), (planned, "Plan", PLAN, False)):
        label = f"{name}: {np.count_nonzero(delays):,} wait, at most {delays.max():,} min"
        axes.stairs(np.histogram(delays, edges)[0], edges, color=color, fill=fill, linewidth=2, label=label)
    axes.set(title="Spread of delays", xlabel="Delay (minutes)", ylabel="Flights", yscale="log")
    axes.legend(frameon=False)
