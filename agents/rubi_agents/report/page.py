"""The report: one page that needs no other file, and its figures and table for a paper."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from rubi_agents.report import charts, figures
from rubi_agents.report.comparison import Comparison
from rubi_agents.report.files import AGGREGATES, CURVES, LATEX, MARKDOWN, PAGE, PROFILES, TEAM_SIZE
from rubi_agents.report.sections import Page
from rubi_agents.report.tables import scores_table
from rubi_envs.files.output import staged


def write_report(
    folders: Sequence[str | PathLike[str]], out: str | PathLike[str], baselines: bool = True
) -> Comparison:
    """Write the report of some benchmarks, and return what it compares.

    Args:
        folders: The benchmarks'.
        out: The folder for the page, the figures and the tables.
        baselines: Whether to show the shipped results of the built-in algorithms, where task and budget are the same.
    """
    comparison = Comparison(folders, baselines)
    scores, styles = scores_table(comparison), charts.styles(comparison)
    drawn = {
        TEAM_SIZE: charts.team_size_charts(comparison),
        CURVES: charts.learning_curves(comparison),
        PROFILES: [charts.performance_profile(comparison)],
    }
    page = Page(comparison, styles).html(scores, *drawn.values())
    with staged(Path(out), outdated=[TEAM_SIZE]) as scratch:
        figures.save_aggregates(comparison, styles, scratch / AGGREGATES)
        for name, some_charts in drawn.items():
            if some_charts:
                figures.save_charts(some_charts, styles, scratch / name)
        for name, text in {PAGE: page, MARKDOWN: scores.markdown(), LATEX: scores.latex()}.items():
            (scratch / name).write_text(text, encoding="utf-8", errors="replace")
    return comparison
