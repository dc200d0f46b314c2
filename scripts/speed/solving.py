"""`rubi solve` as a whole command, on a day and on that day repeated over as many airspaces as make 350,000 flights."""

import tempfile
from pathlib import Path

import numpy as np
from measuring import Report, process_cost

from rubi_envs.atfmp import Scenario, generate, save_scenario
from rubi_envs.atfmp.model.rows import Rows

LARGE = 350_000


def repeated(day: Scenario, copies: int) -> Scenario:
    def tiled(table: Rows, **counts: int) -> Rows:
        """The `table` once for each copy, with the columns in `counts` renumbered."""
        copy = np.repeat(np.arange(copies), len(table[0]))
        return type(table)(*(np.tile(it, copies) + copy * counts.get(name, 0) for name, it in table._asdict().items()))

    flights, sectors = len(day.flights), len(day.sectors)
    return Scenario.of(
        [f"{name}/{number}" for number in range(copies) for name in day.flights],
        [f"{name}/{number}" for number in range(copies) for name in day.sectors],
        np.tile(day.capacity, copies),
        tiled(day.crossings, flight=flights, sector=sectors),
        tiled(day.windows, sector=sectors),
        per=np.tile(day.per, copies),
        connections=tiled(day.connections, flight=flights, next=flights),
        limits=tiled(day.limits, flight=flights),
    )


def measure(report: Report) -> None:
    copies = max(round(LARGE / len(report.day.flights)), 1)
    costs = []
    with tempfile.TemporaryDirectory() as folder:
        for day in (generate(50), report.day, repeated(report.day, copies)):
            save_scenario(day, Path(folder))
            costs.append(process_cost("-m", "rubi_cli", "solve", folder))
            report.figure(f"{len(day.flights):,} flights", costs[-1][0], f"s, {costs[-1][1]:,.0f} MB")
    for name, usual, large in zip(("time", "memory"), *costs[1:], strict=True):
        report.ratio(f"{name} for each flight, large day to usual day", large / usual / copies, most=1.5)
