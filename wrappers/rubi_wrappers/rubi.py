"""RUBI: partition agents by their impact on each other's rewards (Curran, Agogino and Tumer, 2014)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from pettingzoo import ParallelEnv
from scipy import sparse

from rubi_envs.adapters.instances import Factory, discard
from rubi_envs.core.agents import default_actions
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.core.hooks import RewardChangesHook
from rubi_envs.core.policy import Policy
from rubi_envs.core.twins import MAX_TWINS, reacts
from rubi_envs.runtime.progress import Progress, silent
from rubi_wrappers.hooks import usable_hook
from rubi_wrappers.partitioning.clustering import Hierarchy
from rubi_wrappers.partitioning.cues import Actions
from rubi_wrappers.partitioning.episodes import Prober
from rubi_wrappers.partitioning.partition import Partition
from rubi_wrappers.partitioning.probe import Findings, Probe
from rubi_wrappers.partitioning.split import Split
from rubi_wrappers.teams import Teams, team_labels
from rubi_wrappers.wrapper import Wrapper

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class RUBI(Wrapper):
    """Groups agents by their impact on each other's rewards. It steps as `env` does, and probes copies of it.

    Args:
        env: A batch or a PettingZoo environment.
        default_action: What an absent agent does, as in DifferenceRewards.
        teams: Who works together. A probe is refused if teammates always get the same reward.
        policy: A policy that plays the probes, and by which teammates react in twins. With "replay" they never react.
        factory: A function that makes the environment, if copies of it will not do.
    """

    def __init__(
        self,
        env: Any,
        *,
        default_action: Any = None,
        teams: Teams = "all",
        policy: Policy | str | None = None,
        factory: Factory | None = None,
    ) -> None:
        super().__init__(env)
        self._teams = team_labels(self.possible_agents, teams or "all")
        self._given_default, self._policy = default_action, policy
        if not usable_hook(env, RewardChangesHook, default_action, policy):
            default_actions(env, default_action)
        env.keep_factory(factory)
        self._findings: Findings | None = None
        self._hierarchy: Hierarchy | None = None

    def probe(
        self,
        iterations: int | None = None,
        seed: int = 0,
        *,
        actions: Actions = None,
        jobs: int = 1,
        progress: Progress = silent,
    ) -> Any:
        """Play episodes, measure how each agent's absence changes each reward, and return this wrapper.

        In a large team, agents that leave each other alone are found first, and then share their twins.

        Args:
            iterations: How many episodes: 100 by default, or one for each of `actions`.
            seed: The same seed gives the same result.
            actions: None for random ones; a policy, by which teammates also react in twins; or a sequence with one
                joint action for each episode.
            jobs: How many processes to work in.
            progress: Called with the name of a stage, and the fraction of it that is done.
        """
        if reacts(self._policy):
            if actions is not None and actions is not self._policy:
                raise InputError("this RUBI probes with its policy=, so it takes no other actions=")
            actions = self._policy
        most = None if actions is None or callable(actions) else len(actions)
        iterations = whole_number("iterations", (most or 100) if iterations is None else iterations, 1, most)
        seed, jobs = whole_number("seed", seed, 0), whole_number("jobs", jobs, 1)
        reacting = self._policy is None and callable(actions) and self._needs_twins_to_react()
        prober = Prober(self.env, self._given_default, actions if reacting else self._policy)
        try:
            self._findings = Probe(prober, self._teams, iterations, seed, actions, jobs, progress).run()
        finally:
            discard(prober.base)
        self._hierarchy = None
        return self.outside

    @property
    def impact(self) -> sparse.csr_array:
        """Algorithm 1's matrix: `impact[r, a]` sums |L_a(real) − L_a(r absent)| over all steps probed."""
        return self._probed().impact

    @property
    def links(self) -> sparse.csr_array:
        """`impact` without its diagonal, constant couplings and noise, and with links from informers."""
        return self._probed().links

    def partition(self, *, count: int | None = None, max_size: int | None = None) -> Partition:
        """Group the agents by `links`. By default, into the groups that have no link between them.

        The partition is marked `independent` if it cuts no link, and new links had stopped appearing in the probe.

        Args:
            count: Make this many groups.
            max_size: Or make groups of at most this many agents.
        """
        labels, cuts_nothing = self._tree().cut(count, max_size)
        complete = self._probed().complete or not np.ptp(labels)
        return Partition.from_labels(self.possible_agents, labels, bool(cuts_nothing and complete))

    def picture(self, partition: Partition | None = None) -> "Figure":
        """The impact matrix, reordered so that clusters are blocks, with the groups of `partition` outlined."""
        from rubi_wrappers.partitioning.picture import draw_impact

        labels = (partition or self.partition()).labels(self.possible_agents)
        return draw_impact(self.impact, self._tree().order(), labels, self.possible_agents)

    def split(
        self, partition: Partition | Sequence[Sequence[str]], policy: Policy | None = None
    ) -> Sequence[ParallelEnv]:
        """Each group as a ParallelEnv of its own, with the environment's own rewards.

        Args:
            partition: A Partition, or lists of names.
            policy: What the agents outside a group do. By default, they play the default action.
        """
        partition = partition if isinstance(partition, Partition) else Partition(partition)
        labels = partition.labels(self.possible_agents)
        members = [np.flatnonzero(labels == number) for number in range(len(partition.groups))]
        return Split(self.env, members, self._given_default, policy)

    def _needs_twins_to_react(self) -> bool:
        """A hook cannot follow a policy, so it gives way to twins where agents can signal and twins can be had."""
        if not self.env.hook(RewardChangesHook):
            return True
        knows_default = self._given_default is not None or self.default_action is not None
        return self.can_signal and knows_default and len(self._teams) <= MAX_TWINS

    def _tree(self) -> Hierarchy:
        self._hierarchy = self._hierarchy or Hierarchy(self.links)
        return self._hierarchy

    def _probed(self) -> Findings:
        if self._findings is None:
            raise RuntimeError("there is no impact to go by yet: call probe() first")
        return self._findings
