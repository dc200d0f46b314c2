"""Blocks: sets of agents that may affect each other, and so must not be absent from the same twin."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rubi_envs.core.twins import MAX_TWINS
from rubi_envs.jit.decorators import Array

LARGEST_SHARE = 0.7
"""A block with more than this share of the agents saves too few twins to be worth the search."""


class TooLinked(Exception):
    """Pools save little or nothing in this environment."""


class Blocks:
    """At first each agent is a block of its own. `sources` says, by agent, whose absence is to be measured."""

    def __init__(self, sources: Array) -> None:
        self.sources, self.labels = sources, np.arange(len(sources))
        self.limit = MAX_TWINS if sources.sum() > MAX_TWINS else LARGEST_SHARE * sources.sum()

    @property
    def sizes(self) -> Array:
        """How many sources each block has."""
        return np.bincount(self.labels, self.sources).astype(np.int64)

    @property
    def leaders(self) -> Array:
        """The first agent of each block."""
        return np.unique(self.labels, return_index=True)[1]

    def join(self, agents: Array, others: Array) -> None:
        """Put each of `agents` in one block with the one at the same place in `others`."""
        count = self.labels.max() + 1
        pairs = sparse.coo_array((np.ones(len(agents)), (self.labels[agents], self.labels[others])), (count, count))
        self.labels = connected_components(pairs, directed=False)[1][self.labels]
        if self.sizes.max() > self.limit:
            raise TooLinked

    def grown(self, earlier: Array) -> Array:
        """By agent, whether its block has grown since the labels were `earlier`."""
        return np.bincount(self.labels)[self.labels] > np.bincount(earlier)[earlier]
