"""Cutting agents into groups by any similarity."""

import heapq
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.jit.decorators import Array
from rubi_wrappers.partitioning.linkage import Merges, average_linkage


class Hierarchy:
    """The average-linkage tree of `similarity` plus its transpose. A leaf may stand for `sizes` agents."""

    def __init__(self, similarity: sparse.sparray, sizes: Array | None = None) -> None:
        self._similarity = sparse.csr_array(similarity)
        self.leaves = self._similarity.shape[0]
        self._sizes = np.ones(self.leaves, np.int64) if sizes is None else sizes.astype(np.int64)
        self.components, self._component = connected_components(self._similarity, directed=False)

    @cached_property
    def merges(self) -> Merges:
        both = (self._similarity + self._similarity.T).tocsr()
        columns, values = both.indices.astype(np.int32, copy=False), both.data.astype(np.float64, copy=False)
        return average_linkage(both.indptr.astype(np.int64), columns, values, self._sizes)

    def cut(self, count: int | None = None, max_size: int | None = None) -> tuple[Array, bool]:
        """Each leaf's group, and whether no link runs between groups. With neither limit, the components."""
        if count is not None and max_size is not None:
            raise InputError("give count or max_size, not both")
        if max_size is not None:
            kept = self._merged_sizes() <= whole_number("max_size", max_size, 1)
        elif count is None:
            return self._component, True
        elif whole_number("count", count, 1, self.leaves) <= self.components:
            return self._packed(count), True
        else:
            kept = np.ones(len(self.merges.children), bool)
            kept[np.argsort(-self._levels(), kind="stable")[self.components - count :]] = False
        return self._labels(kept), bool(kept.all())

    def order(self) -> Array:
        """The leaves from left to right, large components first, so that every cluster is one run."""
        children = self.merges.children.tolist()
        sizes = np.r_[self._sizes, self._merged_sizes()]
        roots = np.setdiff1d(np.arange(len(sizes)), self.merges.children)
        pending, order = roots[np.argsort(sizes[roots], kind="stable")].tolist(), []
        while pending:
            cluster = pending.pop()
            if cluster < self.leaves:
                order.append(cluster)
            else:
                pending += children[cluster - self.leaves]
        return np.array(order)

    def _merged_sizes(self) -> Array:
        sizes = self._sizes.tolist()
        for first, second in self.merges.children.tolist():
            sizes.append(sizes[first] + sizes[second])
        return np.array(sizes[self.leaves :])

    def _levels(self) -> Array:
        """The merges' similarities, with none above its children's, as rounding could make it."""
        levels = [np.inf] * self.leaves
        for (first, second), similarity in zip(self.merges.children.tolist(), self.merges.similarity, strict=True):
            levels.append(min(similarity, levels[first], levels[second]))
        return np.array(levels[self.leaves :])

    def _labels(self, kept: Array) -> Array:
        labels = np.arange(self.leaves + len(kept))
        for merge in np.flatnonzero(kept)[::-1]:
            labels[self.merges.children[merge]] = labels[self.leaves + merge]
        return labels[: self.leaves]

    def _packed(self, count: int) -> Array:
        """Whole components in `count` groups, largest first into the emptiest."""
        sizes = np.bincount(self._component, self._sizes)
        groups, group_of = [(0.0, group) for group in range(count)], np.empty(self.components, np.int64)
        for component in np.argsort(-sizes, kind="stable"):
            filled, group = groups[0]
            group_of[component] = group
            heapq.heapreplace(groups, (filled + sizes[component], group))
        return group_of[self._component]
