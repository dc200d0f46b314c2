"""The report: one page that needs no other file, and its figures and table for a paper."""

import base64
import html
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from matplotlib import rc_context

from rubi_agents.report import figures
from rubi_agents.report.comparison import Comparison
from rubi_agents.report.tables import costs_table, failures_table, improvement_table, scores_table
from rubi_envs.files.output import staged

FIGURES = {"aggregates.png": figures.aggregates, "profiles.png": figures.profiles, "curves.png": figures.curves}
PAGE, MARKDOWN, LATEX = "report.html", "table.md", "table.tex"
FILES = (PAGE, MARKDOWN, LATEX, *FIGURES)
LOOK = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1e2533; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem } img { max-width: 100%; margin-top: 1rem } p { color: #4a5363; max-width: 50rem }
.scroll { overflow-x: auto } table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #dde2ea } th { border-bottom-color: #1e2533 }
.name { text-align: left } .figure { text-align: right; white-space: nowrap }
.failures { border-left: 4px solid #d7301f; padding-left: 1rem } summary { cursor: pointer }
"""


def write_report(folders: Sequence[str | PathLike[str]], out: str | PathLike[str]) -> Comparison:
    comparison = Comparison([Path(folder) for folder in folders])
    scores = scores_table(comparison)
    with staged(Path(out)) as scratch:
        with rc_context(LOOK):  # type: ignore[arg-type]
            for name, draw in FIGURES.items():
                draw(comparison).savefig(scratch / name)
        texts = {PAGE: _page(comparison, scores.html(), scratch), MARKDOWN: scores.markdown(), LATEX: scores.latex()}
        for name, text in texts.items():
            (scratch / name).write_text(text, encoding="utf-8")
    return comparison


def _page(comparison: Comparison, scores: str, pictures: Path) -> str:
    def picture(name: str, description: str) -> str:
        data = base64.b64encode((pictures / name).read_bytes()).decode()
        return f'<img alt="{description}" src="data:image/png;base64,{data}">'

    failed, pairs = failures_table(comparison), improvement_table(comparison)
    failures = f"""<section class="failures"><h2>Runs that failed or are missing: {len(failed.rows):,}</h2>
<p>An algorithm gets no score on a task unless all its runs finished, and no rank unless that holds on every task.</p>
{failed.html()}</section>"""
    settings = "".join(
        f"<li>{html.escape(f'{it.path.resolve().name}: {len(it.settings.seeds)} × {it.settings.steps:,} steps; ')}"
        f"{html.escape(', '.join(f'{name} {version}' for name, version in it.versions.items()))}</li>"
        for it in comparison.folders
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Benchmark report</title><style>{STYLE}</style></head><body>
<h1>Benchmark report</h1>
<p>A grid score is the optimum ÷ the steps taken, and 0 if unfinished. An air traffic score is 0 at the greedy
scheduler's delay and 1 at the lower bound. Brackets and bands are 95% bootstrap intervals, stratified by task.</p>
{failures if failed.rows else ""}
<h2>Scores</h2><p>The interquartile mean (IQM) and the optimality gap over all runs, then the mean on each task.</p>
{scores}{picture("aggregates.png", "Interquartile mean and optimality gap of each algorithm")}
<h2>Probability of improvement</h2><p>The chance that a run of X scores above a run of Y, on a task taken at random.</p>
<details{" open" if len(pairs.rows) <= 15 else ""}><summary>Pairs: {len(pairs.rows):,}</summary>{pairs.html()}</details>
<h2>Performance profiles</h2>{picture("profiles.png", "Share of runs above each score")}
<h2>Learning curves</h2><p>A curve starts at an algorithm's first policy. Scores below −1 are off the scale.</p>
{picture("curves.png", "Score against steps on each task")}
<h2>Costs</h2><p>Means for one finished run. The seconds leave out evaluation.</p>{costs_table(comparison).html()}
<h2>Settings</h2><ul>{settings}</ul>
</body></html>
"""
