"""Output files, which appear whole or not at all."""

import csv
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rubi_envs.core.errors import InputError

FORMULA = re.compile(r"'*[=+\-@\t\r]")


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder. Its files move into `folder` once all of them are written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as scratch:
            yield Path(scratch)
            for file in sorted(Path(scratch).iterdir()):
                file.replace(folder / file.name)
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from None


def check_destination(folder: Path, names: Iterable[str], inputs: Iterable[Path | None] = ()) -> None:
    """Before long work, refuse a `folder` that cannot take the files `names`, or where one is an input."""
    for name, source in ((name, source) for source in inputs for name in names):
        if source is not None and (folder / name).resolve() == source.resolve():
            raise InputError(f"{source} is an input, and writing to {folder} would replace it: choose another folder")
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{folder}: cannot write there, because {nearest} is a file")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a table. Pass users' text through `as_text` first."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


def as_text(cell: str) -> str:
    """Mark a cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
