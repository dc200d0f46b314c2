"""Telling the files that we wrote from the user's.

A file is marked with a digest of its name and content, so one that is edited or renamed is the user's from then on.
The mark is an extended attribute. Where the system has none, it is a line in a hidden file of the same folder.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

ATTRIBUTE = "user.rubi.written"
LEDGER = ".rubi-written"


def mark(file: Path, target: Path) -> None:
    """Mark `file`, which is about to be moved to `target`, as ours."""
    digest = _digest(file)
    try:
        os.setxattr(file, ATTRIBUTE, digest)
    except (AttributeError, OSError):  # Python has the call on Linux alone, and not every file system takes it.
        if digest not in _marks(target):
            with (target.parent / LEDGER).open("ab") as ledger:
                ledger.write(digest + b"\n")


def is_ours(path: Path) -> bool:
    """Whether `path` is a file that we wrote and that nobody has changed since."""
    return path.is_file() and not path.is_symlink() and _digest(path) in _marks(path)


def _marks(path: Path) -> list[bytes]:
    marks = []
    with suppress(AttributeError, OSError):
        marks.append(os.getxattr(path, ATTRIBUTE))
    with suppress(OSError):
        marks += (path.parent / LEDGER).read_bytes().split()
    return marks


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(os.fsencode(path.name) + b"/")).hexdigest().encode()
