"""Air traffic over many rounds, with prices, and a new day in every episode."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rubi_envs.atfmp import viewer
from rubi_envs.atfmp.counterfactuals.answers import Priced
from rubi_envs.atfmp.days import GeneratedDays, GivenDays
from rubi_envs.atfmp.game import DelayGame
from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.atfmp.model.posted_prices import HIGHEST_MINUTES, TICKS_A_MINUTE, observe_priced, play_round
from rubi_envs.atfmp.model.scenario import MAX_FLIGHTS, Scenario
from rubi_envs.atfmp.model.traffic import Traffic
from rubi_envs.atfmp.readers.sources import load_scenario
from rubi_envs.core.batch import Options, Seeds
from rubi_envs.core.episodes import checked_split
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.core.infos import Infos
from rubi_envs.core.task import check_observed
from rubi_envs.jit.decorators import Array

Source = Scenario | str | PathLike[str]


class Day(NamedTuple):
    """One world's day.

    Attributes:
        airspace: Its flights and sectors.
        traffic: Their layout in cells, which stays as it is even if the airspace makes room for longer delays.
        prices: By cell of that layout, in ticks.
    """

    airspace: Airspace
    traffic: Traffic
    prices: Array


class AirTrafficRounds(DelayGame):
    """Aircraft revise their ground delays round after round, guided by prices. See docs/air-traffic.md.

    Args:
        worlds: How many step together, each with a day of its own.
        scenario: A scenario folder, a flight schedule or a Scenario, or a list of them. Each episode's seed picks
            one. By default, each episode has a new generated day.
        date: The day to fly, if `scenario` is a schedule of several. With a list of dates, each is a day.
        flights: The size of generated days.
        split: "train" or "test", which share no generated day. Given days are the same in both.
        max_delay: The longest delay that can be chosen, in minutes.
        congestion_weight: The minutes that one aircraft-minute of overload costs in the last round. The weight rises
            evenly until then.
        max_cycles: The number of rounds.
        render_mode: None, "human", "ansi" or "rgb_array".
        default_flights: The ID's own size.

    Attributes:
        days: Each world's `Day`.
    """

    keeps_final_state = True

    def __init__(
        self,
        worlds: int = 1,
        *,
        scenario: Source | Sequence[Source] | None = None,
        date: str | Sequence[str] | None = None,
        flights: int | None = None,
        split: str = "train",
        max_delay: int = 30,
        congestion_weight: float = 2.0,
        max_cycles: int = 32,
        render_mode: str | None = None,
        default_flights: int = 2000,
    ) -> None:
        self.set_rules(max_delay, max_cycles, congestion_weight)
        self.split = checked_split(split)
        self._source: GivenDays | GeneratedDays
        if scenario is not None:
            if flights is not None:
                raise InputError("flights= is for generated days, and cannot go with scenario=")
            scenarios = _load_days(scenario, date)
            self._source, self.deterministic = GivenDays(scenarios), len(scenarios) == 1
        elif date is not None:
            raise InputError("date= picks a day of a flight schedule, so it needs scenario=")
        else:
            count = whole_number("flights", default_flights if flights is None else flights, 1, MAX_FLIGHTS)
            check_observed(whole_number("worlds", worlds, 1), count, observed_numbers(self.max_delay))
            self._source = GeneratedDays(count, split)
        self.flights = self._source.flights
        self.set_up("rubi_atfmp_rounds_v0", worlds, self.flights, render_mode)

    @property
    def scenario(self) -> Scenario:
        """The first world's day, in this episode."""
        return self.days[0].airspace.scenario

    def make_spaces(self) -> tuple[spaces.Box, spaces.Box]:
        met, options = self._source.longest_route, self.max_delay + 1
        price, choice, rounds = met * HIGHEST_MINUTES, max(self.max_delay, 1), self.max_cycles
        return (
            spaces.Box(0, np.array([met] * options + [price] * options + [choice, rounds], np.float32)),
            spaces.Box(0, np.array([choice, met, price] * self.flights + [rounds], np.float32)),
        )

    def allocate(self, worlds: int) -> None:
        super().allocate(worlds)
        self.days = [self._new_day(0)] * worlds
        self.counterfactuals = [Priced(self.days[0].airspace, self.within_world) for _ in range(worlds)]
        self._hotspots = np.zeros(self.acting.shape, np.int64)
        self._own_prices = np.zeros(self.acting.shape, np.float32)

    def begin(self, worlds: Array, seeds: Seeds, options: Options) -> tuple[Array, Infos]:
        self.start_rounds(worlds)

        def start(place: int, world: int) -> None:
            self.days[world] = day = self._new_day(0 if seeds is None else seeds[place])
            self.counterfactuals[world] = Priced(day.airspace, self.within_world)
            self.delays[world] = day.airspace.held(self.choices[world])

        return self._observe_after(start, worlds)

    def play(self, running: Array) -> tuple[Array, Array, Infos]:
        rewards = self.executor.zeros(self.acting.shape)

        def play(place: int, world: int) -> None:
            if running[world]:
                (airspace, traffic, prices), choices = self.days[world], self.choices[world]
                self.delays[world] = delays = airspace.held(choices)
                rewards[world] = -(delays * airspace.constraints.weight)
                weight = self.congestion_weight * (1 - self.rounds_left.item(world) / self.max_cycles)
                play_round(traffic, delays, weight, prices, rewards[world])
                self.counterfactuals[world].rounds.append((choices.astype(np.int16), weight))

        observations, infos = self._observe_after(play, np.arange(self.worlds))
        return observations, rewards, infos

    def state(self) -> Array:
        by_flight = np.stack([self.choices, self._hotspots, self._own_prices], axis=2, dtype=np.float32)
        return np.concatenate([by_flight.reshape(self.worlds, -1), self.rounds_left[:, None]], 1, dtype=np.float32)

    def prices(self, world: int = 0) -> Array:
        """The prices in `world`, in minutes of delay, as sectors × minutes from the day's first minute on."""
        airspace, traffic, prices = self.days[world]
        cells = len(airspace.scenario.sectors) * traffic.horizon
        return prices[:cells].reshape(-1, traffic.horizon) / TICKS_A_MINUTE

    def text(self, world: int = 0) -> str:
        return viewer.summary(self.days[world].airspace, self.delays[world], int(self.rounds_left[world]))

    def picture(self, world: int = 0) -> Array:
        from rubi_envs.atfmp.dashboard import dashboard  # It needs Pillow, which stepping does not.

        played = self.max_cycles - int(self.rounds_left[world])
        title = f"Round {played} of {self.max_cycles}"
        return dashboard(self.days[world].airspace, self.delays[world], self.prices(world), title)

    def _new_day(self, seed: int) -> Day:
        airspace = self._source.day(seed)
        traffic = airspace.with_choices_to(self.max_delay)
        return Day(airspace, traffic, np.zeros_like(traffic.capacity))

    def _observe_after(self, change: Callable[[int, int], None], worlds: Array) -> tuple[Array, Infos]:
        """Call `change` with the place and the number of each of `worlds`, and return their observations and infos."""
        size, options = observed_numbers(self.max_delay), self.max_delay + 1
        observations = self.executor.empty((len(worlds), self.flights, size), np.float32)

        def observe(part: slice) -> None:
            own, seen = worlds[part], observations[part]
            for place, world in enumerate(own.tolist(), part.start):
                change(place, world)
                _, traffic, prices = self.days[world]
                observe_priced(traffic, self.delays[world], prices, observations[place], self._hotspots[world])
            choices = self.choices[own]
            seen[..., -2], seen[..., -1] = choices, self.rounds_left[own, None]
            self._own_prices[own] = np.take_along_axis(seen, options + choices[..., None], 2)[..., 0]

        self.executor.map(observe, self.executor.slices(len(worlds), 4))
        return observations, {"delay": self.delays[worlds], "hotspots": self._hotspots[worlds]}


def observed_numbers(max_delay: int) -> int:
    """The size of an observation: two numbers for each delay up to `max_delay`, the choice, and the rounds left."""
    return 2 * (max_delay + 1) + 2


def _load_days(scenario: Source | Sequence[Source], date: str | Sequence[str] | None) -> list[Scenario]:
    """Each source on each of the dates."""
    sources: list[Any] = list(scenario) if isinstance(scenario, list | tuple) else [scenario]
    dates: list[Any] = list(date) if isinstance(date, list | tuple) else [date]
    if not (sources and dates):
        raise InputError(f"{'date' if sources else 'scenario'}= is an empty list: give at least one day")
    if len(sources) > 1 and len(dates) > 1:
        raise InputError("several dates need one schedule that has them all; or else give a list of Scenarios")
    return [load_scenario(source, date=day) for source in sources for day in dates]
