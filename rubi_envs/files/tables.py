"""A table's wanted columns, with errors that name the row and the cell."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rubi_envs.core.errors import InputError, some
from rubi_envs.files.cells import is_missing
from rubi_envs.files.output import from_text
from rubi_envs.jit.decorators import Array


@dataclass(frozen=True)
class Column:
    """Row k holds `texts[codes[k]]`. A large table has few distinct cells, so each is parsed once."""

    heading: str
    texts: list[str]
    codes: Array


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file, by field.

    `headings` are those of all its columns, and `titles` is the text above them. `rows` has each row's number as the
    user sees it: its line in a text file, or its row in a workbook.
    """

    path: Path
    headings: list[str]
    titles: str
    rows: Array
    columns: dict[str, Column]

    def __contains__(self, field: str) -> bool:
        return field in self.columns

    def __len__(self) -> int:
        return len(self.rows)

    def require(self, *fields: str) -> None:
        """Refuse a file that lacks one of the `fields`."""
        for field in fields:
            if field not in self:
                raise self.missing(repr(field))

    def missing(self, column: str, advice: str = "") -> InputError:
        """The error for a `column` that the file lacks."""
        found = some([heading[:40] for heading in self.headings], 12) or "none"
        return InputError(f"{self.path}: the column {column} is missing; found {found}{advice and '; '}{advice}")

    def error(self, index: int, cause: str) -> InputError:
        """The error for a fault in the row at `index`."""
        return InputError(f"{self.path}, row {self.rows[index]}: {cause}")

    def parse(self, field: str, parser: Callable[[str], Any], dtype: DTypeLike = object) -> Array:
        """Apply `parser` to a column. Its ValueError becomes an error that names the row, column and cell."""
        column = self.columns[field]
        values = np.zeros(len(column.texts), dtype)
        for code in np.flatnonzero(np.bincount(column.codes)).tolist():
            text = column.texts[code]
            try:
                values[code] = parser(text)
            except ValueError as error:
                cause = f"{text[:60]!r} {error}" if text else "is empty"
                raise self.error(int(np.argmax(column.codes == code)), f"{column.heading} {cause}") from None
        return values[column.codes]

    def optional(self, field: str, parser: Callable[[str], float], default: float) -> Array:
        """A column of numbers of the type of `default`, which stands for a cell or a column that is not there."""
        if field not in self:
            return np.full(len(self), default)
        return self.parse(field, lambda text: default if is_missing(text) else parser(text), type(default))

    def texts(self, field: str) -> Array:
        """A column's cells; all empty if there is no such column."""
        return self.parse(field, from_text) if field in self else np.full(len(self), "", object)

    def names(self, field: str) -> tuple[list[str], Array]:
        """A column's distinct cells in order of appearance, and which of them each row holds. None may be empty."""
        column = self.columns[field]
        self.parse(field, _not_empty, bool)
        numbers: dict[str, int] = {}
        by_code = np.zeros(len(column.texts), np.int64)
        for code in np.flatnonzero(np.bincount(column.codes)).tolist():
            by_code[code] = numbers.setdefault(from_text(column.texts[code]), len(numbers))
        return list(numbers), by_code[column.codes]

    def where(self, keep: Array) -> "Table":
        """The rows that `keep` marks or numbers."""
        columns = {field: Column(it.heading, it.texts, it.codes[keep]) for field, it in self.columns.items()}
        return replace(self, rows=self.rows[keep], columns=columns)


def _not_empty(text: str) -> bool:
    if not text:
        raise ValueError
    return True
