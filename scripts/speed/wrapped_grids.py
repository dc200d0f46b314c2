"""A wrapped grid through PettingZoo, to the bare one, in CPU time: under random actions, and under good play."""

import statistics
import time
from typing import Any

import numpy as np
import pettingzoo
from measuring import Report
from rubi_agents.rewards import shaped

from rubi_envs import TASKS
from rubi_envs.core.registry import resolved
from rubi_envs.grid import shortest_episode

GRIDS = ("Switch2", "Switch3", "Transport", "Vaults4", "Vaults64", "Relay6", "Relay96", "DeepVaults48")
REWARDS = ("team", "difference", "history", "counterfactual")
STEPS, REPEATS = 500, 5


def measure(report: Report) -> None:
    for name in GRIDS:
        id = f"rubi/{name}-v0"
        bare = pettingzoo.make("parallel", id)
        agents = bare.possible_agents
        draws = np.random.default_rng(0).integers(bare.action_count, size=(STEPS, len(agents)))
        at_random, good = [dict(zip(agents, row, strict=True)) for row in draws.tolist()], _good_play(id, bare)
        for reward in REWARDS:
            wrapped = shaped(pettingzoo.make("parallel", id), reward)
            report.ratio(f"{name}, {reward}: the time to the bare one's", _ratio(wrapped, bare, at_random), most=3)
            report.figure(f"{name}, {reward}: under good play", _ratio(wrapped, bare, good), "×")


def _good_play(id: str, env: Any) -> list[dict[str, int]]:
    """The actions of the task's scripted policy from the seed 0 on, or else of its shortest episode."""
    if not (scripted := TASKS[id].scripted):
        episode = [dict(zip(env.possible_agents, row, strict=True)) for row in shortest_episode(env.layout).tolist()]
        return episode * (STEPS // len(episode))
    policy, observations, script = resolved(scripted)(env), env.reset(seed=0)[0], []
    for _ in range(STEPS):
        script.append(policy(observations if env.agents else env.reset()[0]))
        observations = env.step(script[-1])[0]
    return script


def _ratio(wrapped: Any, bare: Any, script: list[dict[str, int]]) -> float:
    return statistics.median(_seconds(wrapped, script) / _seconds(bare, script) for _ in range(REPEATS))


def _seconds(env: Any, script: list[dict[str, int]]) -> float:
    env.reset(seed=0)
    start = time.process_time()
    for actions in script:
        if not env.agents:
            env.reset()
        env.step(actions)
    return time.process_time() - start
