"""Adding up a probe's episodes: the impact, and the part of it that certainly depends on the actions."""

import numpy as np
from scipy import sparse

from rubi_envs.jit.decorators import Array
from rubi_wrappers.partitioning.episodes import Episode


class Evidence:
    """Changes are kept by step, since a coupling may be constant in the actions and still vary over the episode.

    A change is **clean** if its twin drew the same random numbers as the real world. Then it cannot be noise.
    """

    def __init__(self, agents: int) -> None:
        self.agents = agents
        self._sums: list[sparse.csr_array] = []
        self.shifted = sparse.csr_array((agents, agents))
        self._sightings = np.zeros(0, np.int64)
        # The changes that have been the same at every clean sighting of their row: rows, columns and values.
        self._steady = np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0)
        self._rounding = 0.0

    def add(self, episode: Episode) -> None:
        changes = episode.changes
        if episode.shifted.any():
            self.shifted += folded(abs(_rows(changes, episode.shifted)))
            changes = _rows(changes, ~episode.shifted)
        rows = max(changes.shape[0], len(self._sightings))
        clean = np.pad(~episode.shifted, (0, rows - changes.shape[0]))
        self._sightings = np.pad(self._sightings, (0, rows - len(self._sightings)))
        changes = _lengthened(changes, rows)
        self._sums.append(abs(changes))
        # Adding each episode to the whole sum would copy all of that every time.
        while len(self._sums) > 1 and self._sums[-2].nnz < 2 * self._sums[-1].nnz:
            self._merge_last()
        self._rounding = max(self._rounding, episode.rounding())

        row, column, value = self._steady
        kept = ~clean[row] | (np.abs(changes[row, column] - value) <= self._rounding) if len(row) else row.astype(bool)
        first = _rows(changes, clean & (self._sightings == 0)).tocoo()
        self._steady = np.r_[row[kept], first.row], np.r_[column[kept], first.col], np.r_[value[kept], first.data]
        self._sightings += clean

    def _merge_last(self) -> None:
        later, earlier = self._sums.pop(), self._sums.pop()
        self._sums.append(_lengthened(earlier, later.shape[0]) + later)

    @property
    def _clean(self) -> sparse.csr_array:
        while len(self._sums) > 1:
            self._merge_last()
        return self._sums[0]

    def impact(self) -> sparse.csr_array:
        return folded(self._clean) + self.shifted

    def constant_sources(self) -> Array:
        """The numbers of the agents whose absence seems to make a constant difference to another's reward."""
        row, column, _ = self._steady
        return np.unique((row % self.agents)[(self._sightings[row] > 1) & (row % self.agents != column)])

    def challenge(self, episode: Episode, agents: list[int]) -> None:
        """Keep as constant only those changes by `agents` that `episode`, in which they did nothing, shows again."""
        row, column, value = self._steady
        seen = np.flatnonzero(row < len(episode.shifted))
        confirmed = np.zeros(len(row), bool)
        if len(seen):
            again = np.abs(episode.changes[row[seen], column[seen]] - value[seen]) <= self._rounding
            confirmed[seen] = again & ~episode.shifted[row[seen]]
        # An episode that ended sooner says nothing of later steps, unless it says nothing at all of that pair.
        pair = row % self.agents * self.agents + column
        beyond = (row >= len(episode.shifted)) & np.isin(pair, pair[confirmed])
        kept = confirmed | beyond | ~np.isin(row % self.agents, agents)
        self._steady = row[kept], column[kept], value[kept]

    def certain(self, may_be_constant: bool) -> sparse.csr_array:
        """Which pairs have a clean change, other than one that `may_be_constant` and was the same more than once."""
        changed = self._clean > self._rounding
        row, column, _ = self._steady
        again = (self._sightings[row] > 1) & may_be_constant
        if again.any():
            changed = changed > sparse.csr_array((again[again], (row[again], column[again])), self._clean.shape)
        return folded(changed)


def folded(by_step: sparse.csr_array) -> sparse.csr_array:
    """Agents × agents: the sum over the steps."""
    agents = by_step.shape[1]
    if by_step.shape[0] == agents:
        return by_step
    entries = by_step.tocoo()
    return sparse.csr_array((entries.data, (entries.row % agents, entries.col)), (agents, agents))


def _lengthened(matrix: sparse.csr_array, rows: int) -> sparse.csr_array:
    starts = np.pad(matrix.indptr, (0, rows - matrix.shape[0]), "edge")
    return sparse.csr_array((matrix.data, matrix.indices, starts), (rows, matrix.shape[1]))


def _rows(matrix: sparse.csr_array, keep: Array) -> sparse.csr_array:
    """The matrix with its other rows emptied."""
    return (
        sparse.diags_array(keep.astype(np.float64), format="csr") @ matrix
        if keep.any()
        else sparse.csr_array(matrix.shape)
    )
