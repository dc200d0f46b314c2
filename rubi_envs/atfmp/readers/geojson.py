"""Sectors as GeoJSON polygons."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape

from rubi_envs.atfmp.geography.routes import OUTSIDE
from rubi_envs.atfmp.model.scenario import Outline
from rubi_envs.core.errors import InputError
from rubi_envs.files.documents import read_json
from rubi_envs.jit.decorators import Array

NAME_PROPERTIES = ("label", "name", "sector", "designator", "ident", "id")


class GeoJSONSectors:
    """The polygons of a file. Features with the same name are one sector; where two overlap, the smaller wins."""

    def __init__(self, path: Path) -> None:
        document = read_json(path)
        kind = document.get("type") if isinstance(document, dict) else None
        features = (
            [document] if kind == "Feature" else document.get("features") if kind == "FeatureCollection" else None
        )
        if not isinstance(features, list) or not all(isinstance(feature, dict) for feature in features):
            raise InputError(f"{path}: is not a GeoJSON FeatureCollection")
        polygons: dict[str, list[shapely.Polygon]] = {}
        for number, (name, feature) in enumerate(zip(_names(features), features, strict=True), 1):
            polygons.setdefault(name, []).extend(_polygons(feature, f"{path}, feature {number} ({name!r})"))
        self.names = list(polygons)
        self.outlines = [[shapely.get_coordinates(part.exterior) for part in parts] for parts in polygons.values()]
        self._polygons = list(polygons.values())

    def locate(self, longitude: Array, latitude: Array) -> Array:
        order = np.argsort(longitude)
        x, y = longitude[order].astype(np.float64), latitude[order].astype(np.float64)
        found = np.full(len(x), OUTSIDE)
        for sector in np.argsort([_area(parts) for parts in self._polygons], kind="stable"):
            for polygon in self._polygons[sector]:
                shapely.prepare(polygon)
                west, south, east, north = polygon.bounds
                # A file may carry on past ±180° to keep a polygon in one piece.
                for turn in (0, -360, 360):
                    first, last = np.searchsorted(x, west - turn), np.searchsorted(x, east - turn, side="right")
                    band = slice(first, last)
                    near = first + np.flatnonzero((y[band] >= south) & (y[band] <= north) & (found[band] == OUTSIDE))
                    found[near[shapely.intersects_xy(polygon, x[near] + turn, y[near])]] = sector
        sectors = np.empty_like(found)
        sectors[order] = found
        return sectors


def write_outlines(outlines: Mapping[str, Outline], path: Path) -> None:
    features = [
        {
            "type": "Feature",
            "properties": {"name": name},
            "geometry": {"type": "MultiPolygon", "coordinates": [[ring.tolist()] for ring in rings]},
        }
        for name, rings in outlines.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def _names(features: list[dict[str, Any]]) -> list[str]:
    """The first naming property that every feature has; else the features' numbers."""
    described = []
    for feature in features:
        properties = feature.get("properties")
        given = properties.items() if isinstance(properties, dict) else ()
        described.append({"id": feature.get("id")} | {key.lower(): value for key, value in given})
    for key in NAME_PROPERTIES:
        names = ["" if properties.get(key) is None else str(properties[key]).strip() for properties in described]
        if all(names):
            return names
    return [f"S{number:03}" for number in range(len(features))]


def _polygons(feature: dict[str, Any], where: str) -> list[shapely.Polygon]:
    geometry = feature.get("geometry")
    kind = geometry.get("type") if isinstance(geometry, dict) else None
    if kind not in ("Polygon", "MultiPolygon"):
        raise InputError(f"{where}: a sector must be a Polygon or MultiPolygon, not {kind}")
    try:
        polygons = shapely.get_parts(shape(geometry))
    except (ValueError, TypeError, LookupError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{where}: the coordinates are not a polygon: {error}") from None
    points = shapely.get_coordinates(polygons)
    if not len(points) or not (np.abs(points) <= (360, 90)).all():
        raise InputError(f"{where}: the coordinates must be degrees, longitude first, then latitude")
    return list(polygons)


def _area(polygons: list[shapely.Polygon]) -> float:
    """In square degrees at the equator."""
    return sum(part.area * np.cos(np.radians((part.bounds[1] + part.bounds[3]) / 2)) for part in polygons)
