"""Reading a table: CSV with any separator, gzip, Parquet, or a zip that holds one of them."""

import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import DTypeLike

from rubi_envs.core.errors import InputError, some
from rubi_envs.files.output import from_text
from rubi_envs.files.unpacking import unpack
from rubi_envs.jit.decorators import Array

MAX_ROWS = 50_000_000
ROWS_ABOVE_HEADER = 50
READ_CSV = """read_csv($path, header = false, all_varchar = true, null_padding = true, parallel = false,
    comment = '', quote = '"', escape = '"', hive_partitioning = false)"""
READ_PARQUET = "read_parquet($path, hive_partitioning = false)"


@dataclass(frozen=True)
class Column:
    """Row k holds `texts[codes[k]]`. A large table has few distinct cells, so each is parsed once."""

    heading: str
    texts: list[str]
    codes: Array


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file, by field. `rows` numbers the rows as in the file, blank lines apart."""

    path: Path
    headings: list[str]
    rows: Array
    columns: dict[str, Column]

    def __contains__(self, field: str) -> bool:
        return field in self.columns

    def __len__(self) -> int:
        return len(self.rows)

    def require(self, *fields: str) -> None:
        for field in fields:
            if field not in self:
                raise self.missing(repr(field))

    def missing(self, column: str) -> InputError:
        return InputError(f"{self.path}: the column {column} is missing; found {some(self.headings, 12) or 'none'}")

    def error(self, index: int, cause: str) -> InputError:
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
        columns = {field: Column(it.heading, it.texts, it.codes[keep]) for field, it in self.columns.items()}
        return Table(self.path, self.headings, self.rows[keep], columns)


def read_table(path: Path, fields: Mapping[str, Sequence[str]]) -> Table:
    """Read those of `fields` that the file has. Each lists its headings, best first, in any case and punctuation."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            source = unpack(path, Path(scratch))
            with _connect(source, scratch) as database:
                return _read(database, path, source, fields)
    except (duckdb.Error, zipfile.BadZipFile, zlib.error, OSError, EOFError, UnicodeError) as error:
        # After its diagnosis, DuckDB suggests options that only its own users can set.
        cause = " ".join(re.split("Possible|The search space", str(error))[0].split())
        raise InputError(
            f"{path}: cannot be read as a table (UTF-8 CSV, gzip, zip or Parquet): {cause[:300]}"
        ) from None


def _not_empty(text: str) -> bool:
    if not text:
        raise ValueError
    return True


def _connect(source: Path, scratch: str) -> duckdb.DuckDBPyConnection:
    """A database that can open `source` and nothing else."""
    database = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, "temp_directory": scratch}
    )
    database.execute("SET allowed_paths = ?", [[str(source)]])
    database.execute("SET enable_external_access = false; SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    return database


def _plain(heading: str | None) -> str:
    return re.sub("[^a-z0-9]", "", (heading or "").lower())


def _read(database: duckdb.DuckDBPyConnection, path: Path, source: Path, fields: Mapping[str, Sequence[str]]) -> Table:
    parquet = source.suffix == ".parquet"
    reader = READ_PARQUET if parquet else READ_CSV
    file = {"path": str(source)}
    top = database.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {reader} LIMIT {ROWS_ABOVE_HEADER}", file).fetchall()
    if parquet:
        header_row, header = 0, [name for name, *_ in database.description]
    else:
        header_row, header = _find_header(top, fields)
    places = _find_columns(path, header, fields)
    headings = [heading for heading in header if heading]
    if len(headings) == 1 and re.search("[,;\t]", headings[0]):
        raise InputError(f"{path}: the rows cannot be split into columns; look for a quotation mark that is not closed")
    if not places:
        return Table(path, headings, np.zeros(0, np.int64), {})

    cells = [f"#{place + 1}::VARCHAR" for place in range(len(header))]
    named = max(place for place, heading in enumerate(header) if heading) + 1
    # Nearly every row shows at its first wanted cell that it is not blank, which spares joining a hundred others.
    blank = (
        f"CASE WHEN trim({cells[min(places.values())]}) <> '' THEN false ELSE trim(concat({', '.join(cells)})) = '' END"
    )
    wanted = ", ".join(f"coalesce({cells[place]}, '') AS c{place}" for place in places.values())
    database.execute(
        f"""CREATE TABLE body AS FROM (
            SELECT row_number() OVER () AS row, {blank} AS blank,
                trim(concat({", ".join(["''", *cells[named:]])})) <> '' AS overlong, {wanted}
            FROM {reader} LIMIT {MAX_ROWS + 1})""",
        file,
    )
    if database.sql("SELECT count(*) FROM body").fetchall()[0][0] > MAX_ROWS:
        raise InputError(f"{path}: there are more rows than the limit of {MAX_ROWS:,}")
    # Files that were joined end to end repeat their header.
    repeated = " AND ".join(f"trim(c{place}) = ?" for place in places.values())
    database.execute(
        f"DELETE FROM body WHERE row <= {header_row} OR blank OR ({repeated})",
        [header[place] for place in places.values()],
    )
    for (row,) in database.sql("SELECT row FROM body WHERE overlong ORDER BY row LIMIT 1").fetchall():
        raise InputError(f"{path}, row {row}: there are more cells than the header has columns")
    rows = database.sql("SELECT row FROM body ORDER BY row").fetchnumpy()["row"]
    columns = {field: _column(database, f"c{place}", header[place]) for field, place in places.items()}
    return Table(path, headings, np.asarray(rows), columns)


def _find_header(top: list[tuple[Any, ...]], fields: Mapping[str, Sequence[str]]) -> tuple[int, list[str]]:
    """The number and cells of the row that holds the most known headings. Rows above it are titles."""
    if not top:
        return 0, []
    known = {_plain(heading) for headings in fields.values() for heading in headings}
    index = int(np.argmax([len(known.intersection(map(_plain, row))) for row in top]))
    return index + 1, [(cell or "").strip() for cell in top[index]]


def _find_columns(path: Path, header: list[str], fields: Mapping[str, Sequence[str]]) -> dict[str, int]:
    present = [_plain(heading) for heading in header]
    places = {}
    for field, headings in fields.items():
        if found := [heading for heading in map(_plain, headings) if heading in present]:
            places[field] = present.index(found[0])
            if present.count(found[0]) > 1:
                raise InputError(f"{path}: the column {header[places[field]]!r} appears more than once")
    return places


def _column(database: duckdb.DuckDBPyConnection, column: str, heading: str) -> Column:
    database.execute(
        f"""CREATE OR REPLACE TABLE texts AS
        SELECT {column}, (row_number() OVER (ORDER BY min(row)) - 1)::INTEGER AS code FROM body GROUP BY {column}"""
    )
    texts = [text.strip() for (text,) in database.sql(f"SELECT {column} FROM texts ORDER BY code").fetchall()]
    codes = database.sql(f"SELECT code FROM body JOIN texts USING ({column}) ORDER BY row").fetchnumpy()["code"]
    return Column(heading, texts, np.asarray(codes))
