"""A benchmark's folder: its settings, one file for each run, and the policies of built-in algorithms."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from rubi_agents.bench.cells import Cell, Contents, Key
from rubi_agents.bench.formats import FORMAT, read_contents, read_record
from rubi_agents.bench.run import Record
from rubi_agents.saving import load_policy
from rubi_envs.core.errors import InputError, some
from rubi_envs.files.documents import write_document
from rubi_envs.files.output import replacing

SETTINGS, RESULTS = "settings.json", "results.json"
RUNS, TUNING, POLICIES, OUTDATED = "runs", "tuning", "policies", "outdated"


class Folder:
    """The benchmark in the folder `path`, of any format.

    Attributes:
        contents: Its cells, and what is known of their tasks, algorithms and rewards.
        format: The version of its layout.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        if not (self.path / SETTINGS).is_file():
            raise InputError(f"{path}: is not a benchmark's folder, since it has no {SETTINGS}")
        self.format, self.contents = read_contents(self.path / SETTINGS)
        self._records: dict[tuple[str, Key], Record | None] = {}
        runs = [key for cell in self.contents.cells for key in cell.runs()]
        self._numbers = {key: number for number, key in enumerate(runs)} if self.format == 1 else {}

    @staticmethod
    def create(path: Path) -> "Folder":
        """Open the benchmark in `path`, or start an empty one there."""
        if not (path / SETTINGS).exists():
            if theirs := [name for name in (RESULTS, RUNS) if (path / name).exists()]:
                raise InputError(f"{path}: holds {some(theirs)} but no {SETTINGS}; choose another folder")
            _write_contents(path, Contents())
        return Folder(path)

    @property
    def records(self) -> dict[Key, Record]:
        """The reported runs that have ended, well or badly."""
        return {key: record for cell in self.contents.cells for key, record in self.ended(cell).items()}

    @property
    def failures(self) -> dict[Key, str]:
        """The cause of each failure among the reported runs."""
        return {key: record["error"] for key, record in self.records.items() if "error" in record}

    def ended(self, cell: Cell) -> dict[Key, Record]:
        """The runs of `cell` that have ended, well or badly."""
        for key in cell.runs():
            if (cell.digest, key) not in self._records:
                file = self._record_file(cell, key)
                self._records[cell.digest, key] = read_record(file, self.format, cell, key) if file.exists() else None
        return {key: record for key in cell.runs() if (record := self._records[cell.digest, key])}

    def finished(self, cell: Cell) -> dict[Key, Record]:
        """The runs of `cell` that have ended well."""
        return {key: record for key, record in self.ended(cell).items() if "error" not in record}

    def unfinished(self, cell: Cell) -> list[Key]:
        """The runs of `cell` that failed, or have not been made."""
        finished = self.finished(cell)
        return [key for key in cell.runs() if key not in finished]

    def is_whole(self, cell: Cell) -> bool:
        """Whether every run of `cell` has finished. The mean of only those that survived would flatter it."""
        return len(self.finished(cell)) == cell.seeds

    def cell(self, entrant: str | None = None, task: str | None = None) -> Cell:
        """The cell of an `entrant`, such as "ppo+team", on a `task`. Either may be left out if there is only one."""
        cells = self.contents.cells
        for kind, wanted in ("label", entrant), ("task", task):
            names, noun = list(dict.fromkeys(getattr(it, kind) for it in cells)), kind.replace("label", "entrant")
            if wanted not in names and (wanted is not None or len(names) != 1):
                problem = f"has no {noun} {wanted!r}" if wanted else f"say which {noun}"
                raise InputError(f"{self.path}: {problem}; there are {some(names, 40) or 'none'}")
            cells = [it for it in cells if wanted in (None, getattr(it, kind))]
        return cells[0]

    def policy_file(self, entrant: str | None = None, task: str | None = None, seed: int = 0) -> Path:
        """Where the final policy of a built-in `entrant` on a `task` with a `seed` is saved."""
        cell = self.cell(entrant, task)
        file = self._policy_file(cell, Key(*cell.names, seed))
        if not file.is_file():
            raise InputError(
                f"{self.path}: has no policy of {cell.label} on {cell.task} with seed {seed}; "
                "only finished runs of built-in algorithms that learn have one"
            )
        return file

    def policy(self, entrant: str | None = None, task: str | None = None, seed: int = 0) -> Any:
        """Load the policy that `policy_file` finds with the same arguments."""
        return load_policy(self.policy_file(entrant, task, seed))

    def save_contents(self) -> None:
        """Write `contents`."""
        _write_contents(self.path, self.contents)

    def store(self, cell: Cell, key: Key, record: Record) -> None:
        """Keep the `record` of the run `key` of `cell`, and any policy in it."""
        record = {"format": FORMAT, **key._asdict(), "digest": cell.digest, "settings": cell.all_settings, **record}
        if policy := record.pop("policy", None):
            with replacing(self._policy_file(cell, key)) as scratch:
                scratch.write_bytes(policy)
        write_document(self._record_file(cell, key), record)
        self._records[cell.digest, key] = record

    def set_aside(self, cell: Cell) -> None:
        """Move the files of the runs of `cell` to the folder OUTDATED, where nothing reads them."""
        for key in self.ended(cell):
            for file in filter(Path.exists, (self._record_file(cell, key), self._policy_file(cell, key))):
                target = self.path / OUTDATED / file.relative_to(self.path)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(next(it for it in _numbered(target) if not it.exists()))
            del self._records[cell.digest, key]

    def _record_file(self, cell: Cell, key: Key) -> Path:
        if self.format == 1:
            return self.path / RUNS / f"{self._numbers[key]:05}.json"
        return self.path / (TUNING if cell.is_trial else RUNS) / f"{file_stem(cell, key)}.json"

    def _policy_file(self, cell: Cell, key: Key) -> Path:
        return self.path / POLICIES / f"{file_stem(cell, key)}.json"


def file_stem(cell: Cell, key: Key) -> str:
    """The name of the files of the run `key` of `cell`."""
    parts = key.label, key.task.removeprefix("rubi/"), str(key.seed), cell.digest[:10]
    return "_".join(re.sub(r"[^\w+=-]+", "-", part, flags=re.ASCII)[:60] for part in parts)


def _write_contents(path: Path, contents: Contents) -> None:
    write_document(path / SETTINGS, {"format": FORMAT, **asdict(contents)}, indent=1)


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    yield from (path.with_suffix(f".{number}{path.suffix}") for number in range(2, 2**31))
