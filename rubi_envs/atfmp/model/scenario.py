"""A day of air traffic as a checked value, whatever its source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.model import checks
from rubi_envs.atfmp.model.constraints import Constraints, constrain
from rubi_envs.atfmp.model.rows import (
    NO_CONNECTIONS,
    NO_LIMITS,
    NO_WINDOWS,
    Connections,
    Crossings,
    Limits,
    Windows,
    take,
)
from rubi_envs.core.errors import InputError
from rubi_envs.files.output import as_text
from rubi_envs.jit.decorators import Array

MAX_FLIGHTS = 1_000_000

Outline = list[Array]
"""A sector's rings, each of points × (longitude, latitude). A clockwise ring is a hole in the last one that is not."""


class Listing(NamedTuple):
    """A flight's line in the timetable. Text that the source does not give is empty.

    `departure` is the local time at the origin. It may have no zone if the origin is unknown, and is None if the source
    gives no time.
    """

    carrier: str
    number: str
    tail: str
    origin: str
    destination: str
    departure: datetime | None

    def identity(self) -> list[str]:
        """Everything but the departure, as cells of a table."""
        return [as_text(cell) for cell in self[:-1]]

    def leaves(self, delay: int) -> str:
        """The local ISO time `delay` minutes after the departure, even if the clocks change in between."""
        if self.departure is None:
            return ""
        wait, zone = timedelta(minutes=delay), self.departure.tzinfo
        moment = (self.departure.astimezone(UTC) + wait).astimezone(zone) if zone else self.departure + wait
        return moment.isoformat(timespec="minutes")


@dataclass(frozen=True, eq=False, repr=False)
class Scenario:
    """Flights, the sectors that they cross, and those sectors' capacities. Make one with `Scenario.of`.

    A flight's **rank** is its place in the order of first entries into any sector.

    Attributes:
        flights: The flights' names by rank, so `flights[k]` is the agent `flight_k`.
        listed: The flights' ranks, in the order in which the source lists them. Shape (flights,).
        crossings: When each flight is in each sector, sorted by rank, sector and time.
        sectors: The sectors' names.
        capacity: How many aircraft each sector usually holds at once. Shape (sectors,).
        windows: The times at which a sector has another capacity.
        per: For each sector, 0 if its capacity counts the aircraft present. Otherwise it counts the entries in any so
            many minutes running. Shape (sectors,).
        connections: Which flights wait for which, by rank.
        limits: The shortest and longest delays and the weights of some flights, by rank.
        outlines: The sectors' shapes by name, if known.
        timetable: The flights' identities and departures by name, if known.
        notes: What reading the source changed or assumed, a line for each.
        start: The moment of minute 0, with its zone, if known.
    """

    flights: tuple[str, ...]
    listed: Array
    crossings: Crossings
    sectors: tuple[str, ...]
    capacity: Array
    windows: Windows
    per: Array
    connections: Connections = NO_CONNECTIONS
    limits: Limits = NO_LIMITS
    outlines: Mapping[str, Outline] = field(default_factory=dict)
    timetable: Mapping[str, Listing] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    start: datetime | None = None

    def __repr__(self) -> str:
        return f"<Scenario of {len(self.flights):,} flights in {len(self.sectors):,} sectors>"

    def __deepcopy__(self, memo: object) -> "Scenario":
        return self  # Nothing changes it, so copies of an environment can share it.

    @cached_property
    def constraints(self) -> Constraints:
        """The connections and limits, as compiled code takes them."""
        return constrain(self.flights, self.connections, self.limits)

    @staticmethod
    def of(
        flights: Sequence[str],
        sectors: Sequence[str],
        capacity: Sequence[int] | Array,
        crossings: Crossings,
        windows: Windows = NO_WINDOWS,
        *,
        per: Sequence[int] | Array | None = None,
        connections: Connections = NO_CONNECTIONS,
        limits: Limits = NO_LIMITS,
    ) -> "Scenario":
        """Check the arrays, rank the flights, and return the scenario.

        Args:
            flights: The flights' names, all different.
            sectors: The sectors' names, all different.
            capacity: How many aircraft each sector usually holds at once. Shape (sectors,).
            crossings: Integer columns, in any order of rows. They number `flights` and `sectors` from 0.
            windows: Integer columns of the times at which a sector has another capacity.
            per: For each sector, the minutes over which its capacity counts entries, or 0 to count aircraft present.
            connections: Integer columns of the flights that wait for others.
            limits: The shortest and longest delays and the weights of some flights.
        """
        if not 1 <= len(flights) <= MAX_FLIGHTS:
            raise InputError(f"a scenario has from 1 to {MAX_FLIGHTS:,} flights, not {len(flights):,}")
        if len(set(flights)) < len(flights) or len(set(sectors)) < len(sectors):
            raise InputError("two flights or two sectors have the same name")
        crossings = Crossings(*checks.whole_columns("crossings", crossings))
        windows = Windows(*checks.whole_columns("windows", windows))
        connections = Connections(*checks.whole_columns("connections", connections))
        spans = np.zeros_like(capacity, np.int64) if per is None else per
        capacities, spans = checks.whole_columns("capacity" if per is None else "capacity and per", [capacity, spans])
        if len(capacities) != len(sectors):
            raise InputError(f"there are {len(sectors)} sectors and {len(capacities)} capacities")
        if not len(crossings.flight):
            raise InputError("no flight crosses any sector")
        middle = int(np.median(crossings.enter))
        checks.check_crossings(crossings, flights, sectors, middle)
        checks.check_capacities(capacities, windows, crossings, sectors, middle)
        checks.check_per(spans, sectors)
        checks.check_connections(connections, flights)
        limits = checks.checked_limits(limits, flights)

        # A flight with no route meets no one, and comes last.
        earliest = np.full(len(flights), np.iinfo(np.int64).max)
        np.minimum.at(earliest, crossings.flight, crossings.enter)
        order = np.argsort(earliest, kind="stable")
        rank = np.argsort(order)
        ranked = crossings._replace(flight=rank[crossings.flight])
        rows = np.lexsort((ranked.enter, ranked.flight * len(sectors) + ranked.sector))
        checks.check_overlaps(crossings, rows, flights, sectors)
        ranked = take(ranked, rows)
        connections = Connections(rank[connections.flight], rank[connections.next], connections.slack)
        limits = limits._replace(flight=rank[limits.flight])
        for array in (rank, capacities, spans, *ranked, *windows, *connections, *limits):
            array.flags.writeable = False
        names = tuple(flights[k] for k in order.tolist())
        scenario = Scenario(names, rank, ranked, tuple(sectors), capacities, windows, spans, connections, limits)
        _ = scenario.constraints  # Laying them out refuses cycles, and limits that cross along a connection.
        return scenario
