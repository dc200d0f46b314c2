"""Tasks, algorithms and rewards, in a form that reaches any worker.

The user's code is only ever loaded in a worker, so the benchmark sees each file as it is now, and not as this process
imported it earlier.
"""

import inspect
import os
import pickle
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from rubi_agents.bench.identity.code import Code, code_from, file_digest, is_ours
from rubi_agents.bench.identity.inputs import InputWatch
from rubi_agents.bench.identity.values import ValueDigest, digest_of
from rubi_agents.bench.processes.sources import Sources
from rubi_agents.defaults import default_steps
from rubi_agents.learners import BUILT_IN, load_learner
from rubi_agents.rewards import shaping_for, takes_option
from rubi_envs.core.errors import InputError
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.registry import TASKS, TaskSpec, add_spec, resolved

GIVEN = "rubi_given"
"""The module in which a worker finds what was passed from Python as an object."""


class Cargo(NamedTuple):
    """The objects that travel with a part: the one given from Python, a task's entry in the registry, its options."""

    given: Any
    spec: TaskSpec | None
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Part:
    """A task, an algorithm or a reward. The fields from `folder` on are filled in by `examined`.

    Attributes:
        role: Which of the three it is.
        name: What to load it by.
        cargo: A pickled Cargo.
        folder: Where its code is, if that is the user's.
        search_path: The folders that it imports from.
        code: Its modules and libraries.
        files: The digests of the files and folders that a task's options name, by their paths.
        facts: What a benchmark's folder stores of it. It is the same part only while these are the same.
    """

    role: str
    name: str
    cargo: bytes
    folder: Path | None = None
    search_path: tuple[str, ...] = ()
    code: Code = field(default_factory=Code)
    files: Mapping[str, str] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(role: str, given: Any, options: Mapping[str, Any] | None = None) -> "Part":
        """The part that was `given` as a name or as a callable object, with a task's `options`."""
        named = isinstance(given, str)
        cargo = Cargo(None if named else given, TASKS.get(given) if named else None, options or {})
        try:
            return Part(role, given if named else f"{GIVEN}:{role}", cloudpickle.dumps(cargo))
        except Exception as error:
            raise InputError(f"the {role} {given!r:.80} cannot be sent to a worker: {error}") from error

    def unpack(self) -> Cargo:
        """Make the part known under its `name` in this process."""
        cargo = pickle.loads(self.cargo)
        if cargo.spec:
            add_spec(cargo.spec)
        setattr(sys.modules.setdefault(GIVEN, ModuleType(GIVEN)), self.role, cargo.given)
        return cargo


def examined(part: Part, folder: Path, engine: Code, settings: Collection[str] = ()) -> Part | InputError:
    """Load `part`, and return it with all that there is to know of it, or else the error. It changes the process.

    Args:
        part: As `Part.of` gave it.
        folder: Where relative paths start.
        engine: Our code that every run uses.
        settings: For an algorithm, the names of the settings that it will be given.
    """
    try:
        os.chdir(folder)
        path_before, registered = list(sys.path), dict(TASKS)
        part = replace(part, name=_importable(part.name))
        cargo = part.unpack()
        if part.role == "task":
            found = _task(NamedEnv(part.name, cargo.options), registered)
        else:
            found = _algorithm(part.name, settings) if part.role == "algorithm" else _reward(part.name)
        value = ValueDigest(found.value)
        homes = [part.name.rpartition(":")[0], *(_module_of(it) for it in found.entries)]
        homes = [name for name in homes if name not in ("", GIVEN)]
        code = code_from([*homes, *value.modules], [name.partition(".")[0] for name in homes], engine)
    except InputError as error:
        return InputError(str(error))
    except (Exception, SystemExit) as error:
        return InputError(f"the {part.role} {part.name} cannot be loaded: {type(error).__name__}: {error}")
    facts = {**found.facts, "value": value.digest, "code": code.digests()}
    if part.role == "task" and "definition" not in facts:
        theirs = {name: module.digest for name, module in code.modules.items() if not is_ours(name)}
        facts["definition"] = digest_of([value.digest, theirs, facts["files"]])
    home = next((code.modules[it] for it in homes if it in code.modules and code.modules[it].source), None)
    added = tuple(it for it in sys.path if it not in path_before)
    return replace(part, folder=home and home.path.parent, search_path=added, code=code, files=found.files, facts=facts)


def definition_of(id: str, options: Mapping[str, Any] | None = None, files: Mapping[str, str] | None = None) -> str:
    """What tells one of our IDs with these `options` from any other task, in every release.

    Args:
        id: The ID.
        options: Those that differ from the ID's own.
        files: For the options that name a file, its digest.
    """
    others = {name: ValueDigest(value).digest for name, value in (options or {}).items()}
    return digest_of([id, others | dict(files or {})])


def paths_in(option: Any) -> list[Path]:
    """The files and folders that the value of an `option` names."""
    values = option if isinstance(option, list | tuple) else [option]
    return [Path(it) for it in values if isinstance(it, str | os.PathLike) and os.path.exists(it)]  # noqa: PTH110


class _Found(NamedTuple):
    """`value` is all that the part consists of, and `entries` are the functions and classes where its code starts."""

    value: Any
    entries: list[Any]
    facts: dict[str, Any]
    files: Mapping[str, str] = {}


def _task(env: NamedEnv, ours: Mapping[str, TaskSpec]) -> _Found:
    spec = env.spec
    watch = InputWatch({}, [])
    batch, own = env.batch(1), spec.kwargs if spec else {}
    # Such a file counts by what it holds, and not by its name.
    read = {name: list(filter(watch.has_read, paths_in(it))) for name, it in {**own, **env.arguments}.items()}
    digests = {str(path): file_digest(path) for paths in read.values() for path in paths}
    files = {name: digest_of([digests[str(path)] for path in paths]) for name, paths in read.items() if paths}
    options = {
        name: value
        for name, value in sorted(env.arguments.items())
        if name not in files and (name not in own or ValueDigest(value).digest != ValueDigest(own[name]).digest)
    }
    facts = {
        "id": spec and spec.id,
        "agents": len(batch.possible_agents),
        "family": spec and spec.family,
        "has_scale": bool(spec and spec.score),
        "has_scripted": bool(spec and spec.scripted),
        "default_steps": (spec and spec.steps) or default_steps(batch),
        "files": files,
    }
    if spec and spec.id in ours and ValueDigest(spec).digest == ValueDigest(ours[spec.id]).digest:
        facts["definition"] = definition_of(spec.id, options, files)
    entries = [getattr(sys.modules[GIVEN], "task", None), *map(type, batch.layers())]
    if spec:
        entries += [resolved(it) for it in (spec.entry_point, spec.score, spec.scripted) if it]
    return _Found((env.name, options, spec and replace(spec, summary=""), entries), entries, facts, digests)


def _algorithm(name: str, settings: Collection[str]) -> _Found:
    learner = load_learner(name)
    learner.settings(None, dict.fromkeys([*learner.defaults, *settings]))
    if name in BUILT_IN:
        return _Found((learner.function, dict(learner.defaults)), [learner.function], {"built_in": name})
    return _Found(learner.function, [learner.function], {"built_in": None})


def _reward(name: str) -> _Found:
    shaping = shaping_for(name)
    facts = {"built_in": None if ":" in name else name, "takes_partition": takes_option(name, "partition")}
    return _Found(shaping, [shaping], facts)


def _importable(name: str) -> str:
    """`name`, with a file in it replaced by the name of a module, which a worker can import without the file."""
    place, _, attribute = name.rpartition(":")
    if not place.endswith(".py"):
        return name
    file = Path(place).resolve()
    if not file.is_file():
        raise InputError(f"{place}: there is no such file")
    module = file.stem
    other = find_spec(module) if module.isidentifier() and module not in sys.modules else None
    taken = module in sys.modules or module in sys.stdlib_module_names or (other and other.origin != str(file))
    if taken or not module.isidentifier():
        module = "".join(letter if letter.isalnum() else "_" for letter in f"{module}_py")
    sys.path.insert(len(sys.path) if taken else 0, str(file.parent))
    Sources({module: (file, file.read_bytes())})
    return f"{module}:{attribute}"


def _module_of(function: Any) -> str:
    while hasattr(function, "func"):  # A partial.
        function = function.func
    return getattr(inspect.unwrap(function), "__module__", None) or ""
