"""What the ladder's two ways of following twins share: the list of changed rewards, and the hooks' answers from it."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import sparse

from rubi_envs.core.hooks import CHANGE, ListedChanges
from rubi_envs.jit.decorators import Array, inlined, lean_kernel
from rubi_envs.jit.executor import SKIP, Executor, Span


class Tracker(ABC):
    """Follows every agent's twin, in which that agent is removed and the others repeat their effective actions.

    Args:
        executor: The batch's.
        agents: How many agents each world has.
        room: How many changes a world has room for.
    """

    def __init__(self, executor: Executor, agents: int, room: int) -> None:
        self._executor, worlds = executor, executor.worlds
        self.shape = worlds, agents
        self.listed: ListedChanges = executor.put(
            ListedChanges(np.zeros(worlds, np.int64), np.zeros((worlds, room), CHANGE))
        )
        self.ready = False
        """Whether every world has been followed from the start of its episode."""
        self._begun = np.zeros(worlds, bool)

    def begin(self, worlds: Array) -> None:
        """Make the twins of `worlds`, whose episodes have just started, equal to those. Some may be SKIP."""
        self.forget(worlds)
        if not self.ready:
            numbers = self._executor.on_host(worlds)
            self._begun[numbers[numbers != SKIP]] = True
            self.ready = bool(self._begun.all())

    @abstractmethod
    def forget(self, worlds: Array) -> None:
        """Drop what is known of the twins of `worlds`."""

    @abstractmethod
    def follow(self) -> None:
        """Repeat in the twins the step that the real worlds have just taken, and fill in `listed`."""

    def difference_rewards(self, teams: Array, groups: Array) -> Array:
        """Worlds × agents: the changes in each agent's twin, summed over those in both its team and its group."""
        teams, groups = self._executor.numbers(teams), self._executor.numbers(groups)
        if not teams.shape == groups.shape == self.shape[1:]:
            raise ValueError(f"teams and groups must each have a number for every one of the {self.shape[1]} agents")
        totals = self._executor.empty(self.shape)
        self._executor.run(_add_up, self.shape[0], self.listed, teams, groups, totals)
        return totals

    def reward_changes(self) -> sparse.csr_array:
        """The changes as a matrix, with the row `world * agents + absent`."""
        (worlds, agents), (counts, room) = self.shape, map(self._executor.on_host, self.listed)
        owners = np.arange(worlds).repeat(counts)
        changes = room[owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]]
        rows = owners * agents + changes["absent"]
        order = np.argsort(rows * agents + changes["agent"])
        starts = np.bincount(rows + 1, minlength=worlds * agents + 1).cumsum()
        columns = changes["agent"][order].astype(np.int64)
        return sparse.csr_array((changes["loss"][order].astype(np.float64), columns, starts), (worlds * agents, agents))


@inlined
def note_change(changes: Array, count: int, absent: int, agent: int, loss: float) -> int:
    """Add a change to the `count` that are listed, unless its `loss` is 0. Return how many there are then."""
    if loss:
        change = changes[count]
        change.absent, change.agent, change.loss = absent, agent, loss
    return count + (loss != 0)


@lean_kernel
def _add_up(span: Span, listed: ListedChanges, teams: Array, groups: Array, totals: Array) -> None:
    for world in range(span.first, span.last):
        for agent in range(len(teams)):
            totals[world, agent] = 0
        for change in listed.changes[world, : listed.counts[world]]:
            if teams[change.absent] == teams[change.agent] and groups[change.absent] == groups[change.agent]:
                totals[world, change.absent] += change.loss
