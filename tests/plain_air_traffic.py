"""The rules of air traffic, a minute at a time, for the fast versions to agree with."""

import math
from collections import Counter
from functools import cache
from itertools import chain, count, takewhile

from rubi_envs.atfmp.model.rows import UNLIMITED


def stays(scenario, flight, delay):
    """For each of a flight's crossings, the cells in which it counts. It counts in each once."""
    mine, seen = scenario.crossings.flight == flight, set()
    for sector, enter, leave in reversed([*zip(*(it[mine].tolist() for it in scenario.crossings[1:]), strict=True)]):
        until = enter + scenario.per[sector] if scenario.per[sector] else leave
        stay = {(sector, minute + delay) for minute in range(enter, until)} - seen
        seen |= stay
        yield stay


@cache
def cells(scenario, flight, delay):
    return sorted(set().union(*stays(scenario, flight, delay)))


@cache
def limits(scenario):
    """By flight: the shortest delay, the longest at which later flights keep to theirs, and the weight."""
    least, most, weight = ([it] * len(scenario.flights) for it in (0, math.inf, 1))
    for flight, low, high, times in zip(*(it.tolist() for it in scenario.limits), strict=True):
        least[flight], most[flight], weight[flight] = low, math.inf if high == UNLIMITED else high, times
    earliest = least.copy()
    for _ in scenario.flights:
        for flight, after, slack in zip(*(it.tolist() for it in scenario.connections), strict=True):
            earliest[after] = max(earliest[after], earliest[flight] - slack)
            most[flight] = min(most[flight], most[after] + slack)
    return (
        [high if high == early else low for low, early, high in zip(least, earliest, most, strict=True)],
        most,
        weight,
    )


@cache
def inbound(scenario, flight):
    return [(before, slack) for before, after, slack in zip(*scenario.connections, strict=True) if after == flight]


@cache
def order(scenario):
    least, most, _ = limits(scenario)
    taken = [flight for flight in range(len(least)) if least[flight] == most[flight]]

    def take(flight):
        if flight not in taken:
            for before, _ in inbound(scenario, flight):
                take(before)
            taken.append(flight)

    for flight in range(len(least)):
        take(flight)
    return taken


def allowed(scenario, delays, flight, choice):
    least, most, _ = limits(scenario)
    passed = [delays[before] - slack for before, slack in inbound(scenario, flight) if delays[before] is not None]
    return int(min(max(choice, least[flight], *passed), most[flight]))


def held(scenario, choices):
    delays = list(choices)
    for flight in order(scenario):
        if choices[flight] is not None:
            delays[flight] = allowed(scenario, delays, flight, choices[flight])
    return delays


def capacity(scenario, cell):
    sector, minute = cell
    changes = [
        level
        for where, level, start, end in zip(*scenario.windows, strict=True)
        if where == sector and start <= minute < end
    ]
    return min(changes, default=scenario.capacity[sector])


def occupancy(scenario, delays):
    """A delay of None leaves a flight out."""
    return Counter(
        cell for flight, delay in enumerate(delays) if delay is not None for cell in cells(scenario, flight, delay)
    )


def overload(scenario, delays):
    return sum(max(n - capacity(scenario, cell), 0) for cell, n in occupancy(scenario, delays).items())


def full_cells(scenario, taken, flight, delay):
    return sum(taken[cell] >= capacity(scenario, cell) for cell in cells(scenario, flight, delay))


def schedule(scenario, choices, kept=()):
    """The flights in `kept` take their choices as they are."""
    taken, delays = Counter(), list(choices)
    for flight in order(scenario):
        if choices[flight] is None:
            continue
        if flight not in kept:
            least, start = (allowed(scenario, delays, flight, choice) for choice in (0, choices[flight]))
            most = limits(scenario)[1][flight]
            tries = chain(takewhile(lambda delay: delay <= most, count(start)), range(least, start))  # noqa: B023
            delays[flight] = next((delay for delay in tries if not full_cells(scenario, taken, flight, delay)), most)
        taken.update(cells(scenario, flight, delays[flight]))
    return delays


def fixed(scenario):
    """The delays of the fixed flights, and None for the others."""
    return [low if low == high else None for low, high, _ in zip(*limits(scenario), strict=True)]


def is_feasible(scenario, delays):
    """It keeps to the rows as they are written, and adds nothing to what fixed flights overload."""
    exempt = occupancy(scenario, fixed(scenario))
    return (
        all(delays[after] >= delays[flight] - slack for flight, after, slack in zip(*scenario.connections, strict=True))
        and all(low <= delays[flight] <= high for flight, low, high, _ in zip(*scenario.limits, strict=True))
        and all(n <= max(capacity(scenario, cell), exempt[cell]) for cell, n in occupancy(scenario, delays).items())
    )


def weighed(scenario, delays):
    return [(delay or 0) * weight for delay, weight in zip(delays, limits(scenario)[2], strict=True)]


def rewards(scenario, choices, scheduler, weight=1.0):
    if scheduler:
        return [-it for it in weighed(scenario, schedule(scenario, choices))]
    delays = held(scenario, choices)
    share = {cell: max(n - capacity(scenario, cell), 0) / n for cell, n in occupancy(scenario, delays).items()}
    return [
        0 if delay is None else -own - weight * sum(share[cell] for cell in cells(scenario, flight, delay))
        for flight, (delay, own) in enumerate(zip(delays, weighed(scenario, delays), strict=True))
    ]


def observation(scenario, choices, flight, max_delay, rounds_left):
    delays = held(scenario, choices)
    others = occupancy(scenario, [None if other == flight else delay for other, delay in enumerate(delays)])
    return [
        *(full_cells(scenario, others, flight, delay) for delay in range(max_delay + 1)),
        choices[flight],
        rounds_left,
    ]


def repriced(scenario, prices, choices):
    """Prices by cell, in tenths of a minute."""
    taken = occupancy(scenario, held(scenario, choices))
    moved = {cell: prices[cell] + taken[cell] - capacity(scenario, cell) for cell in {*prices, *taken}}
    return Counter({cell: min(price, 600) for cell, price in moved.items() if price > 0})


def priced_rewards(scenario, rounds, weight):
    """The rewards for the last of the `rounds` of choices, in which congestion has this `weight`."""
    prices, choices = Counter(), rounds[-1]
    for earlier in rounds[:-1]:
        prices = repriced(scenario, prices, earlier)
    delays = held(scenario, choices)
    taken = occupancy(scenario, delays)
    toll = {cell: prices[cell] / 10 * (n - capacity(scenario, cell)) / n for cell, n in taken.items()}
    return [
        0 if delay is None else reward - sum(toll[cell] for cell in cells(scenario, flight, delay))
        for flight, (delay, reward) in enumerate(zip(delays, rewards(scenario, choices, False, weight), strict=True))
    ]


def priced_observation(scenario, choices, prices, flight, max_delay, rounds_left):
    *met, choice, _ = observation(scenario, choices, flight, max_delay, rounds_left)
    paid = [sum(prices[cell] for cell in cells(scenario, flight, delay)) / 10 for delay in range(max_delay + 1)]
    return [*met, *paid, choice, rounds_left]


def hotspots(scenario, choices, flight):
    delays = held(scenario, choices)
    taken = occupancy(scenario, delays)
    return sum(
        any(taken[it] > capacity(scenario, it) for it in stay) for stay in stays(scenario, flight, delays[flight])
    )
