"""Reading a table: CSV, a workbook or Parquet, which may be in a zip or gzipped."""

import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np

from rubi_envs.core.errors import InputError
from rubi_envs.files.delimited import Layout, find_layout, row_starts, unquote_titles
from rubi_envs.files.headings import Fields, find_columns
from rubi_envs.files.tables import Column, Table
from rubi_envs.files.unpacking import Unpacked, unpack, whole_lines

MAX_ROWS = 50_000_000
SPACES = "' \t\u00a0'"
INVISIBLE = " \0\u200b\u200e\u200f\u2060"
READ_CSV = """read_csv($path, auto_detect = false, header = false, columns = $columns, delim = $separator, skip = $skip,
    null_padding = true, parallel = false, comment = '', quote = '"', escape = '"', hive_partitioning = false)"""
READ_PARQUET = "read_parquet($path, hive_partitioning = false)"


def read_table(path: Path, fields: Fields) -> Table:
    """Read those of `fields` that the file has.

    Args:
        path: The file.
        fields: For each wanted column, the headings that it may have, best first. Case and punctuation do not matter.
    """
    with _opened(path, fields) as (database, source):
        return (_read_parquet if source.lines is None else _read_csv)(database, path, source, fields)


def read_headings(path: Path, fields: Fields) -> list[str]:
    """The headings of the table at `path`, without reading its rows. `fields` tell the header from any titles."""
    with _opened(path, fields, top_only=True) as (database, source):
        header = _parquet_header(database, source) if source.lines is None else find_layout(source.file, fields).header
        return [heading for heading in header if heading]


def read_text(path: Path) -> Iterator[str]:
    """The text of a file that has no header, in pieces of whole lines. A workbook or Parquet has none."""
    with _reading(path):
        yield from whole_lines(path)


@contextmanager
def _opened(path: Path, fields: Fields, top_only: bool = False) -> Iterator[tuple[duckdb.DuckDBPyConnection, Unpacked]]:
    with _reading(path), tempfile.TemporaryDirectory() as scratch:
        source = unpack(path, Path(scratch), fields, top_only)
        with _connect(source.file, scratch) as database:
            yield database, source


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{path}: is not text in one known encoding ({error}); save it as UTF-8") from None
    except (duckdb.Error, zipfile.BadZipFile, zlib.error, OSError, EOFError, NotImplementedError) as error:
        # After its diagnosis, DuckDB suggests options that only its own users can set.
        cause = " ".join(re.split("Possible|The search space", str(error))[0].split())
        raise InputError(
            f"{path}: cannot be read as a table (CSV, a workbook, Parquet, gzip or zip): {cause[:300]}"
        ) from None


def _connect(source: Path, scratch: str) -> duckdb.DuckDBPyConnection:
    """A database that can open `source` and nothing else."""
    database = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, "temp_directory": scratch}
    )
    database.execute("SET allowed_paths = ?", [[str(source)]])
    database.execute("SET enable_external_access = false; SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    return database


def _parquet_header(database: duckdb.DuckDBPyConnection, source: Unpacked) -> list[str]:
    return [it[0] for it in database.execute(f"FROM {READ_PARQUET} LIMIT 0", {"path": str(source.file)}).description]


def _read_parquet(database: duckdb.DuckDBPyConnection, path: Path, source: Unpacked, fields: Fields) -> Table:
    header = _parquet_header(database, source)
    layout = Layout("", [], header, len(header))
    places = find_columns(path, header, fields)
    if places:
        _load(database, path, READ_PARQUET, {"path": str(source.file)}, layout, places)
    return _table(database, path, layout, places, None)


def _read_csv(database: duckdb.DuckDBPyConnection, path: Path, source: Unpacked, fields: Fields) -> Table:
    layout = find_layout(source.file, fields)
    places = find_columns(path, layout.header, fields)
    if not places:
        return _table(database, path, layout, places, None)
    unquote_titles(source.file, layout)
    arguments = {
        "path": str(source.file),
        "columns": {f"c{place}": "VARCHAR" for place in range(layout.width)},
        "separator": layout.separator,
        "skip": len(layout.titles),
    }
    try:
        rows = _load(database, path, READ_CSV, arguments, layout, places)
    except duckdb.InvalidInputException:
        list(row_starts(path, source.file, layout))  # This names the row and the cause in the user's terms.
        raise
    lines = np.arange(len(layout.titles), source.lines or 0) + 1
    if rows != len(lines):
        lines = np.fromiter(row_starts(path, source.file, layout), np.int64)
    if rows != len(lines):
        raise InputError(f"{path}: the rows cannot be told apart; look for a quotation mark that is not closed")
    return _table(database, path, layout, places, lines)


def _load(
    database: duckdb.DuckDBPyConnection,
    path: Path,
    reader: str,
    arguments: object,
    layout: Layout,
    places: dict[str, int],
) -> int:
    """Fill the table `body` with the wanted columns, and return how many rows it has."""
    cells = [f"#{place + 1}::VARCHAR" for place in range(layout.width)]
    named = max(place for place, heading in enumerate(layout.header) if heading) + 1
    # Nearly every row shows at its first wanted cell that it is not blank, which spares joining a hundred others.
    blank = f"""CASE WHEN trim({cells[min(places.values())]}, {SPACES}) <> '' THEN false
        ELSE trim(concat({", ".join(cells)}), {SPACES}) = '' END"""
    wanted = ", ".join(f"coalesce({cells[place]}, '') AS c{place}" for place in set(places.values()))
    database.execute(
        f"""CREATE TABLE body AS FROM (
            SELECT row_number() OVER () AS row, {blank} AS blank,
                trim(concat({", ".join(["''", *cells[named:]])})) <> '' AS overlong, {wanted}
            FROM {reader} LIMIT {MAX_ROWS + 1})""",
        arguments,
    )
    ((rows,),) = database.sql("SELECT count(*) FROM body").fetchall()
    if rows > MAX_ROWS:
        raise InputError(f"{path}: there are more rows than the limit of {MAX_ROWS:,}")
    return rows


def _table(
    database: duckdb.DuckDBPyConnection, path: Path, layout: Layout, places: dict[str, int], lines: np.ndarray | None
) -> Table:
    """`lines` has the line on which each row of `body` starts, if the file is text."""
    headings, titles = [heading for heading in layout.header if heading], "".join(layout.titles)
    if not places:
        return Table(path, headings, titles, np.zeros(0, np.int64), {})
    # Files that were joined end to end repeat their header.
    is_header = " AND ".join(f"trim(c{place}, {SPACES}) = ?" for place in places.values())
    database.execute(
        f"DELETE FROM body WHERE row <= {int(lines is not None)} OR blank OR ({is_header})",
        [layout.header[place] for place in places.values()],
    )
    body = database.sql("SELECT row, overlong FROM body ORDER BY row").fetchnumpy()
    rows = np.asarray(body["row"]) if lines is None else lines[np.asarray(body["row"]) - 1]
    columns = {field: _column(database, f"c{place}", layout.header[place]) for field, place in places.items()}
    table = Table(path, headings, titles, rows, columns)
    for row in np.flatnonzero(body["overlong"])[:1]:
        raise table.error(row, "there are more cells than the header has columns")
    return table


def _column(database: duckdb.DuckDBPyConnection, column: str, heading: str) -> Column:
    database.execute(
        f"""CREATE OR REPLACE TABLE texts AS
        SELECT {column}, (row_number() OVER (ORDER BY min(row)) - 1)::INTEGER AS code FROM body GROUP BY {column}"""
    )
    texts = [
        text.strip(INVISIBLE).strip()
        for (text,) in database.sql(f"SELECT {column} FROM texts ORDER BY code").fetchall()
    ]
    codes = database.sql(f"SELECT code FROM body JOIN texts USING ({column}) ORDER BY row").fetchnumpy()["code"]
    return Column(heading, texts, np.asarray(codes))
