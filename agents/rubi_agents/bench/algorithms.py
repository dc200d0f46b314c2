"""An algorithm in a form that reaches any worker."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from rubi_agents.learners import BUILT_IN, Learner, load_learner
from rubi_envs.core.errors import InputError
from rubi_envs.core.loading import load_function


@dataclass(frozen=True)
class Algorithm:
    """`given` is how the user named it. A lone file's `source` travels with it, and is run anew for each run."""

    name: str
    given: str
    digest: str = ""
    file: Path | None = None
    source: bytes = b""
    function: Callable[..., Any] | None = field(default=None, compare=False)

    @staticmethod
    def of(given: str | Callable[..., Any]) -> "Algorithm":
        if callable(given):
            name = getattr(given, "__name__", type(given).__name__)
            return Algorithm(name, name, _digest(_source_of(given)), function=given)
        if given in BUILT_IN:
            load_learner(given)
            return Algorithm(given, given)
        place, _, name = str(given).rpartition(":")
        if not place:
            raise InputError(
                f"no algorithm {given!r}: give one of {', '.join(BUILT_IN)}, file.py:function or module:function"
            )
        file = Path(place if place.endswith(".py") else f"{place}.py").resolve()
        if not file.is_file():
            return Algorithm(name, given, _digest(_source_of(load_function(given))))
        algorithm = Algorithm(name, f"{file.name}:{name}", _digest(source := file.read_bytes()), file, source)
        algorithm.load()
        return algorithm

    def load(self) -> Learner:
        if self.file is None:
            return load_learner(self.function or self.given)
        if str(self.file.parent) not in sys.path:
            sys.path.append(str(self.file.parent))  # For its neighbours, where the worker sees the same folders.
        module = sys.modules["rubi_benchmarked"] = ModuleType("rubi_benchmarked")
        module.__file__ = str(self.file)
        try:
            exec(compile(self.source, self.file, "exec"), vars(module))
            function = getattr(module, self.name)
        except Exception as error:
            raise InputError(f"{self.given} cannot be loaded: {type(error).__name__}: {error}") from error
        if not callable(function):
            raise InputError(f"{self.given} is not a function")
        return load_learner(function)


def _source_of(function: Callable[..., Any]) -> bytes:
    try:
        return inspect.getsource(function).encode()
    except (OSError, TypeError):
        return b""


def _digest(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()[:16]
