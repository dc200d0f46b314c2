"""Our share of PPO's time, and rollouts beside SuperSuit's."""

import time
from collections import deque
from typing import Any

import numpy as np
import pettingzoo
import supersuit
from measuring import Report, one_core, rate
from rubi_agents.rewards import shaped
from rubi_agents.sb3 import vec_env
from rubi_agents.sb3.adapter import AgentSlots
from rubi_agents.sb3.ppo import ppo, recipe_for
from rubi_agents.training import NEGOTIATION

import rubi_envs

WORLDS = 64


def _share_of_training(env: rubi_envs.Batch, steps: int) -> float:
    inside, step_wait = [], AgentSlots.step_wait

    def timed(slots: AgentSlots) -> Any:
        start = time.perf_counter()
        result = step_wait(slots)
        inside.append(time.perf_counter() - start)
        return result

    AgentSlots.step_wait = timed  # type: ignore[assignment, method-assign]
    try:
        updates = ppo(env, steps, 0, recipe_for(env))
        next(updates)  # Compiling and importing are not training.
        inside.clear()
        start = time.perf_counter()
        deque(updates, maxlen=0)
        return sum(inside) / (time.perf_counter() - start)
    finally:
        AgentSlots.step_wait = step_wait  # type: ignore[method-assign]


def _rollout_rate(slots: Any) -> float:
    slots.reset()
    script = np.random.default_rng(0).integers(slots.action_space.n, size=(100, slots.num_envs))
    return rate(lambda: len([slots.step(actions) for actions in script]) * slots.num_envs)


def measure(report: Report) -> None:
    with one_core():
        for id in ("rubi/Switch3-v0", "rubi/Transport-v0"):
            share = _share_of_training(shaped(rubi_envs.make_batch(id, WORLDS), "counterfactual"), 100_000)
            report.ratio(f"{id}, counterfactual: our time, to all of PPO's", share, most=0.2)
            copies = supersuit.pettingzoo_env_to_vec_env_v1(pettingzoo.make("parallel", id))
            peer = _rollout_rate(supersuit.concat_vec_envs_v1(copies, WORLDS, base_class="stable_baselines3"))
            report.ratio(
                f"{id}: {WORLDS} worlds, to SuperSuit",
                _rollout_rate(vec_env(rubi_envs.make_batch(id, WORLDS))) / peer,
                least=10,
            )
        day = shaped(rubi_envs.make_batch("rubi/ATFMP-v0", 1, scenario=report.day, **NEGOTIATION), "difference")
        report.ratio("air traffic, difference: our time, to all of PPO's", _share_of_training(day, 96), most=0.2)
