"""From a table as it was delivered to a plain file that DuckDB reads."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, AnyStr, NamedTuple

from rubi_envs.core.errors import InputError, some
from rubi_envs.files.headings import Fields
from rubi_envs.files.text import CHUNK_BYTES, text_chunks

MAX_BYTES = 4 * 2**30
TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".parquet", ".pq", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".so6")
ZIP, GZIP, SEVEN_ZIP, PARQUET, OLD_EXCEL = b"PK\x03\x04", b"\x1f\x8b", b"7z\xbc\xaf", b"PAR1", b"\xd0\xcf\x11\xe0"
"""How each kind of file starts. Names are less reliable: many a `.xls` is text."""
WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}
EMPTY_LINE = re.compile(r"(?<=\n)\n")


class Unpacked(NamedTuple):
    """A Parquet file, whose `lines` is None, or UTF-8 text with one kind of line end."""

    file: Path
    lines: int | None


def unpack(path: Path, folder: Path, fields: Fields, top_only: bool = False) -> Unpacked:
    """Copy the table at `path` into `folder`. `fields` picks a workbook's sheet, and `top_only` cuts text short."""
    with ExitStack() as opened:
        stream = _decompressed(path, opened)
        if _starts_with(stream, PARQUET):
            return Unpacked(_copy_bytes(path, stream, folder / "table.parquet"), None)
        if _starts_with(stream, ZIP) or _starts_with(stream, OLD_EXCEL):
            from rubi_envs.files.workbooks import sheet_to_csv

            sheet_to_csv(path, _copy_bytes(path, stream, folder / "workbook"), fields, folder / "sheet.csv")
            stream = opened.enter_context((folder / "sheet.csv").open("rb"))
        chunks = islice(text_chunks(stream), 1 if top_only else None)
        return Unpacked(folder / "table.csv", _copy_text(path, chunks, folder / "table.csv"))


def whole_lines(path: Path) -> Iterator[str]:
    """The text of the file at `path`, in pieces that end with a line feed. A workbook or Parquet has none."""
    with ExitStack() as opened:
        stream, rest = _decompressed(path, opened), ""
        if any(_starts_with(stream, start) for start in (PARQUET, ZIP, OLD_EXCEL)):
            return
        line_ends = io.IncrementalNewlineDecoder(None, translate=True)
        for chunk in _limited(path, text_chunks(stream)):
            lines, end, rest = (rest + line_ends.decode(chunk)).rpartition("\n")
            if end:
                yield lines + end
        if rest:
            yield rest + "\n"


def _decompressed(path: Path, opened: ExitStack) -> Any:
    stream: Any = opened.enter_context(path.open("rb"))
    _check_size(path, path.stat().st_size)
    if _starts_with(stream, SEVEN_ZIP):
        raise InputError(f"{path}: is a 7z archive; unpack it first")
    if _starts_with(stream, ZIP):
        archive = opened.enter_context(zipfile.ZipFile(path))
        if WORKBOOK_PARTS.isdisjoint(archive.namelist()):
            stream = opened.enter_context(archive.open(_only_table(path, archive)))
        else:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
    return gzip.GzipFile(fileobj=stream) if _starts_with(stream, GZIP) else stream


def _starts_with(stream: Any, start: bytes) -> bool:
    return stream.peek(len(start)).startswith(start)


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
    _check_size(path, tables[0].file_size)
    return tables[0]


def _copy_bytes(path: Path, stream: IO[bytes], target: Path) -> Path:
    with target.open("wb") as file:
        file.writelines(_limited(path, iter(partial(stream.read, CHUNK_BYTES), b"")))
    return target


def _copy_text(path: Path, chunks: Iterable[str], target: Path) -> int:
    """Return the number of lines. An empty one gets a space, or DuckDB would skip it and number the rest wrongly."""
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    lines, last = 0, "\n"
    with target.open("w", newline="", encoding="utf-8") as file:
        for chunk in _limited(path, chunks):
            text = line_ends.decode(chunk)
            if "\n\n" in text or last + text[:1] == "\n\n":
                text = EMPTY_LINE.sub(" \n", last + text)[1:]
            file.write(text)
            lines, last = lines + text.count("\n"), text[-1:] or last
    return lines + (last != "\n")


def _limited(path: Path, chunks: Iterable[AnyStr]) -> Iterator[AnyStr]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        _check_size(path, size)
        yield chunk


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: the table is larger than the limit of {MAX_BYTES // 2**30} GiB")
