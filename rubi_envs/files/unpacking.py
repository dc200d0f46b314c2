"""From a table as it was delivered to a plain file that DuckDB reads."""

import gzip
import io
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from rubi_envs.core.errors import InputError, some

MAX_BYTES = 4 * 2**30
PARQUET = (".parquet", ".pq")
TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", *PARQUET)


def unpack(path: Path, folder: Path) -> Path:
    """Copy the table into `folder` as table.parquet, or as table.csv with one kind of line end."""
    with ExitStack() as opened:
        stream: Any = opened.enter_context(path.open("rb"))
        name, size = path.name.lower(), path.stat().st_size
        if name.endswith(".zip"):
            archive = opened.enter_context(zipfile.ZipFile(stream))
            member = _only_table(path, archive)
            stream, name, size = opened.enter_context(archive.open(member)), member.filename.lower(), member.file_size
        if name.endswith(".gz"):
            stream = gzip.GzipFile(fileobj=stream)
        _check_size(path, size)
        if name.endswith(PARQUET):
            target = folder / "table.parquet"
            _copy(path, stream, opened.enter_context(target.open("wb")))
        else:
            target = folder / "table.csv"
            _copy(path, io.TextIOWrapper(stream, "utf-8-sig"), opened.enter_context(target.open("w", encoding="utf-8")))
    return target


def _only_table(path: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    tables = [
        member
        for member in archive.infolist()
        if member.filename.lower().endswith(TABLE_SUFFIXES) and not Path(member.filename).name.startswith(".")
    ]
    if len(tables) != 1:
        raise InputError(f"{path}: a zip must hold exactly one table; it holds {some(archive.namelist()) or 'nothing'}")
    if tables[0].flag_bits & 1:
        raise InputError(f"{path}: the zip is protected by a password; unpack it first")
    return tables[0]


def _copy(path: Path, source: IO[Any], target: IO[Any]) -> None:
    copied = 0
    while chunk := source.read(2**22):
        copied += target.write(chunk)
        _check_size(path, copied)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: the table is larger than the limit of {MAX_BYTES // 2**30} GiB")
