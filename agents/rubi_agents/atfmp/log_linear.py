"""Log-linear learning of ground delays.

Without the scheduler, an aircraft's difference reward for a delay is, up to a constant, minus the delay and minus w
for each full cell that it would meet. Aircraft revise one at a time by a softmax over that, less the prices of the
cells. The temperature falls, w rises, and a price builds up on each cell while it is overloaded.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp import Airspace
from rubi_envs.atfmp.model.bound import affordable
from rubi_envs.atfmp.model.prices import MINUTE, price_slopes, repriced, route_price
from rubi_envs.atfmp.model.traffic import Traffic, count_below, fly_all, full_slopes, occupy
from rubi_envs.jit.decorators import Array, inlined, kernel, padded
from rubi_envs.runtime.progress import Progress, silent

NEGLIGIBLE = 8
"""A delay that costs this many temperatures more than another is not drawn."""
LONGEST_CHOICE = 7 * 1440


class Stage(NamedTuple):
    """The settings of one sweep, in minutes. `price_step` is for each aircraft over capacity."""

    temperature: float
    weight: float
    price_step: float


HOT, COLD, FEASIBLE = Stage(0.6, 0.1, 0.1), Stage(0.12, 4, 0.2), Stage(0.06, LONGEST_CHOICE, 0.2)
SWEEPS = 1000
SETTLING_SWEEPS = 5
USUAL_CAPACITY = 30


def log_linear(
    airspace: Airspace, max_delay: int | None, seed: int, progress: Progress = silent
) -> Iterator[tuple[float, Array]]:
    """After each sweep over the aircraft, yield the fraction done and their choices, which the next sweep overwrites.

    Args:
        airspace: The day to plan.
        max_delay: The longest delay that may be chosen, in minutes. By default, as long as could be of use.
        seed: The same seed gives the same choices.
        progress: Not called, as this method has no stage before its first sweep.
    """
    greedy = airspace.greedy()
    if max_delay is None:
        # No one waits longer in a good plan than everyone together in the greedy one.
        max_delay = int(min(greedy.sum(), max(2 * greedy.max(), 1440)))
    max_delay = min(max_delay, LONGEST_CHOICE)
    traffic = airspace.with_slack(max_delay)
    rng = np.random.default_rng(seed)
    choices = np.zeros(airspace.flights, np.int64)
    prices = np.zeros_like(traffic.capacity)
    room = np.empty_like(prices)
    fly_all(traffic, choices, room)

    # In a large sector many aircraft answer to one price, so a full step would make them swing to and fro together.
    crowd = np.median(traffic.capacity[room < 0]) if (room < 0).any() else 0
    damping = (USUAL_CAPACITY / max(crowd, USUAL_CAPACITY)) ** 1.5
    sweeps = affordable(SWEEPS, greedy)
    stages = np.concatenate([np.geomspace(HOT, COLD, sweeps), np.geomspace(COLD, FEASIBLE, sweeps // 10)]).tolist()
    # Last, with no prices, each aircraft moves up into any gap that is left.
    stages += [Stage(0.01, FEASIBLE.weight, 0.0)] * SETTLING_SWEEPS
    for sweep, (temperature, weight, price_step) in enumerate(stages, 1):
        if price_step:
            _reprice(prices, room, np.float32(price_step * damping * MINUTE))
        else:
            prices[:] = 0
        revise_all(traffic, room, prices, choices, max_delay, temperature, float(weight), rng.random(len(choices)))
        yield sweep / len(stages), choices


@kernel
def revise_all(
    traffic: Traffic,
    room: Array,
    prices: Array,
    choices: Array,
    max_delay: int,
    temperature: float,
    weight: float,
    draws: Array,
) -> None:
    """Let each flight in turn draw a new choice, and keep `room` up to date.

    Args:
        traffic: The flights and the capacities.
        room: Each cell's capacity less its occupancy under `choices`. Shape (cells,).
        prices: Each cell's price, in the units of `prices.py`. Shape (cells,).
        choices: Each flight's delay, which is changed in place. Shape (flights,).
        max_delay: The longest delay that may be drawn.
        temperature: Of the softmax, in minutes.
        weight: What meeting a full cell costs, in minutes.
        draws: A uniform random number from 0 up to 1 for each flight. Shape (flights,).
    """
    paid = np.empty(padded(max_delay), np.int64)
    met = np.empty(padded(max_delay), np.int32)
    costs = np.empty(max_delay + 1)
    for flight in range(len(choices)):
        choice = choices[flight]
        cost = choice + route_price(traffic, prices, flight, choice) / MINUTE
        cost += weight * count_below(traffic, room, flight, choice, 0)
        if cost == 0:  # On time and in no one's way: nothing is better.
            continue
        # A delay costs at least itself, which rules out those far above the present cost.
        longest = int(min(cost + NEGLIGIBLE * temperature, max_delay))
        occupy(traffic, room, flight, choice, -1)
        price_slopes(traffic, prices, flight, longest, paid)
        full_slopes(traffic, room, flight, longest, met)
        costs[0] = 0
        for delay in range(longest):
            costs[delay + 1] = costs[delay] + (paid[delay] / MINUTE + weight * met[delay])
        choices[flight] = _softmax_draw(costs, longest + 1, temperature, draws[flight])
        occupy(traffic, room, flight, choices[flight], 1)


@inlined
def _softmax_draw(costs: Array, count: int, temperature: float, uniform: float) -> int:
    """Draw one of the first `count` options, with odds exp(-cost / temperature). This overwrites `costs`."""
    least = costs[0]
    for option in range(count):
        least = min(least, costs[option])
    total = 0.0
    for option in range(count):
        if costs[option] - least < NEGLIGIBLE * temperature:
            total += np.exp((least - costs[option]) / temperature)
        costs[option] = total
    option = 0
    while option < count - 1 and costs[option] <= uniform * total:
        option += 1
    return option


@kernel
def _reprice(prices: Array, room: Array, step: np.float32) -> None:
    for cell in range(len(prices)):
        prices[cell] = repriced(prices[cell], -step * np.float32(room[cell]))
