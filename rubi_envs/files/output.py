"""Output files, which appear whole or not at all, and never in place of a file of the user's."""

import csv
import filecmp
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rubi_envs.core.errors import InputError, some
from rubi_envs.files.marks import is_ours, mark

FORMULA = re.compile(r"'*[=+\-@\t\r]")


@contextmanager
def staged(folder: Path, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder, whose files move into `folder` once all of them are written.

    If one would replace a file that we did not write, or that was changed since, none moves and InputError is raised.
    The exception is a folder that already holds exactly these files, as nothing can be lost there.

    Args:
        folder: Where the files go. It is made if need be.
        outdated: Names of files that an earlier run may have left. Those that are ours, and not written again, go.
    """
    with _scratch_in(folder) as scratch:
        yield scratch
        names = sorted(str(file.relative_to(scratch)) for file in scratch.rglob("*") if file.is_file())
        if filecmp.cmpfiles(scratch, folder, names, shallow=False)[0] != names or any(
            (folder / name).is_symlink() for name in names
        ):
            _refuse_users_files(folder, names)
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            mark(scratch / name, folder / name)
        for name in names:
            (scratch / name).replace(folder / name)
        for name in set(outdated).difference(names):
            if is_ours(folder / name):
                (folder / name).unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that then takes the place of `path`, whoever wrote that: for a file that the user named."""
    with _scratch_in(path.parent) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


def check_destination(folder: Path, names: Iterable[str], inputs: Iterable[Path | None] = ()) -> None:
    """Raise now, before the long work, the InputError that `staged` would raise after it.

    Args:
        folder: Where the files will go.
        names: The files that will be written.
        inputs: Files that the work reads. None of them may be replaced, even if we wrote it.
    """
    names = list(names)
    with _writing_to(folder):
        for name, source in ((name, source) for source in inputs for name in names):
            if source is not None and (folder / name).resolve() == source.resolve():
                raise InputError(
                    f"{source} is an input, and writing to {folder} would replace it: choose another folder"
                )
        nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"{folder}: cannot write there, because {nearest} is a file")
        if not os.access(nearest, os.W_OK):
            raise InputError(f"{folder}: cannot write there, because {nearest} is read-only")
        _refuse_users_files(folder, names)


def _refuse_users_files(folder: Path, names: list[str]) -> None:
    if theirs := [name for name in names if os.path.lexists(folder / name) and not is_ours(folder / name)]:
        raise InputError(
            f"{folder}: will not replace {some(theirs, 6)}, which rubi has no record of writing, or which changed "
            "since; move or delete what you do not need there, or choose another folder"
        )


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    with _writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as scratch:
            yield Path(scratch)


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from None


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
