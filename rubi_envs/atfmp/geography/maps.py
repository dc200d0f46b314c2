"""How to frame a scenario's sectors on a map."""

from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.model.scenario import Outline, Scenario
from rubi_envs.jit.decorators import Array


class SectorMap(NamedTuple):
    """What to draw, in degrees.

    Attributes:
        outlines: By the sector's number, in the order of drawing.
        low: The longitude and latitude of the frame's south-west corner.
        high: Those of its north-east corner.
        aspect: How much longer a degree of latitude is there than one of longitude.
    """

    outlines: dict[int, Outline]
    low: Array
    high: Array
    aspect: float


def sector_map(scenario: Scenario) -> SectorMap | None:
    """The map of those sectors of `scenario` that have an outline, or None if there are none."""
    known = {number: it for number, name in enumerate(scenario.sectors) if (it := scenario.outlines.get(name))}
    if not known:
        return None
    # The map's seam goes opposite the sectors, so that one that was cut at 180° is drawn whole.
    longitudes = np.radians([outline[0][:, 0].mean() for outline in known.values()])
    middle = np.angle(np.exp(1j * longitudes).sum(), deg=True)
    # Small sectors lie on top, as they do for flights.
    order = sorted(known, key=lambda number: -sum(np.ptp(ring, axis=0).prod() for ring in known[number]))
    outlines = {
        number: [ring - (360 * np.rint((ring[:, 0].mean() - middle) / 360), 0) for ring in known[number]]
        for number in order
    }
    rings = [ring for outline in outlines.values() for ring in outline]
    # A few ocean sectors would dwarf the busy ones.
    low, high = np.percentile([ring.mean(axis=0) for ring in rings], (3, 97), axis=0)
    margin = (high - low) / 15 + np.median([np.ptp(ring, axis=0) for ring in rings], axis=0) + 0.1
    return SectorMap(outlines, low - margin, high + margin, 1 / max(np.cos(np.radians(low[1] + high[1]) / 2), 0.2))
