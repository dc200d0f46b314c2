"""Finding the environments and functions that a command line names."""

import importlib
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
import pettingzoo
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.env_registry.exceptions import NameNotFound, NamespaceNotFound, VersionNotFound

from rubi_envs.adapters import as_parallel
from rubi_envs.adapters.from_gymnasium import FromGymnasium
from rubi_envs.adapters.instances import discard
from rubi_envs.adapters.lifted import lift
from rubi_envs.adapters.parallel import ParallelView
from rubi_envs.adapters.simulators import FromJaxMARL, FromVMAS
from rubi_envs.adapters.unwrapping import library_of, parallel_env
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_envs.core.registry import TASKS, TaskSpec, add_spec, find_spec


def load_function(name: str) -> Callable[..., Any]:
    """Import the function or class `name`: "file.py:name", or "module:name" with the current folder searched too."""
    place, _, attribute = name.rpartition(":")
    module = load_module(place, name)
    try:
        function: Any = reduce(getattr, attribute.split("."), module)
    except AttributeError as error:
        raise InputError(f"{name} cannot be loaded: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise InputError(f"{name} is not a function")
    return function


def load_module(place: str, name: str) -> ModuleType:
    """Import `place`, a module or a file ending in .py. `name` is what the user asked for, for messages."""
    folder, module = Path.cwd(), place
    if place.endswith(".py"):
        file = Path(place).resolve()
        if not file.is_file():
            raise InputError(f"{place}: there is no such file")
        folder, module = file.parent, file.stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        loaded = importlib.import_module(module)
    except Exception as error:
        raise InputError(f"{name} cannot be loaded: {type(error).__name__}: {error}") from error
    if place.endswith(".py") and Path(loaded.__file__ or "").resolve() != file:
        raise InputError(f"{place} has the same name as the module {module}, which is in use: rename the file")
    return loaded


@dataclass(frozen=True)
class NamedEnv:
    """A function that makes a ParallelEnv, and can be sent to another process.

    Attributes:
        name: An ID, `module:ID` or `file.py:ID` for one that is registered there, `module:factory` or
            `file.py:factory`. The factory may be a Task, or give a batch, or an environment of PettingZoo, VMAS,
            JaxMARL or, with several agents, Gymnasium.
        arguments: The environment's.
    """

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self) -> ParallelEnv:
        env = self._made()
        if library_of(env) == "vmas":
            env = FromVMAS(self._made, 1)
        elif library_of(env) == "jaxmarl":
            env = FromJaxMARL(env)
        if isinstance(env, Batch):
            return as_parallel(env if env.worlds == 1 else env.resized(1))
        if isinstance(env, gymnasium.Env):
            return FromGymnasium(env)
        if not isinstance(env, ParallelEnv | AECEnv):
            raise InputError(f"{self.name} must give a PettingZoo environment, and gave {type(env).__name__}")
        return parallel_env(env)

    def batch(self, worlds: int) -> Batch:
        """The environment as a batch of `worlds` worlds."""
        if spec := self.spec:
            with self._errors_named():
                return spec.make_batch(worlds, **self.arguments)
        first = self()
        if isinstance(first, ParallelView):
            return first.batch.resized(worlds)
        discard(first)
        return lift(self, worlds)

    @property
    def spec(self) -> TaskSpec | None:
        """What the task says of itself, if it was registered with `rubi_envs.register`."""
        if self._names_factory():
            return None
        place, _, id = self.name.rpartition(":")
        if place:
            load_module(place, self.name)
        return find_spec(id)

    def __reduce__(self) -> tuple[Any, ...]:
        # A task that a script registered is unknown to a worker process, so its entry travels with its name.
        return _received, (self.name, self.arguments, TASKS.get(self.name))

    def _names_factory(self) -> bool:
        place, _, id = self.name.rpartition(":")
        return bool(place) and id.replace(".", "_").isidentifier()

    def _made(self) -> Any:
        with self._errors_named():
            if self._names_factory():
                make = load_function(self.name)
                worlds = {"worlds": 1} if isinstance(make, type) and issubclass(make, Batch) else {}
                return make(**worlds, **self.arguments)
            if spec := self.spec:
                return spec.make_batch(1, **self.arguments)
            id = self.name.rpartition(":")[2]
            if id in gymnasium.registry and id not in pettingzoo.parallel_registry:
                return gymnasium.make(id, disable_env_checker=True, **self.arguments)
            only_aec = id in pettingzoo.aec_registry and id not in pettingzoo.parallel_registry
            make_either: Any = pettingzoo.make
            return make_either("aec" if only_aec else "parallel", id, **self.arguments)

    @contextmanager
    def _errors_named(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (NamespaceNotFound, NameNotFound, VersionNotFound):
            raise InputError(
                f"there is no environment {self.name!r}: give an ID (see `rubi list`), module:ID or module:factory"
            ) from None
        except Exception as error:
            raise InputError(f"{self.name} cannot be made: {type(error).__name__}: {error}") from error


def _received(name: str, arguments: Mapping[str, Any], spec: TaskSpec | None) -> NamedEnv:
    if spec and spec.id not in TASKS:
        add_spec(spec)
    return NamedEnv(name, arguments)
