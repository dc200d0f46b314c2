"""Finding the environments and functions that a command line names."""

import importlib
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial, reduce
from pathlib import Path
from typing import Any

import gymnasium
import pettingzoo
from pettingzoo import ParallelEnv
from pettingzoo.env_registry.exceptions import NameNotFound, NamespaceNotFound, VersionNotFound

from rubi_envs.adapters.from_gymnasium import FromGymnasium
from rubi_envs.core.errors import InputError


def load_function(name: str) -> Callable[..., Any]:
    """Import `module:function`, which may be in the current folder, or `file.py:function`."""
    place, _, attribute = name.rpartition(":")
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
        function = reduce(getattr, attribute.split("."), loaded)
    except Exception as error:
        raise InputError(f"{name} cannot be loaded: {type(error).__name__}: {error}") from error
    if place.endswith(".py") and Path(loaded.__file__ or "").resolve() != file:
        raise InputError(f"{place} has the same name as the module {module}, which is in use: rename the file")
    if not callable(function):
        raise InputError(f"{name} is not a function")
    return function


@dataclass(frozen=True)
class NamedEnv:
    """A factory that can be sent to another process.

    `name` is a PettingZoo ID, `module:ID` for one that the module registers, or `module:factory`.
    """

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self) -> ParallelEnv:
        module, _, id = self.name.rpartition(":")
        try:
            if module and id.replace(".", "_").isidentifier():
                env = load_function(self.name)(**self.arguments)
            else:
                importlib.import_module(module or "rubi_envs")
                in_gymnasium = id in gymnasium.registry and id not in pettingzoo.parallel_registry
                make: Any = (
                    partial(gymnasium.make, disable_env_checker=True)
                    if in_gymnasium
                    else partial(pettingzoo.make, "parallel")
                )
                env = make(id, **self.arguments)
        except InputError:
            raise
        except (NamespaceNotFound, NameNotFound, VersionNotFound):
            raise InputError(
                f"there is no environment {self.name!r}: give an ID (see `rubi list`), module:ID or module:factory"
            ) from None
        except Exception as error:
            raise InputError(f"{self.name} cannot be made: {type(error).__name__}: {error}") from error
        if isinstance(env, gymnasium.Env):
            return FromGymnasium(env)
        if not isinstance(env, ParallelEnv):
            raise InputError(f"{self.name} must give a PettingZoo ParallelEnv, and gave {type(env).__name__}")
        return env
