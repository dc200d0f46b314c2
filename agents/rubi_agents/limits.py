"""What no learner can work with."""

from collections.abc import Sequence

import numpy as np

from rubi_envs.core.batch import MAX_EPISODE_STEPS
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array


class EndlessEpisode(InputError):
    """An episode is still running at the limit."""

    def __str__(self) -> str:
        return f"an episode is still running at the limit of {MAX_EPISODE_STEPS:,} steps: give it a time limit"


def require_finite(rewards: Array, agents: Sequence[str]) -> None:
    """Refuse a step's `rewards`, as worlds × `agents`, if one is NaN or infinite."""
    if not np.isfinite(rewards).all():
        place = tuple(np.argwhere(~np.isfinite(rewards))[0])
        raise InputError(f"the reward of {agents[place[1]]} is {rewards[place]}, and rewards must be finite")


def require_scalar(rewards: Array) -> None:
    """Refuse a step's `rewards` unless they are worlds × agents."""
    if rewards.ndim > 2:
        raise InputError("this learner needs one reward for each agent, and these are vectors")
