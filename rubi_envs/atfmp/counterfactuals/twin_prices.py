"""Exact counterfactuals where prices follow the load, and the rewards follow the prices.

In a flight's twin, that flight chooses 0 in every round, or does not fly. The others repeat their choices, so the load
differs only in its **reach**: the cells that it can occupy at some delay. A cell's price depends on its own load alone,
so prices too differ only there. A twin is therefore just the gap between its prices and the real ones, within reach.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from rubi_envs.atfmp.counterfactuals.answers import checked_labels
from rubi_envs.atfmp.counterfactuals.cascade import MAX_CHANGES
from rubi_envs.atfmp.counterfactuals.occupants import MAX_SLOTS
from rubi_envs.atfmp.model.posted_prices import charge, next_price
from rubi_envs.atfmp.model.traffic import Traffic, fly_all, occupy, route
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array, at, inlined, kernel


class Twins(NamedTuple):
    """Every flight's twin of one world.

    Attributes:
        first_cell: By crossing: where its part of the flight's reach starts. Parts do not overlap.
        first_gap: By crossing, and one more: where that part starts in `gaps`.
        gaps: For each cell in each flight's reach, the twin's price less the real one.
        differs: By flight, whether its twin has differed from the real world yet.
        prices: The real ones, by cell.
        flying: Whether a flight is in its own twin, with no delay.
    """

    first_cell: Array
    first_gap: Array
    gaps: Array
    differs: Array
    prices: Array
    flying: bool


class Changes(NamedTuple):
    """One round's rewards, less those in the twins.

    Attributes:
        own: By flight, for itself.
        total: By flight, for everyone together.
        flight: In row k, the twin is that of `flight[k]`,
        cell: and every other flight in `cell[k]`
        each: has a change of `each[k]`.
        pairs: How many such changes there are in all.
    """

    own: Array
    total: Array
    flight: Array
    cell: Array
    each: Array
    pairs: int


class PricedCounterfactuals:
    """Answers for the last round of one episode. It follows the twins only when it is asked.

    Args:
        traffic: The day.
        max_delay: The longest choice.

    Attributes:
        rounds: The choices and the weight of congestion in each round so far. The task adds to it.
    """

    def __init__(self, traffic: Traffic, max_delay: int) -> None:
        self._traffic, self._max_delay, self._flights = traffic, max_delay, len(traffic.first) - 1
        self.rounds: list[tuple[Array, float]] = []
        self._followed: dict[bool, tuple[Twins, int, Changes]] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_followed": {}}

    def difference_rewards(self, choices: Array, delays: Array, teams: Array, groups: Array) -> Array:
        """As for `Counterfactuals`, but against choosing 0 in every round so far."""
        teams, groups = (checked_labels(it, self._flights) for it in (teams, groups))
        changes, scopes = self._changes(flying=True), groups * (teams.max() + 1) + teams
        if not np.ptp(scopes):
            return changes.total
        pairs = self._matrix(changes, choices).tocoo()
        return np.bincount(pairs.row, pairs.data * (scopes[pairs.row] == scopes[pairs.col]), self._flights)

    def reward_changes(self, choices: Array, delays: Array) -> sparse.csr_array:
        """As for `Counterfactuals`, but against not flying in any round so far."""
        return self._matrix(self._changes(flying=False), choices)

    def _changes(self, flying: bool) -> Changes:
        twins, followed, changes = self._followed.get(flying) or (self._new_twins(flying), 0, self._no_changes())
        room = np.empty_like(twins.prices)
        for chosen, weight in self.rounds[followed:]:
            choices = chosen.astype(np.int64)
            fly_all(self._traffic, choices, room)
            changes = Changes(*_follow(self._traffic, twins, choices, weight, room))
        self._followed[flying] = twins, len(self.rounds), changes
        return changes

    def _no_changes(self) -> Changes:
        zeros, none = np.zeros(self._flights), np.zeros(0, np.int32)
        return Changes(zeros, zeros, none, none, np.zeros(0), 0)

    def _new_twins(self, flying: bool) -> Twins:
        traffic = self._traffic
        ends = traffic.enter + traffic.minutes + self._max_delay
        # A flight's crossings are in the order of their cells, and it may soon come back to a sector.
        earlier_ends = np.r_[0, ends]
        earlier_ends[traffic.first] = 0
        first_cell = np.maximum(traffic.enter, earlier_ends[:-1])
        first_gap = np.r_[0, np.cumsum(ends - first_cell)]
        if first_gap[-1] > MAX_SLOTS:
            raise InputError(f"counterfactuals are limited to {MAX_SLOTS:,} minutes within reach: lower max_delay")
        gaps, differs = np.zeros(first_gap[-1], np.int16), np.full(self._flights, not flying)
        return Twins(first_cell, first_gap, gaps, differs, np.zeros_like(traffic.capacity), flying)

    def _matrix(self, changes: Changes, choices: Array) -> sparse.csr_array:
        """`changes` as twins × flights."""
        if changes.pairs > MAX_CHANGES:
            raise InputError("so many flights share priced sectors that their pairs are too many to list")
        traffic, shape = self._traffic, (self._flights, len(self._traffic.capacity))
        minutes_before = np.r_[0, np.cumsum(traffic.minutes)]
        enter = traffic.enter + np.repeat(choices, np.diff(traffic.first))
        cells = np.arange(minutes_before[-1]) + np.repeat(enter - minutes_before[:-1], traffic.minutes)
        occupied = sparse.csr_array((np.ones(len(cells)), cells, minutes_before[traffic.first]), shape)
        matrix = sparse.csr_array((changes.each, (changes.flight, changes.cell)), shape) @ occupied.T
        return matrix - sparse.diags_array(matrix.diagonal()) + sparse.diags_array(changes.own)


@kernel
def _follow(
    traffic: Traffic, twins: Twins, choices: Array, weight: float, room: Array
) -> tuple[Array, Array, Array, Array, Array, int]:
    """Play a round, whose `choices` leave this `room`, in every twin. Return the fields of its `Changes`."""
    own, total, pairs = -choices.astype(np.float64), np.zeros(len(choices)), 0
    flights, cells, eaches = [np.int32(0)][:0], [np.int32(0)][:0], [0.0][:0]
    capacity, prices, gaps = traffic.capacity, twins.prices, twins.gaps
    without, twin_room = room.copy(), room.copy()
    for flight in range(len(choices)):
        twins.differs[flight] |= choices[flight] != 0
        if not twins.differs[flight]:
            continue
        _set_rooms(traffic, without, twin_room, flight, choices[flight], int(twins.flying), 1)
        for crossing in route(traffic, flight):
            first_gap, first_cell = twins.first_gap[crossing], twins.first_cell[crossing]
            for place in range(twins.first_gap[crossing + 1] - first_gap):
                cell, gap = at(first_cell, place), at(first_gap, place)
                if not (gaps[gap] or (room[cell] != twin_room[cell] and (prices[cell] or without[cell] <= 0))):
                    continue
                price, twin_price = prices[cell], prices[cell] + gaps[gap]
                real = charge(capacity[cell], room[cell], price, weight)
                twin = charge(capacity[cell], twin_room[cell], twin_price, weight)
                own[flight] += (without[cell] - twin_room[cell]) * twin - (without[cell] - room[cell]) * real
                gaps[gap] = next_price(twin_price, twin_room[cell]) - next_price(price, room[cell])
                others = capacity[cell] - without[cell]
                if others and twin != real:
                    total[flight] += others * (twin - real)
                    pairs += others
                    flights.append(np.int32(flight))
                    cells.append(np.int32(cell))
                    eaches.append(twin - real)
        _set_rooms(traffic, without, twin_room, flight, choices[flight], int(twins.flying), -1)
    for number in range(len(prices)):
        prices[number] = next_price(prices[number], room[number])
    return own, own + total, np.array(flights), np.array(cells), np.array(eaches), pairs


@inlined
def _set_rooms(
    traffic: Traffic, without: Array, twin_room: Array, flight: int, choice: int, flying: int, sign: int
) -> None:
    """Turn two copies of the real room into that `without` a flight and that in its twin; or back, with `sign` -1."""
    occupy(traffic, without, flight, choice, -sign)
    occupy(traffic, twin_room, flight, choice, -sign)
    occupy(traffic, twin_room, flight, 0, sign * flying)
