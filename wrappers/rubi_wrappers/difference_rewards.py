"""Difference rewards: what the team got, less what it would have got without the agent."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rubi_envs.adapters.instances import Factory
from rubi_envs.core.batch import Step
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array
from rubi_wrappers.default_actions import default_actions
from rubi_wrappers.hooks import call_hook, has_hook
from rubi_wrappers.partitioning.partition import Partition
from rubi_wrappers.teams import Scopes, Teams, team_labels
from rubi_wrappers.twins import make_twins
from rubi_wrappers.wrapper import UNSHAPED, Wrapper


class DifferenceRewards(Wrapper):
    """Pays agent i G(real) − G(twin i), where G is summed over its team and, with a `partition`, over its group.

    Groups that a probe found independent share their twins. `share_twins` overrides that, either way.
    """

    def __init__(
        self,
        env: Any,
        *,
        default_action: Any = None,
        teams: Teams = None,
        partition: Partition | Sequence[Sequence[str]] | None = None,
        share_twins: bool | None = None,
        factory: Factory | None = None,
        new_instances: bool = False,
    ) -> None:
        super().__init__(env)
        agents, base = self.possible_agents, self.unwrapped
        self._teams = team_labels(agents, teams)
        if not isinstance(partition, Partition):
            partition = Partition([agents] if partition is None else partition)
        self._groups = partition.labels(agents)
        self._scopes = Scopes(self._groups * len(agents) + self._teams)
        if has_hook(base, "difference_rewards"):
            if default_action is not None:
                default_actions(base, default_action)
            return
        shared = partition.independent if share_twins is None else share_twins
        self._twin_of = Scopes(self._groups).places() if shared else np.arange(len(agents))
        self.twins = make_twins(base, self._twin_of, default_action, factory, new_instances)

    def shaped(self, actions: Array, acted: Array, step: Step) -> Array:
        if self.twins:
            lost = step.infos[UNSHAPED][:, None] - self.twins.follow(actions, step)
            return self._scopes.totals(lost, 2)[:, self._twin_of, self._scopes.labels]
        answers = [
            call_hook(self.unwrapped, "difference_rewards", world, self._teams, self._groups)
            for world in range(self.worlds)
        ]
        if np.shape(answers[0]) != step.rewards.shape[1:]:
            raise InputError(f"the hook difference_rewards must return an array of the shape {step.rewards.shape[1:]}")
        return np.array(answers, np.float64)
