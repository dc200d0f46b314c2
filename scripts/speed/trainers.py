"""Our share of PPO's time, and rollouts beside SuperSuit's."""

import time
from collections import deque
from typing import Any

import numpy as np
import pettingzoo
import supersuit
from measuring import Report, one_core, rate
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv
from rubi_agents.sb3 import vec_env

import rubi_envs
from rubi_envs.core.loading import NamedEnv
from rubi_envs.ids.air_traffic import PPO

WORLDS = 64


class TimedMakeEnv(MakeEnv):
    """Adds up the `seconds` that its batches take to step, wrappers included."""

    seconds = 0.0

    def __call__(self, worlds: int | None = None, *, policy: Any = None) -> Any:
        env = super().__call__(worlds, policy=policy)
        advance = env.advance

        def timed(actions: Any) -> Any:
            start = time.perf_counter()
            step = advance(actions)
            self.seconds += time.perf_counter() - start
            return step

        env.advance = timed
        return env


def _share_of_training(env: NamedEnv | str, reward: str, steps: int) -> float:
    make_env = TimedMakeEnv(env, reward)
    updates = load_learner("ppo").policies(make_env, 0, steps, {"fewest_updates": 1})
    next(updates)  # Compiling and importing are not training.
    make_env.seconds, start = 0.0, time.perf_counter()
    deque(updates, maxlen=0)
    return make_env.seconds / (time.perf_counter() - start)


def _rollout_rate(slots: Any) -> float:
    slots.reset()
    script = np.random.default_rng(0).integers(slots.action_space.n, size=(100, slots.num_envs))
    return rate(lambda: len([slots.step(actions) for actions in script]) * slots.num_envs)


def measure(report: Report) -> None:
    with one_core():
        for id in ("rubi/Switch3-v0", "rubi/Transport-v0"):
            share = _share_of_training(id, "counterfactual", 100_000)
            report.ratio(f"{id}, counterfactual: our time, to all of PPO's", share, most=0.2)
            copies = supersuit.pettingzoo_env_to_vec_env_v1(pettingzoo.make("parallel", id))
            peer = _rollout_rate(supersuit.concat_vec_envs_v1(copies, WORLDS, base_class="stable_baselines3"))
            report.ratio(
                f"{id}: {WORLDS} worlds, to SuperSuit",
                _rollout_rate(vec_env(rubi_envs.make_batch(id, WORLDS))) / peer,
                least=10,
            )
        day = NamedEnv("rubi/ATFMP-v0", {"scenario": report.day, **PPO["env_kwargs"]})
        report.ratio(
            "air traffic, difference: our time, to all of PPO's", _share_of_training(day, "difference", 96), most=0.2
        )
