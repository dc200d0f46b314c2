"""The files that a run reads and that no import statement names, such as a table of settings or of weights."""

import os
import sys
import sysconfig
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from rubi_agents.bench.identity.code import file_digest, is_installed

SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/run", "/usr/lib", "/usr/share", sysconfig.get_path("stdlib"))
HARNESS = Path(__file__).resolve().parents[1]
"""Libraries read the source of their callers. Whatever in this folder can change a result counts as code."""
CACHES = (".nbi", ".nbc", ".egg-info", ".dist-info", "__pycache__")


class InputWatch:
    """From now to the end of the process, notes each file that Python opens only to read it.

    Args:
        folders: By a name, the folders that the user's code is in. A file there is known by its place in the folder,
            so that a project can be moved.
        known: Files to pass over.
    """

    def __init__(self, folders: Mapping[str, Path], known: Collection[Path]) -> None:
        self._folders, self._passed = folders, {path.resolve() for path in known}
        self._read: dict[Path, tuple[str, str]] = {}
        self._busy, self._start = False, time.time()
        self._opened_to_read: set[Path] = set()
        sys.addaudithook(self._note)

    def count_as_read(self, path: Path) -> None:
        """Note a file that a library may read without Python."""
        self._note("open", (path, "r", os.O_RDONLY))

    def has_read(self, path: Path) -> bool:
        """Whether the file `path`, or one in the folder `path`, has been read and not written."""
        return any(path.resolve() in (it, it.parent) for it in self._opened_to_read - self._passed)

    def digests(self) -> dict[str, str]:
        """Each file's digest when it was first read, by a key that `input_path` turns back into its path."""
        return dict(sorted(it for path, it in self._read.items() if path not in self._passed and path.is_file()))

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or self._busy or isinstance(arguments[0], int):
            return
        self._busy = True
        with suppress(OSError, ValueError, TypeError, RuntimeError):
            name = os.fsdecode(arguments[0])
            if not is_installed(name):
                self._opened(name, writing=bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
        self._busy = False

    def _opened(self, name: str, writing: bool) -> None:
        path = Path(source_from_cache(name) if name.endswith(".pyc") else name).resolve()
        if writing and not name.endswith(".pyc"):
            self._passed.add(path)
        elif path not in self._passed and path not in self._opened_to_read and path.is_file():
            self._opened_to_read.add(path)
            # A file from after the start is the run's own, written by a library without Python, as by torch.save.
            if not self._start <= path.stat().st_mtime <= time.time() and (key := self._key(path)):
                self._read[path] = key, file_digest(path)

    def _key(self, path: Path) -> str | None:
        if any(map(path.is_relative_to, (*SYSTEM, str(HARNESS)))):
            return None
        name, folder = next((it for it in self._folders.items() if path.is_relative_to(it[1])), ("", None))
        place = path.relative_to(folder) if folder else path
        if any(part.startswith(".") for part in place.parts[:-1]) or any(it.endswith(CACHES) for it in place.parts):
            return None
        return f"{name}:{place.as_posix()}"


def input_path(key: str, folders: Mapping[str, Path]) -> Path | None:
    """Where the file with this `key` is now, or None if that is in none of the `folders`."""
    name, _, place = key.partition(":")
    return Path(place) if not name else folders[name] / place if name in folders else None
