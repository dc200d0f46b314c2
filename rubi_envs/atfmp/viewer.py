"""Showing a round of air traffic."""

import numpy as np

from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.jit.decorators import Array

HEIGHT, WIDTH = 480, 720
EMPTY, FULL, OVERLOADED = (13, 22, 43), (96, 190, 235), (255, 84, 64)


def summary(airspace: Airspace, delays: Array, rounds_left: int) -> str:
    return (
        f"{len(delays):,} flights, {np.count_nonzero(delays):,} delayed; delay {delays.sum():,} min; "
        f"overload {airspace.overload(delays).sum():,}; rounds left {rounds_left}"
    )


def load_chart(airspace: Airspace, delays: Array) -> Array:
    """Sectors down, time across: brighter as a sector fills, and red where it is overloaded."""
    occupancy, capacity = airspace.load(delays)
    crossings = airspace.scenario.crossings
    minutes = max(int(crossings.leave.max() - crossings.enter.min() + delays.max()), 1)
    occupancy, capacity = occupancy[:, :minutes], capacity[:, :minutes]
    fullness = np.where(occupancy > capacity, 2, occupancy / np.maximum(capacity, 1))
    # A pixel shows the worst cell that it covers, so that no overload is hidden.
    for axis, pixels in enumerate((HEIGHT, WIDTH)):
        fullness = np.maximum.reduceat(fullness, np.arange(pixels) * fullness.shape[axis] // pixels, axis=axis)
    shade = fullness[..., None]
    return np.where(shade > 1, OVERLOADED, EMPTY + shade**2 * np.subtract(FULL, EMPTY)).astype(np.uint8)
