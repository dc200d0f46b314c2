"""The paper's method: probe, partition, then ε-greedy learners on difference rewards under the scheduler."""

from collections.abc import Iterator
from typing import Any

from rubi_wrappers import RUBI, DifferenceRewards

from rubi_agents.atfmp.brief import Brief
from rubi_agents.epsilon_greedy import epsilon_greedy
from rubi_envs.atfmp import Scenario
from rubi_envs.atfmp.task import AirTraffic
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.progress import Progress, silent

MAX_DELAY = 10
GROUP_SIZE = 1600
STEPS = 3000


def probed(scenario: Scenario, max_delay: int, seed: int, progress: Progress = silent) -> Any:
    """RUBI on the game without the scheduler, whose far cascades would blur who is really in whose way."""
    return RUBI(AirTraffic(scenario=scenario, max_delay=max_delay, scheduler=False)).probe(seed=seed, progress=progress)


def rubi_method(brief: Brief) -> Iterator[tuple[float, Array]]:
    """After each step of learning, yield the fraction done and each aircraft's best choice."""
    scenario, max_delay = brief.airspace.scenario, min(MAX_DELAY, int(brief.longest.max()))
    if max_delay == 0:
        return
    partition = (
        probed(scenario, max_delay, brief.seed, brief.progress).partition(max_size=GROUP_SIZE)
        if len(scenario.flights) > GROUP_SIZE
        else None
    )
    env = DifferenceRewards(AirTraffic(scenario=scenario, max_delay=max_delay), partition=partition)
    for step, choices in enumerate(epsilon_greedy(env, STEPS, brief.seed), 1):
        yield step / STEPS, choices
