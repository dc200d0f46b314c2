"""Log-linear learning of ground delays.

Without the scheduler, an aircraft's difference reward for a delay is, up to a constant, minus the delay and minus a
penalty for each full cell that it would meet. Aircraft revise one chain at a time by a softmax over that, less the
prices of the cells, which start as the bound's. The temperature falls and the penalty rises until no overload is left.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from rubi_agents.atfmp.brief import Brief, Earlier
from rubi_agents.atfmp.sweeps import HIGHEST_PENALTY, Learners, Sky, reprice, revise_all
from rubi_envs.atfmp.model.bound import affordable
from rubi_envs.atfmp.model.chains import Chains, link
from rubi_envs.atfmp.model.prices import MINUTE
from rubi_envs.atfmp.model.problem import Problem, crowding
from rubi_envs.atfmp.model.rows import UNLIMITED, Connections
from rubi_envs.atfmp.model.traffic import room_left
from rubi_envs.jit.decorators import Array
from rubi_envs.jit.rng import random_state


class Stage(NamedTuple):
    """The settings of a sweep, in minutes.

    Attributes:
        temperature: Of the softmax.
        penalty: For meeting a full cell.
        price_step: For each aircraft over or under capacity.
        inertia: What it costs to leave the delay that a flight has lately favoured.
    """

    temperature: float
    penalty: float
    price_step: float
    inertia: float


HOT, COLD = Stage(0.125, 0.28, 0.075, 0.11), Stage(0.1, 1.5, 0.23, 2.5)
"""Settings move geometrically from one to the other. Past the end, penalty and price step go on rising."""
PRESSURE_GROWTH = 0.016
LAG = 0.3
"""The day's last minute cools this fraction of the run after its first, so that overload can escape to later times."""
OVERTIME = 4
"""Learning gives up after this many times the sweeps that it takes to cool."""
SWEEPS = 2000
SETTLING_SWEEPS = 4
LIGHTEST = MINUTE // 64
"""A flight with less weight than this would wander at any temperature."""
Cooled = TypeVar("Cooled", float, Array)


def log_linear(brief: Brief) -> Iterator[tuple[float, Array]]:
    """After each sweep over the aircraft, yield the fraction done and their choices, which the next overwrites."""
    _, prices, problem = brief.bound
    sweeps = affordable(brief.effort * SWEEPS, brief.greedy - problem.chains.least)
    yield from anneal(problem, prices, brief.earlier, sweeps, brief.seed)


def mend(problem: Problem, delays: Array, seed: int) -> Array:
    """Try to make `delays` feasible for the `problem` by changing few of them, and without looking for savings."""
    no_prices, kept = np.zeros_like(problem.traffic.capacity), Earlier(delays, problem.unit)
    *_, (_, mended) = anneal(problem.weightless(), no_prices, kept, SWEEPS // 4, seed, begin=0.5)
    return mended


def anneal(
    problem: Problem, prices: Array, earlier: Earlier | None, sweeps: int, seed: int, begin: float = 0
) -> Iterator[tuple[float, Array]]:
    """Learn from the cells' `prices` on, and yield as `log_linear` does.

    Args:
        problem: What is to be decided.
        prices: The cells' first prices.
        earlier: Delays to keep to, where a change does not pay.
        sweeps: How many it takes to cool. Learning ends sooner or later than that, when no overload is left.
        seed: The same seed gives the same choices.
        begin: The fraction of the cooling to skip.
    """
    traffic, (chains, loose) = problem.traffic, _own_chains(problem, earlier)
    delays = np.clip(chains.kept, chains.least, chains.most)
    never, random = np.zeros_like(delays), np.array([random_state(seed)])
    forms_habits = np.ones(len(delays), bool) if earlier is None else earlier.delays < 0
    learners = Learners(delays, never, never.copy(), np.zeros(len(delays)), forms_habits, random)
    room = room_left(traffic, delays)
    sky = Sky(room, prices.copy(), prices.copy(), prices.copy(), np.zeros(len(prices), np.float32))
    damping = crowding(problem) ** -1.5
    lag = LAG * np.minimum(np.arange(traffic.horizon) / max(traffic.horizon - traffic.slack, 1), 1)

    def inherit() -> bool:
        """Pass delays along the connections that no chain holds, and say whether the choices break one."""
        chains.least[loose.next] = problem.chains.least[loose.next]
        np.maximum.at(chains.least, loose.next, delays[loose.flight] - loose.slack)
        return bool((delays[loose.next] < chains.least[loose.next]).any())

    for sweep in range(int(begin * sweeps), OVERTIME * sweeps):
        cooled = np.maximum(sweep / sweeps * (1 + LAG) - lag, 0)
        steps, penalties = damping * _between("price_step", cooled), _between("penalty", cooled)
        growth = PRESSURE_GROWTH * np.minimum(cooled, 1) ** 3
        overloaded = reprice(sky, *(it.astype(np.float32) for it in (steps, penalties, growth)))
        if not inherit() and not overloaded and sweep > 0.6 * sweeps:
            break
        done = min(sweep / sweeps, 1)
        revise_all(traffic, chains, sky, learners, sweep, _between("temperature", done), _between("inertia", done))
        yield 1 - 0.2 ** (sweep / sweeps), delays
    # Last, with no prices, each aircraft moves up into any gap that is left.
    sky.prices[:], nothing = 0, np.zeros(traffic.horizon, np.float32)
    reprice(sky, nothing, nothing + HIGHEST_PENALTY / 8, nothing)
    for _ in range(SETTLING_SWEEPS):
        inherit()
        revise_all(traffic, chains, sky, learners, UNLIMITED, 0.0, 0.0)
        learners.due[:] = 0
    yield 1, delays


def _between(setting: str, cooled: Cooled) -> Cooled:
    """A `setting` of Stage, in the units of prices, when this fraction of the cooling is done."""
    hot, cold = getattr(HOT, setting), getattr(COLD, setting)
    return MINUTE * hot * (cold / hot) ** cooled


def _own_chains(problem: Problem, earlier: Earlier | None) -> tuple[Chains, Connections]:
    """Chains with the costs that guide learning and arrays that it may change, and the connections that none holds."""
    whole = problem.chains
    # Legs that choose together do not see each other.
    chains, loose = link(problem.traffic, problem.connections, whole.least, whole.most, whole.weight, apart=True)
    flight, after, slack = loose
    knee, push = np.full_like(chains.least, UNLIMITED), np.zeros_like(chains.least)
    np.minimum.at(knee, flight, chains.least[after] + slack)
    np.add.at(push, flight, chains.weight[after])
    kept, change = chains.least.copy(), np.zeros_like(chains.least)
    if earlier:
        listed = earlier.delays >= 0
        kept[listed], change[listed] = earlier.delays[listed], earlier.change_cost / problem.unit * MINUTE
    weight = np.maximum(chains.weight, LIGHTEST)
    own = chains._replace(least=chains.least.copy(), weight=weight, kept=kept, change=change, knee=knee, push=push)
    return own, loose
