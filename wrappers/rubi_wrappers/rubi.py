"""RUBI: partition agents by their impact on each other's rewards (Curran, Agogino and Tumer, 2014)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from pettingzoo import ParallelEnv
from scipy import sparse

from rubi_envs.adapters.instances import Factory
from rubi_envs.core.errors import whole_number
from rubi_envs.runtime.progress import Progress, silent
from rubi_wrappers.partitioning.clustering import Hierarchy
from rubi_wrappers.partitioning.episodes import Actions, Policy, Prober
from rubi_wrappers.partitioning.partition import Partition
from rubi_wrappers.partitioning.probe import Findings, probe
from rubi_wrappers.partitioning.split import Split
from rubi_wrappers.teams import Teams, team_labels
from rubi_wrappers.wrapper import Wrapper

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class RUBI(Wrapper):
    """Steps as `env` does. `probe` measures impact on copies of it, and `partition` groups the agents by that."""

    def __init__(
        self, env: Any, *, default_action: Any = None, teams: Teams = "all", factory: Factory | None = None
    ) -> None:
        super().__init__(env)
        self._teams = team_labels(self.possible_agents, teams or "all")
        self._prober = Prober(self.unwrapped, default_action, factory)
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
        """Play `iterations` episodes (100 by default) with each agent taken out in turn, and return this wrapper.

        `actions` is None for random ones, a policy from a dict of observations to a dict of actions, or a sequence
        with one joint action for each episode.
        """
        most = None if actions is None or callable(actions) else len(actions)
        iterations = whole_number("iterations", (most or 100) if iterations is None else iterations, 1, most)
        seed, jobs = whole_number("seed", seed, 0), whole_number("jobs", jobs, 1)
        self._findings = probe(self._prober, self._teams, iterations, seed, actions, jobs, progress)
        self._hierarchy = None
        return self.outside

    @property
    def impact(self) -> sparse.csr_array:
        """Algorithm 1's matrix: `impact[r, a]` sums |L_a(real) − L_a(r absent)| over all steps probed."""
        return self._probed().impact

    @property
    def links(self) -> sparse.csr_array:
        """`impact` without its diagonal, constant couplings and noise."""
        return self._probed().links

    def partition(self, *, count: int | None = None, max_size: int | None = None) -> Partition:
        """The reward-independent groups; or `count` groups; or groups of at most `max_size`."""
        return Partition.from_labels(self.possible_agents, *self._tree().cut(count, max_size))

    def picture(self, partition: Partition | None = None) -> "Figure":
        """The impact matrix, reordered so that clusters are blocks, with the groups outlined."""
        from rubi_wrappers.partitioning.picture import draw_impact

        labels = (partition or self.partition()).labels(self.possible_agents)
        return draw_impact(self.impact, self._tree().order(), labels, self.possible_agents)

    def split(
        self, partition: Partition | Sequence[Sequence[str]], policy: Policy | None = None
    ) -> Sequence[ParallelEnv]:
        """Each group as a ParallelEnv of its own, in which the others follow `policy`, or else play the default."""
        partition = partition if isinstance(partition, Partition) else Partition(partition)
        labels = partition.labels(self.possible_agents)
        members = [np.flatnonzero(labels == number) for number in range(len(partition.groups))]
        return Split(self._prober.base, members, self._prober.default_action, policy)

    def _tree(self) -> Hierarchy:
        self._hierarchy = self._hierarchy or Hierarchy(self.links)
        return self._hierarchy

    def _probed(self) -> Findings:
        if self._findings is None:
            raise RuntimeError("there is no impact to go by yet: call probe() first")
        return self._findings
