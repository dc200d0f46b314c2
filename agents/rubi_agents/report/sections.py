"""The report's page. It has no script: a hidden checkbox for each entrant restyles its lines and rows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rubi_agents.report import tables
from rubi_agents.report.charts import Chart, Style, logged_charts
from rubi_agents.report.comparison import BASELINE, Comparison
from rubi_agents.report.markup import Figure, Html, Table, joined, tag, wrapping
from rubi_agents.report.svg import chart_svg

STYLE = Path(__file__).with_name("style.css")
SHORT_TABLE, ROWS_UNDER_HEADER = 12, 15
EXPLANATIONS = {
    "Failures": "An algorithm gets no score on a task unless all its runs finished, and no rank unless that holds on "
    "every task.",
    "Scores": "A score runs from 0, for doing nothing, to 1, for the best possible. Ranks follow the interquartile "
    "mean (IQM) over all runs. Select a name to highlight it everywhere below.",
    "Team size": "The same task with more and more agents. A line that falls is a method that loses track of who "
    "earned the reward.",
    "Credit gap closed": "0 is PPO on the team reward, and 1 is PPO on exact difference rewards. Only tasks on which "
    "those two differ clearly are shown.",
    "Nil contribution": "The share of agents without whom the team would have earned exactly as much in an episode of "
    "the final policy. Lower is better. It is left out where twins would cost too much, or cannot be made.",
    "Learning curves": "A curve starts at the algorithm's first policy. Scores below −1 are off the scale.",
    "Performance profiles": "The share of all runs that score above each threshold. Higher is better.",
    "Probability of improvement": "The chance that a run of the row's algorithm beats a run of the column's, on "
    "a task taken at random.",
    "Logged metrics": "What the algorithms logged while they trained, as the mean over seeds.",
    "Sweeps": "Settings were chosen on other seeds than those above, and on the training maps.",
    "Costs": "Means for one finished run. The seconds leave out evaluation, and a baseline's are from another machine.",
    "Set-up": "",
}
INTERVALS = "Small print and bands are 95% intervals. They are left out where the runs are too few, or all agree."
NO_SCALE = (
    " A task with no known scale shows its team return. For the aggregates, that is normalised from the lowest to the "
    "highest episode of any algorithm."
)


class Page:
    """The page for `comparison`, with its entrants in these `styles`."""

    def __init__(self, comparison: Comparison, styles: Mapping[str, Style]) -> None:
        self._comparison, self._styles = comparison, styles
        self._ids = {name: f"e{number}" for number, name in enumerate(comparison.entrants)}

    def html(self, scores: Table, sizes: Sequence[Chart], curves: Sequence[Chart], profiles: Sequence[Chart]) -> str:
        """The whole page, from the table of `scores`, and the charts of team `sizes`, `curves` and `profiles`."""
        comparison = self._comparison
        logged = logged_charts(comparison)
        bodies: dict[str, Any] = {
            "Failures": self._folded(tables.failures_table(comparison)),
            "Scores": self._scores(scores),
            "Team size": [self._legend(sizes), self._charts(sizes)] if sizes else None,
            "Credit gap closed": self._by_entrant(tables.credit_gap_table(comparison)),
            "Nil contribution": self._by_entrant(tables.nil_share_table(comparison)),
            "Learning curves": [self._legend(curves), self._charts(curves)],
            "Performance profiles": comparison.ranked and [self._legend(profiles), self._charts(profiles)],
            "Probability of improvement": self._by_entrant(tables.improvement_table(comparison), whole=True),
            "Logged metrics": logged and self._logged(logged),
            "Sweeps": self._folded(tables.sweeps_table(comparison)),
            "Costs": self._by_entrant(tables.costs_table(comparison)),
            "Set-up": self._set_up(),
        }
        anchors = {title: title.lower().replace(" ", "-") for title, body in bodies.items() if body}
        sections = [
            tag("section", tag("h2", it), tag("p", EXPLANATIONS[it]), bodies[it], id=at) for it, at in anchors.items()
        ]
        header = tag("h1", "Benchmark report"), tag("p", self._summary())
        links = tag("nav", (tag("a", title, href=f"#{anchor}") for title, anchor in anchors.items()))
        head = (
            tag("meta", charset="utf-8"),
            tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("title", "Benchmark report"),
            tag("style", Html(STYLE.read_text(encoding="utf-8") + self._entrant_rules())),
        )
        body = self._switches(), tag("main", tag("header", header, links), sections)
        return "<!doctype html>\n" + tag("html", tag("head", head), tag("body", body), lang="en") + "\n"

    def _summary(self) -> str:
        entrants = self._comparison.entrants.values()
        own = [it for it in entrants if not it.is_baseline]
        counts = {
            "algorithm": len(own),
            "task": len(self._comparison.tasks),
            "finished run": sum(len(runs) for it in own for runs in it.runs.values()),
            "shipped baseline": len(entrants) - len(own) or None,
        }
        return " · ".join(
            f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items() if count is not None
        )

    def _switches(self) -> list[Html]:
        checked = {id: self._styles[name].highlighted for name, id in self._ids.items()} | {"all": False}
        return [tag("input", type="checkbox", id=id, checked="" if on else None) for id, on in checked.items()]

    def _entrant_rules(self) -> str:
        rules = []
        for name, id in self._ids.items():
            colour, dashes, _ = self._styles[name]
            rules += [
                f".{id}{{--colour:{colour};--dashes:{' '.join(str(2 * it) for it in dashes) or 'none'}}}",
                f"#{id}:checked~main .{id}{{--on:1;--line:inline;--row:table-row;--key:inline-flex}}",
                f"#{id}:focus-visible~main label.{id}{{outline:2px solid}}",
            ]
        return "\n".join(rules)

    def _label(self, name: str) -> Html:
        """An entrant's name and line, which switches its highlight."""
        line = tag("svg", tag("path", d="M1 5h20"), viewBox="0 0 22 10", aria_hidden="true")
        shipped = self._comparison.entrants[name].is_baseline
        text = [wrapping(name.removesuffix(BASELINE)), " ", tag("em", "baseline")] if shipped else wrapping(name)
        return tag("label", line, tag("span", text), for_=self._ids[name], class_=self._ids[name])

    def _legend(self, charts: Sequence[Chart]) -> Html:
        names = [name for name in self._ids if any(name in chart.lines for chart in charts)]
        labels = list(map(self._label, names))
        if len(names) <= SHORT_TABLE:
            return tag("div", labels, class_="keys")
        chooser = tag("details", tag("summary", "Highlight others"), tag("div", labels, class_="keys"))
        return joined([tag("div", labels, class_="keys chosen"), chooser])

    def _charts(self, charts: Sequence[Chart]) -> Html:
        return tag("div", (chart_svg(chart, self._ids) for chart in charts), class_="charts")

    def _logged(self, charts: Mapping[str, Sequence[Chart]]) -> list[Any]:
        folds = [
            tag("details", tag("summary", metric), self._charts(it), open=None if number else "", class_="metric")
            for number, (metric, it) in enumerate(charts.items())
        ]
        return [self._legend([chart for it in charts.values() for chart in it]), folds]

    def _scores(self, table: Table) -> Html:
        rows = []
        for rank, (name, iqm, *rest) in enumerate(table.rows, 1):
            ranked = isinstance(iqm, Figure)
            label = tag("th", tag("div", tag("b", rank if ranked else None), self._label(name)), scope="row")
            rows.append([label, iqm.html(self._bar(iqm)) if ranked else iqm, *rest])
        own = ["" if it.is_baseline else "own" for it in self._comparison.entrants.values()]
        unscaled = not all(task.has_scale for task in self._comparison.tasks.values())
        notes = tag("p", INTERVALS, NO_SCALE * unscaled, class_="note")
        return joined([Table(table.header, rows).html(None if all(own) else own, ROWS_UNDER_HEADER), notes])

    def _bar(self, figure: Figure) -> Html:
        value, low, high = np.clip(np.nan_to_num(figure.estimate, nan=figure.estimate.value), 0, 1) * 100
        return tag("i", style=f"--value:{value:.1f}%;--low:{low:.1f}%;--high:{high:.1f}%", class_="bar")

    def _by_entrant(self, table: Table, whole: bool = False) -> Any:
        """A `table` with a row for each entrant. A long one shows the highlighted rows, until all are asked for."""
        if not table.rows:
            return None
        rows = [[tag("th", self._label(name), scope="row"), *rest] for name, *rest in table.rows]
        if whole or len(rows) <= SHORT_TABLE:
            return table._replace(rows=rows).html()
        switch = (
            tag("span", f"Show all {len(rows):,}", class_="more"),
            tag("span", "Show the highlighted", class_="less"),
        )
        classes = [f"optional {self._ids[name]}" for name, *_ in table.rows]
        return table._replace(rows=rows).html(classes), tag("label", switch, for_="all", class_="switch")

    def _folded(self, table: Table) -> Html | None:
        if len(table.rows) <= SHORT_TABLE:
            return table.html() if table.rows else None
        return tag("details", tag("summary", f"Show {len(table.rows):,} rows"), table.html())

    def _set_up(self) -> list[Any]:
        versions = [
            tag("li", f"{it.path.resolve().name}: ", ", ".join(f"{a} {b}" for a, b in it.contents.versions.items()))
            for it in self._comparison.folders
        ]
        settings = self._folded(tables.settings_table(self._comparison))
        return [
            tables.tasks_table(self._comparison).html(),
            settings and [tag("h3", "Settings"), settings],
            tag("ul", versions),
        ]
