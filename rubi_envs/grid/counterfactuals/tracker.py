"""What the ladder's two ways of following twins share: the list of changed rewards, and the hooks' answers from it."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import sparse

from rubi_envs.jit.decorators import Array, inlined, kernel

CHANGE = np.dtype([("world", np.int32), ("absent", np.int16), ("agent", np.int16), ("loss", np.float64)])
"""In the last step of `world`, `agent` earned `loss` more than it did in the twin without the agent `absent`."""


class Tracker(ABC):
    """Follows every agent's twin, in which that agent is removed and the others repeat their effective actions.

    Args:
        worlds: How many worlds the batch has.
        agents: How many agents each has.
    """

    def __init__(self, worlds: int, agents: int) -> None:
        self.shape = worlds, agents
        self.changes = np.zeros(0, CHANGE)
        self.ready = False
        """Whether every world has been followed from the start of its episode."""
        self._begun = np.zeros(worlds, bool)

    def begin(self, worlds: Array) -> None:
        """Make the twins of the numbered `worlds` equal to those, whose episodes have just started."""
        self.forget(worlds)
        if not self.ready:
            self._begun[worlds] = True
            self.ready = bool(self._begun.all())

    @abstractmethod
    def forget(self, worlds: Array) -> None:
        """Drop what is known of the twins of `worlds`."""

    @abstractmethod
    def follow(self) -> None:
        """Repeat in the twins the step that the real worlds have just taken, and list its `changes`."""

    def difference_rewards(self, teams: Array, groups: Array) -> Array:
        """Worlds × agents: the changes in each agent's twin, summed over those in both its team and its group."""
        teams, groups = np.asarray(teams), np.asarray(groups)
        if not teams.shape == groups.shape == self.shape[1:]:
            raise ValueError(f"teams and groups must each have a number for every one of the {self.shape[1]} agents")
        return _add_up(self.changes, self.shape[0], teams, groups)

    def reward_changes(self) -> sparse.csr_array:
        """The changes as a matrix, with the row `world * agents + absent`."""
        (worlds, agents), changes = self.shape, self.changes
        rows = changes["world"].astype(np.int64) * agents + changes["absent"]
        order = np.argsort(rows * agents + changes["agent"])
        starts = np.bincount(rows + 1, minlength=worlds * agents + 1).cumsum()
        columns = changes["agent"][order].astype(np.int64)
        return sparse.csr_array((changes["loss"][order], columns, starts), (worlds * agents, agents))


@inlined
def note_change(changes: Array, count: int, world: int, absent: int, agent: int, loss: float) -> int:
    """Add a change to the `count` that are listed, unless its `loss` is 0. Return how many there are then."""
    if loss:
        change = changes[count]
        change.world, change.absent, change.agent, change.loss = world, absent, agent, loss
    return count + (loss != 0)


@kernel
def _add_up(changes: Array, worlds: int, teams: Array, groups: Array) -> Array:
    totals = np.zeros((worlds, len(teams)))
    for change in changes:
        if teams[change.absent] == teams[change.agent] and groups[change.absent] == groups[change.agent]:
            totals[change.world, change.absent] += change.loss
    return totals
