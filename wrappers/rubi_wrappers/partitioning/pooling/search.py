"""Finding blocks such that, in every episode of a probe, no pool of them changes anyone outside it."""

from collections.abc import Sequence

import numpy as np

from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.progress import Progress
from rubi_wrappers.partitioning.cues import Cue
from rubi_wrappers.partitioning.pooling.blocks import Blocks, TooLinked
from rubi_wrappers.partitioning.pooling.tally import Tally
from rubi_wrappers.partitioning.pooling.trials import Outcomes, Trials

POOLS = 4
"""In each round of a screen."""
TWINS_A_PLAY, MOST_PLAYS = 24, 6
"""Of further rounds, each time that an episode fails its screen."""
USUAL_ROUNDS = 10
"""It takes about so many to convict a block. With few blocks, a twin for each is cheaper."""
MOST_CAUSES = 8
"""An agent that more blocks affect is changed by nearly every pool, so blocks are then taken out one at a time."""
FIRST_SINGLES, MOST_SINGLES = 8, 64


class Search:
    """Joins `blocks` until they hold, and raises TooLinked if that does not pay.

    Args:
        trials: Plays the pools.
        blocks: To start from.
        budget: How many plays of an instance the search may take.
        rng: For dealing the pools.
        jobs: How many processes to work in.
    """

    def __init__(self, trials: Trials, blocks: Blocks, budget: float, rng: np.random.Generator, jobs: int) -> None:
        self.trials, self.blocks, self._budget, self._rng, self._jobs = trials, blocks, budget, rng, jobs
        self.shifted = False
        """Whether any twin has drawn other random numbers than the real world."""
        self.noisy = False
        """Whether such a twin, with only one block absent, has changed a tenth of the agents."""

    def run(self, cues: Sequence[Cue], progress: Progress) -> None:
        """Screen each episode until it passes. A pass stands, since joining blocks only takes tests away."""
        # Where everyone affects everyone, this is all that the search costs.
        self._take_out_singly(cues[0], self._rng.permutation(np.flatnonzero(self.blocks.sources))[:FIRST_SINGLES])
        pending, passed, traces = list(cues), 0, 1
        while pending:
            failed = []
            for cue in pending:
                if self._passes(cue, traces):
                    passed += 1
                else:
                    failed.append(cue)
                progress("Finding groups", passed / len(cues))
            pending, traces = failed, traces * 4

    def trace(self, cue: Cue, agent: int, start: Array, end: Array) -> None:
        """Join `agent` with someone who affects it, given two pools, as masks, that do not do the same to it.

        On a way from one pool to the other, an agent at a time, some step must change it. So this works even if effects
        cancel, or need several absences at once.
        """
        way = self._rng.permutation(np.flatnonzero(start != end))
        low, high, tolerance = 0, len(way), 0.0
        marks: dict[int, Array] = {}
        while high - low > 1 or not marks:
            stops = np.unique(np.linspace(low, high, POOLS + 1).astype(int)).tolist()
            new = [stop for stop in stops if stop not in marks]
            outcomes = self._play(cue, np.array([start ^ np.isin(np.arange(len(start)), way[:it]) for it in new]))
            marks, tolerance = marks | dict(zip(new, outcomes.marks, strict=True)), outcomes.tolerance
            place = int(np.abs(np.diff([marks[stop][agent] for stop in stops])).argmax())
            low, high = stops[place : place + 2]
        # Those who are absent themselves show nothing of use.
        absent = start ^ np.isin(np.arange(len(start)), way[:low])
        present = ~np.isin(self.blocks.labels, self.blocks.labels[absent])
        affected = np.r_[agent, np.flatnonzero((np.abs(marks[high] - marks[low]) > tolerance) & present)]
        self.blocks.join(affected, np.full(len(affected), way[low]))

    def _passes(self, cue: Cue, traces: int) -> bool:
        """Screen an episode, and join blocks that it shows to be linked. Return whether no more can be."""
        labels = self.blocks.labels
        members = self._screen(labels.max() + 1)
        changed = self._play_rounds(cue, members, labels)
        if not changed.any():
            return True
        tally = Tally(self.blocks, np.flatnonzero(changed.any(axis=(0, 1))))
        tally.add(members, changed)
        if self._blame(cue, tally, labels):
            return True
        if self.blocks.grown(labels).any():
            return False
        pools, changed = self._pools(members, labels), changed.reshape(-1, len(labels))
        for agent in self._rng.permutation(tally.agents)[:traces].tolist():
            if not self.blocks.grown(labels)[agent]:
                self.trace(cue, agent, np.zeros(len(labels), bool), pools[changed[:, agent].argmax()])
        return False

    def _screen(self, blocks: int) -> Array:
        """Rounds × pools × blocks. Each block has its own number, whose digits are its pools, so any two are parted."""
        rounds = max(1, len(np.base_repr(blocks - 1, POOLS)))
        digits = self._rng.choice(POOLS**rounds, blocks, replace=False) // POOLS ** np.arange(rounds)[:, None] % POOLS
        return digits[:, None] == np.arange(POOLS)[:, None]

    def _blame(self, cue: Cue, tally: Tally, labels: Array) -> bool:
        """Play rounds with the blocks in `labels` until most changes have a known cause. Return whether all have."""
        for plays in range(MOST_PLAYS + 1):
            undecided, causes = tally.blame()
            # The last few cost as much as all the rest, and will be easier once the blocks are larger.
            if len(undecided) <= len(tally.agents) // 4 or plays == MOST_PLAYS:
                break
            if np.median(causes) > MOST_CAUSES:
                self._take_out_in_turn(cue, undecided[causes > MOST_CAUSES])
                break
            pools = max(POOLS, int(2.5 * np.median(causes) + 1.5))
            if len(leaders := self.blocks.leaders[self.blocks.sizes > 0]) <= USUAL_ROUNDS * pools:
                self._take_out_singly(cue, leaders)
                return True
            dealt = self._rng.integers(pools, size=(max(2, TWINS_A_PLAY // pools), 1, labels.max() + 1))
            members = dealt == np.arange(pools)[:, None]
            tally.add(members, self._play_rounds(cue, members, labels))
        return False

    def _take_out_in_turn(self, cue: Cue, crowded: Array) -> None:
        """Find what affects the `crowded` agents. Most links go both ways, so their own blocks are tried first."""
        labels = self.blocks.labels
        leaders = self._rng.permutation(self.blocks.leaders[self.blocks.sizes > 0])
        own = np.isin(labels[leaders], labels[crowded])
        for queue, sampled in ((leaders[own], False), (leaders[~own], True)):
            count = FIRST_SINGLES
            while len(queue := queue[~self.blocks.grown(labels)[queue]]):
                chosen, queue, count = queue[:count], queue[count:], min(2 * count, MOST_SINGLES)
                self._take_out_singly(cue, chosen)
                found = self.blocks.grown(labels)[chosen]
                if not found.any() and len(crowded) > self.blocks.limit:
                    return  # No lone block matters, and yet so many are affected: tracing one will join them all.
                share = np.bincount(self.blocks.labels[chosen]).max() / len(chosen)
                if sampled and len(chosen) >= 32 and share * self.blocks.sources.sum() > 2 * self.blocks.limit:
                    raise TooLinked
            if self.blocks.grown(labels)[crowded].mean() > 0.5:
                return

    def _take_out_singly(self, cue: Cue, agents: Array) -> None:
        """Give the block of each of `agents` a twin of its own, and join it with all whom that changes."""
        labels = self.blocks.labels
        marks, _, shifted = self._play(cue, (labels == labels[agents, None]) & self.blocks.sources)
        self.noisy |= bool((np.count_nonzero(marks[shifted], axis=1) > len(labels) / 10).any())
        twins, affected = marks.nonzero()
        self.blocks.join(agents[twins], affected)

    def _pools(self, members: Array, labels: Array) -> Array:
        return members.reshape(-1, members.shape[2])[:, labels] & self.blocks.sources

    def _play_rounds(self, cue: Cue, members: Array, labels: Array) -> Array:
        """Rounds × pools × agents: whom each pool changes, outside its own blocks."""
        changed = self._play(cue, self._pools(members, labels)).marks != 0
        return changed.reshape(*members.shape[:2], -1) & ~members[:, :, labels]

    def _play(self, cue: Cue, pools: Array) -> Outcomes:
        self._budget -= pools.any(axis=1).sum() + 2
        if self._budget < 0:
            raise TooLinked
        outcomes = self.trials.outcomes(cue, pools, self._jobs)
        self.shifted |= bool(outcomes.shifted.any())
        return outcomes
