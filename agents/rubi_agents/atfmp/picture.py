"""The picture of a plan: overload before and after, the learning curve, and the spread of delays."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure

from rubi_agents.atfmp.plan import Plan
from rubi_envs.atfmp import Airspace, Scenario
from rubi_envs.jit.decorators import Array

PLAN, GREEDY, OVERLOAD = "#1769aa", "#9aa0a6", "#d7301f"
WORST_SECTORS = 25


def draw_plan(plan: Plan) -> Figure:
    figure = Figure(figsize=(13, 8.5), dpi=100, layout="constrained")
    figure.suptitle(
        f"{len(plan.delays):,} flights: {plan.delay:,} minutes of delay, {plan.cut:.1%} below greedy "
        f"and within {plan.gap:.1%} of the optimum",
        fontsize=15,
    )
    (before, after), (curve, spread) = figure.subplots(2, 2)
    airspace = Airspace(plan.scenario)
    overloads = airspace.overload(np.zeros_like(plan.delays)), airspace.overload(plan.delays)
    scale = PowerNorm(0.5, 0, max(overloads[0].max(), 1))
    mapped = any(name in plan.scenario.outlines for name in plan.scenario.sectors)
    for axes, overload, title in zip((before, after), overloads, ("With no delays", "With the plan"), strict=True):
        axes.set_title(f"{title}: overload {overload.sum():,}")
        if mapped:
            shapes = _draw_map(axes, plan.scenario, overload, scale)
        else:
            _draw_bars(axes, plan.scenario, overload, overloads[0])
    if mapped:
        figure.colorbar(shapes, ax=after, label="Aircraft-minutes above capacity", shrink=0.8)
    _draw_curve(curve, plan)
    _draw_spread(spread, plan)
    for axes in (before, after, curve, spread):
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_map(axes: Axes, scenario: Scenario, overload: Array, scale: Normalize) -> PolyCollection:
    parts = [
        (ring, load)
        for name, load in zip(scenario.sectors, overload, strict=True)
        for ring in scenario.outlines.get(name, [])
    ]
    parts.sort(key=lambda part: -np.ptp(part[0], axis=0).prod())  # Small sectors lie on top, as they do for flights.
    rings, loads = zip(*parts, strict=True)
    shapes = PolyCollection(rings, array=loads, norm=scale, cmap="OrRd", edgecolor="#777777", linewidth=0.3)
    axes.add_collection(shapes)
    # A few ocean sectors would dwarf the busy ones.
    low, high = np.percentile([ring.mean(axis=0) for ring in rings], (3, 97), axis=0)
    margin = (high - low) / 15 + np.median([np.ptp(ring, axis=0) for ring in rings], axis=0) + 0.1
    axes.set(xlim=(low[0] - margin[0], high[0] + margin[0]), ylim=(low[1] - margin[1], high[1] + margin[1]))
    axes.set(xlabel="Longitude", ylabel="Latitude", aspect=1 / max(np.cos(np.radians(low[1] + high[1]) / 2), 0.2))
    return shapes


def _draw_bars(axes: Axes, scenario: Scenario, overload: Array, before: Array) -> None:
    worst = np.argsort(-before, kind="stable")[:WORST_SECTORS]
    axes.bar(range(len(worst)), overload[worst], color=OVERLOAD)
    axes.set_xticks(range(len(worst)), [scenario.sectors[k][:12] for k in worst], rotation=90, parse_math=False)
    axes.set(
        ylim=(0, 1.05 * max(before.max(), 1)), ylabel="Aircraft-minutes above capacity", xlabel="The worst sectors"
    )


def _draw_curve(axes: Axes, plan: Plan) -> None:
    steps, chosen, scheduled = zip(*plan.curve, strict=True)
    axes.axhline(plan.greedy_delay, color=GREEDY, label=f"Greedy, {plan.greedy_delay:,}")
    axes.plot(steps, scheduled, color=PLAN, linewidth=2, label="Made feasible by the scheduler")
    axes.plot(steps, chosen, color=PLAN, linestyle=":", label="As chosen")
    axes.axhline(plan.bound, color="black", linestyle="--", linewidth=1, label=f"Lower bound, {plan.bound:,}")
    axes.set(title=f"Learning ({plan.method})", xlabel="Step", ylabel="Total delay (minutes)", ylim=(0, None))
    axes.legend(frameon=False)


def _draw_spread(axes: Axes, plan: Plan) -> None:
    longest = int(max(plan.delays.max(), plan.greedy_delays.max()))
    width = longest // 60 + 1
    edges = np.arange(0, longest + width + 1, width) - 0.5
    for delays, name, color, fill in ((plan.greedy_delays, "Greedy", GREEDY, True), (plan.delays, "Plan", PLAN, False)):
        label = f"{name}: {np.count_nonzero(delays):,} flights wait, at most {delays.max():,} min"
        axes.stairs(np.histogram(delays, edges)[0], edges, color=color, fill=fill, linewidth=2, label=label)
    axes.set(title="Spread of delays", xlabel="Delay (minutes)", ylabel="Flights", yscale="log")
    axes.legend(frameon=False)
