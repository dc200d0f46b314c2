"""Generated days: flights between US hubs, leaving in banks.

A day depends on `flights` and `seed` alone. It uses whole numbers and PCG64's raw stream, which numpy keeps fixed.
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


@lru_cache(maxsize=4)
def _generate(flights: int, seed: int) -> Scenario:
    # From 20,000 flights on, a day has all hubs and all banks. Below, each shrinks with the square root.
    scale = min(np.sqrt(flights / 20_000), 1)
    hubs, banks = max(int(scale * len(HUBS)), FEWEST_HUBS), max(int(scale * BANKS), 1)
    legs = _draw_legs(flights, hubs, banks, np.random.PCG64(seed))
    # About fifteen aircraft in a sector at a time, whatever the length of the day.
    count = int(legs.minutes.sum()) // (15 * banks * BANK_INTERVAL)
    sectors = EqualLoadSectors(legs, min(max(count, FEWEST_SECTORS), MOST_SECTORS))
    crossings = fly(legs, sectors)
    names = [f"F{number:05}" for number in range(flights)]
    # Delays spread further in a larger network, so it takes less of a squeeze to congest it.
    capacity = capacity_from_demand(crossings, len(sectors.names), int(75 + 13 * scale) / 100)
    scenario = Scenario.of(names, sectors.names, capacity, crossings)
    return replace(scenario, outlines=dict(zip(sectors.names, sectors.outlines, strict=True)))


def _draw_legs(flights: int, hubs: int, banks: int, bits: np.random.PCG64) -> Legs:
    def below(bound: int) -> Array:
        return (bits.random_raw(flights) % np.uint64(bound)).astype(np.int64)

    codes, latitude, longitude, utc_offset, size = map(np.array, zip(*HUBS, strict=True))
    places = unit_vectors(latitude, longitude)
    distance = kilometres(places[:, None], places[None])
    region = np.argsort(distance[codes.tolist().index(REGION_CENTRE)], kind="stable")[:hubs]
    size = np.where(np.isin(np.arange(len(HUBS)), region), size, 0)
    # A gravity model: large airports and short routes draw the most flights.
    attraction = np.cumsum(np.outer(size, size) * (distance >= SHORTEST_KM) * 100_000 // (distance + 500))
    origin, destination = np.divmod(np.searchsorted(attraction, below(attraction[-1]), side="right"), len(HUBS))
    # One flight in four joins the morning or the evening rush.
    number = np.where(below(4) == 0, (1 + 6 * below(2)) * banks // BANKS, below(banks))
    bank = FIRST_BANK + number * BANK_INTERVAL + origin * 37 % BANK_SPREAD
    departure = bank + below(BANK_SPREAD) + below(BANK_SPREAD) - 60 * utc_offset[origin]
    return Legs(places[origin], places[destination], departure, usual_minutes(distance[origin, destination]))
