"""Playing a probe's episodes with as few twins as the environment allows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from rubi_envs.core.errors import InputError
from rubi_envs.core.twins import MAX_TWINS
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.jobs import map_in_processes
from rubi_envs.runtime.progress import Progress
from rubi_wrappers.partitioning import noise
from rubi_wrappers.partitioning.cues import Cue
from rubi_wrappers.partitioning.episodes import Episode
from rubi_wrappers.partitioning.pooling.blocks import Blocks, TooLinked
from rubi_wrappers.partitioning.pooling.contrasts import blocks_by_contrast
from rubi_wrappers.partitioning.pooling.search import Search
from rubi_wrappers.partitioning.pooling.shared_twins import Clash, Layout, deal, measure
from rubi_wrappers.partitioning.pooling.trials import Trials

FEWEST_AGENTS, FEWEST_PLAYS = 100, 3_000
"""With fewer agents, or fewer agents × episodes, a twin for each costs little more than the search."""
SPARE_TWINS = 10
FEWEST_SHARING = 32
"""So few of a large team may have a twin each, at about the cost of screening and then sharing them."""


class Player:
    """Gives each episode as Algorithm 1 would. It shares twins once `find_blocks` has succeeded.

    Args:
        trials: Plays the episodes.
        sources: By agent, whether its absence is to be measured.
        seed: For dealing the pools.
        jobs: How many processes to work in.
    """

    def __init__(self, trials: Trials, sources: Array, seed: int, jobs: int) -> None:
        self._trials, self._sources, self._jobs = trials, sources, jobs
        self._rng = np.random.default_rng([seed, 2])
        self._search: Search | None = None
        self.pooled = False
        """Whether any episode was played with shared twins, which do not watch for informers."""
        self.by_contrast = False
        """Whether the blocks were found by statistics, so that weak links between them may have been missed."""

    def find_blocks(self, cues: Sequence[Cue], progress: Progress) -> list[Cue]:
        """Look for blocks in these episodes, unless that would not pay. Return the cues to play them by."""
        prober, count = self._trials.prober, self._sources.sum()
        small = count <= MAX_TWINS and (count < FEWEST_AGENTS or count * len(cues) < FEWEST_PLAYS)
        if prober.hooked or (count <= FEWEST_SHARING if self._trials.sights else small):
            return list(cues)
        cues = [prober.repeatable(cue) for cue in cues]
        # Two thirds of what a twin for each would take. Where that is not to be had, a short probe must not run out.
        budget = count * (len(cues) if count <= MAX_TWINS else max(len(cues), 10)) * 2 / 3
        search = self._search = Search(self._trials, Blocks(self._sources), budget, self._rng, self._jobs)
        with self._falling_back():
            try:
                search.run(cues, progress)
            except TooLinked:
                testable = count <= MAX_TWINS and noise.can_test(count**2, len(cues))
                if self._trials.sights or not search.noisy or testable or len(cues) < noise.FEWEST_EPISODES:
                    raise
                search.blocks = blocks_by_contrast(self._trials, cues, self._rng, self._jobs, progress)
                self.by_contrast = True
        return cues

    def episodes(self, cues: Sequence[Cue]) -> Iterator[Episode]:
        """The episode of each of `cues`."""
        done = 0
        if search := self._search:
            cues = [self._trials.prober.repeatable(cue) for cue in cues]
            with self._falling_back():
                # The layouts follow from the blocks as they are now, however far other processes have run ahead.
                labels, shifted = search.blocks.labels, search.shifted
                layouts = (self._layout(labels, shifted, it) for it in self._rng.integers(2**31, size=len(cues)))
                calls = ((self._trials, *it) for it in zip(cues, layouts, strict=True))
                for cue, (episode, clashes) in zip(cues, map_in_processes(measure, calls, self._jobs), strict=True):
                    if clashes and not self.by_contrast:
                        episode = self._mended(search, cue, labels, clashes)
                    self.pooled, done = True, done + 1
                    yield episode
        yield from self.unshared(cues[done:], np.flatnonzero(self._sources))

    def unshared(self, cues: Sequence[Cue], agents: Array) -> Iterator[Episode]:
        """The episodes, with a twin for each of the numbered `agents`. Other agents' rows may be empty."""
        prober = self._trials.prober
        if not (self.pooled or self._trials.sights):
            return map_in_processes(prober.play, ((cue,) for cue in cues), self._jobs)
        layout = deal(np.zeros(prober.agents, np.int64), agents[:0], agents, 0, self._rng)
        return (it for it, _ in map_in_processes(measure, ((self._trials, cue, layout) for cue in cues), self._jobs))

    def _layout(self, labels: Array, shifted: bool, seed: int) -> Layout:
        sources, rng = np.flatnonzero(self._sources), np.random.default_rng(seed)
        if self.by_contrast:  # Noise would fail any check.
            return deal(labels, sources, sources[:0], 0, rng)
        largest = labels[sources] == np.bincount(labels[sources]).argmax()
        # All who draw from one generator are in one block, and only twins of their own can tell that noise from impact.
        alone = largest & (shifted and largest.sum() > FEWEST_SHARING)
        return deal(labels, sources[~alone], sources[alone], SPARE_TWINS, rng)

    def _mended(self, search: Search, cue: Cue, labels: Array, clashes: list[Clash]) -> Episode:
        """Join the blocks that clash, which had these `labels`, and play the episode again until none do."""
        while True:
            for clash in clashes:
                if not search.blocks.grown(labels)[clash.agent]:
                    search.trace(cue, *clash)
            labels = search.blocks.labels
            layout = self._layout(labels, search.shifted, int(self._rng.integers(2**31)))
            episode, clashes = measure(self._trials, cue, layout)
            if not clashes:
                return episode

    @contextmanager
    def _falling_back(self) -> Iterator[None]:
        """Give up on pools if they do not pay, or if the environment cannot do without so many agents at once."""
        try:
            yield
        except Exception as error:
            search, self._search = self._search, None
            if self._sources.sum() <= MAX_TWINS:
                return  # A fault that is not the pools' doing comes up again.
            if not isinstance(error, TooLinked):
                raise
            raise _too_many(self._trials.prober.agents, bool(search and search.noisy)) from None


def _too_many(agents: int, noisy: bool) -> InputError:
    remedy = "give the environment the hook reward_changes, which needs no twins"
    if noisy:
        return InputError(
            f"RUBI found no small groups among these {agents:,} agents, whose absences shift the random draws: take at "
            f"least {noise.FEWEST_EPISODES} iterations, give each agent a generator of its own, or {remedy}"
        )
    return InputError(
        f"these {agents:,} agents do not fall into groups of at most {MAX_TWINS:,} that leave each other's rewards "
        f"alone, and RUBI needs a twin for each member of the largest: {remedy}"
    )
