"""Sectors that are polygons in degrees of longitude and latitude. To stay in one piece, one may run past ±180°."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely import Polygon
from shapely.affinity import translate

from rubi_envs.atfmp.geography.routes import OUTSIDE
from rubi_envs.atfmp.model.scenario import Outline
from rubi_envs.jit.decorators import Array

TURNS = (0, -360, 360)
WORLD = shapely.box(-180, -90, 180, 90)
TOP_LEVEL = 660


class Block(NamedTuple):
    """The airspace over a valid `polygon`, from the flight level `floor` up to `ceiling`."""

    polygon: Polygon
    floor: float = -np.inf
    ceiling: float = np.inf

    def size(self) -> float:
        """Its area in square degrees at the equator, times its share of the levels that aircraft use."""
        _, south, _, north = self.polygon.bounds
        depth = max(min(self.ceiling, TOP_LEVEL) - max(self.floor, 0), 1) / TOP_LEVEL
        return self.polygon.area * np.cos(np.radians((south + north) / 2)) * depth


class PolygonSectors:
    """Sectors made of `blocks`, given by name. Where two overlap, the smaller wins."""

    def __init__(self, blocks: Mapping[str, list[Block]]) -> None:
        self.names = list(blocks)
        self.outlines = [outline_of(_footprint(parts)) for parts in blocks.values()]
        smallest_first = sorted(enumerate(blocks.values()), key=lambda it: sum(map(Block.size, it[1])))
        self._blocks = [(sector, block) for sector, parts in smallest_first for block in parts]
        shapely.prepare([block.polygon for _, block in self._blocks])

    def locate(self, longitude: Array, latitude: Array, level: Array | None = None) -> Array:
        """The number of each point's sector, or OUTSIDE. A point at a ceiling is below it if no sector is above."""
        order = np.argsort(longitude)
        x, y = longitude[order].astype(np.float64), latitude[order].astype(np.float64)
        z = None if level is None else level[order]
        found, at_ceiling = np.full(len(x), OUTSIDE), np.full(len(x), OUTSIDE)
        for sector, (polygon, floor, ceiling) in self._blocks:
            west, south, east, north = polygon.bounds
            for turn in TURNS:
                first, last = np.searchsorted(x, west - turn), np.searchsorted(x, east - turn, side="right")
                if first == last:
                    continue
                near = first + np.flatnonzero((y[first:last] >= south) & (y[first:last] <= north))
                near = near[found[near] == OUTSIDE]
                if z is not None:
                    near = near[(z[near] >= floor) & (z[near] <= ceiling)]
                inside = near[shapely.intersects_xy(polygon, x[near] + turn, y[near])]
                if z is not None:
                    at_ceiling[inside[(z[inside] == ceiling) & (at_ceiling[inside] == OUTSIDE)]] = sector
                    inside = inside[z[inside] < ceiling]
                found[inside] = sector
        sectors = np.empty_like(found)
        sectors[order] = np.where(found == OUTSIDE, at_ceiling, found)
        return sectors


def unwrapped(polygon: Polygon) -> Polygon:
    """The polygon in one piece, if it jumps over the antimeridian as from 170° to -170°. ValueError if unclear."""
    if not _jumps(shapely.get_coordinates(polygon.exterior)).any():
        return polygon
    # RFC 7946 has edges run the long way round, and outer rings anticlockwise. Many files follow neither rule.
    if polygon.is_valid and polygon.exterior.is_ccw:
        raise ValueError(
            "an edge spans more than 180° of longitude, and could run either way round the world; cut the polygon at "
            "180°, or add a point on the way"
        )
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(polygon)]
    for ring in rings:
        if (jumps := _jumps(ring)).sum():
            raise ValueError("it circles a pole; draw it up to the pole along ±180°")
        ring[1:, 0] -= 360 * np.cumsum(jumps)
        ring[:, 0] -= 360 * np.rint((ring[:, 0].mean() - rings[0][:, 0].mean()) / 360)
    return Polygon(rings[0], rings[1:])


def repaired(polygon: Polygon) -> list[Polygon]:
    """Valid polygons that cover what `polygon` encloses. The lobes of a figure of eight would cancel in its area."""
    if polygon.is_valid:
        return [polygon]
    if parts := _pieces(shapely.make_valid(polygon, method="structure")):
        return parts
    raise ValueError("it encloses no area")


def outline_of(polygons: Iterable[Polygon]) -> Outline:
    """The rings of `polygons`, turned as an Outline has them."""
    rings = [
        (shapely.get_coordinates(ring), place > 0)
        for it in polygons
        for place, ring in enumerate(shapely.get_rings(it))
    ]
    return [ring if is_hole(ring) == hole else ring[::-1] for ring, hole in rings]


def is_hole(ring: Array) -> bool:
    """Whether a ring of an Outline runs clockwise."""
    x, y = (ring - ring[0]).T
    return bool(x[:-1] @ y[1:] < x[1:] @ y[:-1])


def for_geojson(outline: Outline) -> list[Any]:
    """The coordinates of a MultiPolygon that lies within ±180°, and has no edge that could be taken for a jump."""
    polygons = _by_polygon(outline)
    if any(np.abs(ring[:, 0]).max() > 180 or _jumps(ring).any() for ring in outline):
        turned = [translate(Polygon(rings[0], rings[1:]), turn) for rings in polygons for turn in TURNS]
        # A box round one straight route has no area, which would be lost in the cutting.
        solid = [shapely.make_valid(it) if it.area else it.convex_hull.buffer(1e-4) for it in turned]
        parts = [part.segmentize(180) for it in solid for part in _pieces(it.intersection(WORLD))]
        polygons = _by_polygon(outline_of(parts))
    return [[ring.tolist() for ring in rings] for rings in polygons]


def _by_polygon(outline: Outline) -> list[list[Array]]:
    polygons: list[list[Array]] = []
    for ring in outline:
        if polygons and is_hole(ring):
            polygons[-1].append(ring)
        else:
            polygons.append([ring])
    return polygons


def _jumps(ring: Array) -> Array:
    """For each edge, 1 or -1 if it joins the far west and the far east, unless it runs from edge to edge of the map."""
    far = np.abs(ring[:, 0]) > 90
    step = np.diff(ring[:, 0])
    return np.sign(step) * (far[1:] & far[:-1] & (np.abs(step) > 180) & (np.abs(step) < 360))


def _pieces(geometry: shapely.Geometry) -> list[Polygon]:
    return [part for part in shapely.get_parts(shapely.get_parts(geometry)) if part.area]


def _footprint(blocks: list[Block]) -> list[Polygon]:
    """Blocks at several levels lie on each other, so they are merged."""
    polygons = [block.polygon for block in blocks]
    return _pieces(shapely.union_all(polygons)) if len({block[1:] for block in blocks}) > 1 else polygons
