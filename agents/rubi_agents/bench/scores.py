"""Scoring a policy on the unshaped task, on scales that no algorithm moves."""

from collections.abc import Mapping
from typing import Any

from pettingzoo import ParallelEnv

from rubi_agents.roles import Policy, perform
from rubi_envs.runtime.global_generators import undisturbed

OPTIMUM = {"rubi/Switch2-v0": 10, "rubi/Switch3-v0": 10, "rubi/Transport-v0": 19}
GREEDY_AND_BOUND = {"rubi/ATFMP-v0": (12583, 3668), "rubi/ATFMPMedium-v0": (2258, 914), "rubi/ATFMPSmall-v0": (108, 57)}
Metrics = dict[str, list[float]]


def checkpoints(steps: int) -> list[int]:
    """The counts of steps at which a learning curve is scored."""
    return [steps * tenth // 10 for tenth in range(11)]


def idle_policy(observations: Mapping[str, Any]) -> dict[str, int]:
    return dict.fromkeys(observations, 0)


def evaluate(task: str, env: ParallelEnv, policy: Policy, episodes: int, seed: int) -> Metrics:
    """Each episode's score, length and team reward. Training goes on afterwards as if this had not happened."""
    with undisturbed(seed):
        shows = [perform(env, policy, seed + episode) for episode in range(episodes)]
    if task in OPTIMUM:
        scores = [OPTIMUM[task] / show.steps if show.solved else 0.0 for show in shows]
    else:
        greedy, bound = GREEDY_AND_BOUND[task]
        scores = [(greedy + show.reward) / (greedy - bound) for show in shows]
    return {
        "score": scores,
        "episode_length": [float(show.steps) for show in shows],
        "team_return": [show.reward for show in shows],
    }
