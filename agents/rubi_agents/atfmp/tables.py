"""A plan as tables: of flights, of sectors and of airlines."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rubi_agents.atfmp.reasons import Reasons
from rubi_envs.atfmp import Airspace, Scenario
from rubi_envs.atfmp.model.scenario import Listing
from rubi_envs.atfmp.readers.minutes import clock_text
from rubi_envs.jit.decorators import Array

CALLSIGN = re.compile(r"([A-Z]{3})\d[A-Z\d]{0,3}(-\d+)?|([A-Z][A-Z\d]|\d[A-Z])\d{1,4}[A-Z]?(-\d+)?")
NUMBERED = re.compile(r"F\d+")


class SectorCost(NamedTuple):
    """A sector that has a price, holds flights, or would be overloaded with no delays.

    Attributes:
        sector: Its name.
        cost: The sum of its prices in the bound: about the minutes that room for one more aircraft would save. A closed
            sector's prices have no ceiling, so it is at most the delay of the flights that cross the sector.
        peak: The time of its highest price.
        overload: Its aircraft-minutes above capacity with no delays.
        flights_held: How many flights name it as their reason.
        minutes_held: Their delays together.
    """

    sector: str
    cost: float
    peak: str
    overload: int
    flights_held: int
    minutes_held: int


class AirlineDelays(NamedTuple):
    """An `airline`'s number of `flights`, and their mean and longest delays under the plan and under greedy."""

    airline: str
    flights: int
    mean_delay: float
    longest_delay: int
    greedy_mean_delay: float
    greedy_longest_delay: int


def flight_rows(day: Scenario, delays: Array, reasons: Reasons) -> tuple[Sequence[str], Iterator[Sequence[object]]]:
    """The header and the rows for a `day`'s flights, their `delays` and the `reasons`, in the order of the source."""
    timetable = [*Listing._fields[:-1], "scheduled_departure", "new_departure"] if day.timetable else []

    def row(rank: int) -> list[object]:
        name, delay, kind = day.flights[rank], int(delays[rank]), str(reasons.kind[rank])
        listing = day.timetable.get(name)
        details = [*listing[:-1], listing.leaves(0), listing.leaves(delay)] if listing else [""] * len(timetable)
        held_by = {"sector": day.sectors[reasons.sector[rank]], "inbound": day.flights[reasons.inbound[rank]]}
        return [name, delay, *details, kind, held_by.get(kind, "")]

    return ["flight", "delay", *timetable, "reason", "held_by"], map(row, day.listed.tolist())


def sector_costs(airspace: Airspace, delays: Array, prices: Array, reasons: Reasons) -> list[SectorCost]:
    """The sectors of `airspace` that matter, given a plan's `delays`, `prices` and `reasons`; costliest first."""
    overload, held = airspace.overload(np.zeros_like(delays)), reasons.kind == "sector"
    flight, crossed, *_ = airspace.scenario.crossings
    enters = np.r_[True, (np.diff(flight) != 0) | (np.diff(crossed) != 0)]
    at_stake = np.bincount(crossed[enters], (airspace.constraints.weight * delays)[flight[enters]], len(overload))
    costs = np.minimum(prices.sum(axis=1), at_stake)
    flights, minutes = (np.bincount(reasons.sector[held], it, len(costs)) for it in (None, delays[held]))
    return [
        SectorCost(
            airspace.scenario.sectors[sector],
            round(float(costs[sector]), 1),
            clock_text(airspace.traffic.origin + int(prices[sector].argmax())) if costs[sector] else "",
            int(overload[sector]),
            int(flights[sector]),
            int(minutes[sector]),
        )
        for sector in np.lexsort((-overload, -costs))
        if costs[sector] or flights[sector] or overload[sector]
    ]


def airline_delays(day: Scenario, planned: Array, greedy: Array) -> list[AirlineDelays]:
    """The `planned` and the `greedy` delays of each airline of a `day` that is known, the largest airline first."""
    names, airline, counts = np.unique(_airlines(day), return_inverse=True, return_counts=True)
    figures = []
    for delays in (planned, greedy):
        longest = np.zeros(len(names), np.int64)
        np.maximum.at(longest, airline, delays)
        figures += [(np.bincount(airline, delays) / counts).round(2).tolist(), longest.tolist()]
    rows = map(AirlineDelays, names.tolist(), counts.tolist(), *figures)
    return sorted((row for row in rows if row.airline), key=lambda row: -row.flights)


def _airlines(scenario: Scenario) -> list[str]:
    """By rank, the timetable's carrier, or else the start of a name such as UA1162 or DLH4AB."""
    # Flights with no number are named F00000 and so on, which only look like an airline's.
    numbered = all(map(NUMBERED.fullmatch, scenario.flights))
    airlines = []
    for name in scenario.flights:
        listing, match = scenario.timetable.get(name), None if numbered else CALLSIGN.fullmatch(name)
        airlines.append(listing.carrier if listing and listing.carrier else (match[1] or match[3]) if match else "")
    return airlines
