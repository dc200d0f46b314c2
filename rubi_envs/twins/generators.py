"""Finding the random generators that an environment or a policy holds, and reading and setting their states."""

import inspect
import random
import sys
from collections import deque
from collections.abc import Iterable
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.core.twins import Twins

MOST_OBJECTS = 5_000
NOT_SEARCHED = (int, float, str, bytes, np.ndarray, np.generic, type, ModuleType, Twins, random.SystemRandom)


def generators_in(holder: object, in_functions: bool = False) -> list[Any]:
    """The generators that `holder` can reach, nearest first. One in compiled code is not seen.

    Args:
        holder: An environment or a policy.
        in_functions: Whether to look also where a policy may draw from: in the variables that its functions name, and
            in spaces.
    """
    torch = sys.modules.get("torch")
    kinds = (np.random.Generator, np.random.RandomState, random.Random, *([torch.Generator] if torch else []))
    skipped = NOT_SEARCHED if in_functions else (*NOT_SEARCHED, FunctionType, spaces.Space)
    found, pending = [], deque([holder])
    seen: set[int] = set()
    while pending and len(seen) < MOST_OBJECTS:
        thing = pending.popleft()
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        if isinstance(thing, kinds):
            found.append(thing)
        else:
            pending.extend(part for part in _parts(thing) if part is not None and not isinstance(part, skipped))
    return found


def _parts(thing: Any) -> Iterable[Any]:
    if isinstance(thing, list | tuple):
        return thing[:MOST_OBJECTS]
    if isinstance(thing, dict):
        return thing.values() if len(thing) <= MOST_OBJECTS else ()
    if isinstance(thing, MethodType):
        return [thing.__self__]
    if isinstance(thing, partial):
        return [thing.func, *thing.args, *thing.keywords.values()]
    if isinstance(thing, FunctionType):
        cells = [cell.cell_contents for cell in thing.__closure__ or () if _is_set(cell)]
        return [*cells, *(thing.__defaults__ or ()), *map(thing.__globals__.get, _names_in(thing.__code__))]
    return getattr(thing, "__dict__", {}).values()


def _is_set(cell: Any) -> bool:
    try:
        return cell.cell_contents is not None
    except ValueError:
        return False


def _names_in(code: Any) -> list[str]:
    return [*code.co_names, *(name for it in code.co_consts if inspect.iscode(it) for name in _names_in(it))]


def get_state(generator: Any) -> Any:
    """The state of a `generator` that `generators_in` found."""
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.get_state(legacy=False) if isinstance(generator, np.random.RandomState) else generator.get_state()


def position(generator: Any) -> Any:
    """The state of `generator` in a form that `==` compares."""
    state = get_state(generator)
    if isinstance(state, dict):
        return [np.asarray(part).tolist() for part in state.pop("state").values()], state
    return state if isinstance(state, tuple) else state.tolist()


def set_state(generator: Any, state: Any) -> None:
    """Put `generator` back to a `state` from `get_state`."""
    if isinstance(generator, random.Random):
        generator.setstate(state)
    elif isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    else:
        generator.set_state(state)


def reseed(generator: Any, seed: int) -> None:
    """Start `generator` anew from `seed`."""
    if isinstance(generator, np.random.Generator):
        set_state(generator, type(generator.bit_generator)(seed).state)
    elif isinstance(generator, np.random.RandomState | random.Random):
        generator.seed(seed)
    else:
        generator.manual_seed(seed)
