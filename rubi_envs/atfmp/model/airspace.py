"""A scenario that can be asked questions: what the scheduler does with choices, and what delays overload."""

import numpy as np
from numpy.typing import ArrayLike

from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.atfmp.model.scheduler import schedule
from rubi_envs.atfmp.model.traffic import Traffic, fly_all, lay_out
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array

MAX_WAIT = 365 * 1440


class Airspace:
    """Runs the scheduler on a scenario, and measures how full its sectors are under any delays.

    Delays are whole minutes. Item k of an array of flights belongs to `scenario.flights[k]`.

    Args:
        scenario: The day of air traffic.

    Attributes:
        flights: How many flights there are.
        traffic: The scenario as compiled code needs it. It is replaced by a longer one when delays need the room.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.flights = len(scenario.flights)
        self.traffic = lay_out(scenario, 64)

    def longest_route(self) -> int:
        """The most minutes that any flight spends in sectors, and at least 1."""
        crossings = self.scenario.crossings
        return int(max(np.bincount(crossings.flight, crossings.leave - crossings.enter).max(), 1))

    def with_slack(self, minutes: int) -> Traffic:
        """Return the traffic, laid out afresh if it has no room for a delay of `minutes`."""
        if minutes > self.traffic.slack:
            self.traffic = lay_out(self.scenario, minutes)
        return self.traffic

    def widen(self) -> None:
        """Double the room for delays, for a flight that the scheduler could not place."""
        if self.traffic.slack >= MAX_WAIT:
            raise InputError("the capacities are so low that a flight would wait more than a year")
        self.with_slack(min(2 * self.traffic.slack, MAX_WAIT))

    def schedule(self, choices: ArrayLike) -> Array:
        """Give each flight in turn the shortest delay, from its own choice on, at which it overloads no sector.

        Args:
            choices: The delay that each flight asks for. Shape (flights,), or (plans, flights) for several plans.

        Returns:
            The delays, in the shape of `choices`.
        """
        checked = self._checked(choices, (1, 2))
        rows = checked.reshape(-1, self.flights)
        delays = np.empty_like(rows)
        while not schedule(self.traffic, rows, delays, np.empty_like(self.traffic.capacity)):
            self.widen()
        return delays.reshape(checked.shape)

    def greedy(self) -> Array:
        """The scheduler's delays when every choice is 0. Shape (flights,)."""
        return self.schedule(np.zeros(self.flights, np.int64))

    def load(self, delays: ArrayLike) -> tuple[Array, Array]:
        """How many aircraft are in each sector in each minute, and how many may be.

        Args:
            delays: Each flight's delay, taken as it is, without the scheduler. Shape (flights,).

        Returns:
            Occupancy and capacity, each of shape (sectors, minutes), from the scenario's first minute on.
        """
        checked = self._checked(delays, (1,))
        capacity = self.traffic.capacity
        room = np.empty_like(capacity)
        fly_all(self.traffic, checked, room)
        shape = len(self.scenario.sectors), self.traffic.horizon
        cells = shape[0] * shape[1]
        return (capacity - room)[:cells].reshape(shape), capacity[:cells].reshape(shape).copy()

    def overload(self, delays: ArrayLike) -> Array:
        """For each sector, the aircraft above capacity, summed over the minutes. Shape (sectors,).

        Args:
            delays: Each flight's delay, taken as it is, without the scheduler. Shape (flights,).
        """
        occupancy, capacity = self.load(delays)
        return np.maximum(occupancy - capacity, 0).sum(axis=1)

    def _checked(self, delays: ArrayLike, axes: tuple[int, ...]) -> Array:
        given = np.asarray(delays)
        if given.ndim not in axes or given.shape[-1] != self.flights or given.dtype.kind not in "iu":
            raise InputError(f"delays must be {self.flights:,} integers, not {given.dtype} of the shape {given.shape}")
        longest = int(given.max())
        if given.min() < 0 or longest > MAX_WAIT:
            raise InputError(f"delays must be from 0 to {MAX_WAIT:,} minutes, not from {given.min()} to {longest}")
        self.with_slack(longest)
        return np.ascontiguousarray(given, np.int64)
