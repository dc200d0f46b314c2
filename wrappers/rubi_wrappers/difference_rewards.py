"""Difference rewards: what the team got, less what it would have got without the agent."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rubi_envs.adapters.instances import Factory
from rubi_envs.core.batch import Step
from rubi_envs.core.errors import InputError
from rubi_envs.core.hooks import DifferenceRewardsHook, ListedChangesHook, implements
from rubi_envs.core.infos import UNSHAPED
from rubi_envs.core.policy import Policy
from rubi_envs.core.twins import TwinSettings
from rubi_envs.jit.decorators import Array, at, lean_kernel
from rubi_envs.jit.executor import Span
from rubi_wrappers.hooks import usable_hook
from rubi_wrappers.partitioning.partition import Partition
from rubi_wrappers.teams import Scopes, Teams, team_labels
from rubi_wrappers.wrapper import ByAgent, Wrapper, info_row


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

    takes_tensors = True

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
        self._lists = implements(self._hook, ListedChangesHook)
        self._labels = self.executor.numbers(self._teams), self.executor.numbers(self._groups)
        if not self._hook:
            shared = partition.independent if share_twins is None else share_twins
            self._twin_of = Scopes(self._groups).places() if shared else np.arange(len(agents))
            self.twins = env.make_twins(
                TwinSettings(self._twin_of, self._scopes.labels, default_action, policy, factory, new_instances)
            )
            self._members = self.executor.put((self._twin_of, *self._scopes.members()))

    def shaped(self, actions: Array, acted: Array, step: Step) -> Array:
        if self._lists:
            return self._hook.difference_rewards(*self._labels)
        if not self.twins:
            rewards = np.array(self._hook.difference_rewards(self._teams, self._groups), np.float64)
            if rewards.shape != step.rewards.shape:
                raise InputError(
                    f"the hook difference_rewards must return one value for each of the {acted.shape[1]:,} agents, "
                    "and a task's a row of those for each world"
                )
            return rewards
        labels = self._scopes.labels
        rewards = self._differences(step.infos[UNSHAPED], self.twins.follow(actions, step))
        # An agent that leaves cannot be paid later, so it is paid now for the difference that it is yet to make.
        for world, agent, forecast in self.twins.after_leaving(step):
            rewards[world, agent] += forecast[labels == labels[agent]].sum(axis=0)
        return rewards

    @property
    def steps_by_agent(self) -> bool:
        return super().steps_by_agent and bool(self.twins or self._lists)

    def shaped_by_agent(self, actions: bytes, rewards: ByAgent, infos: ByAgent, paid: bool) -> Array | None:
        if self.twins:
            earned, in_twins = self.twins.follow_alone()
            return self._differences(info_row(infos, UNSHAPED), in_twins) if paid or earned else None
        changed = self._hook.listed_changes().counts.item(0)
        return self._hook.difference_rewards(*self._labels) if paid or changed else None

    def _differences(self, own: Array, in_twins: Array) -> Array:
        executor, parts = self.executor, (self.worlds, own.shape[1], -1)
        rewards, real = executor.empty(own.shape), executor.floats(own).reshape(parts)
        in_twins = executor.floats(in_twins).reshape(self.worlds, -1, *real.shape[1:])
        executor.run(_subtract, self.worlds, real, in_twins, *self._members, rewards.reshape(parts))
        return rewards


@lean_kernel
def _subtract(
    span: Span, own: Array, in_twins: Array, twin_of: Array, order: Array, starts: Array, rewards: Array
) -> None:
    """`own` and `rewards` are worlds × agents × the parts of a reward. `in_twins` has the twins as its second axis."""
    for part in range(own.shape[2]):
        for scope in range(len(starts) - 1):
            members = order[starts[scope] : starts[scope + 1]]
            for world in range(span.first, span.last):
                for agent in members:
                    lost, twin = 0.0, at(twin_of[at(agent, 0)], 0)
                    for member in members:
                        lost += (
                            own[at(world, 0), at(member, 0), part] - in_twins[at(world, 0), twin, at(member, 0), part]
                        )
                    rewards[at(world, 0), at(agent, 0), part] = lost
