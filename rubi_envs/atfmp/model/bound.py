"""A lower bound on the total delay of any feasible plan.

Give every cell a price of at least 0, and let each flight pay for its cells and its delay. A feasible plan uses no
more than the capacity, so its delay is at least what the flights pay at their cheapest, less the price of all
capacity. That holds for any prices; subgradient steps look for the best. Where they fall short, as they do in long
queues, `queue_prices` takes over.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.atfmp.model.prices import MINUTE, price_slopes, repriced, route_price
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.atfmp.model.traffic import MAX_CELLS, Traffic, lay_out, occupy
from rubi_envs.jit.decorators import LANES, Array, kernel, padded

STEPS = 1000
FIRST_STEP, LAST_STEP = 0.3, 0.002
"""In minutes of price for each aircraft over capacity."""
MOMENTUM = np.float32(0.85)
LONGEST_PRICED_DELAY = 7 * 1440
UNSETTLED = 0.012
"""The steps have fallen short if their late gain or their imbalance is above this fraction of the bound."""
UNSETTLED_NETWORK = 0.1
"""The same, where there are too many sectors to price them all as queues, so that all the steps must be taken again."""
MOST_QUEUE_CELLS = 100_000


class Ascent(NamedTuple):
    """What a run of subgradient steps found. Values are in the units of prices.

    Attributes:
        best: The highest bound.
        late_gain: How much of that came in the second half.
        imbalance: For each sector, the price of the overload or the spare room that lasted through the last quarter.
            At the best prices it is 0. Shape (sectors,).
        cut_short: Whether, at the end, some flight would sooner wait longer than the horizon has room for.
    """

    best: int
    late_gain: int
    imbalance: Array
    cut_short: bool


def lower_bound(scenario: Scenario, progress: Callable[[float], None] | None = None) -> int:
    """A total delay, in minutes, that no feasible plan can go below, however long its delays may be.

    Args:
        scenario: The day to bound.
        progress: Called now and then with the fraction of the work that is done.
    """
    greedy = Airspace(scenario).greedy()
    if not greedy.any():
        return 0
    report = progress or (lambda fraction: None)
    traffic = Airspace(scenario).with_slack(min(4 * int(greedy.max()), LONGEST_PRICED_DELAY))
    steps = affordable(STEPS, greedy)
    best, late_gain, imbalance, cut_short = _ascend(traffic, np.zeros_like(traffic.capacity), steps, report)
    # A queue's prices reach to its end, so its first flights must be able to wait that long.
    day = traffic.horizon - traffic.slack
    horizon = min(2 * (day + int(greedy.max())), MAX_CELLS // len(scenario.sectors))
    crossed = np.unique(traffic.enter // traffic.horizon)
    queues = np.sort(crossed[np.argsort(-imbalance[crossed], kind="stable")[: MOST_QUEUE_CELLS // horizon + 1]])
    is_network = len(queues) < len(crossed)
    doubt = max(late_gain, imbalance[queues].sum()) / max(best, 1)
    if doubt > UNSETTLED_NETWORK or (not is_network and (doubt > UNSETTLED or cut_short)):
        traffic = lay_out(scenario, horizon - day)
        value, prices = _price_queues(traffic, queues, report)
        best = max(best, _ascend(traffic, prices, steps, lambda _: report(1)).best if is_network else value)
    return -(-best // MINUTE)


def _ascend(traffic: Traffic, prices: Array, steps: int, report: Callable[[float], None]) -> Ascent:
    room = np.empty_like(prices)
    trend = np.zeros(len(prices), np.float32)
    values, cut_short = [0], False
    sizes = (np.geomspace(FIRST_STEP, LAST_STEP, steps) * MINUTE).astype(np.float32)
    last_quarter = 3 * steps // 4
    for step, size in enumerate(sizes):
        if step == last_quarter:
            earlier = prices.copy()
        values.append(dual_value(traffic, prices, room))
        if step >= steps - 20:
            cut_short |= bool((traffic.capacity - room).sum() < traffic.minutes.sum())
        _follow_overload(prices, trend, room, size)
        report((step + 1) / steps)
    lasting_overload = (prices - earlier).astype(np.float32) / sizes[last_quarter:].sum()
    imbalance = np.abs(lasting_overload * prices)[:-LANES].reshape(-1, traffic.horizon).sum(axis=1)
    return Ascent(max(values), max(values) - max(values[: steps // 2]), imbalance, cut_short)


def _price_queues(traffic: Traffic, queues: Array, report: Callable[[float], None]) -> tuple[int, Array]:
    """The best bound from prices in the sectors `queues` alone, and those prices."""
    from rubi_envs.atfmp.model.queue_prices import queue_prices  # Its optimiser is slow to import.

    best, best_prices = 0, np.zeros_like(traffic.capacity)
    for prices in queue_prices(traffic, queues):
        if (value := dual_value(traffic, prices, np.empty_like(prices))) > best:
            best, best_prices = value, prices
        report(1)
    return best, best_prices


def affordable(passes: int, greedy: Array) -> int:
    """How many of the wanted `passes` over the flights to take, given the `greedy` scheduler's delays.

    A pass costs in proportion to the delays, so there are fewer once those average over an hour.
    """
    return int(np.clip(passes * 60 / max(greedy.mean(), 1), passes // 10, passes))


@kernel
def dual_value(traffic: Traffic, prices: Array, room: Array) -> int:
    """The bound that `prices` give, in their units.

    Args:
        traffic: The flights and the capacities.
        prices: Each cell's price, as int32. Shape (cells,).
        room: Is set to each cell's capacity less the flights in it at their cheapest delays. Shape (cells,).
    """
    slopes = np.empty(padded(traffic.slack), np.int64)
    value = 0
    for cell in range(len(room)):
        room[cell] = traffic.capacity[cell]
        value -= prices[cell] * traffic.capacity[cell]
    # Past the horizon nothing has a price, but the delay alone costs this much.
    beyond = (traffic.slack + 1) * MINUTE
    for flight in range(len(traffic.first) - 1):
        cost = least = route_price(traffic, prices, flight, 0)
        cheapest = 0
        # A delay costs at least itself, so those above the cost of no delay need no look.
        delays = min(cost // MINUTE, traffic.slack)
        if delays:
            price_slopes(traffic, prices, flight, delays, slopes)
            for delay in range(1, delays + 1):
                cost += slopes[delay - 1]
                if cost < least:
                    cheapest, least = delay, cost
        value += min(least, beyond)
        if least <= beyond:
            occupy(traffic, room, flight, cheapest, 1)
    return value


@kernel
def _follow_overload(prices: Array, trend: Array, room: Array, size: float) -> None:
    for cell in range(len(prices)):
        overload = -np.float32(room[cell] if prices[cell] else min(room[cell], 0))
        # The tiny last term keeps a fading trend out of the subnormal numbers, which are slow.
        trend[cell] = MOMENTUM * trend[cell] + (np.float32(1) - MOMENTUM) * overload + np.float32(1e-20)
        prices[cell] = repriced(prices[cell], size * trend[cell])
