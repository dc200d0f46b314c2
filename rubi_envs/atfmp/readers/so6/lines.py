"""The lines of an so6 file, as arrays.

A line has 20 fields between spaces: the segment's name, origin, destination, aircraft type, begin and end as hhmmss
UTC, flight level at each, status, callsign, date of each as yymmdd, latitude and longitude of each in minutes of arc,
the flight's ID, sequence number, length and parity. Some programs add more.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.geography.tracks import Segments
from rubi_envs.atfmp.readers.timetables.dates import calendar_date, full_year
from rubi_envs.core.errors import InputError
from rubi_envs.files.reading import MAX_ROWS, read_text
from rubi_envs.jit.decorators import Array

DAY = 86_400
FIELDS = {
    **{"origin": 1, "destination": 2, "begin time": 4, "end time": 5, "begin level": 6, "end level": 7, "callsign": 9},
    **{"begin date": 10, "end date": 11, "begin latitude": 12, "begin longitude": 13, "end latitude": 14},
    **{"end longitude": 15, "flight ID": 16, "sequence number": 17},
}
"""The place of each field that is read."""
TEXTS = ("flight ID", "callsign", "origin", "destination")
LINE = np.dtype([(name, object if name in TEXTS else np.float64) for name in FIELDS])
RANGES = {"level": (-20, 1000), "latitude": (-90 * 60, 90 * 60), "longitude": (-360 * 60, 360 * 60)}
SEPARATORS = " \t;,"
SHAPE = re.compile(r"\s*(\S+\s+){4}(\d{1,6}\s+){2}(-?[\d.]+\s+){2}\d\s+\S+\s+(\d{5,6}\s+){2}(-?[\d.]+\s+){4}\S+\s+\d")
TOP_LINES = 20


class Lines(NamedTuple):
    """The segments, with seconds since the calendar began; and for each, its `row` in the file and its `label`.

    `labels[label[k]]` is the flight ID, callsign, origin and destination of segment k.
    """

    segments: Segments
    row: Array
    label: Array
    labels: list[tuple[str, ...]]


def is_so6(path: Path) -> bool:
    """Whether the file at `path` has so6's lines at its top, or else so6 as its suffix."""
    top = next(read_text(path), "")[:100_000].split("\n")[:TOP_LINES]
    return _find_first(top) is not None or ".so6" in map(str.lower, path.suffixes[-2:])


def read_lines(path: Path) -> Lines:
    """Read the so6 file at `path`, a piece at a time, as it may have millions of lines."""
    numbers: dict[tuple[str, ...], int] = {}
    parts = []
    for lines, rows in _pieces(path):
        if rows[-1] > MAX_ROWS:
            raise InputError(f"{path}: there are more rows than the limit of {MAX_ROWS:,}")
        fields = _parse(path, lines, rows)
        # A flight's lines mostly come together, so only the first of each run is looked up.
        changes = np.any([fields[name][1:] != fields[name][:-1] for name in TEXTS], axis=0)
        starts = np.flatnonzero(np.r_[True, changes])
        labels = [numbers.setdefault(it, len(numbers)) for it in fields[list(TEXTS)][starts].tolist()]
        parts.append((*_segments(path, fields, rows), rows, np.repeat(labels, np.diff(starts, append=len(rows)))))
    if not parts:
        raise InputError(f"{path}: there are no segments")
    *columns, row, label = map(np.concatenate, zip(*parts, strict=True))
    return Lines(Segments(*columns), row, label, list(numbers))


def _spaced(text: str, separator: str) -> str:
    """The `text` with spaces between its fields, no quotation marks, and decimal points."""
    return text.replace(separator, " ").replace(",", ".").replace('"', "")


def _find_first(top: list[str]) -> tuple[int, str] | None:
    """The number of the first line with so6's shape, and its separator."""
    found = ((number, it) for number, line in enumerate(top) for it in SEPARATORS if SHAPE.match(_spaced(line, it)))
    return next(found, None)


def _pieces(path: Path) -> Iterator[tuple[list[str], Array]]:
    """Lines that are not empty, and their rows. Lines at the top with few numbers are titles and headings."""
    read, separator = 0, ""
    for text in read_text(path):
        titles = 0
        if not separator:
            titles, separator = _find_first(text.split("\n", TOP_LINES)[:TOP_LINES]) or (0, " ")
        lines = _spaced(text, separator).split("\n")[:-1]
        lines[:titles] = [line if len(re.findall(r"\s-?\d", line)) > 8 else "" for line in lines[:titles]]
        if kept := [number for number, line in enumerate(lines) if line and not line.isspace()]:
            yield [lines[number] for number in kept], np.array(kept) + read + 1
        read += len(lines)


def _parse(path: Path, lines: list[str], rows: Array) -> Array:
    try:
        return np.loadtxt(lines, LINE, comments=None, usecols=list(FIELDS.values()), ndmin=1)
    except ValueError:
        if len(lines) > 1:  # Halving finds the first line at fault.
            for half in (slice(len(lines) // 2), slice(len(lines) // 2, None)):
                _parse(path, lines[half], rows[half])
    cells = lines[0].split()
    cause = f"there are {len(cells)} fields, and so6 has 20"
    for name, place in reversed(FIELDS.items() if len(cells) >= 20 else ()):
        if name not in TEXTS and not re.fullmatch(r"[+-]?\d+\.?\d*(e[+-]?\d+)?", cells[place], re.IGNORECASE):
            cause = f"the {name} {cells[place][:60]!r} is not a number"
    raise InputError(f"{path}, row {rows[0]}: {cause}")


def _segments(path: Path, fields: Array, rows: Array) -> Segments:
    def ends(what: str) -> Array:
        return np.column_stack([fields[f"begin {what}"], fields[f"end {what}"]])

    def check(what: str, valid: Array, wanted: str) -> None:
        for row, end in np.argwhere(~valid)[:1]:
            name = f"{('begin', 'end')[end]} {what}"
            raise InputError(f"{path}, row {rows[row]}: the {name} {fields[name][row]:.10g} is not {wanted}")

    dates, date = np.unique(ends("date"), return_inverse=True)
    days = np.array([_ordinal(it) for it in dates.tolist()])[date].reshape(-1, 2)
    check("date", days > 0, "a date written as yymmdd")
    check("time", (ends("time") >= 0) & (ends("time") < 250_000), "a time written as hhmmss")
    hours, minutes, seconds = (ends("time").astype(np.int64) // place % 100 for place in (10_000, 100, 1))
    check("time", (minutes < 60) & (seconds < 60), "a time written as hhmmss")
    for what, (least, most) in RANGES.items():
        unit = "hundreds of feet" if what == "level" else "minutes of arc"
        check(what, (ends(what) >= least) & (ends(what) <= most), f"from {least:,} to {most:,} {unit}")
    second = DAY * days + 3600 * hours + 60 * minutes + seconds
    places = (it.astype(np.float32) for it in (ends("longitude") / 60, ends("latitude") / 60, ends("level")))
    return Segments(second, *places)


def _ordinal(yymmdd: float) -> int:
    """The day's number, or 0 if there is no such day."""
    if not (yymmdd.is_integer() and yymmdd > 0):
        return 0
    day = calendar_date(full_year(int(yymmdd) // 10_000), int(yymmdd) // 100 % 100, int(yymmdd) % 100)
    return day.toordinal() if day else 0
