"""Algorithm 1 with twins that are shared: each lacks at most one agent of a block, who answers for that block."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from rubi_envs.jit.decorators import Array
from rubi_wrappers.partitioning.cues import Cue
from rubi_wrappers.partitioning.episodes import Episode
from rubi_wrappers.partitioning.pooling.trials import Outcomes, Trials

NO_ONE = -1


class Layout(NamedTuple):
    """Who is absent from which twin.

    Attributes:
        labels: Each agent's block.
        absent: Twins × blocks: the number of the agent who answers for that block there, or NO_ONE.
        twin_of: By agent, the twin in which it is measured, or NO_ONE.
        shared: How many twins are shared. Each of the rest lacks one agent, who answers for everyone.
    """

    labels: Array
    absent: Array
    twin_of: Array
    shared: int

    def pools(self) -> Array:
        """Twins × agents."""
        return self.absent[:, self.labels] == np.arange(len(self.labels))


class Clash(NamedTuple):
    """An `agent` who fares differently without two pools, `start` and `end`, that have the same part of its block."""

    agent: int
    start: Array
    end: Array


def deal(labels: Array, sharing: Array, alone: Array, spare: int, rng: np.random.Generator) -> Layout:
    """A random layout.

    Args:
        labels: Each agent's block.
        sharing: The numbers of the agents who share twins.
        alone: Those of the agents who do not.
        spare: How many more twins to share than are needed. Agents are absent from these a second time, in other
            company, which checks that the company makes no difference.
        rng: For dealing.
    """
    sharing = rng.permutation(sharing)
    sharing = sharing[np.argsort(labels[sharing], kind="stable")]
    blocks, sizes = labels[sharing], np.bincount(labels[sharing], minlength=labels.max() + 1)
    places = np.arange(len(sharing)) - np.searchsorted(blocks, blocks)
    shared = sizes.max() + spare if len(sharing) else 0
    twins = rng.permuted(np.tile(np.arange(shared)[:, None], len(sizes)), axis=0)
    absent, twin_of = np.full((shared + len(alone), len(sizes)), NO_ONE), np.full(len(labels), NO_ONE)
    twin_of[sharing], twin_of[alone] = twins[places, blocks], shared + np.arange(len(alone))
    absent[twin_of[sharing], blocks], absent[shared:] = sharing, alone[:, None]
    again = places + sizes[blocks] < shared
    absent[twins[(places + sizes[blocks])[again], blocks[again]], blocks[again]] = sharing[again]
    return Layout(labels, absent, twin_of, shared)


def measure(trials: Trials, cue: Cue, layout: Layout) -> tuple[Episode, list[Clash]]:
    """The episode as if each agent had a twin of its own, which is true of it unless there are clashes."""
    pools, agents = layout.pools(), len(layout.labels)
    outcomes, parts = [], []
    for twins, episode in trials.parts(cue, pools):
        outcomes.append(trials.marked(episode))
        parts.append(_by_agent(episode, twins, layout))
    changes, shifted = (sum(rest, first) for first, *rest in zip(*parts, strict=True))
    played = Outcomes.of(outcomes)
    answering = layout.absent[: layout.shared, layout.labels]
    others = np.where(answering == NO_ONE, NO_ONE, layout.twin_of[answering])
    # The last row, which NO_ONE picks, is the real world.
    marks, pools = np.pad(played.marks, ((0, 1), (0, 0))), np.pad(pools, ((0, 1), (0, 0)))
    wrong = np.abs(marks[: layout.shared] - marks[others, np.arange(agents)]) > played.tolerance
    clashing = np.flatnonzero(wrong.any(axis=0)).tolist()
    clashes = [Clash(it, pools[others[twin := wrong[:, it].argmax(), it]], pools[twin]) for it in clashing]
    return episode._replace(changes=changes, shifted=shifted), clashes


def _by_agent(episode: Episode, twins: Array, layout: Layout) -> tuple[sparse.csr_array, Array]:
    """The changes and shifts in a play of the numbered `twins`, with a row for each step and agent."""
    steps, agents = episode.rewards.shape
    entries = episode.changes.tocoo()
    step, twin = entries.row.astype(np.int64) // len(twins), twins[entries.row % len(twins)]
    source = layout.absent[twin, layout.labels[entries.col]]
    kept = (source != NO_ONE) & (layout.twin_of[source] == twin)
    places = (step * agents + source)[kept], entries.col[kept]
    # Nothing tells who shifted the draws of a shared twin, so its changes count as real, which is safe.
    shifted = np.zeros((steps, agents), bool)
    lone = twins >= layout.shared
    shifted[:, layout.absent[twins[lone], 0]] = episode.shifted.reshape(steps, -1)[:, lone]
    return sparse.csr_array((entries.data[kept], places), (steps * agents, agents)), shifted.ravel()
