"""The paper's domain-based similarity: two aircraft are as alike as the number of sectors that both cross."""

from collections.abc import Sequence

import numpy as np
from rubi_wrappers import Partition
from rubi_wrappers.partitioning.clustering import Hierarchy
from scipy import sparse

from rubi_envs.atfmp import Scenario


class SharedSectors:
    """Partitions by shared sectors. Flights through the same sectors are one leaf, as all pairs take gigabytes.

    Args:
        scenario: The day whose flights are to be grouped.
    """

    def __init__(self, scenario: Scenario) -> None:
        flight, sector, *_ = scenario.crossings
        shape = len(scenario.flights), len(scenario.sectors)
        crosses = sparse.csr_array((np.ones(len(flight), bool), (flight, sector)), shape)
        # A flight with no route is like no other.
        routes = [tuple(sectors) or (-1, number) for number, sectors in enumerate(crosses.tolil().rows)]
        numbers: dict[Sequence[int], int] = {}
        self._route = np.array([numbers.setdefault(route, len(numbers)) for route in routes])
        sizes = np.bincount(self._route)
        by_route = sparse.csr_array((np.ones(len(flight), bool), (self._route[flight], sector)), (len(sizes), shape[1]))
        traffic = sparse.diags_array(sizes.astype(np.float64)) @ by_route
        self._tree = Hierarchy(sparse.triu(traffic @ traffic.T, 1), sizes)

    def partition(self, *, count: int | None = None, max_size: int | None = None) -> Partition:
        """As `RUBI.partition`, except that flights through the same sectors stay together."""
        labels, independent = self._tree.cut(count, max_size)
        return Partition.from_labels(
            [f"flight_{rank}" for rank in range(len(self._route))], labels[self._route], independent
        )
