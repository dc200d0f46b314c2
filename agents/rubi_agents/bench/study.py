"""A study: which algorithms are to run on which tasks. docs/bench.md lists the keys."""

import json
import os
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from rubi_agents.bench.run import FINAL_EPISODES, MOST_EPISODES
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.files.text import text_chunks

DEFAULT_TASKS = ("rubi/Switch2-v0", "rubi/Switch3-v0", "rubi/Transport-v0", "rubi/ATFMPSmall-v0")
DEFAULT_SEEDS, DEFAULT_TUNING_SEEDS = 5, 2
MAX_RUNS, MAX_STEPS, MAX_BYTES = 100_000, 10**12, 2**20
WRAPPER_KEYS = ("default_action", "teams", "new_instances", "partition")
TASK_KEYS = ("options", "steps", "episodes", *WRAPPER_KEYS)
SHARED_KEYS = ("rewards", "seeds", "tuning_seeds")
CHOICE_KEYS = (*SHARED_KEYS, "settings", "sweep", "tune_on")
Choices = dict[str, Any]
"""How an algorithm is run: checked values for any of CHOICE_KEYS."""
Entry = TypeVar("Entry")


@dataclass(frozen=True)
class TaskEntry:
    """A task of a study. `steps` is None for the task's default budget."""

    env: Any
    options: dict[str, Any]
    steps: int | None
    episodes: int
    wrapper_options: dict[str, Any]


@dataclass(frozen=True)
class AlgorithmEntry:
    """An algorithm of a study. It runs on `tasks`, or on all if that is None. `on` has choices for some of them."""

    use: Any
    tasks: list[str] | None
    choices: Choices
    on: dict[str, Choices]


@dataclass(frozen=True)
class Study:
    """`tasks` and `algorithms` by their names. Relative paths in them start from `folder`."""

    tasks: dict[str, TaskEntry]
    algorithms: dict[str, AlgorithmEntry]
    folder: Path


def read_study(path: Path) -> Study:
    """The study in the TOML file `path`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"a study file has at most {MAX_BYTES:,} bytes")
        with path.open("rb") as file:
            return study_from(tomllib.loads("".join(text_chunks(file))), path.resolve().parent)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not TOML: {error}") from None


def study_from(document: Mapping[str, Any], folder: Path) -> Study:
    """The study that `document` describes with the keys of a study file. Relative paths start from `folder`."""
    top = _table("the study", document, ("algorithms", "tasks", *SHARED_KEYS, *TASK_KEYS))
    defaults = {"rewards": ["local"], "seeds": DEFAULT_SEEDS, "tuning_seeds": DEFAULT_TUNING_SEEDS} | _choices("", top)

    def task(where: str, given: Any) -> TaskEntry:
        own = _table(where, given, ("env", *TASK_KEYS))
        table = top | own
        options = _table("options", top.get("options", {})) | _table(f"options of {where}", own.get("options", {}))
        steps = whole_number("steps", table["steps"], 1, MAX_STEPS) if "steps" in table else None
        episodes = whole_number("episodes", table.get("episodes", FINAL_EPISODES), 1, MOST_EPISODES)
        if not isinstance(table.get("new_instances", False), bool):
            raise InputError(f"new_instances must be true or false, not {table['new_instances']!r}")
        wrapper_options = {key: table[key] for key in WRAPPER_KEYS if table.get(key, False) is not False}
        return TaskEntry(_loadable(where, own, "env"), options, steps, episodes, wrapper_options)

    def algorithm(where: str, given: Any) -> AlgorithmEntry:
        table = _table(where, given, ("use", "tasks", "on", *CHOICE_KEYS))
        on = {
            name: _choices(f" of {where} on {name}", _table(f"{where} on {name}", it, CHOICE_KEYS))
            for name, it in _table(f"'on' of {where}", table.get("on", {})).items()
        }
        tasks = _texts(f"tasks of {where}", table["tasks"]) if "tasks" in table else None
        return AlgorithmEntry(_loadable(where, table, "use"), tasks, defaults | _choices(f" of {where}", table), on)

    tasks = _entries("task", top.get("tasks", DEFAULT_TASKS), "env", task, _task_names)
    return Study(tasks, _entries("algorithm", top.get("algorithms", []), "use", algorithm, _algorithm_names), folder)


def short_names(given: Any) -> list[str]:
    """Names for a function that was `given` as an object, `file.py:name` or `module:name`, the shortest first."""
    if isinstance(given, str):
        return [given.rpartition(":")[2], _without_folder(given), given]
    while hasattr(given, "func") and not hasattr(given, "__name__"):  # A partial.
        given = given.func
    return [getattr(given, "__name__", type(given).__name__)] * 3


def shortest_unique(kind: str, candidates: list[list[str]]) -> list[str]:
    """For each list of `candidates`, its first name that no other list has in the same place."""
    uses = Counter((place, name.lower()) for names in candidates for place, name in enumerate(names))
    chosen = [next((it for place, it in enumerate(names) if uses[place, it.lower()] == 1), "") for names in candidates]
    if "" in chosen:
        raise InputError(f"two {kind}s have the same name, {candidates[chosen.index('')][0]}: give each a name")
    return chosen


def _entries(
    kind: str, given: Any, key: str, parse: Callable[[str, Any], Entry], names: Callable[[Entry], list[str]]
) -> dict[str, Entry]:
    """Entries by name, from a table by name or from a list. An entry that is no table is the value of its `key`."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        listed = _listed(f"{kind}s", given)
        pairs = [(it.get("name") if isinstance(it, Mapping) else None, it) for it in listed]
    if not pairs:
        raise InputError(f"{kind}s must name at least one")
    entries = []
    for name, it in pairs:
        if name is not None and not (isinstance(name, str) and name.strip()):
            raise InputError(f"the name of each {kind} must be text, not {name!r}")
        table = {key: name} | (dict(it) if isinstance(it, Mapping) else {key: it})
        if not isinstance(given, Mapping):
            table.pop("name", None)
        entries.append(parse(f"the {kind} {name or table[key] or 'with no name'}", table))
    candidates = [[name] * 3 if name else names(entry) for (name, _), entry in zip(pairs, entries, strict=True)]
    return dict(zip(shortest_unique(kind, candidates), entries, strict=True))


def _task_names(task: TaskEntry) -> list[str]:
    options = " ".join(f"{name}={_shown(value)}" for name, value in sorted(task.options.items()))
    return [f"{name} {options}".strip() for name in (*short_names(task.env)[1:], short_names(task.env)[2])]


def _algorithm_names(algorithm: AlgorithmEntry) -> list[str]:
    return short_names(algorithm.use)


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_shown, value))}]"
    plain = value is None or isinstance(value, str | int | float | dict | os.PathLike)
    return " ".join(str(value).split()) if plain else type(value).__name__


def _without_folder(name: str) -> str:
    place, _, last = name.rpartition(":")
    return f"{Path(place).name}:{last}" if place.endswith(".py") else name


def _choices(of: str, table: Mapping[str, Any]) -> Choices:
    choices = {key: table[key] for key in CHOICE_KEYS if key in table}
    for key, value in choices.items():
        if key in ("seeds", "tuning_seeds"):
            choices[key] = whole_number(f"{key}{of}", value, 1, MAX_RUNS)
        elif key == "rewards":
            rewards = [_loadable(f"rewards{of}", {"each": it}, "each") for it in _listed(f"rewards{of}", value)]
            choices[key] = list(dict.fromkeys("local" if it == "none" else it for it in rewards))
        elif key == "tune_on":
            if not isinstance(value, str):
                raise InputError(f"tune_on{of} must be the name of one task, not {value!r}")
        else:
            choices[key] = _plain(f"{key}{of}", _table(f"{key}{of}", value))
    for name, values in choices.get("sweep", {}).items():
        if not isinstance(values, list | tuple) or not values:
            raise InputError(f"sweep{of} needs a list of values for {name}, not {values!r}")
        if name in choices.get("settings", {}):
            raise InputError(f"{name} is in both the settings and the sweep{of}: keep one")
    return choices


def _plain(where: str, table: dict[str, Any]) -> dict[str, Any]:
    try:
        json.dumps(table, sort_keys=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"{where} must be numbers, text, true, false, or lists and tables of those: {error}") from None
    return table


def _table(where: str, given: Any, keys: Iterable[str] | None = None) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"{where} must be a table of names and values, not {given!r:.80}")
    if keys is None:
        return dict(given)
    for key in given:
        if key not in keys:
            close = get_close_matches(str(key).lower(), list(keys), 1)
            advice = f"did you mean {close[0]}?" if close else f"its keys are {', '.join(keys)}"
            raise InputError(f"{where} has no key {key!r}: {advice}")
    return {key: value for key, value in given.items() if value is not None}


def _loadable(where: str, table: Mapping[str, Any], key: str) -> Any:
    value = table.get(key)
    if not (isinstance(value, str) or callable(value)):
        raise InputError(f"{where}: {key} must be a name in text, not {value!r:.80}")
    return value


def _listed(where: str, given: Any) -> list[Any]:
    """A list without repeats, from one value or from several."""
    if isinstance(given, str) or callable(given):
        return [given]
    if not isinstance(given, Iterable) or isinstance(given, Mapping):
        raise InputError(f"{where} must be a list, not {given!r:.80}")
    listed = list({it if isinstance(it, str) else id(it): it for it in list(given)}.values())
    if not listed:
        raise InputError(f"{where} must name at least one")
    return listed


def _texts(where: str, given: Any) -> list[str]:
    listed = _listed(where, given)
    if not all(isinstance(it, str) for it in listed):
        raise InputError(f"{where} must be names in text, not {given!r:.80}")
    return listed
