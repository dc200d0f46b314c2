"""A lower bound on the total delay of any feasible plan.

Give every cell a price of at least 0, and let each flight pay for its cells and its delay. A feasible plan uses no
more than the capacity, so its delay is at least what the flights pay at their cheapest, less the price of all
capacity. That holds for any prices; subgradient steps look for the best.
"""

from collections.abc import Callable

import numpy as np

from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.atfmp.model.prices import MINUTE, price_slopes, repriced, route_price
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.atfmp.model.traffic import Traffic, occupy
from rubi_envs.jit.decorators import Array, kernel, padded

STEPS = 1000
FIRST_STEP, LAST_STEP = 0.3, 0.002
"""In minutes of price for each aircraft over capacity."""
MOMENTUM = np.float32(0.85)
LONGEST_PRICED_DELAY = 7 * 1440


def lower_bound(scenario: Scenario, progress: Callable[[float], None] | None = None) -> int:
    """No feasible plan, with delays of any length, has fewer minutes of delay than this."""
    greedy = Airspace(scenario).greedy()
    if not greedy.any():
        return 0
    traffic = Airspace(scenario).with_slack(min(4 * int(greedy.max()), LONGEST_PRICED_DELAY))
    prices = np.zeros_like(traffic.capacity)
    room = np.empty_like(prices)
    trend = np.zeros(len(prices), np.float32)
    best = 0
    sizes = np.geomspace(FIRST_STEP, LAST_STEP, affordable(STEPS, greedy)) * MINUTE
    for step, size in enumerate(sizes.astype(np.float32), 1):
        best = max(best, dual_value(traffic, prices, room))
        _follow_overload(prices, trend, room, size)
        if progress:
            progress(step / len(sizes))
    return -(-best // MINUTE)


def affordable(passes: int, greedy: Array) -> int:
    """A pass over the flights costs in proportion to their delays, so take fewer once those average over an hour."""
    return int(np.clip(passes * 60 / max(greedy.mean(), 1), passes // 10, passes))


@kernel
def dual_value(traffic: Traffic, prices: Array, room: Array) -> int:
    """The bound that `prices` give, in their units. `room` becomes what the flights' cheapest delays leave."""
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
