"""Hooks: methods by which an environment answers counterfactual questions faster than twins would.

A ParallelEnv is one world, and a Task answers for all its worlds at once. Agents are in the order of `possible_agents`.
"""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from rubi_envs.jit.decorators import Array

CHANGE = np.dtype([("absent", np.int16), ("agent", np.int16), ("loss", np.float32)])
"""In the last step, `agent` earned `loss` more than it did in the twin without the agent `absent`."""


class ListedChanges(NamedTuple):
    """World w has the CHANGE records `changes[w, : counts[w]]`."""

    counts: Array
    changes: Array


@runtime_checkable
class DifferenceRewardsHook(Protocol):
    """Used by DifferenceRewards."""

    def difference_rewards(self, teams: Array, groups: Array) -> Array:
        """Each agent's difference reward for the last step, summed over the agents in both its team and its group.

        Args:
            teams: Each agent's team number.
            groups: Each agent's group number.

        Returns:
            One value for each agent; from a Task, worlds × agents.
        """


@runtime_checkable
class RewardChangesHook(Protocol):
    """Used by RUBI and by counterfactual sharing."""

    def reward_changes(self) -> Any:
        """How the last step's rewards depend on each agent.

        Returns:
            A matrix of agents × agents, which may be sparse. Row r holds the rewards less what they would have been
            without agent r. A Task stacks its worlds' matrices, so that row `world * agents + r` is for agent r.
        """


@runtime_checkable
class ListedChangesHook(Protocol):
    """For a Task with the two hooks above. The wrappers then read these lists in compiled code, on all its threads."""

    def listed_changes(self) -> ListedChanges:
        """The entries of `reward_changes` that are not 0. They hold until the next step."""


@runtime_checkable
class RemoveAgentsHook(Protocol):
    """Used by twins. Without it, an absent agent stays in its twin and plays the default action."""

    def remove_agents(self, agents: Any) -> None:
        """Take agents out of a twin.

        Args:
            agents: For a ParallelEnv, which is asked after each reset, their names. For a Task, which is asked once
                before its first reset, a mask of worlds × agents.
        """


@runtime_checkable
class SitesHook(Protocol):
    """Used by Redistribute, where work goes on at many places at once. A reward is shared by its own site's changes."""

    def count_sites(self) -> int:
        """How many sites a world has."""

    def sites(self) -> Array:
        """The site, from 0, that each agent is at after the last step; from a Task, worlds × agents."""


def implements(env: object, hook: type) -> bool:
    """Whether the class of `env` has `hook`. A wrapper that only forwards one may have changed the rewards."""
    return issubclass(type(env), hook)
