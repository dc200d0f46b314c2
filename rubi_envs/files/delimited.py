"""The shape of a CSV file: its separator, its header, and where its rows start."""

import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rubi_envs.core.errors import InputError
from rubi_envs.files.headings import ROWS_ABOVE_HEADER, Fields, find_header

SEPARATORS = ",;\t|"
LONGEST_HEADER = 100_000


class Layout(NamedTuple):
    """`titles` are the lines above the header, and `width` is the most cells that a row may have."""

    separator: str
    titles: list[str]
    header: list[str]
    width: int


def find_layout(file: Path, fields: Fields) -> Layout:
    """Take the separator that brings out the most headings of `fields`."""
    with file.open(encoding="utf-8") as text:
        top = [line[:LONGEST_HEADER] for line in islice(text, ROWS_ABOVE_HEADER)] or [" "]
    splits = {separator: [_first_row(top[start:], separator) for start in range(len(top))] for separator in SEPARATORS}
    separator = max(splits, key=lambda it: (find_header(splits[it], fields)[0], len(splits[it][0])))
    rows, (_, header) = splits[separator], find_header(splits[separator], fields)
    return Layout(
        separator,
        top[:header],
        [cell.strip().replace("\n", " ") for cell in rows[header]],
        max(map(len, rows[header:])),
    )


def _first_row(lines: list[str], separator: str) -> list[str]:
    """It may take several lines, as a heading may be wrapped."""
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [""]


def unquote_titles(file: Path, layout: Layout) -> None:
    """Blank out the quotation marks in the titles of our copy `file`, so that each line of them is one row to skip."""
    with file.open("r+b") as copy:
        titles = b"".join(islice(copy, len(layout.titles)))
        copy.seek(0)
        copy.write(titles.replace(b'"', b" "))


def row_starts(path: Path, file: Path, layout: Layout) -> Iterator[int]:
    """The line on which each row starts, from the header on. This is slow, and for files that are not a row a line.

    It refuses stray quotation marks, which make one cell of all the rows between them.

    Args:
        path: The user's file, for messages.
        file: That file, unpacked.
        layout: What `find_layout` gave for it.
    """
    named = max(place for place, heading in enumerate(layout.header) if heading)
    lines: list[str] = []
    start = len(layout.titles) + 1

    def noted(line: str) -> str:
        lines.append(line)
        return line

    with file.open(encoding="utf-8") as text:
        body = map(noted, islice(text, len(layout.titles), None))
        try:
            for row in csv.reader(body, delimiter=layout.separator, skipinitialspace=True, strict=True):
                if sum(line.count(layout.separator) >= named for line in lines) > 1:
                    raise InputError(
                        f"{path}, row {start}: a quotation mark opens a cell that takes in the rows down to "
                        f"{start + len(lines) - 1}; remove it"
                    )
                if any(cell.strip() for cell in row[layout.width :]):
                    raise InputError(f"{path}, row {start}: there are more cells than the header has columns")
                yield start
                start += len(lines)
                lines.clear()
        except csv.Error:
            raise InputError(f"{path}, row {start}: a quotation mark is not closed at the end of its cell") from None
