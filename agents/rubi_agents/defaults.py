"""What `rubi train` does where neither the user nor the task says."""

from contextlib import closing
from itertools import chain, count, islice

import numpy as np
from gymnasium import spaces
from rubi_wrappers.teams import team_labels

from rubi_agents.baselines import RandomPolicy
from rubi_agents.evaluation import play
from rubi_agents.make_env import MakeEnv
from rubi_agents.spaces import count_values
from rubi_envs.core.batch import Batch
from rubi_envs.runtime.global_generators import undisturbed

TABULAR = ("q-learning", "profit-sharing")
FEW_OBSERVATIONS = 10_000
SMALL_TEAM, PROBE_STEPS = 4, 1_000
MOST_STEPS, MOST_AGENT_STEPS, FEWEST_STEPS = 100_000, 1_000_000, 1_000


def default_learner(env: Batch) -> str:
    """Q-learning if the agents of `env` have Discrete actions and few, discrete observations; else PPO."""
    for agent in env.possible_agents:
        few = count_values(env.observation_spaces[agent]) <= FEW_OBSERVATIONS
        if not (few and isinstance(env.action_spaces[agent], spaces.Discrete)):
            return "ppo"
    return "q-learning"


def default_reward(make_env: MakeEnv) -> str:
    """Difference rewards where they help, and else the team reward. scripts/default_reward.py measures the choice.

    A twin takes out the noise of the teammates' exploring, and adds noise of its own, which the agent does not see.
    In a small team that is a poor trade. But only twins can pay an agent for what follows once it has left.

    Args:
        make_env: Has the environment, and the user's `teams` and `partition` among its options.
    """
    with closing(make_env.unshaped()) as env:
        largest = np.bincount(team_labels(env.possible_agents, make_env.options.get("teams"))).max()
        helps = "partition" in make_env.options or largest > SMALL_TEAM or _agents_leave_early(env)
    return "difference" if helps else "team"


def default_steps(env: Batch) -> int:
    """The budget for `env`, which is smaller for a large team."""
    return max(min(MOST_STEPS, MOST_AGENT_STEPS // len(env.possible_agents)), FEWEST_STEPS)


def _agents_leave_early(env: Batch) -> bool:
    """Whether random play finds an agent leaving while others play on."""
    policy, before = RandomPolicy(env, 0), np.zeros_like(env.acting)
    steps = chain.from_iterable(play(env, policy, seed) for seed in count())
    with undisturbed(0):
        for _ in islice(steps, PROBE_STEPS):
            if env.acting.any() and (before & ~env.acting).any():
                return True
            before = env.acting.copy()
    return False
