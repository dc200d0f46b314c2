"""Between a batch's arrays of worlds × agents and the columns that simulators take and give.

A column is one agent's values in every world: an array whose first axis is the worlds, or a dict of columns.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.adapters.agent_arrays import common_layout
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array

Columns = list[Any]
"""One column for each agent."""


def mapped(function: Callable[..., Any], *columns: Any) -> Any:
    """`function` of the corresponding arrays in `columns`, which are nested alike in lists and dicts."""
    first = columns[0]
    if isinstance(first, list):
        return [mapped(function, *parts) for parts in zip(*columns, strict=True)]
    if isinstance(first, Mapping):
        return {key: mapped(function, *(it[key] for it in columns)) for key in first}
    return function(*columns)


def arrays_in(column: Any) -> Iterator[Array]:
    """The arrays that make up `column`."""
    if isinstance(column, Mapping):
        for part in column.values():
            yield from arrays_in(part)
    else:
        yield column


def where(worlds: Array, chosen: Array, other: Any) -> Array:
    """The rows of `chosen` in the flagged `worlds`, and those of `other` in the rest."""
    return np.where(worlds.reshape(-1, *[1] * (chosen.ndim - 1)), chosen, other)


def picked(slots: Array, *sources: Any) -> Array:
    """For each source's number and world in `slots`, that row of that array among `sources`."""
    rows = np.empty((len(slots), *sources[0].shape[1:]), sources[0].dtype)
    for number in np.unique(slots[:, 0]).tolist():
        places = slots[:, 0] == number
        rows[places] = np.asarray(sources[number])[slots[places, 1]]
    return rows


def differences(first: Columns, second: Columns) -> Array:
    """Worlds × agents: where `first` and `second` differ."""
    differing = np.zeros((len(next(arrays_in(first[0]))), len(first)), bool)
    for agent, pair in enumerate(zip(first, second, strict=True)):
        for one, other in zip(*map(arrays_in, pair), strict=True):
            differing[:, agent] |= (one != other).reshape(len(one), -1).any(axis=1)
    return differing


class Layout:
    """How a batch holds values of the spaces `by_agent`: stacked if they have one shape, and otherwise as objects."""

    def __init__(self, by_agent: Mapping[str, spaces.Space]) -> None:
        self._by_agent, self._stacks = by_agent, common_layout(by_agent) is not None

    def joined(self, columns: Columns) -> Array:
        """`columns` as a new array of worlds × agents."""
        if self._stacks:
            return np.stack(columns, axis=1)
        worlds = len(next(arrays_in(columns[0])))
        objects = np.empty((worlds, len(columns)), object)
        for agent, column in enumerate(mapped(np.array, columns)):
            rows = (mapped(itemgetter(it), column) for it in range(worlds)) if isinstance(column, dict) else column
            objects[:, agent] = np.fromiter(rows, object, worlds)
        return objects

    def split(self, actions: Array) -> Columns:
        """The columns of `actions`, which `joined` made."""
        if self._stacks:
            return list(actions.swapaxes(0, 1))
        return [np.array(column.tolist()) for column in actions.T]

    def checked(self, actions: Any, worlds: Sequence[int] | Array) -> Columns:
        """The columns of anyone's `actions`, a row for each of the numbered `worlds`. A wrong one is refused."""
        shape = len(worlds), len(self._by_agent)
        try:
            dense = isinstance(actions, np.ndarray) and actions.dtype != object
            columns = list(actions.swapaxes(0, 1)) if dense else list(zip(*actions, strict=True))
        except (TypeError, ValueError):
            columns = []
        if len(columns) != shape[1] or len(columns[0]) != shape[0]:
            raise InputError(f"actions must have the shape worlds × agents, {shape}")
        return [self._valid(agent, column, worlds) for agent, column in zip(self._by_agent, columns, strict=True)]

    def _valid(self, agent: str, column: Any, worlds: Sequence[int] | Array) -> Array:
        space = self._by_agent[agent]
        if (valid := _within(space, column)) is not None:
            return valid
        row = next((row for row in range(len(column)) if _within(space, column[row : row + 1]) is None), 0)
        action = column[row].tolist() if isinstance(column, np.ndarray) else column[row]
        raise InputError(
            f"the action {action!r} of {agent} in world {worlds[row]} is out of range: the space is {space}"
        )


def _within(space: Any, column: Any) -> Array | None:
    """A copy of `column` in the dtype of `space`, or None unless the space contains all its rows."""
    try:
        given = np.asarray(column)
    except (TypeError, ValueError):
        return None
    if given.shape[1:] != space.shape or given.dtype.kind not in ("iuf" if space.dtype.kind == "f" else "iu"):
        return None
    if isinstance(space, spaces.Box):
        given = given.astype(space.dtype) if space.dtype.kind == "f" else given
        inside = (space.low <= given) & (given <= space.high)
    else:
        inside = (given >= 0) & (given < (space.n if isinstance(space, spaces.Discrete) else space.nvec))
    return given.astype(space.dtype) if inside.all() else None
