"""Some batches have shortcuts past their plain methods. One is taken only if no subclass has changed those since."""

from functools import cache
from typing import NamedTuple


class Shortcut(NamedTuple):
    """The names of the `plain` methods, and of the `quick` ones that stand in for them."""

    plain: frozenset[str]
    quick: frozenset[str]


STEPS = Shortcut(frozenset({"advance", "shaped"}), frozenset({"advance_by_agent", "shaped_by_agent"}))
RESTARTS = Shortcut(frozenset({"reset_worlds", "begin", "on_begin"}), frozenset({"restart_finished"}))


@cache
def has_shortcut(cls: type, shortcut: Shortcut) -> bool:
    """Whether the last class in the line of `cls` to write any method of `shortcut` wrote a quick one."""
    last = next(vars(it) for it in cls.__mro__ if not (shortcut.plain | shortcut.quick).isdisjoint(vars(it)))
    return not shortcut.quick.isdisjoint(last)
