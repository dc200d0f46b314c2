"""Sectors and capacities that follow from the traffic itself."""

from fractions import Fraction

import numpy as np

from rubi_envs.atfmp.geography.routes import Routes
from rubi_envs.atfmp.model.rows import Crossings
from rubi_envs.atfmp.model.scenario import Outline
from rubi_envs.jit.decorators import Array, kernel

FLIGHT_MINUTES_PER_SECTOR = 9_000
FEWEST_SECTORS, MOST_SECTORS = 4, 600
SAMPLED_POINTS = 600_000
LEAST_CAPACITY = 5
CAPACITY_FRACTION = 0.8


class EqualLoadSectors:
    """Boxes that hold about equally many flight-minutes, made by cutting the longer side again and again.

    Past MOST_SECTORS the boxes stay and their capacities grow, which keeps a flight's crossings few.

    Args:
        routes: The flights to divide the sky for.
        count: How many sectors to make. By default, one for each FLIGHT_MINUTES_PER_SECTOR.
    """

    def __init__(self, routes: Routes, count: int | None = None) -> None:
        flight_minutes = int(routes.minutes.sum())
        count = count or min(max(flight_minutes // FLIGHT_MINUTES_PER_SECTOR, FEWEST_SECTORS), MOST_SECTORS)
        sample = routes.where(slice(None, None, flight_minutes // SAMPLED_POINTS + 1)).points()
        longitude, latitude = (it[~np.isnan(it)] for it in (sample.longitude, sample.latitude))
        # The map's seam goes opposite the traffic, so that the Pacific is not cut in two.
        self._centre = float(np.rint(np.partition(longitude, len(longitude) // 2)[len(longitude) // 2]))
        points = self._unwrapped(longitude, latitude)
        self.outlines: list[Outline] = []
        self._cuts: list[tuple[float, int, int, int]] = []
        self._root = self._divide(points, count)
        self.names = [f"S{number:03}" for number in range(len(self.outlines))]

    def locate(self, longitude: Array, latitude: Array, level: Array | None = None) -> Array:
        """The number of each point's sector, at any level. The outer boxes have no end, so every point has one."""
        cuts = np.array(self._cuts).reshape(-1, 4)
        return _descend(
            self._unwrapped(longitude, latitude), cuts[:, 0].copy(), cuts[:, 1:].astype(np.int64), self._root
        )

    def _unwrapped(self, longitude: Array, latitude: Array) -> Array:
        east = longitude.astype(np.float64)
        return np.stack([east - 360 * np.rint((east - self._centre) / 360), latitude])

    def _divide(self, points: Array, count: int) -> int:
        """Cut a box into `count` sectors. Return the number of the first cut, or ~sector if there is none."""
        low, high = points.min(axis=1), points.max(axis=1)
        if count > 1 and points.shape[1] >= count:
            width, height = high - low
            # A degree of longitude is about 1 - (latitude / 81)² degrees of latitude long.
            axis = int(height > width * max(1 - ((low[1] + high[1]) / 162) ** 2, 0.1))
            middle = points.shape[1] * (count // 2) // count
            value = np.partition(points[axis], middle)[middle]
            below = points[axis] < value
            if below.any():
                left = self._divide(points.compress(below, axis=1), count // 2)
                right = self._divide(points.compress(~below, axis=1), count - count // 2)
                self._cuts.append((value, axis, left, right))
                return len(self._cuts) - 1
        # The outline hugs the traffic: a box on the coast would otherwise reach far out to sea.
        self.outlines.append([np.array([low, (high[0], low[1]), high, (low[0], high[1]), low]).round(4)])
        return ~(len(self.outlines) - 1)


@kernel
def _descend(points: Array, values: Array, cuts: Array, root: int) -> Array:
    """Follow the cuts, rows of (axis, left, right), down to each point's sector."""
    sectors = np.empty(points.shape[1], np.int64)
    for point in range(len(sectors)):
        node = root
        while node >= 0:
            node = cuts[node, 1] if points[cuts[node, 0], point] < values[node] else cuts[node, 2]
        sectors[point] = ~node
    return sectors


def capacity_from_demand(crossings: Crossings, sectors: int, fraction: float = CAPACITY_FRACTION) -> Array:
    """A `fraction` of each sector's peak demand, rounded up, and at least LEAST_CAPACITY. Shape (sectors,).

    Args:
        crossings: When each flight is in each sector, with no delays.
        sectors: How many sectors there are.
        fraction: The capacity over the peak demand.
    """
    origin = crossings.enter.min()
    change = np.zeros((sectors, crossings.leave.max() - origin + 1), np.int32)
    np.add.at(change, (crossings.sector, crossings.enter - origin), np.int32(1))
    np.add.at(change, (crossings.sector, crossings.leave - origin), np.int32(-1))
    peak = change.cumsum(axis=1, dtype=np.int32).max(axis=1).astype(np.int64)
    # In floating point, 0.55 × 100 rounds up to 56.
    exact = Fraction(fraction).limit_denominator(10**6)
    return np.maximum(-(-peak * exact.numerator // exact.denominator), LEAST_CAPACITY)
