"""Carrying over to a new instance what the user has set on an environment, at any depth.

A copy misses such a change if it was taken earlier, or if the class copies itself by calling its constructor again, as
all of PettingZoo's do.
"""

import copy
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.core.task import Task
from rubi_envs.core.values import same

Path = tuple[str | int, ...]
"""The attribute names, keys and indices that lead from an environment to a value."""
MOST_OBJECTS = 5_000
MISSING: Any = object()
SCALARS = (bool, int, float, complex, str, bytes, type(None), np.generic, Enum, PurePath, range, frozenset, type)
QUICK = frozenset({bool, int, float, str, type(None), list, tuple, dict, set})
NOT_ENTERED = (ModuleType, MethodType, spaces.Space, np.random.Generator, np.random.RandomState)


def differences(env: object, other: object, used: bool = False) -> dict[Path, Any]:
    """The values in `env` that `other` does not have in the same place.

    Args:
        env: The user's instance.
        other: An instance of ours.
        used: Whether `other` has been through the same episode. If not, what only an episode makes is left out.
    """
    found = {}
    for path, value, holder in _walk(env, other):
        their = _get(holder, path[-1])
        if isinstance(value, FunctionType):
            if value.__code__ is not getattr(their, "__code__", None):
                found[path] = value
        elif (used or their is not MISSING or hasattr(type(holder), str(path[-1]))) and not equal(value, their):
            found[path] = value
    return found


def snapshot(env: object) -> dict[Path, Any]:
    """Copies of all the values in `env` that could be carried over."""
    return {path: copy.deepcopy(value) for path, value, _ in _walk(env, env)}


def equal(value: Any, other: Any) -> bool:
    """Whether `other` is the same as a `value` that could be carried over."""
    if value is other:
        return True
    if isinstance(value, np.ndarray | dict | list | tuple | float):
        return isinstance(other, type(value)) and _is_plain(other) and same(value, other)
    return isinstance(other, (*SCALARS, set)) and bool(value == other)


def _walk(env: object, other: object) -> Iterator[tuple[Path, Any, Any]]:
    """The plain values and functions in `env`, nearest first, each with its path and its holder's match in `other`."""
    pending: deque[tuple[Path, Any, Any]] = deque([((), env, other)])
    seen: set[int] = set()
    while pending and len(seen) < MOST_OBJECTS:
        path, ours, theirs = pending.popleft()
        if id(ours) in seen:
            continue
        seen.add(id(ours))
        their_parts = _parts(theirs)
        for key, value in _parts(ours).items():
            their = their_parts.get(key, MISSING)
            if env is not other and _plainly_equal(value, their):
                continue
            # A flag that says that a window is open would be false of an instance that has none.
            if (type(key) is str and "render" in key) or isinstance(value, NOT_ENTERED):
                continue
            if _is_plain(value) or isinstance(value, FunctionType):
                yield (*path, key), value, theirs
            elif type(value) is type(their):
                pending.append(((*path, key), value, their))


def _plainly_equal(value: Any, other: Any) -> bool:
    """A quick test that settles most values. The slower ones take over where it cannot tell."""
    if type(value) is not type(other) or type(value) not in QUICK:
        return False
    items = value.values() if type(value) is dict else value if type(value) in (list, tuple) else ()
    if not QUICK.issuperset(map(type, items)):  # Objects, such as spaces, may be slow to compare themselves.
        return False
    try:
        return bool(value == other)
    except (ValueError, RuntimeError):  # A container of arrays or tensors has no single answer.
        return False


def read(env: object, path: Path) -> Any:
    """The value at `path` in `env`, or MISSING."""
    for key in path:
        env = _get(env, key)
    return env


def write(env: object, values: dict[Path, Any]) -> None:
    """Put copies of `values` into `env`, wherever their paths lead somewhere."""
    for path, value in values.items():
        holder, key = read(env, path[:-1]), path[-1]
        if isinstance(holder, list | dict):
            with suppress(IndexError):
                holder[key] = copy.deepcopy(value)  # type: ignore[index]
        elif isinstance(holder, Task):
            setattr(holder, str(key), copy.deepcopy(value))
        elif hasattr(holder, "__dict__"):
            vars(holder)[key] = copy.deepcopy(value)


def _get(holder: Any, key: Any) -> Any:
    if isinstance(holder, list | tuple):
        return holder[key] if isinstance(key, int) and key < len(holder) else MISSING
    return (holder if isinstance(holder, dict) else _parts(holder)).get(key, MISSING)


def _parts(thing: Any) -> dict[Any, Any]:
    if isinstance(thing, dict):
        return {key: value for key, value in thing.items() if isinstance(key, str | int)}
    if isinstance(thing, list | tuple):
        return dict(enumerate(thing))
    if isinstance(thing, Task) and thing.fixed_arguments:
        return dict(thing.changed_arguments)
    return getattr(thing, "__dict__", {})


def _is_plain(value: Any) -> bool:
    if isinstance(value, SCALARS):
        return True
    if isinstance(value, np.ndarray):
        return value.dtype.kind != "O"
    if type(value) is dict:
        return all(map(_is_plain, value)) and all(map(_is_plain, value.values()))
    return type(value) in (list, tuple, set) and all(map(_is_plain, value))
