"""A digest of everything that compiling a function freezes: its code, its callees and the constants that they read.

Numba's own cache looks only at the function's file, so it runs old code after a change anywhere else.
"""

import dis
import hashlib
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.typing.templates import builtin_registry

LIBRARIES = sys.stdlib_module_names | {"numpy", "numba", "llvmlite", "scipy"}
"""Numba compiles these from its own versions of them, so their names say enough."""
CLASS_PARTS = ("_fields", "_field_defaults", "_member_map_", "class_type")
"""What compiled code can see of a named tuple, an enum and a jitclass."""


class Fingerprint:
    """`digest` changes if anything does that `value` leads to. `functions` are those that were met on the way."""

    def __init__(self, value: object) -> None:
        self.functions: list[FunctionType] = []
        self._hash = hashlib.sha256()
        self._seen: dict[tuple[int, tuple[str, ...]], tuple[int, object]] = {}
        self._overloads = _overloads(len(builtin_registry.functions))
        self._add(value, ())
        self.digest = self._hash.hexdigest()[:16]

    def _add(self, value: Any, attributes: tuple[str, ...]) -> None:
        """`attributes` are the names that the code which holds `value` may look up on it."""
        self._hash.update(f"({type(value).__name__} ".encode())
        if isinstance(value, bytes):
            self._hash.update(value)
        elif value is None or type(value) in (str, int, float, bool):
            self._hash.update(repr(value).encode())
        else:
            for part in self._parts(value, attributes):
                self._add(part, attributes)
        self._hash.update(b")")

    def _parts(self, value: Any, attributes: tuple[str, ...]) -> Iterable[object]:
        if isinstance(value, np.ndarray | np.generic):
            return repr(value.dtype), value.shape, value.flags.f_contiguous, value.tobytes()
        if isinstance(value, tuple | list):
            return getattr(value, "_fields", None), *value
        if isinstance(value, dict):
            return value.items()
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, Enum):
            return value.name, value.value
        if isinstance(value, CodeType):
            arguments = value.co_argcount, value.co_kwonlyargcount, value.co_varnames, value.co_freevars
            return value.co_code, value.co_names, value.co_consts, arguments
        # Functions and modules can lead back to themselves.
        key = id(value), attributes if isinstance(value, ModuleType) else ()
        if key in self._seen:
            return [self._seen[key][0]]
        self._seen[key] = len(self._seen), value  # Held, so that no other object gets its id.
        if isinstance(value, ModuleType):
            names = () if _is_library(value.__name__) else attributes
            return value.__name__, [(name, getattr(value, name, None)) for name in names]
        if isinstance(value, FunctionType):
            if not _is_library(value.__globals__.get("__name__")):
                self._add_function(value)
            return [value.__name__, getattr(value, "__wrapped__", None)]
        if isinstance(value, type):
            return value.__module__, value.__qualname__, [vars(value).get(name) for name in CLASS_PARTS]
        if hasattr(value, "__wrapped__"):  # What njit, vectorize and intrinsic give.
            return value.__wrapped__, getattr(value, "targetoptions", None), getattr(value, "locals", None)
        if not _is_library(type(value).__module__) and hasattr(value, "__dict__"):
            return type(value), vars(value)
        return [repr(value)]  # If this holds an address, no other process matches it, which is slow but safe.

    def _add_function(self, function: FunctionType) -> None:
        self.functions.append(function)
        code, scope = function.__code__, function.__globals__
        names = tuple(name for inner in _nested(code) for name in inner.co_names)
        frozen = [
            _source(code.co_filename),  # For the arguments of its decorators.
            code,
            function.__defaults__,
            function.__kwdefaults__,
            closure(function),
            [scope[name] for name in names if name in scope and (callable(scope[name]) or name in _globals_read(code))],
            [self._overloads[name] for name in (function.__name__, *names) if name in self._overloads],
        ]
        self._add(frozen, names)


def closure(function: FunctionType) -> list[object]:
    """The values that `function` takes from the function that made it."""
    return [cell.cell_contents for cell in function.__closure__ or ()]


def named_tuples(types: Iterable[Any]) -> Iterator[type]:
    """The classes of the named tuples among numba's `types`, whose names do not tell the order of their fields."""
    for it in types:
        if hasattr(it, "fields") and hasattr(it, "instance_class"):
            yield it.instance_class
        yield from named_tuples(getattr(it, "types", ()))


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in LIBRARIES


def _nested(code: CodeType) -> list[CodeType]:
    return [code, *(inner for it in code.co_consts if isinstance(it, CodeType) for inner in _nested(it))]


@cache
def _globals_read(code: CodeType) -> set[str]:
    """Unlike `co_names`, this leaves out attributes, which may be called the same as a global that keeps changing."""
    steps = (step for inner in _nested(code) for step in dis.get_instructions(inner))
    return {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}


@cache
def _source(file: str) -> bytes:
    try:
        return hashlib.sha256(Path(file).read_bytes()).digest()
    except OSError:
        return b""


@cache
def _overloads(registered: int) -> dict[str, list[FunctionType]]:
    """What others gave to numba's `overload` and `overload_method`, by name, when it had `registered` functions."""
    found = defaultdict(list)
    for template in (*builtin_registry.functions, *builtin_registry.attributes):
        function = getattr(template, "_overload_func", None)
        if function and not _is_library(function.__module__):
            found[getattr(template, "_attr", None) or getattr(template.key, "__name__", "")].append(function)
    return dict(found)
