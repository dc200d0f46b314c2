"""A comparison's tables, and their Markdown, LaTeX and HTML. Users' text stays text in each."""

import html
import re
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rubi_agents.report.comparison import Comparison, Entrant
from rubi_agents.statistics import interquartile_mean, mean, optimality_gap, scalar

LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "]": "{]}"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"} | {mark: f"\\{mark}" for mark in "&%$#_{}"}


class Table(NamedTuple):
    """The first `names` columns are text, and the rest figures."""

    header: list[str]
    rows: list[list[str]]
    names: int = 1

    def markdown(self) -> str:
        def line(row: list[str]) -> str:
            return "| " + " | ".join(re.sub(r"([\\`*_<>|&~$!]|\](?=[(\[]))", r"\\\1", cell) for cell in row) + " |\n"

        rule = "|---" * self.names + "|---:" * (len(self.header) - self.names) + "|\n"
        return line(self.header) + rule + "".join(map(line, self.rows))

    def latex(self) -> str:
        def line(row: list[str]) -> str:
            return " & ".join(cell.translate(str.maketrans(LATEX)) for cell in row) + " \\\\\n"

        columns = "l" * self.names + "r" * (len(self.header) - self.names)
        body = "".join(map(line, self.rows))
        return (
            f"\\begin{{tabular}}{{{columns}}}\n\\hline\n{line(self.header)}\\hline\n{body}\\hline\n\\end{{tabular}}\n"
        )

    def html(self) -> str:
        def line(row: list[str], tag: str) -> str:
            kinds = ["name"] * self.names + ["figure"] * (len(row) - self.names)
            cells = (
                f'<{tag} class="{kind}">{html.escape(cell)}</{tag}>' for cell, kind in zip(row, kinds, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line(row, "td") for row in self.rows)
        return f'<div class="scroll"><table>{line(self.header, "th")}{body}</table></div>'


def scores_table(comparison: Comparison) -> Table:
    rows = []
    for name, entrant in comparison.entrants.items():
        overall = [
            f"{comparison.overall(statistic, name):.2f}" if name in comparison.ranked else "not ranked"
            for statistic in (interquartile_mean, optimality_gap)
        ]
        rows.append([name, *overall, *(_on_task(entrant, task) for task in comparison.steps)])
    return Table(
        ["Algorithm", "IQM", "Optimality gap", *(task.removeprefix("rubi/") for task in comparison.steps)], rows
    )


def _on_task(entrant: Entrant, task: str) -> str:
    if entrant.is_whole(task):
        return f"{scalar(mean, entrant.scores(task)):.2f}"
    faults = len(entrant.faults.get(task, []))
    return f"{faults} of {faults + len(entrant.runs.get(task, []))} failed or missing" if faults else "not run"


def improvement_table(comparison: Comparison) -> Table:
    """Each pair once, the one with the higher interquartile mean first."""
    ranked = sorted(comparison.ranked, key=lambda name: -interquartile_mean(*comparison.strata(name)))
    rows = [[*pair, f"{comparison.improvement(*pair):.2f}"] for pair in combinations(ranked, 2)]
    return Table(["X", "Y", "P(X beats Y)"], rows, 2)


def failures_table(comparison: Comparison) -> Table:
    rows = [
        [name, task, str(seed), cause]
        for name, entrant in comparison.entrants.items()
        for task, faults in entrant.faults.items()
        for seed, cause in faults
    ]
    return Table(["Algorithm", "Task", "Seed", "Cause"], rows, 4)


def costs_table(comparison: Comparison) -> Table:
    rows = []
    for name, entrant in comparison.entrants.items():
        if runs := [run for runs in entrant.runs.values() for run in runs]:
            steps, twin_steps, seconds = (
                np.mean([run[key] for run in runs]) for key in ("steps", "twin_steps", "seconds")
            )
            rows.append([name, str(len(runs)), f"{steps:,.0f}", f"{twin_steps:,.0f}", f"{seconds:,.2f}"])
    return Table(["Algorithm", "Runs", "Steps", "Twins' steps", "Seconds"], rows)
