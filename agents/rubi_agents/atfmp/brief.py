"""What a planner is asked to do."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp import Airspace
from rubi_envs.atfmp.model.bound import Bound, find_bound
from rubi_envs.atfmp.model.problem import longest_delays
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.progress import Progress, silent


class Earlier(NamedTuple):
    """An earlier plan's `delays` by rank, negative where it has none. Changing one costs `change_cost` minutes."""

    delays: Array
    change_cost: float


@dataclass
class Brief:
    """A day to plan, and the terms.

    Attributes:
        airspace: The day.
        greedy: The greedy scheduler's delays on it.
        max_delay: The cap on every final delay, or None.
        seed: For the planner's random numbers.
        earlier: The plan to keep to, where a change does not pay.
        progress: Called now and then with the name of a stage and the fraction of it that is done.
        effort: How many times the usual work a planner should do.
    """

    airspace: Airspace
    greedy: Array
    max_delay: int | None
    seed: int = 0
    earlier: Earlier | None = None
    progress: Progress = silent
    effort: int = 1

    @cached_property
    def longest(self) -> Array:
        """By flight, the longest delay that the cap and the limits leave it."""
        return longest_delays(self.airspace, self.max_delay)

    @cached_property
    def bound(self) -> Bound:
        """The lower bound under that cap, with its prices."""
        return find_bound(self.airspace, self.longest, lambda fraction: self.progress("Bounding", fraction))

    def is_met(self, delays: Array) -> bool:
        """Whether the `delays` are feasible and keep to the cap."""
        return bool((delays <= self.longest).all()) and self.airspace.is_feasible(delays)

    def cost(self, delays: Array) -> float:
        """What planners minimise: the weighted total of the `delays`, and the cost of changing the earlier plan."""
        if self.earlier is None:
            return self.airspace.total(delays)
        changed = np.count_nonzero((self.earlier.delays >= 0) & (delays != self.earlier.delays))
        return self.airspace.total(delays) + self.earlier.change_cost * changed
