"""What the counterfactuals with and without the scheduler share: the real round, and the cells that a move changes."""

from typing import NamedTuple

from rubi_envs.atfmp.model.constraints import ABSENT
from rubi_envs.jit.decorators import Array, inlined

MAX_CHANGES = 2**27


class Round(NamedTuple):
    """The real round, by flight: what was chosen, and the delays that came of it."""

    choices: Array
    delays: Array


@inlined
def minutes_apart(minutes: int, delay: int, other: int) -> range:
    """Of a crossing of so many `minutes` at `delay`, the minutes whose cells it does not have at the `other` delay."""
    if delay == ABSENT or other == ABSENT:
        return range(0 if delay == ABSENT else minutes)
    return range(min(other - delay, minutes)) if delay < other else range(max(minutes - delay + other, 0), minutes)
