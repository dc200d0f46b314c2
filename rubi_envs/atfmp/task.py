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
from rubi_envs.core.batch import Step
from rubi_envs.core.errors import InputError, real_number, whole_number
from rubi_envs.core.infos import Infos
from rubi_envs.core.task import Task, check_observed
from rubi_envs.jit.decorators import Array

MAX_DELAY = 1440
MAX_ROUNDS = 2**24  # The observation counts rounds in a float32.


class AirTraffic(Task):
    """Every aircraft picks a ground delay, in each of `max_cycles` rounds. docs/air-traffic.md has the rules."""

    deterministic = fixed_arguments = True
    can_signal = False
    reports_changes = True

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
        congestion_weight: float | None = None,
        max_cycles: int = 1,
        render_mode: str | None = None,
        default_flights: int = FULL_DAY,
    ) -> None:
        worlds = whole_number("worlds", worlds, 1)
        self.max_delay = whole_number("max_delay", max_delay, 0, MAX_DELAY)
        self._max_cycles = whole_number("max_cycles", max_cycles, 1, MAX_ROUNDS)
        self.congestion_weight = real_number(
            "congestion_weight", 1 if congestion_weight is None else congestion_weight, 0
        )
        if scheduler not in (True, False):
            raise InputError(f"scheduler must be True or False, not {scheduler!r}")
        if scheduler and congestion_weight is not None:
            raise InputError("congestion_weight= needs scheduler=False, since the scheduler leaves no congestion")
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
        check_observed(worlds, count, self.max_delay + 3)
        self.airspace = Airspace(self.scenario)
        self.airspace.with_slack(self.max_delay)

        observation_space, state_space = self._spaces()
        super().__init__(
            name="rubi_atfmp_v0",
            worlds=worlds,
            agents=[f"flight_{rank}" for rank in range(count)],
            actions=self.max_delay + 1,
            observation_space=observation_space,
            state_space=state_space,
            render_mode=render_mode,
        )
        self._first_observation = self._observe(self.choices[:1], self.rounds_left[:1])

    @property
    def max_cycles(self) -> int:
        """The number of rounds. A new one holds for the episodes in hand too."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, rounds: int) -> None:
        more = whole_number("max_cycles", rounds, 1, MAX_ROUNDS) - self._max_cycles
        self._max_cycles += more
        running = self.acting[:, 0]
        self.rounds_left[running] = np.maximum(self.rounds_left[running] + more, 1)
        self.rounds_left[~running] = np.minimum(self.rounds_left[~running], rounds)
        observation_space, self.state_space = self._spaces()
        self.observation_spaces.update(dict.fromkeys(self.possible_agents, observation_space))
        self._first_observation = self._observe(np.zeros_like(self.choices[:1]), np.array([self._max_cycles]))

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
        running = self.acting[:, 0].copy()
        if not running.all():
            actions = np.where(running[:, None], actions, self.choices)
        delays, rewards = self.outcome(actions)
        self.choices[:] = actions
        self.delays[:] = delays
        rewards[~running] = 0
        self.rounds_left -= running
        self.acting[self.rounds_left == 0] = False
        observations = self._observe(self.choices, self.rounds_left)
        # Aircraft see the rounds left, so the last one is the game's own end, and not a time limit.
        return Step(observations, rewards, ~self.acting, np.zeros_like(self.acting), {"delay": delays})

    def outcome(self, choices: Array) -> tuple[Array, Array]:
        """The final delays and local rewards for checked `choices`, all worlds × flights."""
        if self.scheduler:
            delays = self.airspace.schedule(choices)
            return delays, (-delays).astype(np.float64)
        return choices.copy(), -choices - self.congestion_weight * overload_shares(self.airspace.traffic, choices)

    def difference_rewards(self, teams: Array, groups: Array) -> Array:
        """The hook for DifferenceRewards: the last round against each flight's choosing 0."""
        rounds = zip(self.choices, self.delays, strict=True)
        return np.array([self._counterfactuals.difference_rewards(*it, teams, groups) for it in rounds])

    def reward_changes(self) -> sparse.csr_array:
        """The hook for RUBI: the last round against each flight's absence."""
        changes = [self._counterfactuals.reward_changes(*it) for it in zip(self.choices, self.delays, strict=True)]
        return changes[0] if self.worlds == 1 else sparse.vstack(changes, format="csr")

    def state(self) -> Array:
        return np.column_stack([self.choices, self.rounds_left]).astype(np.float32)

    def text(self, world: int = 0) -> str:
        return viewer.summary(self.airspace, self.delays[world], int(self.rounds_left[world]))

    def picture(self, world: int = 0) -> Array:
        return viewer.load_chart(self.airspace, self.delays[world])

    def _spaces(self) -> tuple[spaces.Box, spaces.Box]:
        """Those of an observation and of the state."""
        crossings = self.scenario.crossings
        longest_route = max(np.bincount(crossings.flight, crossings.leave - crossings.enter).max(), 1)
        choice, rounds = max(self.max_delay, 1), self.max_cycles
        return (
            spaces.Box(0, np.array([longest_route] * (self.max_delay + 1) + [choice, rounds], np.float32)),
            spaces.Box(0, np.array([choice] * len(self.scenario.flights) + [rounds], np.float32)),
        )

    def _observe(self, choices: Array, rounds_left: Array) -> Array:
        observations = np.empty((*choices.shape, self.max_delay + 3), np.float32)
        observe(self.airspace.traffic, choices, rounds_left, observations)
        return observations
