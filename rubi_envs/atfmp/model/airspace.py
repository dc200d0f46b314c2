"""A scenario that can be asked questions: what the scheduler does with choices, and what delays overload."""

import numpy as np
from numpy.typing import ArrayLike

from rubi_envs.atfmp.model.constraints import hold
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.atfmp.model.scheduler import schedule
from rubi_envs.atfmp.model.traffic import Traffic, by_sector, counted, lay_out, only, room_left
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
        constraints: The scenario's connections and limits.
        unconstrained: Whether it has none.
        traffic: The scenario as compiled code needs it. It is replaced by a longer one when delays need the room.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.flights = len(scenario.flights)
        self.constraints = scenario.constraints
        self.unconstrained = not (len(scenario.connections.flight) or len(scenario.limits.flight))
        self.traffic = lay_out(scenario, max(64, int(self.constraints.least.max())))

    def longest_route(self) -> int:
        """The most minutes that any flight spends in sectors, and at least 1."""
        crossings = counted(self.scenario)
        return int(max(np.bincount(crossings.flight, crossings.leave - crossings.enter).max(), 1))

    def with_slack(self, minutes: int) -> Traffic:
        """Return the traffic, laid out afresh if it has no room for a delay of `minutes`."""
        if minutes > self.traffic.slack:
            self.traffic = lay_out(self.scenario, minutes)
        return self.traffic

    def with_choices_to(self, max_delay: int) -> Traffic:
        """Return the traffic, with room for choices of up to `max_delay` and for the delays that are held from them."""
        return self.with_slack(max(max_delay, int(self.held(np.full(self.flights, max_delay)).max())))

    def widen(self) -> None:
        """Double the room for delays, for a flight that the scheduler could not place."""
        if self.traffic.slack >= MAX_WAIT:
            raise InputError("the capacities are so low that a flight would wait more than a year")
        self.with_slack(min(2 * self.traffic.slack, MAX_WAIT))

    def held(self, choices: ArrayLike) -> Array:
        """The delays nearest to the `choices` that keep to the connections and limits, whatever the sectors hold.

        Args:
            choices: The delay that each flight asks for. Shape (flights,), or (plans, flights) for several plans.
        """
        delays = np.array(choices, np.int64, order="C")
        if not self.unconstrained:
            self._check_shape(np.asarray(choices), (1, 2))
            hold(self.constraints, delays.reshape(-1, self.flights))
        return delays

    def earliest(self) -> Array:
        """The shortest delays that the connections and limits allow. Shape (flights,)."""
        return self.held(np.zeros(self.flights, np.int64))

    def total(self, delays: ArrayLike) -> float:
        """δ: the sum of the flights' `delays`, each times its weight. It is an int wherever that sum is whole."""
        total = round(float(np.sum(self.constraints.weight * np.asarray(delays))), 6)
        return int(total) if total.is_integer() else total

    def schedule(self, choices: ArrayLike) -> Array:
        """Give each flight in turn the shortest delay, from its own choice on, at which it overloads no sector.

        Connections and limits always hold. So a flight that has a longest delay, and no room before it, does overload.

        Args:
            choices: The delay that each flight asks for. Shape (flights,), or (plans, flights) for several plans.

        Returns:
            The delays, in the shape of `choices`.
        """
        checked = self._checked(choices, (1, 2))
        rows = checked.reshape(-1, self.flights)
        delays = np.empty_like(rows)
        while not schedule(self.traffic, self.constraints, rows, delays, np.empty_like(self.traffic.capacity)):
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
        traffic = self.traffic
        return by_sector(traffic, traffic.capacity - room_left(traffic, checked)), by_sector(
            traffic, traffic.capacity.copy()
        )

    def overload(self, delays: ArrayLike) -> Array:
        """For each sector, the aircraft above capacity, summed over the minutes. Shape (sectors,).

        Args:
            delays: Each flight's delay, taken as it is, without the scheduler. Shape (flights,).
        """
        occupancy, capacity = self.load(delays)
        return np.maximum(occupancy - capacity, 0).sum(axis=1)

    def excess(self, delays: ArrayLike, among: Array | None = None) -> Array:
        """The aircraft above capacity, sectors × minutes, apart from those that fixed flights alone put there.

        Args:
            delays: Each flight's delay, taken as it is, without the scheduler. Shape (flights,).
            among: A mask of the flights that count. By default, all.
        """
        checked = self._checked(delays, (1,))
        occupancy = self._occupancy(checked, np.ones(self.flights, bool) if among is None else among)
        return np.maximum(occupancy - np.maximum(by_sector(self.traffic, self.traffic.capacity), self.fixed_load()), 0)

    def fixed_load(self) -> Array:
        """How many fixed flights are in each sector in each minute. Shape (sectors, minutes)."""
        return self._occupancy(self.constraints.least, self.constraints.least == self.constraints.most)

    def is_feasible(self, delays: ArrayLike) -> bool:
        """Whether the `delays`, of shape (flights,), keep to every connection and limit, and cause no `excess`."""
        return np.array_equal(self.held(delays), delays) and not self.excess(delays).any()

    def _occupancy(self, delays: Array, flights: Array) -> Array:
        return by_sector(self.traffic, self.traffic.capacity - room_left(only(self.traffic, flights), delays))

    def _check_shape(self, given: Array, axes: tuple[int, ...]) -> None:
        if given.ndim not in axes or given.shape[-1] != self.flights or given.dtype.kind not in "iu":
            raise InputError(f"delays must be {self.flights:,} integers, not {given.dtype} of the shape {given.shape}")

    def _checked(self, delays: ArrayLike, axes: tuple[int, ...]) -> Array:
        given = np.asarray(delays)
        self._check_shape(given, axes)
        longest = int(given.max())
        if given.min() < 0 or longest > MAX_WAIT:
            raise InputError(f"delays must be from 0 to {MAX_WAIT:,} minutes, not from {given.min()} to {longest}")
        self.with_slack(longest)
        return np.ascontiguousarray(given, np.int64)
