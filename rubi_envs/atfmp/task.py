"""The air traffic game."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy import sparse

from rubi_envs.atfmp import viewer
from rubi_envs.atfmp.counterfactuals.answers import Counterfactuals
from rubi_envs.atfmp.generator import FULL_DAY, generate
from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.atfmp.model.congestion import observe, overload_shares
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.atfmp.readers.sources import load_scenario
from rubi_envs.core.batch import Infos, Step, Task
from rubi_envs.core.errors import InputError, real_number, whole_number
from rubi_envs.jit.decorators import Array

MAX_DELAY = 1440
MAX_ROUNDS = 2**24  # The observation counts rounds in a float32.
MAX_OBSERVED = 2**29


class AirTraffic(Task):
    """Every aircraft picks a ground delay, in each of `max_cycles` rounds. docs/air-traffic.md has the rules."""

    def __init__(
        self,
        worlds: int = 1,
        *,
        scenario: Scenario | str | PathLike[str] | None = None,
        date: str | None = None,
        flights: int | None = None,
        scenario_seed: int | None = None,
        max_delay: int = 10,
        scheduler: bool = True,
        congestion_weight: float = 1.0,
        max_cycles: int = 1,
        render_mode: str | None = None,
        default_flights: int = FULL_DAY,
    ) -> None:
        worlds = whole_number("worlds", worlds, 1)
        self.max_delay = whole_number("max_delay", max_delay, 0, MAX_DELAY)
        self.max_cycles = whole_number("max_cycles", max_cycles, 1, MAX_ROUNDS)
        self.congestion_weight = real_number("congestion_weight", congestion_weight, 0)
        if scheduler not in (True, False):
            raise InputError(f"scheduler must be True or False, not {scheduler!r}")
        self.scheduler = bool(scheduler)
        if scenario is not None:
            if flights is not None or scenario_seed is not None:
                raise InputError("flights= and scenario_seed= are for generated days, and cannot go with scenario=")
            self.scenario = load_scenario(scenario, date=date)
        elif date is not None:
            raise InputError("date= picks a day of a flight schedule, so it needs scenario=")
        else:
            self.scenario = generate(default_flights if flights is None else flights, scenario_seed or 0)
        count = len(self.scenario.flights)
        if worlds * count * (self.max_delay + 3) > MAX_OBSERVED:
            raise InputError(
                f"{worlds:,} worlds × {count:,} flights × {self.max_delay + 3:,} numbers observed "
                f"are more than the limit of {MAX_OBSERVED:,}"
            )
        self.airspace = Airspace(self.scenario)
        self.airspace.with_slack(self.max_delay)

        crossings = self.scenario.crossings
        longest_route = np.bincount(crossings.flight, crossings.leave - crossings.enter).max()
        choice, rounds = max(self.max_delay, 1), self.max_cycles
        super().__init__(
            name="rubi_atfmp_v0",
            worlds=worlds,
            agents=[f"flight_{rank}" for rank in range(count)],
            actions=self.max_delay + 1,
            observation_space=spaces.Box(
                0, np.array([max(longest_route, 1)] * (self.max_delay + 1) + [choice, rounds], np.float32)
            ),
            state_space=spaces.Box(0, np.array([choice] * count + [rounds], np.float32)),
            render_mode=render_mode,
        )
        self._first_observation = self._observe(self.choices[:1], self.rounds_left[:1])

    def allocate(self, worlds: int) -> None:
        super().allocate(worlds)
        self.choices = np.zeros(self.acting.shape, np.int64)
        self.delays = np.zeros(self.acting.shape, np.int64)
        self.rounds_left = np.full(worlds, self.max_cycles)
        self._counterfactuals = Counterfactuals(self.airspace, None if self.scheduler else self.congestion_weight)

    def begin(self, worlds: Array, seeds: Sequence[int] | None, options: dict[str, Any] | None) -> tuple[Array, Infos]:
        self.choices[worlds] = self.delays[worlds] = 0
        self.rounds_left[worlds] = self.max_cycles
        self.acting[worlds] = True
        return self._first_observation.repeat(len(worlds), axis=0), {"delay": self.delays[worlds]}

    def advance(self, actions: Array) -> Step:
        delays, rewards = self.outcome(actions)
        self.choices[:] = actions
        self.delays[:] = delays
        self.rounds_left -= 1
        self.acting[self.rounds_left == 0] = False
        observations = self._observe(self.choices, self.rounds_left)
        return Step(observations, rewards, np.zeros_like(self.acting), ~self.acting, {"delay": delays})

    def outcome(self, choices: Array) -> tuple[Array, Array]:
        """The final delays and local rewards for checked `choices`, all worlds × flights."""
        if self.scheduler:
            delays = self.airspace.schedule(choices)
            return delays, (-delays).astype(np.float64)
        return choices.copy(), -choices - self.congestion_weight * overload_shares(self.airspace.traffic, choices)

    def difference_rewards(self, world: int, teams: Array, groups: Array) -> Array:
        """The hook for DifferenceRewards: the last round against each flight's choosing 0."""
        return self._counterfactuals.difference_rewards(self.choices[world], self.delays[world], teams, groups)

    def reward_changes(self, world: int) -> sparse.csr_array:
        """The hook for RUBI: the last round against each flight's absence."""
        return self._counterfactuals.reward_changes(self.choices[world], self.delays[world])

    def state(self) -> Array:
        return np.column_stack([self.choices, self.rounds_left]).astype(np.float32)

    def text(self) -> str:
        return viewer.summary(self.airspace, self.delays[0], int(self.rounds_left[0]))

    def picture(self) -> Array:
        return viewer.load_chart(self.airspace, self.delays[0])

    def _observe(self, choices: Array, rounds_left: Array) -> Array:
        observations = np.empty((*choices.shape, self.max_delay + 3), np.float32)
        observe(self.airspace.traffic, choices, rounds_left, observations)
        return observations
