"""Air traffic on one fixed day."""

import copy
from functools import partial
from operator import call
from os import PathLike
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.atfmp import viewer
from rubi_envs.atfmp.counterfactuals.answers import Crowded, Scheduled
from rubi_envs.atfmp.game import DelayGame
from rubi_envs.atfmp.generator import FULL_DAY, generate
from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.atfmp.model.congestion import observe, overload_shares
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.atfmp.readers.sources import load_scenario
from rubi_envs.core.batch import Options, Seeds
from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import Infos
from rubi_envs.core.shortcuts import RESTARTS, has_shortcut
from rubi_envs.jit.decorators import Array


class AirTraffic(DelayGame):
    """Every aircraft of one day picks a ground delay, so that no sector is overloaded. See docs/air-traffic.md.

    Args:
        worlds: How many copies step together.
        scenario: A scenario folder, a flight schedule or a Scenario. By default, a generated day.
        date: The day to fly, if `scenario` is a schedule of several.
        flights: The size of a generated day.
        scenario_seed: Picks another generated day.
        max_delay: The longest delay that can be chosen, in minutes.
        scheduler: Whether flights are held back further until they fit. If not, overload costs reward.
        congestion_weight: Without the scheduler, the minutes that one aircraft-minute of overload costs. By default, 1.
        max_cycles: The number of rounds.
        render_mode: None, "human", "ansi" or "rgb_array".
        default_flights: The ID's own size.
    """

    deterministic = True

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
        self.set_rules(max_delay, max_cycles, 1 if congestion_weight is None else congestion_weight)
        if scheduler not in (True, False):
            raise InputError(f"scheduler must be True or False, not {scheduler!r}")
        if scheduler and congestion_weight is not None:
            raise InputError("congestion_weight= needs scheduler=False, since the scheduler leaves no congestion")
        self.scheduler = bool(scheduler)
        if isinstance(scenario, list | tuple):
            raise InputError("this task plays one scenario; rubi/ATFMPRounds2000-v0 takes several")
        if scenario is not None:
            if flights is not None or scenario_seed is not None:
                raise InputError("flights= and scenario_seed= are for generated days, and cannot go with scenario=")
            self.scenario = load_scenario(scenario, date=date)
        elif date is not None:
            raise InputError("date= picks a day of a flight schedule, so it needs scenario=")
        else:
            self.scenario = generate(default_flights if flights is None else flights, scenario_seed or 0)
        self.airspace = Airspace(self.scenario)
        self.airspace.with_choices_to(self.max_delay)
        self.set_up("rubi_atfmp_v0", worlds, self.airspace.flights, render_mode)
        self._first_observation = np.empty((1, self.airspace.flights, self.max_delay + 3), np.float32)
        self._observe(slice(1), self._first_observation)

    def make_spaces(self) -> tuple[spaces.Box, spaces.Box]:
        met, choice, rounds = self.airspace.longest_route(), max(self.max_delay, 1), self.max_cycles
        return (
            spaces.Box(0, np.array([met] * (self.max_delay + 1) + [choice, rounds], np.float32)),
            spaces.Box(0, np.array([choice] * self.airspace.flights + [rounds], np.float32)),
        )

    def allocate(self, worlds: int) -> None:
        super().allocate(worlds)
        # An airspace makes room for long delays as they come up, so each thread has a copy of its own.
        self._airspaces = [self.airspace, *(copy.copy(self.airspace) for _ in self.parts[1:])]
        kind: Any = Scheduled if self.scheduler else partial(Crowded, weight=self.congestion_weight)
        self.counterfactuals = []
        for part, airspace in zip(self.parts, self._airspaces, strict=True):
            self.counterfactuals += [kind(airspace, self.within_world)] * (part.stop - part.start)

    def begin(self, worlds: Array, seeds: Seeds, options: Options) -> tuple[Array, Infos]:
        observations = self.executor.empty((len(worlds), *self._first_observation.shape[1:]), np.float32)
        self._start(worlds, np.arange(len(worlds)), observations)
        return observations, {"delay": self.delays[worlds]}

    def restart_finished(self, observations: Array, infos: Infos) -> None:
        if not has_shortcut(type(self), RESTARTS):
            super().restart_finished(observations, infos)
        elif len(finished := self.finished()):
            self._start(finished, finished, observations)

    def play(self, running: Array) -> tuple[Array, Array, Infos]:
        empty, shape = self.executor.empty, self.choices.shape
        observations = empty((*shape, self.max_delay + 3), np.float32)
        delays, rewards = empty(shape, np.int64), empty(shape)

        def settle(part: slice, airspace: Airspace) -> None:
            delays[part], rewards[part] = self.outcome(self.choices[part], airspace)
            self.delays[part] = delays[part]

        # What aircraft see depends only on the choices, so even one world has work for two threads.
        jobs = [partial(settle, *it) for it in zip(self.parts, self._airspaces, strict=True)]
        self.executor.map(call, jobs + [partial(self._observe, part, observations) for part in self.parts])
        return observations, rewards, {"delay": delays}

    def outcome(self, choices: Array, airspace: Airspace | None = None) -> tuple[Array, Array]:
        """The final delays and local rewards for checked `choices`, all worlds × flights. `airspace` may be a copy."""
        airspace = airspace or self.airspace
        delays = airspace.schedule(choices) if self.scheduler else airspace.held(choices)
        rewards = -delays * airspace.constraints.weight
        if not self.scheduler:
            rewards -= self.congestion_weight * overload_shares(airspace.traffic, delays)
        return delays, rewards

    def state(self) -> Array:
        return np.column_stack([self.choices, self.rounds_left]).astype(np.float32)

    def text(self, world: int = 0) -> str:
        return viewer.summary(self.airspace, self.delays[world], int(self.rounds_left[world]))

    def picture(self, world: int = 0) -> Array:
        return viewer.load_chart(self.airspace, self.delays[world])

    def _start(self, worlds: Array, rows: Array, observations: Array) -> None:
        """Start the numbered `worlds`, and write what is seen there to these `rows` of `observations`."""
        if self._first_observation.item(-1) != self._max_cycles:  # It has been set since.
            self._first_observation = self._first_observation.copy()
            self._first_observation[..., -1] = self._max_cycles

        def start(part: slice) -> None:
            self.start_rounds(worlds[part])
            if not self.airspace.unconstrained:
                self.delays[worlds[part]] = self.airspace.held(self.choices[worlds[part]])
            observations[rows[part]] = self._first_observation

        self.executor.map(start, self.executor.slices(len(worlds)))

    def _observe(self, part: slice, observations: Array) -> None:
        choices = self.choices[part]
        observe(self.airspace.traffic, choices, self.airspace.held(choices), self.rounds_left[part], observations[part])
