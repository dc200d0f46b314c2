"""Showing a round of air traffic."""

import numpy as np

from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.jit.decorators import Array

Colour = tuple[int, int, int]
HEIGHT, WIDTH = 480, 720
EMPTY, FULL, OVERLOADED = (13, 22, 43), (96, 190, 235), (255, 84, 64)


def summary(airspace: Airspace, delays: Array, rounds_left: int) -> str:
    """One line on the flights' `delays` in `airspace`, with so many `rounds_left`."""
    return (
        f"{len(delays):,} flights, {np.count_nonzero(delays):,} delayed; delay {delays.sum():,} min; "
        f"overload {airspace.overload(delays).sum():,}; rounds left {rounds_left}"
    )


def load_chart(airspace: Airspace, delays: Array) -> Array:
    """Sectors down, time across: brighter as a sector of `airspace` fills under `delays`, and red if overloaded."""
    occupancy, capacity = airspace.load(delays)
    crossings = airspace.scenario.crossings
    minutes = max(int(crossings.leave.max() - crossings.enter.min() + delays.max()), 1)
    return load_colours(occupancy[:, :minutes], capacity[:, :minutes], WIDTH, HEIGHT)


def load_colours(occupancy: Array, capacity: Array, width: int, height: int) -> Array:
    """The chart of `occupancy` against `capacity`, both sectors × minutes, in `width` × `height` pixels."""
    fullness = pooled(np.where(occupancy > capacity, 2, occupancy / np.maximum(capacity, 1)), width, height)
    return np.where(fullness[..., None] > 1, np.array(OVERLOADED, np.uint8), blend(EMPTY, FULL, fullness**2))


def pooled(values: Array, width: int, height: int) -> Array:
    """`values` in `width` × `height` pixels. Each shows the highest that it covers, so that no overload is hidden."""
    for axis, pixels in enumerate((height, width)):
        values = np.maximum.reduceat(values, np.arange(pixels) * values.shape[axis] // pixels, axis=axis)
    return values


def blend(start: Colour, end: Colour, fractions: Array) -> Array:
    """The colours at these `fractions` of the way from `start` to `end`, as bytes along a new last axis."""
    return (start + np.minimum(fractions, 1)[..., None] * np.subtract(end, start)).astype(np.uint8)
