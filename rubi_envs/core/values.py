"""Comparing and copying what other people's environments take and return."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

WHOLE_NUMBERS = frozenset({int, np.int32, np.int64})


def same(first: Any, second: Any) -> bool:
    """Whether `first` and `second` are equal to the bit, NaNs included."""
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray) and first.dtype.kind != "O":
        return first.tobytes() == second.tobytes()
    if isinstance(first, float | int) and isinstance(second, float | int):
        return first == second or (first != first and second != second)
    if isinstance(first, dict | Mapping):
        return (
            isinstance(second, dict | Mapping)
            and first.keys() == second.keys()
            and all(map(same, first.values(), map(second.get, first)))
        )
    if isinstance(first, tuple | list):
        return isinstance(second, tuple | list) and len(first) == len(second) and all(map(same, first, second))
    if np.shape(first) != np.shape(second):
        return False
    return bool(np.all(np.asarray(first == second))) or bool(np.all(np.asarray((first != first) & (second != second))))


def own_copy(value: Any) -> Any:
    """A deep copy of `value`, made quickly for the usual dict of whole numbers."""
    if type(value) is dict:
        if WHOLE_NUMBERS.issuperset(map(type, value.values())):
            return value.copy()
        return {key: it.copy() if type(it) is np.ndarray else copy.deepcopy(it) for key, it in value.items()}
    return copy.deepcopy(value)
