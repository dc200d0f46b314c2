"""Playing an episode with a pool of agents absent from each twin."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.jobs import map_in_processes
from rubi_wrappers.partitioning.cues import Cue
from rubi_wrappers.partitioning.episodes import Episode, Prober

MOST_AT_ONCE = 250_000
"""Twins × agents that a process holds. Further twins wait for the episode to be played again."""


class Outcomes(NamedTuple):
    """What became of each agent in each twin.

    Attributes:
        marks: Twins × agents: one number that stands for all the changes in an episode, and is 0 if there were none.
        tolerance: How far apart the marks of the same changes may be.
        shifted: By twin, whether it drew other random numbers than the real world.
    """

    marks: Array
    tolerance: float
    shifted: Array

    @staticmethod
    def of(episodes: list["Outcomes"]) -> "Outcomes":
        """The outcomes of all the twins of several plays of one episode."""
        marks, tolerances, shifted = zip(*episodes, strict=True)
        return Outcomes(np.concatenate(marks), max(tolerances), np.concatenate(shifted))


class Trials(NamedTuple):
    """Plays pools with `prober`. With `sights`, an agent counts as changed if it sees something else."""

    prober: Prober
    sights: bool = False

    def parts(self, cue: Cue, pools: Array, jobs: int = 1) -> Iterator[tuple[Array, Episode]]:
        """Plays of the episode, each with the numbers of the `pools` that its twins lacked."""
        count = min(max(-(-pools.size // MOST_AT_ONCE), jobs), len(pools))
        cue, numbers = self.prober.repeatable(cue) if count > 1 else cue, np.array_split(np.arange(len(pools)), count)
        calls = ((cue, pools[it], self.sights) for it in numbers)
        return zip(numbers, map_in_processes(self.prober.play, calls, jobs), strict=True)

    def outcomes(self, cue: Cue, pools: Array, jobs: int = 1) -> Outcomes:
        """The outcome of each of the `pools`. An empty one needs no twin."""
        marks, shifted, filled = np.zeros(pools.shape), np.zeros(len(pools), bool), pools.any(axis=1)
        if not filled.any():
            return Outcomes(marks, 0, shifted)
        played = Outcomes.of([self.marked(episode) for _, episode in self.parts(cue, pools[filled], jobs)])
        marks[filled], shifted[filled] = played.marks, played.shifted
        return Outcomes(marks, played.tolerance, shifted)

    def marked(self, episode: Episode) -> Outcomes:
        """The outcomes in one play."""
        steps, agents = episode.rewards.shape
        twins, changes = len(episode.shifted) // steps, episode.changes.tocoo()
        rounding = 0 if self.sights else episode.rounding()
        # Pools may leave an agent in a state that the environment never meets, and where its reward is not a number.
        values = np.nan_to_num(changes.data, nan=1e99, posinf=1e99, neginf=-1e99)
        # Uneven weights keep a loss in one step from cancelling a gain in another.
        weights = np.random.default_rng(0).uniform(1, 2, (steps,))[changes.row // twins] * (np.abs(values) > rounding)
        marks = np.bincount(changes.row % twins * agents + changes.col, values * weights, twins * agents)
        return Outcomes(marks.reshape(twins, agents), 4 * steps * rounding, episode.shifted[-twins:])
