"""Air traffic on one fixed day."""

from os import PathLike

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
        self._first_observation = self._observe(self.choices[:1], self.rounds_left[:1])

    def make_spaces(self) -> tuple[spaces.Box, spaces.Box]:
        met, choice, rounds = self.airspace.longest_route(), max(self.max_delay, 1), self.max_cycles
        return (
            spaces.Box(0, np.array([met] * (self.max_delay + 1) + [choice, rounds], np.float32)),
            spaces.Box(0, np.array([choice] * self.airspace.flights + [rounds], np.float32)),
        )

    def allocate(self, worlds: int) -> None:
        super().allocate(worlds)
        answers = Scheduled(self.airspace) if self.scheduler else Crowded(self.airspace, self.congestion_weight)
        self.counterfactuals = [answers] * worlds

    def begin(self, worlds: Array, seeds: Seeds, options: Options) -> tuple[Array, Infos]:
        self.start_rounds(worlds)
        observations = self._first_observation.repeat(len(worlds), axis=0)
        if observations.item(-1) != self._max_cycles:  # It has been set since.
            observations[..., -1] = self._max_cycles
        return observations, {"delay": self.delays[worlds]}

    def play(self, running: Array) -> tuple[Array, Array, Infos]:
        delays, rewards = self.outcome(self.choices)
        self.delays[:] = delays
        return self._observe(self.choices, self.rounds_left), rewards, {"delay": delays}

    def outcome(self, choices: Array) -> tuple[Array, Array]:
        """The final delays and local rewards for checked `choices`, all worlds × flights."""
        delays = self.airspace.schedule(choices) if self.scheduler else self.airspace.held(choices)
        rewards = -delays * self.airspace.constraints.weight
        if not self.scheduler:
            rewards -= self.congestion_weight * overload_shares(self.airspace.traffic, delays)
        return delays, rewards

    def state(self) -> Array:
        return np.column_stack([self.choices, self.rounds_left]).astype(np.float32)

    def text(self, world: int = 0) -> str:
        return viewer.summary(self.airspace, self.delays[world], int(self.rounds_left[world]))

    def picture(self, world: int = 0) -> Array:
        return viewer.load_chart(self.airspace, self.delays[world])

    def _observe(self, choices: Array, rounds_left: Array) -> Array:
        observations = np.empty((*choices.shape, self.max_delay + 3), np.float32)
        observe(self.airspace.traffic, choices, self.airspace.held(choices), rounds_left, observations)
        return observations
