"""The tables that a scenario is made of. Each is a named tuple of equally long columns."""

from typing import Literal, NamedTuple, TypeVar

import numpy as np

from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array

UNLIMITED = 2**30
"""The `max_delay` of a flight that may wait for any time."""


class Crossings(NamedTuple):
    """In row k, `flight[k]` is in `sector[k]` from minute `enter[k]` up to, not including, `leave[k]`."""

    flight: Array
    sector: Array
    enter: Array
    leave: Array


class Windows(NamedTuple):
    """In row k, `sector[k]` has `capacity[k]` from minute `start[k]` up to, not including, `end[k]`."""

    sector: Array
    capacity: Array
    start: Array
    end: Array


class Connections(NamedTuple):
    """In row k, the delay of the flight `next[k]` is at least that of `flight[k]` less `slack[k]` minutes."""

    flight: Array
    next: Array
    slack: Array


class Limits(NamedTuple):
    """In row k, `flight[k]` waits from `min_delay[k]` to `max_delay[k]` minutes, and each counts `weight[k]` times.

    A flight with no row has 0, `UNLIMITED` and 1. Only weights may be fractions.
    """

    flight: Array
    min_delay: Array
    max_delay: Array
    weight: Array


NO_WINDOWS = Windows(*np.zeros((4, 0), np.int64))
NO_CONNECTIONS = Connections(*np.zeros((3, 0), np.int64))
NO_LIMITS = Limits(*np.zeros((3, 0), np.int64), weight=np.zeros(0))  # type: ignore[misc]
Rows = TypeVar("Rows", Crossings, Windows, Connections, Limits)
TableName = Literal["crossings", "sectors", "windows", "connections", "limits"]


class RowError(InputError):
    """A fault in one row of a scenario's arrays, which a reader can trace to its file."""

    def __init__(self, table: TableName, index: int, cause: str) -> None:
        super().__init__(f"{table}[{index}]: {cause}")
        self.table, self.index, self.cause = table, index, cause


def take(table: Rows, rows: Array) -> Rows:
    """The `rows` of every column of `table`, given as numbers or as a mask."""
    return type(table)(*(column[rows] for column in table))


def concatenated(*tables: Rows) -> Rows:
    """The rows of all the `tables`, which are of one kind."""
    return type(tables[0])(*map(np.concatenate, zip(*tables, strict=True)))


def first(faults: Array) -> list[int]:
    """The number of the first row that has a fault, in a list that is empty if none has."""
    return np.flatnonzero(faults)[:1].tolist()
