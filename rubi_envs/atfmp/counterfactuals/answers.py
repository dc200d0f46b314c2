"""Air traffic's own answers to the questions that twins answer for other environments."""

from abc import ABC, abstractmethod
from functools import partial

import numpy as np
from scipy import sparse

from rubi_envs.atfmp.counterfactuals.cascade import for_one_thread, prepare, scheduled_changes, scheduled_differences
from rubi_envs.atfmp.counterfactuals.crowding import Effects, Listed, Market, follow, joined, no_gaps
from rubi_envs.atfmp.counterfactuals.moves import Round
from rubi_envs.atfmp.counterfactuals.occupants import Occupants, empty_occupants, list_occupants
from rubi_envs.atfmp.counterfactuals.sharers import changes_by_flight, changes_in_scope
from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.atfmp.model.congestion import observe
from rubi_envs.atfmp.model.constraints import ABSENT
from rubi_envs.atfmp.model.posted_prices import move_prices
from rubi_envs.atfmp.model.traffic import Traffic, room_left
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array
from rubi_envs.jit.executor import Executor


class Counterfactuals(ABC):
    """Answers for one world's round in `airspace`, and keeps the large work arrays from one round to the next.

    The threads of `executor` share out the flights' twins.
    """

    def __init__(self, airspace: Airspace, executor: Executor) -> None:
        self.airspace, self._executor = airspace, executor
        self._occupants: Occupants | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_occupants": None}

    @abstractmethod
    def difference_rewards(self, real: Round, teams: Array, groups: Array) -> Array:
        """What each flight's choice did to those in its team and group, against choosing 0. Arrays are by flight."""

    @abstractmethod
    def reward_changes(self, real: Round) -> sparse.csr_array:
        """Flights × flights: in row r, the rewards less what they would be if flight r did not fly."""

    def _labels(self, labels: Array) -> Array:
        if np.shape(labels) != (self.airspace.flights,):
            raise InputError(f"teams and groups need one label for each of the {self.airspace.flights:,} flights")
        return np.ascontiguousarray(labels, np.int64)

    def _listed(self, traffic: Traffic, delays: Array) -> Occupants:
        order = self.airspace.constraints.order
        if self._occupants is None or len(self._occupants.room) != len(traffic.capacity):
            self._occupants = empty_occupants(traffic, order)
        list_occupants(traffic, order, delays, self._occupants)
        return self._occupants


class Scheduled(Counterfactuals):
    """Under the scheduler."""

    def difference_rewards(self, real: Round, teams: Array, groups: Array) -> Array:
        teams, groups = self._labels(teams), self._labels(groups)
        while (differences := self._differences(real, teams, groups)) is None:
            self.airspace.widen()
        return differences

    def reward_changes(self, real: Round) -> sparse.csr_array:
        while True:
            day = self.airspace.traffic, self.airspace.constraints, self._listed(self.airspace.traffic, real.delays)
            changes = scheduled_changes(*day, prepare(*day, real, np.zeros_like(real.delays)), real)
            if len(changes[2]):
                return sparse.csr_array(changes, (self.airspace.flights,) * 2)
            self.airspace.widen()

    def _differences(self, real: Round, teams: Array, groups: Array) -> Array | None:
        """None if the airspace has too little slack."""
        traffic, constraints, flights = self.airspace.traffic, self.airspace.constraints, self.airspace.flights
        occupants, differences = self._listed(traffic, real.delays), np.zeros(flights)
        shared = occupants, prepare(traffic, constraints, occupants, real, groups)
        parts = self._executor.slices(flights, 4)  # Cascades are longest in the rush hours.

        def follow_part(causes: slice) -> bool:
            own = for_one_thread(*shared) if len(parts) > 1 else shared
            return scheduled_differences(traffic, constraints, *own, real, teams, causes, differences)

        return differences if all(self._executor.map(follow_part, parts)) else None


class Crowded(Counterfactuals):
    """Without the scheduler, where an aircraft-minute of overload costs `weight`."""

    def __init__(self, airspace: Airspace, executor: Executor, weight: float = 0.0) -> None:
        super().__init__(airspace, executor)
        self._traffic, self._weight = airspace.traffic, float(weight)

    def difference_rewards(self, real: Round, teams: Array, groups: Array) -> Array:
        teams, groups = self._labels(teams), self._labels(groups)
        scopes = groups * (teams.max() + 1) + teams
        if not np.ptp(scopes):
            return self._totals(real)
        return changes_in_scope(self._effects(real, 0), self._listed(self._traffic, real.delays), scopes)

    def reward_changes(self, real: Round) -> sparse.csr_array:
        changes = changes_by_flight(self._effects(real, ABSENT), self._listed(self._traffic, real.delays))
        return sparse.csr_array(changes, (self.airspace.flights,) * 2)

    def _totals(self, real: Round) -> Array:
        if not self.airspace.unconstrained:
            return self._effects(real, 0).total
        # Everyone's shares together are the overload, to which a flight that moves alone adds the full cells it sees.
        choices = real.choices[None]
        met = np.empty((*choices.shape, choices.max() + 3), np.float32)
        observe(self._traffic, choices, choices, np.zeros(1, np.int64), met)
        added = met[0, np.arange(choices.size), real.choices] - met[0, :, 0]
        return -real.choices - self._weight * added.astype(np.float64)

    def _effects(self, real: Round, choice: int) -> Effects:
        market = Market(
            room_left(self._traffic, real.delays), np.zeros_like(self._traffic.capacity), self._weight, False
        )
        return self._follow(real, market, no_gaps(self.airspace.flights), choice)

    def _follow(self, real: Round, market: Market, gaps: Listed, choice: int) -> Effects:
        follow_part = partial(follow, self._traffic, self.airspace.constraints, real, market, gaps, choice)
        return joined(self._executor.map(follow_part, self._executor.slices(self.airspace.flights)))


class Priced(Crowded):
    """Through one episode in which prices follow the load. A twin's flight chooses 0, or does not fly, in every round.

    The twins are followed only when they are asked for.

    Attributes:
        rounds: The choices and the weight of congestion in each round so far. The task adds to it.
    """

    def __init__(self, airspace: Airspace, executor: Executor) -> None:
        super().__init__(airspace, executor)
        self.rounds: list[tuple[Array, float]] = []
        self._followed: dict[int, tuple[int, Array, Effects]] = {}

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_followed": {}}

    def _totals(self, real: Round) -> Array:
        return self._effects(real, 0).total

    def _effects(self, real: Round, choice: int) -> Effects:
        if choice not in self._followed:
            none = no_gaps(self.airspace.flights)
            effects = Effects(np.zeros(self.airspace.flights), none, none, none)
            self._followed[choice] = 0, np.zeros_like(self._traffic.capacity), effects
        followed, prices, effects = self._followed[choice]
        for chosen, weight in self.rounds[followed:]:
            choices = chosen.astype(np.int64)
            played = Round(choices, self.airspace.held(choices))
            market = Market(room_left(self._traffic, played.delays), prices, weight, True)
            effects = self._follow(played, market, effects.gaps, choice)
            move_prices(prices, market.room)
        self._followed[choice] = len(self.rounds), prices, effects
        return effects
