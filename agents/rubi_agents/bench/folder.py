"""A benchmark's folder: its settings, one file for each run, and the results in marl-eval's layout."""

from dataclasses import asdict, dataclass
from importlib.metadata import distributions
from itertools import product
from pathlib import Path
from platform import python_version
from typing import Any, NamedTuple

from rubi_agents.bench.run import Record
from rubi_agents.evaluation import checkpoints
from rubi_envs.core.errors import InputError
from rubi_envs.files.documents import read_document, write_document
from rubi_envs.files.output import staged

FORMAT = 1
SETTINGS, RESULTS, RUNS = "settings.json", "results.json", "runs"
RECORDED = {"rubi-envs", "numpy", "numba", "scipy", "pettingzoo", "gymnasium", "torch", "stable-baselines3"}


class Key(NamedTuple):
    algorithm: str
    reward: str
    task: str
    seed: int

    @property
    def label(self) -> str:
        return self.algorithm if self.reward == "local" else f"{self.algorithm}+{self.reward}"


@dataclass
class Settings:
    """`algorithms` maps each name to how it was given."""

    algorithms: dict[str, str]
    rewards: list[str]
    tasks: list[str]
    seeds: list[int]
    steps: int

    def runs(self) -> list[Key]:
        return [Key(*parts) for parts in product(self.algorithms, self.rewards, self.tasks, self.seeds)]


class Folder:
    """`records` has the runs that have ended, well or badly."""

    def __init__(self, path: Path) -> None:
        if not (path / SETTINGS).is_file():
            raise InputError(f"{path}: is not a benchmark's folder, since it has no {SETTINGS}")
        document = read_document(path / SETTINGS, "benchmark", FORMAT)
        try:
            self.path, self.settings, self.versions = path, Settings(**document["settings"]), document["versions"]
            self._files = {key: path / RUNS / f"{number:05}.json" for number, key in enumerate(self.settings.runs())}
        except (KeyError, TypeError) as error:
            raise InputError(f"{path / SETTINGS}: is damaged ({type(error).__name__}: {error})") from None
        self.records = {key: _read_record(file, key) for key, file in self._files.items() if file.exists()}

    @staticmethod
    def for_settings(path: Path, settings: Settings) -> "Folder":
        """Start the folder, or take it up again if it has the same settings."""
        if not (path / SETTINGS).exists():
            if (path / RESULTS).exists() or (path / RUNS).exists():
                raise InputError(f"{path}: holds results with no {SETTINGS}; choose another folder")
            write_document(
                path / SETTINGS, {"format": FORMAT, "settings": asdict(settings), "versions": _versions()}, indent=1
            )
        folder = Folder(path)
        stored = asdict(folder.settings) | {"rubi-envs": folder.versions.get("rubi-envs")}
        for name, value in (asdict(settings) | {"rubi-envs": _versions().get("rubi-envs")}).items():
            if stored[name] != value:
                raise InputError(
                    f"{path}: has other settings ({name}: {stored[name]}, not {value}); choose another folder"
                )
        if (path / RESULTS).exists():
            folder.write_results()  # Refused now, not after the runs, if the user has edited the file.
        return folder

    @property
    def failures(self) -> dict[Key, str]:
        return {key: record["error"] for key, record in self.records.items() if "error" in record}

    def has_finished(self, key: Key) -> bool:
        return key in self.records and "error" not in self.records[key]

    def store(self, key: Key, record: Record) -> None:
        self.records[key] = {"format": FORMAT, **key._asdict(), **record}
        write_document(self._files[key], self.records[key])

    def write_results(self) -> None:
        """Only algorithms with every run finished, since marl-eval needs the same keys everywhere."""
        unfinished = {key.label for key in self._files if not self.has_finished(key)}
        tasks: dict[str, Any] = {task: {} for task in self.settings.tasks}
        for key in (key for key in self._files if key.label not in unfinished):
            record = self.records[key]
            curve = enumerate(zip(checkpoints(self.settings.steps), record["curve"], strict=True))
            steps = {f"step_{number}": {"step_count": count, **metrics} for number, (count, metrics) in curve}
            tasks[key.task].setdefault(key.label, {})[f"run_{key.seed}"] = {
                **steps,
                "absolute_metrics": record["final"],
            }
        with staged(self.path) as scratch:
            write_document(scratch / RESULTS, {"rubi": tasks})


def _read_record(file: Path, key: Key) -> Record:
    record = read_document(file, "run", FORMAT)
    if [record.get(name) for name in Key._fields] != list(key) or not (
        "error" in record or {"curve", "final"} <= set(record)
    ):
        raise InputError(f"{file}: is not the record of {key.label} on {key.task} with seed {key.seed}")
    return record


def _versions() -> dict[str, str]:
    installed = {(it.name or "").lower().replace("_", "-"): it for it in distributions()}
    return {"python": python_version()} | {name: installed[name].version for name in sorted(RECORDED & set(installed))}
