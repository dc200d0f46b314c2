"""Generated days: flights between US hubs, leaving in banks.

A day depends on its size and seed alone. It uses whole numbers and PCG64's raw stream, which numpy keeps fixed.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from rubi_envs.atfmp.geography.hubs import HUBS
from rubi_envs.atfmp.geography.routes import Legs, fly, kilometres, unit_vectors, usual_minutes
from rubi_envs.atfmp.geography.sectors import FEWEST_SECTORS, MOST_SECTORS, EqualLoadSectors, capacity_from_demand
from rubi_envs.atfmp.model.scenario import MAX_FLIGHTS, Scenario
from rubi_envs.core.errors import whole_number
from rubi_envs.jit.decorators import Array

FULL_DAY = 35_000
FIRST_BANK, BANK_INTERVAL, BANK_SPREAD, BANKS = 6 * 60, 90, 45, 11
FEWEST_HUBS = 6
SHORTEST_KM = 150
REGION_CENTRE = "IND"


def generate(flights: int = FULL_DAY, seed: int = 0) -> Scenario:
    """Draw a day of flights between US airports, with sectors and capacities that congest it.

    Args:
        flights: How many, from 1 to 1,000,000. Fewer get a smaller region and fewer hours, so the sky stays as busy.
        seed: Picks the day. The same `flights` and `seed` give the same day on every machine.
    """
    return _generate(whole_number("flights", flights, 1, MAX_FLIGHTS), whole_number("scenario_seed", seed, 0))


class Region:
    """The hubs and the hours that suit so many `flights`. A **pair** is `origin * len(HUBS) + destination`.

    Attributes:
        scale: Its size, from 0 to 1. From 20,000 flights on, a day has all hubs and all banks.
        pairs: Those between which there can be flights.
    """

    def __init__(self, flights: int) -> None:
        self.flights, self.scale = flights, min(np.sqrt(flights / 20_000), 1)
        hubs, self._banks = max(int(self.scale * len(HUBS)), FEWEST_HUBS), max(int(self.scale * BANKS), 1)
        codes, latitude, longitude, self._utc_offset, size = map(np.array, zip(*HUBS, strict=True))
        self._places = unit_vectors(latitude, longitude)
        self._distance = distance = kilometres(self._places[:, None], self._places[None])
        nearest = np.argsort(distance[codes.tolist().index(REGION_CENTRE)], kind="stable")[:hubs]
        size = np.where(np.isin(np.arange(len(HUBS)), nearest), size, 0)
        # A gravity model: large airports and short routes draw the most flights.
        attraction = (np.outer(size, size) * (distance >= SHORTEST_KM) * 100_000 // (distance + 500)).ravel()
        self.pairs = np.flatnonzero(attraction)
        self._attraction = np.cumsum(attraction[self.pairs])

    def draw(self, bits: np.random.PCG64) -> tuple[Array, Array]:
        """Each flight's place in `pairs`, and its minute of departure, drawn from `bits`."""

        def below(bound: int) -> Array:
            return (bits.random_raw(self.flights) % np.uint64(bound)).astype(np.int64)

        place = np.searchsorted(self._attraction, below(self._attraction[-1]), side="right")
        origin = self.pairs[place] // len(HUBS)
        # One flight in four joins the morning or the evening rush.
        number = np.where(below(4) == 0, (1 + 6 * below(2)) * self._banks // BANKS, below(self._banks))
        bank = FIRST_BANK + number * BANK_INTERVAL + origin * 37 % BANK_SPREAD
        return place, bank + below(BANK_SPREAD) + below(BANK_SPREAD) - 60 * self._utc_offset[origin]

    def legs(self, place: Array, departure: Array) -> Legs:
        """The flights with each `place` in `pairs` and minute of `departure`."""
        origin, destination = np.divmod(self.pairs[place], len(HUBS))
        minutes = usual_minutes(self._distance[origin, destination])
        return Legs(self._places[origin], self._places[destination], departure, minutes)

    def sectors(self, legs: Legs, aircraft: int = 15) -> EqualLoadSectors:
        """Sectors for `legs`, with about so many `aircraft` in each at a time, whatever the length of the day."""
        count = int(legs.minutes.sum()) // (aircraft * self._banks * BANK_INTERVAL)
        return EqualLoadSectors(legs, min(max(count, FEWEST_SECTORS), MOST_SECTORS))


def flight_names(flights: int) -> tuple[str, ...]:
    """The names of so many generated `flights`."""
    return tuple(f"F{number:05}" for number in range(flights))


@lru_cache(maxsize=4)
def _generate(flights: int, seed: int) -> Scenario:
    region = Region(flights)
    legs = region.legs(*region.draw(np.random.PCG64(seed)))
    sectors = region.sectors(legs)
    crossings = fly(legs, sectors)
    # Delays spread further in a larger network, so it takes less of a squeeze to congest it.
    capacity = capacity_from_demand(crossings, len(sectors.names), int(75 + 13 * region.scale) / 100)
    scenario = Scenario.of(flight_names(flights), sectors.names, capacity, crossings)
    return replace(scenario, outlines=dict(zip(sectors.names, sectors.outlines, strict=True)))
