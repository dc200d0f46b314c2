"""Where the day of each episode comes from: a generator, or a list of given days."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, islice

import numpy as np

from rubi_envs.atfmp.generator import Region, flight_names
from rubi_envs.atfmp.geography.routes import fly
from rubi_envs.atfmp.geography.sectors import capacity_from_demand
from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.atfmp.model.rows import NO_WINDOWS, Crossings, take
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.core.episodes import SPLITS

AIRCRAFT_IN_A_SECTOR = 8
"""On average. It makes capacities of about 14, as in the sectors of real days."""
LEAST_PERCENT, MOST_PERCENT = 80, 85
"""Each generated day's capacities are a percentage of its peak demand, drawn from this range."""


class GeneratedDays:
    """Days in one airspace, each with flights and capacities of its own.

    The routes between all hubs are flown once. A day then only shifts them in time, in whole numbers.

    Args:
        flights: How many each day has.
        split: One of SPLITS. No day is in both.
    """

    def __init__(self, flights: int, split: str) -> None:
        self.flights, self._split = flights, SPLITS.index(split)
        self._region = region = Region(flights)
        sectors = region.sectors(region.legs(*region.draw(np.random.PCG64(0))), AIRCRAFT_IN_A_SECTOR)
        places = np.arange(len(region.pairs))
        routes = fly(region.legs(places, np.zeros_like(places)), sectors)
        self._routes = take(routes, np.lexsort((routes.enter, routes.sector, routes.flight)))
        self._lengths = np.bincount(routes.flight)
        self._ends = np.cumsum(self._lengths)
        self._names, self._sectors = flight_names(flights), tuple(sectors.names)
        self._outlines = dict(zip(sectors.names, sectors.outlines, strict=True))
        self.longest_route = int(routes.leave.max())

    def __deepcopy__(self, memo: object) -> "GeneratedDays":
        return self  # Nothing changes it.

    def day(self, seed: int) -> Airspace:
        """The day of the episode with this `seed`."""
        bits = np.random.PCG64([self._split, seed])
        place, departure = self._region.draw(bits)
        departure[0] += (departure.sum() + self._split) % 2  # The parity of the sum tells the splits apart.
        order = np.argsort(departure, kind="stable")
        place, departure = place[order], departure[order]
        lengths = self._lengths[place]
        rank = np.repeat(np.arange(self.flights), lengths)
        rows = np.arange(len(rank)) + (self._ends[place] - np.cumsum(lengths))[rank]
        _, sector, enter, leave = take(self._routes, rows)
        crossings = Crossings(rank, sector, enter + departure[rank], leave + departure[rank])
        percent = LEAST_PERCENT + bits.random_raw() % (MOST_PERCENT - LEAST_PERCENT + 1)
        capacity = capacity_from_demand(crossings, len(self._sectors), percent / 100)
        # The rows are valid and in order, and `Scenario.of` would take longer to check that than all the rest.
        listed, per = np.arange(self.flights), np.zeros_like(capacity)
        return Airspace(
            Scenario(self._names, listed, crossings, self._sectors, capacity, NO_WINDOWS, per, outlines=self._outlines)
        )


class GivenDays:
    """Some `scenarios`, each padded to the size of the largest with flights that have no route."""

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        self.flights = max(len(it.flights) for it in scenarios)
        self._days = [Airspace(_padded(it, self.flights)) for it in scenarios]
        self.longest_route = max(it.longest_route() for it in self._days)

    def day(self, seed: int) -> Airspace:
        """The day of the episode with this `seed`. Seeds that follow each other take the days in turn."""
        return self._days[seed % len(self._days)]


def _padded(scenario: Scenario, flights: int) -> Scenario:
    own = len(scenario.flights)
    if own == flights:
        return scenario
    taken = set(scenario.flights)
    names = islice((name for number in count() if (name := f"padding {number}") not in taken), flights - own)
    return replace(scenario, flights=(*scenario.flights, *names), listed=np.r_[scenario.listed, own:flights])
