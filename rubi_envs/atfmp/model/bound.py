"""A lower bound on the total delay of any feasible plan.

Give every cell a price of at least 0, and let each chain of flights pay for its cells and its delays. A feasible plan
uses no more than the capacity, so its delay is at least what the chains pay at their cheapest, less the price of all
capacity. That holds for any prices; subgradient steps look for the best. Where they fall short, as they do in long
queues, `queue_prices` takes over.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.atfmp.model.dual import ascend, dual_value
from rubi_envs.atfmp.model.prices import MINUTE
from rubi_envs.atfmp.model.problem import Problem, longest_delays, pose
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.atfmp.model.traffic import MAX_CELLS
from rubi_envs.core.errors import whole_number
from rubi_envs.jit.decorators import Array

STEPS = 1000
SHORTEST_REACH, LONGEST_REACH = 120, 7 * 1440
UNSETTLED = 0.012
"""The steps have fallen short if their late gain or their imbalance is above this fraction of the bound."""
UNSETTLED_NETWORK = 0.1
"""The same, where there are too many sectors to price them all as queues, so that all the steps must be taken again."""
MOST_QUEUE_CELLS = 100_000
Report = Callable[[float], None]


class Bound(NamedTuple):
    """No feasible plan has a total delay below `value`. The `prices` prove it, for the cells of the `problem`."""

    value: float
    prices: Array
    problem: Problem


def lower_bound(scenario: Scenario, progress: Report | None = None, *, max_delay: int | None = None) -> float:
    """A total delay, in minutes, that no feasible plan can go below. It is an int unless a weight is a fraction.

    Args:
        scenario: The day to bound.
        progress: Called now and then with the fraction of the work that is done.
        max_delay: Bounds only the plans in which no flight waits longer. By default, delays may be of any length.
    """
    airspace = Airspace(scenario)
    longest = longest_delays(airspace, None if max_delay is None else whole_number("max_delay", max_delay, 0))
    return find_bound(airspace, longest, progress or (lambda fraction: None)).value


def usual_problem(airspace: Airspace, longest: Array, greedy: Array) -> Problem:
    """The problem on a horizon with room for any likely delay up to each flight's `longest`, going by `greedy`'s."""
    return pose(airspace, longest, int(np.clip(4 * greedy.max(), SHORTEST_REACH, LONGEST_REACH)))


def find_bound(airspace: Airspace, longest: Array, report: Report) -> Bound:
    """Bound the plans for `airspace` in which no flight waits past its `longest`, and `report` the fraction done."""
    greedy = airspace.greedy()
    problem = usual_problem(airspace, longest, greedy)
    traffic, least = problem.traffic, problem.chains.least
    prices, unavoidable = np.zeros_like(traffic.capacity), airspace.total(least)
    if not len(traffic.enter) or airspace.is_feasible(least):
        return Bound(unavoidable, prices, problem)
    steps = affordable(STEPS, greedy - least)
    best, prices, late_gain, imbalance, cut_short = ascend(problem, prices, steps, report)
    # A queue's prices reach to its end, so its first flights must be able to wait that long.
    day = traffic.horizon - traffic.slack
    horizon = min(2 * (day + int(greedy.max())), MAX_CELLS // len(airspace.scenario.sectors) - 1)
    crossed = np.unique(traffic.enter // traffic.horizon)
    queues = np.sort(crossed[np.argsort(-imbalance[crossed], kind="stable")[: MOST_QUEUE_CELLS // horizon + 1]])
    is_network = len(queues) < len(crossed)
    gained = best - dual_value(problem, np.zeros_like(prices))
    doubt = max(late_gain, imbalance[queues].sum()) / max(gained, 1)
    if doubt > UNSETTLED_NETWORK or (not is_network and (doubt > UNSETTLED or cut_short)):
        longer = pose(airspace, longest, horizon - day)
        value, fitted = _price_queues(longer, queues, report)
        if is_network or len(airspace.scenario.connections.flight):
            value, fitted = ascend(longer, fitted, steps, lambda _: report(1))[:2]
        if value > best:
            best, prices, problem = value, fitted, longer
    pinned = airspace.total(least * (least == problem.chains.most))
    return Bound(max(_rounded(airspace, pinned + best * problem.unit / MINUTE), unavoidable), prices, problem)


def _rounded(airspace: Airspace, bound: float) -> float:
    """A total of whole weights is whole, so its bound can be rounded up."""
    return math.floor(bound * 100) / 100 if (airspace.constraints.weight % 1).any() else math.ceil(bound)


def _price_queues(problem: Problem, queues: Array, report: Report) -> tuple[int, Array]:
    """The best bound from prices in the sectors `queues` alone, and those prices."""
    from rubi_envs.atfmp.model.queue_prices import queue_prices  # Its optimiser is slow to import.

    best, best_prices = 0, np.zeros_like(problem.traffic.capacity)
    for prices in queue_prices(problem.traffic, problem.chains, queues):
        if (value := dual_value(problem, prices)) > best:
            best, best_prices = value, prices
        report(1)
    return best, best_prices


def affordable(passes: int, waits: Array) -> int:
    """How many of the wanted `passes` over the flights to take, given the `waits` that the greedy scheduler adds.

    A pass costs in proportion to the delays, so there are fewer once those average over an hour.
    """
    return int(np.clip(passes * 60 / max(waits.mean(), 1), passes // 10, passes))
