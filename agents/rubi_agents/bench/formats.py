"""Reading the files of a benchmark's folder, as every release wrote them."""

import math
from itertools import product
from pathlib import Path
from typing import Any

from rubi_agents.bench.cells import Cell, Contents, Key, with_trials
from rubi_agents.bench.parts import definition_of
from rubi_agents.bench.run import FINAL_EPISODES, Record
from rubi_agents.bench.study import MAX_RUNS, MAX_STEPS
from rubi_agents.evaluation import checkpoints
from rubi_agents.learners import BUILT_IN
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.files.documents import read_document

FORMAT = 2
METRICS = ("score", "episode_length", "team_return")
DAMAGE = (KeyError, TypeError, AttributeError, ValueError)


def read_contents(path: Path) -> tuple[int, Contents]:
    """The format of the `settings.json` at `path`, and what it holds."""
    document = read_document(path, "benchmark", FORMAT, oldest=1)
    version = int(float(document["format"]))
    try:
        contents = _from_format_1(document) if version == 1 else _from_format_2(document)
        _check(contents)
    except DAMAGE as error:
        raise InputError(f"{path}: is damaged ({_cause(error)})") from None
    return version, contents


def read_record(path: Path, version: int, cell: Cell, key: Key) -> Record:
    """The record at `path`, in the format `version`, which must be that of the run `key` of `cell`."""
    record = read_document(path, "run", version)
    if [record.get(name) for name in Key._fields] != list(key) or (version > 1 and record.get("digest") != cell.digest):
        raise InputError(f"{path}: is not the record of {key.label} on {key.task} with seed {key.seed}")
    try:
        _require(str, record.get("error", ""))
        if "error" not in record:
            _check_scores(record, cell)
    except DAMAGE as error:
        raise InputError(f"{path}: is damaged ({_cause(error)}); delete it to run it again") from None
    return record


def _from_format_2(document: dict[str, Any]) -> Contents:
    cells = [Cell(**it | {"trials": [Cell(**trial) for trial in it["trials"]]}) for it in document["cells"]]
    return Contents(cells, *(document[key] for key in ("tasks", "algorithms", "rewards", "engine", "versions")))


def _from_format_1(document: dict[str, Any]) -> Contents:
    """Every algorithm ran with every reward, task and seed, in that order. The tasks were our IDs, with no options."""
    settings = document["settings"]
    algorithms, rewards, tasks, seeds = (settings[key] for key in ("algorithms", "rewards", "tasks", "seeds"))
    _require(list, rewards, tasks)
    if seeds != list(range(len(seeds))):
        raise ValueError("the seeds do not count up from 0")
    shared = {"steps": settings["steps"], "episodes": FINAL_EPISODES, "has_scale": True, "agents": 0, "family": None}
    return Contents(
        [Cell(*names, len(seeds)) for names in product(algorithms, rewards, tasks)],
        {id: {"given": {"env": id, "options": {}}, "id": id, "definition": definition_of(id)} | shared for id in tasks},
        {name: {"given": it, "built_in": it if it in BUILT_IN else None} for name, it in algorithms.items()},
        {name: {"given": name, "built_in": name} for name in rewards},
        versions=document["versions"],
    )


def _check(contents: Contents) -> None:
    _require(dict, contents.engine, contents.versions)
    for cell in with_trials(contents.cells):
        task, *others = contents.described(cell).values()
        whole_number("seeds", cell.seeds, 1, MAX_RUNS)
        whole_number("steps", task["steps"], 1, MAX_STEPS)
        whole_number("agents", task["agents"], 0)
        _require(bool, task["has_scale"])
        _require(str, *cell.names, cell.digest, task["definition"])
        _require(str | None, task["id"], task["family"], *(it["built_in"] for it in others))
        _require(dict, cell.settings, cell.wrapper_options, task["given"]["options"], cell.swept or cell.chosen or {})


def _check_scores(record: Record, cell: Cell) -> None:
    points = [record["final"], *([] if cell.is_trial else record["curve"])]
    if not cell.is_trial:
        if len(record["curve"]) != len(checkpoints(0)):
            raise ValueError(f"its curve has {len(record['curve'])} points")
        whole_number("first_scored", record["first_scored"], 0, len(record["curve"]))
    logged = [value for points in record.get("logs", {}).values() for pair in points for value in pair]
    numbers = [record[key] for key in ("steps", "twin_steps", "seconds")] + [record.get("nil_share", 0)]
    for values in (numbers, [0, *filter(None, logged)], *(point[metric] for point in points for metric in METRICS)):
        if not values or not all(map(math.isfinite, values)):
            raise ValueError("a number is missing or not finite")
    _require(dict, record.get("inputs", {}))
    _require(bool, record.get("has_scale", True))


def _require(kind: Any, *values: Any) -> None:
    for value in values:
        if not isinstance(value, kind):
            raise TypeError(f"{value!r:.40} is of the wrong kind")


def _cause(error: Exception) -> str:
    return f"it has no entry {error}" if isinstance(error, KeyError) else str(error)
