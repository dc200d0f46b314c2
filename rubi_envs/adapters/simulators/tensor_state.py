"""The state of an environment that is made of Python objects and tensors: putting it back, and copying its worlds.

Both work in place. A deep copy would not do: its functions, such as a scripted agent's, would act on the original.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import torch

from rubi_envs.jit.decorators import Array
from rubi_envs.twins.generators import generators_in, get_state, set_state

PLAIN = (int, float, str, type(None))
STATELESS = (*PLAIN, type, Enum, ModuleType, FunctionType)
ARRAYS = (torch.Tensor, np.ndarray)


@contextmanager
def restoring(env: Any) -> Iterator[None]:
    """Whatever changes inside, all that `env` reaches is afterwards as it was before."""
    saved = [(part, part.clone() if torch.is_tensor(part) else part.copy()) for part in _mutable_parts(env)]
    generators = [(generator, get_state(generator)) for generator in generators_in(env)]
    try:
        yield
    finally:
        for part, before in saved:
            if isinstance(part, ARRAYS):
                _write(part, ..., before)
            else:
                part.clear()
                (part.update if isinstance(part, dict | set) else part.extend)(before)
        for generator, state in generators:
            set_state(generator, state)


def copy_worlds(source: Any, worlds: Array, target: Any, rows: Array, resized: Any, shared: bool) -> bool:
    """Copy some worlds from one environment to another of the same scenario. Return whether all their state was found.

    Args:
        source: The one environment.
        worlds: The numbers of the worlds there.
        target: The other.
        rows: Their numbers there.
        resized: A third, or `target`, with another number of worlds than `source`. That shows which axes are worlds.
        shared: Whether to copy also what belongs to no one world, such as a counter.
    """
    pending, whole = [(source, target, resized)], True
    partners: dict[int, Any] = {}
    while pending:
        old, new, other = pending.pop()
        if id(old) in partners or id(new) in partners:
            whole &= partners.get(id(old)) is new
        elif old is not new:
            partners[id(old)], partners[id(new)] = new, old
            if isinstance(old, ARRAYS):
                whole &= _copy_array(old, worlds, new, rows, other, shared)
                continue
            olds, news, others = _parts(old), _parts(new), _parts(other)
            whole &= len(olds) == len(news)
            for key, part in olds.items():
                if key not in news or key not in others:
                    whole = False
                elif not isinstance(part, STATELESS):
                    pending.append((part, news[key], others[key]))
                elif shared and isinstance(part, PLAIN) and not _equal(part, news[key]):
                    if _equal(part, source.num_envs) and _equal(others[key], resized.num_envs):
                        continue
                    news[key] = part
                    whole &= news is _parts(new)  # If not, it was only a listing.
    return whole


def _equal(plain: Any, other: Any) -> bool:
    return type(plain) is type(other) and plain == other


def _copy_array(old: Any, worlds: Array, new: Any, rows: Array, other: Any, shared: bool) -> bool:
    if not all(type(it) is type(old) and it.ndim == old.ndim for it in (new, other)):
        return False
    axes = [axis for axis in range(old.ndim) if old.shape[axis] != other.shape[axis]]
    if not axes:
        return not shared or _write(new, ..., old)
    before = (slice(None),) * axes[0]
    try:
        return len(axes) == 1 and _write(new, (*before, rows), old[*before, worlds])
    except IndexError:  # The axis was not one of worlds after all.
        return False


def _write(array: Any, index: Any, values: Any) -> bool:
    """Set `array[index]` to `values` if it can be, and return whether it could."""
    present = array[index]
    if present.shape != values.shape:
        return False
    if (present == values).all():
        return True
    if 0 in (array.stride() if torch.is_tensor(array) else array.strides):  # Its entries share their memory.
        return False
    with torch.inference_mode():
        array[index] = values
    return True


def _parts(thing: Any) -> Any:
    """What `thing` holds, by key, place or the name of an attribute."""
    if isinstance(thing, Mapping):
        # Keys such as entities are other objects in each environment, but they come in the same order.
        return thing if all(isinstance(key, PLAIN) for key in thing) else dict(enumerate(thing.values()))
    return dict(enumerate(thing)) if isinstance(thing, list | tuple | deque) else getattr(thing, "__dict__", {})


def _mutable_parts(env: Any) -> Iterator[Any]:
    """Each dict, list, set, deque and array that `env` reaches, once. An object counts as its `vars`."""
    pending, seen = [env], set()
    while pending:
        thing = pending.pop()
        if isinstance(thing, STATELESS) or id(thing) in seen:
            continue
        seen.add(id(thing))
        if isinstance(thing, (*ARRAYS, dict, list, set, deque)):
            yield thing
        elif hasattr(thing, "__dict__"):
            yield vars(thing)
        if not isinstance(thing, ARRAYS):
            pending.extend(_parts(thing).values())
