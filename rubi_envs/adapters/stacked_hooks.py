"""The hooks of several ParallelEnvs, answering together as a task's do."""

from typing import Any

import numpy as np
from scipy import sparse

from rubi_envs.jit.decorators import Array


class StackedHooks:
    """Asks each of `envs`, which is a lifted batch's own list, so that it follows when one is replaced."""

    def __init__(self, envs: list[Any]) -> None:
        self._envs = envs

    def difference_rewards(self, teams: Array, groups: Array) -> Array:
        return np.array([env.difference_rewards(teams, groups) for env in self._envs], np.float64)

    def count_sites(self) -> int:
        return self._envs[0].count_sites()

    def sites(self) -> Array:
        return np.array([env.sites() for env in self._envs])

    def reward_changes(self) -> sparse.csr_array:
        return sparse.vstack([sparse.csr_array(env.reward_changes()) for env in self._envs], format="csr")
