"""The rules of air traffic, a minute at a time, for the fast versions to agree with."""

from collections import Counter


def cells(scenario, flight, delay):
    mine = scenario.crossings.flight == flight
    rows = zip(*(column[mine].tolist() for column in scenario.crossings[1:]), strict=True)
    return [(sector, minute + delay) for sector, enter, leave in rows for minute in range(enter, leave)]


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
    return sum(max(count - capacity(scenario, cell), 0) for cell, count in occupancy(scenario, delays).items())


def full_cells(scenario, taken, flight, delay):
    return sum(taken[cell] >= capacity(scenario, cell) for cell in cells(scenario, flight, delay))


def schedule(scenario, choices):
    taken, delays = Counter(), []
    for flight, delay in enumerate(choices):
        if delay is not None:
            while full_cells(scenario, taken, flight, delay):
                delay += 1
            taken.update(cells(scenario, flight, delay))
        delays.append(delay)
    return delays


def rewards(scenario, choices, scheduler, weight=1.0):
    if scheduler:
        return [-(delay or 0) for delay in schedule(scenario, choices)]
    taken = occupancy(scenario, choices)
    share = {cell: max(count - capacity(scenario, cell), 0) / count for cell, count in taken.items()}
    return [
        0 if delay is None else -delay - weight * sum(share[cell] for cell in cells(scenario, flight, delay))
        for flight, delay in enumerate(choices)
    ]


def observation(scenario, choices, flight, max_delay, rounds_left):
    others = occupancy(scenario, [None if other == flight else delay for other, delay in enumerate(choices)])
    return [
        *(full_cells(scenario, others, flight, delay) for delay in range(max_delay + 1)),
        choices[flight],
        rounds_left,
    ]


def repriced(scenario, prices, choices):
    """Prices by cell, in tenths of a minute."""
    taken = occupancy(scenario, choices)
    moved = {cell: prices[cell] + taken[cell] - capacity(scenario, cell) for cell in {*prices, *taken}}
    return Counter({cell: min(price, 600) for cell, price in moved.items() if price > 0})


def priced_rewards(scenario, rounds, weight):
    """The rewards for the last of the `rounds` of choices, in which congestion has this `weight`."""
    prices, choices = Counter(), rounds[-1]
    for earlier in rounds[:-1]:
        prices = repriced(scenario, prices, earlier)
    taken = occupancy(scenario, choices)
    toll = {cell: prices[cell] / 10 * (count - capacity(scenario, cell)) / count for cell, count in taken.items()}
    return [
        0 if delay is None else reward - sum(toll[cell] for cell in cells(scenario, flight, delay))
        for flight, (delay, reward) in enumerate(zip(choices, rewards(scenario, choices, False, weight), strict=True))
    ]


def priced_observation(scenario, choices, prices, flight, max_delay, rounds_left):
    *met, choice, _ = observation(scenario, choices, flight, max_delay, rounds_left)
    paid = [sum(prices[cell] for cell in cells(scenario, flight, delay)) / 10 for delay in range(max_delay + 1)]
    return [*met, *paid, choice, rounds_left]


def hotspots(scenario, choices, flight):
    taken, delay = occupancy(scenario, choices), choices[flight]
    rows = zip(
        *(column[scenario.crossings.flight == flight].tolist() for column in scenario.crossings[1:]), strict=True
    )
    return sum(
        any(
            taken[sector, minute] > capacity(scenario, (sector, minute))
            for minute in range(enter + delay, leave + delay)
        )
        for sector, enter, leave in rows
    )
