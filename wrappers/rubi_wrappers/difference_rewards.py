"""Difference rewards: what the team got, less what it would have got without the agent."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rubi_envs.adapters.instances import Factory
from rubi_envs.core.batch import Step
from rubi_envs.core.errors import InputError
from rubi_envs.core.hooks import DifferenceRewardsHook
from rubi_envs.core.infos import UNSHAPED
from rubi_envs.core.policy import Policy
from rubi_envs.core.twins import TwinSettings
from rubi_envs.jit.decorators import Array
from rubi_wrappers.hooks import usable_hook
from rubi_wrappers.partitioning.partition import Partition
from rubi_wrappers.teams import Scopes, Teams, team_labels
from rubi_wrappers.wrapper import Wrapper


class DifferenceRewards(Wrapper):
    """Pays each agent the team's reward, less the team's reward in a twin world from which that agent is absent.

    Args:
        env: A batch or a PettingZoo environment.
        default_action: What an absent agent does: one action for all, or a dict by agent or by kind. Our own tasks
            need none.
        teams: Who works together: "all", "kind", or lists of names. Needed if there are several kinds of agent.
        policy: How teammates react in a twin when they see something else than in the real world: a function from a
            dict of observations to a dict of actions. With "replay" they repeat their real actions. So they do by
            default, but then an agent that would always be paid 0, such as one that only signals, is refused.
        partition: Groups of agents, as a Partition or as lists of names. Rewards are summed over the agent's own group.
        share_twins: Whether one twin serves a member of every group. By default, only if the groups are independent.
        factory: A function that makes the environment, if copies of it will not do.
        new_instances: Whether to replace the real environment by a new one in each episode.
    """

    def __init__(
        self,
        env: Any,
        *,
        default_action: Any = None,
        teams: Teams = None,
        policy: Policy | str | None = None,
        partition: Partition | Sequence[Sequence[str]] | None = None,
        share_twins: bool | None = None,
        factory: Factory | None = None,
        new_instances: bool = False,
    ) -> None:
        super().__init__(env)
        agents = self.possible_agents
        self._teams = team_labels(agents, teams)
        if not isinstance(partition, Partition):
            partition = Partition([agents] if partition is None else partition)
        self._groups = partition.labels(agents)
        self._scopes = Scopes(self._groups * len(agents) + self._teams)
        self._hook = usable_hook(env, DifferenceRewardsHook, default_action, policy)
        if not self._hook:
            shared = partition.independent if share_twins is None else share_twins
            self._twin_of = Scopes(self._groups).places() if shared else np.arange(len(agents))
            self.twins = env.make_twins(
                TwinSettings(self._twin_of, self._scopes.labels, default_action, policy, factory, new_instances)
            )

    def shaped(self, actions: Array, acted: Array, step: Step) -> Array:
        if not self.twins:
            rewards = np.array(self._hook.difference_rewards(self._teams, self._groups), np.float64)
            if rewards.shape != step.rewards.shape:
                raise InputError(
                    f"the hook difference_rewards must return one value for each of the {acted.shape[1]:,} agents, "
                    "and a task's a row of those for each world"
                )
            return rewards
        labels = self._scopes.labels
        lost = step.infos[UNSHAPED][:, None] - self.twins.follow(actions, step)
        rewards = self._scopes.totals(lost, 2)[:, self._twin_of, labels]
        # An agent that leaves cannot be paid later, so it is paid now for the difference that it is yet to make.
        for world, agent, forecast in self.twins.after_leaving(step):
            rewards[world, agent] += forecast[labels == labels[agent]].sum(axis=0)
        return rewards
