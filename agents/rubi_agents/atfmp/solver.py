"""Run a learner on a scenario, keep its best plan, and bound the optimum meanwhile."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from os import PathLike
from pathlib import Path
from threading import Event

import numpy as np

from rubi_agents.atfmp.log_linear import log_linear
from rubi_agents.atfmp.plan import Checkpoint, Plan
from rubi_agents.atfmp.policy_method import policy_method
from rubi_agents.atfmp.rubi_method import rubi_method
from rubi_envs.atfmp import Airspace, Scenario, lower_bound
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.progress import Progress, silent

Learner = Callable[[Airspace, int | None, int, Progress], Iterator[tuple[float, Array]]]
"""Given an airspace, a limit on choices and a seed, it yields the fraction done and its choices after each step."""

METHODS: dict[str, Learner] = {"log-linear": log_linear, "rubi": rubi_method}
CHECKPOINTS = 100


def solve(
    scenario: Scenario,
    method: str | None = None,
    *,
    seed: int = 0,
    max_delay: int | None = None,
    policy: str | PathLike[str] | None = None,
    progress: Progress = silent,
) -> Plan:
    """Plan ground delays that overload no sector. The plan's total delay is never above the greedy scheduler's.

    Args:
        scenario: The day to plan, from `load_scenario` or `generate`.
        method: "log-linear", the default, or "rubi", the paper's method.
        seed: The same seed gives the same plan.
        max_delay: The longest delay, in minutes, that the learners may choose. The scheduler may add to it.
        policy: Instead of a method, a policy.json from `rubi train --learner ppo`, or its folder.
        progress: Called now and then with the name of a stage and the fraction of it that is done.
    """
    if method and policy:
        raise InputError("give a method or a policy, not both")
    method = method or ("policy" if policy else "log-linear")
    learner = partial(policy_method, Path(policy)) if policy else METHODS.get(method)
    if learner is None:
        raise InputError(f"there is no method {method!r}; the methods are {', '.join(METHODS)}")
    seed = whole_number("seed", seed, 0)
    if max_delay is not None:
        max_delay = whole_number("max_delay", max_delay, 0)
    airspace = Airspace(scenario)
    greedy = airspace.greedy()
    steps = learner(airspace, max_delay, seed, progress)
    abandoned = Event()

    def report_bound(fraction: float) -> None:
        if abandoned.is_set():
            raise CancelledError
        progress("Bounding", fraction)

    with ThreadPoolExecutor(1) as pool:
        bounding = pool.submit(lower_bound, scenario, report_bound)
        try:
            choices, curve = best_choices(airspace, steps if greedy.any() else iter(()), progress)
            bound = bounding.result()
        finally:
            abandoned.set()
    return Plan(scenario, method, choices, airspace.schedule(choices), greedy, bound, curve)


def best_choices(
    airspace: Airspace, steps: Iterator[tuple[float, Array]], progress: Progress = silent
) -> tuple[Array, list[Checkpoint]]:
    """Run a learner to its end. Return the choices with the least delay once scheduled, and the learning curve.

    Args:
        airspace: The day that is being planned.
        steps: Yields the fraction done and the choices, of shape (flights,), after each step of learning.
        progress: Called with "Learning" and that fraction.
    """
    best = np.zeros(airspace.flights, np.int64)
    least = int(airspace.schedule(best).sum())
    curve = [Checkpoint(0, 0, least)]
    for step, (fraction, choices) in enumerate(steps, 1):
        progress("Learning", fraction)
        if fraction * CHECKPOINTS >= len(curve):
            curve.append(Checkpoint(step, int(choices.sum()), int(airspace.schedule(choices).sum())))
            if curve[-1].scheduled < least:
                best, least = choices.copy(), curve[-1].scheduled
    return best, curve
