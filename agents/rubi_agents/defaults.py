"""What `rubi train` does where neither the user nor the task says."""

from gymnasium import spaces

from rubi_agents.spaces import count_values
from rubi_envs.core.batch import Batch

TABULAR = ("q-learning", "profit-sharing")
FEW_OBSERVATIONS = 10_000
MOST_STEPS, MOST_AGENT_STEPS, FEWEST_STEPS = 100_000, 1_000_000, 1_000


def default_learner(env: Batch) -> str:
    """Q-learning if the agents of `env` have Discrete actions and few, discrete observations; else PPO."""
    for agent in env.possible_agents:
        few = count_values(env.observation_spaces[agent]) <= FEW_OBSERVATIONS
        if not (few and isinstance(env.action_spaces[agent], spaces.Discrete)):
            return "ppo"
    return "q-learning"


def default_reward(env: Batch) -> str:
    """The reward for `env`. scripts/default_reward.py measures the choice."""
    return "difference"


def default_steps(env: Batch) -> int:
    """The budget for `env`, which is smaller for a large team."""
    return max(min(MOST_STEPS, MOST_AGENT_STEPS // len(env.possible_agents)), FEWEST_STEPS)
