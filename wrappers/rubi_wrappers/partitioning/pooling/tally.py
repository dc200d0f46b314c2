"""Group testing: which block changes an agent's reward, given the pools that did."""

import numpy as np
from scipy import sparse

from rubi_envs.jit.decorators import Array
from rubi_wrappers.partitioning.pooling.blocks import Blocks

CANCELLED = 0.1
"""The chance that is allowed for a pool to hide the effect of a block in it."""
ODDS = 200
"""Against blaming an innocent block for one agent's changes. That would only make a block larger than it need be."""
AGENTS_AT_ONCE = 500


class Tally:
    """Weighs the rounds played in one episode. A **round** deals all the blocks at random into pools.

    Args:
        blocks: As they are dealt. Those found to affect each other are joined.
        agents: The numbers of those whose changes are to be explained.
    """

    def __init__(self, blocks: Blocks, agents: Array) -> None:
        self._blocks, self.agents = blocks, agents
        self._leaders, self._suspects = blocks.leaders, blocks.sizes > 0
        self._rounds: list[tuple[Array, Array]] = []

    def add(self, members: Array, changed: Array) -> None:
        """Count some rounds, given as rounds × pools × blocks, and whom they `changed`, as rounds × pools × agents."""
        self._rounds.append((members, changed[:, :, self.agents]))

    def blame(self) -> tuple[Array, Array]:
        """Join each agent with the blocks that the rounds convict.

        Returns:
            The agents of whom further rounds may tell more, and for each about how many more blocks affect it.
        """
        enough = np.log(ODDS * self._suspects.sum())
        # A conviction explains some pools, and what the rest show may then be enough for another.
        while True:
            weights, causes = zip(*(self._weigh(*it) for it in self._rounds), strict=True)
            suspects, scores = self._likeliest(np.concatenate(weights))
            if not (convicted := scores > enough).any():
                undecided = (scores > -1) & (sum(causes) > 0)
                return self.agents[undecided], causes[-1][undecided]
            self._blocks.join(self.agents[convicted], self._leaders[suspects[convicted]])

    def _weigh(self, members: Array, changed: Array) -> tuple[Array, Array]:
        """For each pool and agent, the log-likelihood ratio that a block in it is a cause; and each agent's causes."""
        rounds, pools, dealt = members.shape
        joined = sparse.csr_array((np.ones(dealt), (np.arange(dealt), self._blocks.labels[self._leaders])))
        # A pool with part of the agent's own block tells nothing.
        blind = (members.reshape(-1, dealt) @ joined > 0)[:, self._blocks.labels[self.agents]].reshape(changed.shape)
        hit = changed & ~blind
        hits, blinds = hit.sum(axis=1, keepdims=True), blind.sum(axis=1, keepdims=True)
        # A cause is in a pool that changed the agent, or in a blind one, which is certain if none did.
        ratios = np.where(blind, np.where(hits, 1, pools / blinds), hit * (pools - blinds) / np.maximum(hits, 1))
        weights = np.log((1 - CANCELLED) * ratios + CANCELLED, dtype=np.float32).reshape(rounds * pools, -1)
        return weights, -pools * np.log1p(-hit.sum(axis=(0, 1)) / ((~blind).sum(axis=(0, 1)) + 0.5))

    def _likeliest(self, weights: Array) -> tuple[Array, Array]:
        """For each agent, the block outside its own whose pools have the most weight, and that weight."""
        members = np.concatenate([it.reshape(-1, len(self._leaders)) for it, _ in self._rounds], dtype=np.float32)
        labels, parts = self._blocks.labels, []
        for first in range(0, len(self.agents), AGENTS_AT_ONCE):
            some = slice(first, first + AGENTS_AT_ONCE)
            outside = self._suspects & (labels[self._leaders] != labels[self.agents[some], None])
            scores = np.where(outside, weights[:, some].T @ members, -np.inf)
            parts.append((scores.argmax(axis=1), scores.max(axis=1)))
        suspects, scores = map(np.concatenate, zip(*parts, strict=True))
        return suspects, scores
