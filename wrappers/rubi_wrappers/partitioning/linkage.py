"""Average-linkage clustering of a sparse graph, by nearest-neighbour chains. SciPy's needs all pairs in memory."""

from typing import Any, NamedTuple

import numpy as np

from rubi_envs.jit.decorators import Array, inlined, kernel


class Merges(NamedTuple):
    """Merge k makes cluster `leaves + k` from two earlier ones, at their mean similarity. Components stay apart."""

    children: Array
    similarity: Array


@inlined
def _root(parent: Array, cluster: int) -> int:
    while parent[cluster] != cluster:
        parent[cluster] = parent[parent[cluster]]
        cluster = parent[cluster]
    return cluster


@inlined
def _gather(cluster: int, neighbours: Array, weights: Array, parent: Array, place: Array) -> int:
    """Rewrite a cluster's edges in place, one for each cluster that they now lead to. Return how many there are."""
    count = 0
    for edge in range(len(neighbours)):
        other, weight = _root(parent, neighbours[edge]), weights[edge]
        if other == cluster:
            continue
        if place[other] < count and neighbours[place[other]] == other:
            weights[place[other]] += weight
        else:
            neighbours[count], weights[count], place[other] = other, weight, count
            count += 1
    return count


@kernel
def average_linkage(starts: Array, columns: Array, values: Array, leaf_sizes: Array) -> Merges:
    """Cluster a symmetric CSR matrix, which this overwrites. An entry is the total similarity between two leaves."""
    leaves = len(leaf_sizes)
    neighbours = [columns[starts[leaf] : starts[leaf + 1]] for leaf in range(leaves)]
    weights = [values[starts[leaf] : starts[leaf + 1]] for leaf in range(leaves)]
    size = np.concatenate((leaf_sizes, np.zeros_like(leaf_sizes)))
    parent, place = np.arange(2 * leaves), np.zeros(2 * leaves, np.int64)
    children, similarity = np.empty((leaves, 2), np.int64), np.empty(leaves)
    start = 0
    while start < len(neighbours):
        # Each link in the chain is a cluster, and its similarity to the one before, which only grows.
        chain: list[tuple[Any, float]] = [(start, 0.0)]
        while chain:
            cluster, reached_by = chain[-1]
            if parent[cluster] != cluster:
                chain.pop()
                continue
            count = _gather(cluster, neighbours[cluster], weights[cluster], parent, place)
            neighbours[cluster], weights[cluster] = neighbours[cluster][:count], weights[cluster][:count]
            closeness = weights[cluster] / (size[neighbours[cluster]] * size[cluster])
            if count and closeness.max() > reached_by:
                chain.append((np.int64(neighbours[cluster][closeness.argmax()]), closeness.max()))
                continue
            chain.pop()
            if chain and parent[chain[-1][0]] == chain[-1][0]:
                other, merged = chain.pop()[0], len(neighbours)
                neighbours.append(np.concatenate((neighbours[cluster], neighbours[other])))
                weights.append(np.concatenate((weights[cluster], weights[other])))
                neighbours[cluster] = neighbours[other] = columns[:0]
                weights[cluster] = weights[other] = values[:0]
                parent[cluster] = parent[other] = merged
                size[merged] = size[cluster] + size[other]
                children[merged - leaves] = cluster, other
                similarity[merged - leaves] = reached_by
        start += 1
    return Merges(children[: len(neighbours) - leaves], similarity[: len(neighbours) - leaves])
