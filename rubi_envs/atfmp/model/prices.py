"""What a flight pays when cells have prices.

Prices are int32, in units of 1 / MINUTE of a minute of delay. Whole numbers keep sums exact in any order, so they
vectorise, a bound is a proof, and a seed gives the same plan on every processor.
"""

import numpy as np

from rubi_envs.atfmp.model.traffic import Traffic, route
from rubi_envs.jit.decorators import Array, at, inlined, padded

MINUTE = 2**14
HIGHEST_PRICE = 2**30


@inlined
def route_price(traffic: Traffic, prices: Array, flight: int, delay: int) -> int:
    """The sum of the `prices` of the cells that a `flight` uses at this `delay`."""
    total = 0
    for crossing in route(traffic, flight):
        enter, minutes = traffic.enter[crossing] + delay, traffic.minutes[crossing]
        for minute in range(padded(minutes)):
            total += int(np.int32(prices[at(enter, minute)] * (np.int32(minute) < minutes)))
    return total


@inlined
def price_slopes(traffic: Traffic, prices: Array, flight: int, delay: int, slopes: Array) -> None:
    """Set the `slopes`, LANES of them, to how much more a flight's cells cost with each minute after this `delay`."""
    for lane in range(len(slopes)):
        slopes[at(0, lane)] = 0
    for crossing in route(traffic, flight):
        enter = traffic.enter[crossing] + delay
        leave = enter + traffic.minutes[crossing]
        for lane in range(len(slopes)):
            slopes[at(0, lane)] += np.int32(prices[at(leave, lane)] - prices[at(enter, lane)])


@inlined
def repriced(price: int, change: float | np.float32) -> np.int32:
    """A price after a `change`, kept in range."""
    return np.int32(min(max(np.float32(price) + np.float32(change), np.float32(0)), np.float32(HIGHEST_PRICE)))
