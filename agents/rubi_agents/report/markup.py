"""HTML in which users' text stays text, and tables as HTML, Markdown and LaTeX."""

import html
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from rubi_agents.statistics import Estimate

LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "]": "{]}"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"} | {mark: f"\\{mark}" for mark in "&%$#_{}"}


class Html(str):
    """Text that is markup already."""


def tag(name: str, /, *children: Any, **attributes: Any) -> Html:
    """The element `name`. Its `children` may be nested in lists, and all but Html is escaped.

    In the names of `attributes`, "_" stands for "-", and is dropped at the end. Those that are None are left out.
    """
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{listed}>" if name in ("input", "meta") else f"<{name}{listed}>{joined(children)}</{name}>")


def joined(children: Any) -> Html:
    """`children` as markup, as `tag` takes them."""
    if isinstance(children, Html):
        return children
    if isinstance(children, Iterable) and not isinstance(children, str):
        return Html("".join(map(joined, children)))
    return Html("" if children is None else html.escape(str(children)))


def wrapping(name: str) -> Html:
    """A long `name`, which may go on in a new line between its words."""
    return Html(
        "<wbr>".join(map(html.escape, re.split(r"(?=\+)|(?<=[_:/.])(?=[a-zA-Z])|(?<=[a-zA-Z])(?=[A-Z][a-z])", name)))
    )


class Figure(NamedTuple):
    """A table's cell with an `estimate`, written in the `form` of `format`. `shade` is from 0 to 1, if it has one."""

    estimate: Estimate
    form: str = ".2f"
    shade: float | None = None

    def __str__(self) -> str:
        return format(self.estimate, f"z{self.form}")

    def html(self, *more: Html) -> Html:
        """The cell, with `more` after its numbers."""
        value, low, high = (format(it, f"z{self.form}").replace("-", "−") for it in self.estimate)
        interval = None if np.isnan(self.estimate.low) else tag("small", low, " to " if "−" in low else "–", high)
        shade = None if self.shade is None else f"--shade:{np.clip(self.shade, 0, 1):.2f}"
        return tag("td", value, interval, more, style=shade)


class Table(NamedTuple):
    """The first `names` columns are text, and the rest figures."""

    header: list[str]
    rows: list[list[Any]]
    names: int = 1

    def texts(self) -> list[list[str]]:
        """The rows as text."""
        return [[" ".join(str(cell).split()) for cell in row] for row in self.rows]

    def markdown(self) -> str:
        def line(row: list[str]) -> str:
            return "| " + " | ".join(re.sub(r"([\\`*_<>|&~$!]|\](?=[(\[]))", r"\\\1", cell) for cell in row) + " |\n"

        rule = "|---" * self.names + "|---:" * (len(self.header) - self.names) + "|\n"
        return line(self.header) + rule + "".join(map(line, self.texts()))

    def latex(self) -> str:
        def line(row: list[str]) -> str:
            return " & ".join(cell.translate(str.maketrans(LATEX)) for cell in row) + " \\\\\n"

        columns = "l" * self.names + "r" * (len(self.header) - self.names)
        body = "".join(map(line, self.texts()))
        return (
            f"\\begin{{tabular}}{{{columns}}}\n\\hline\n{line(self.header)}\\hline\n{body}\\hline\n\\end{{tabular}}\n"
        )

    def html(self, row_classes: list[str] | None = None, repeat_header: int = 0) -> Html:
        """The table in a box that scrolls sideways. A cell may be Html for a whole `td` or `th`.

        Args:
            row_classes: Each row's class.
            repeat_header: After how many rows the header comes again, if at all.
        """

        def cell(value: Any, column: int) -> Html:
            if isinstance(value, Figure):
                return value.html()
            return value if isinstance(value, Html) else tag("td", value, class_=self._kind(column))

        header = list(map(self._heading, range(len(self.header))))
        rows = []
        for number, row in enumerate(self.rows):
            if repeat_header and number % repeat_header == 0 and 0 < number < len(self.rows) - 3:
                rows.append(tag("tr", header, class_="header", aria_hidden="true"))
            rows.append(tag("tr", map(cell, row, range(len(row))), class_=row_classes and row_classes[number]))
        table = tag("table", tag("thead", tag("tr", header, class_="header")), tag("tbody", rows))
        return tag("div", table, class_="scroll", tabindex=0)

    def _heading(self, column: int) -> Html:
        title = self.header[column]
        name, width = wrapping(re.sub(r"-v0\b", "", title)), f"min-width:{min(len(title) // 3, 30)}ch"
        return tag("th", name, class_=self._kind(column), scope="col", title=title, style=width)

    def _kind(self, column: int) -> str:
        return "text" if column < self.names else "plain"
