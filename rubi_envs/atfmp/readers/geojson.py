"""Sectors as GeoJSON polygons."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.geometry import shape

from rubi_envs.atfmp.geography.polygons import Block, PolygonSectors, for_geojson, outline_of, repaired, unwrapped
from rubi_envs.atfmp.model.scenario import Outline
from rubi_envs.atfmp.readers.levels import level_properties, read_levels
from rubi_envs.core.errors import InputError, some
from rubi_envs.files.documents import read_json

NAME_PROPERTIES = ("label", "name", "sector", "designator", "ident", "id")
LIKE_A_NAME = re.compile("name|label|sector|design|ident|code|icao|id$")


class Feature(NamedTuple):
    name: str
    polygons: list[shapely.Polygon]
    where: str
    properties: dict[str, Any]


class GeoJSONSectors(PolygonSectors):
    """The polygons of a file as sectors. Features with the same name are one sector. `notes` says what was assumed.

    Args:
        path: The GeoJSON file.
        name_property: The property that names the sectors. By default, one is chosen.
        with_levels: Whether the flights have levels, so that floors and ceilings count.
    """

    def __init__(self, path: Path, name_property: str | None = None, with_levels: bool = False) -> None:
        features, self.notes = _read_features(path, name_property)
        levels, notes = _levels(features, with_levels)
        self.notes += notes
        blocks: dict[str, list[Block]] = {}
        changed = []
        for (name, given, where, _), limits in zip(features, levels, strict=True):
            try:
                parts = [part for polygon in given for part in repaired(unwrapped(polygon))]
            except ValueError as error:
                raise InputError(f"{where}: {error}") from None
            blocks.setdefault(name, []).extend(Block(part, *limits) for part in parts)
            if parts != given:
                changed.append(name)
        if changed:
            self.notes.append(f"Sectors repaired, as they crossed themselves or jumped over 180°: {some(changed)}")
        super().__init__(blocks)


def _levels(features: list[Feature], used: bool) -> tuple[Sequence[tuple[float, ...]], list[str]]:
    """Each feature's floor and ceiling, or nothing if they do not count; and a note."""
    properties = [it.properties for it in features]
    given = any(level_properties(properties))
    if used and given:
        levels, note = read_levels(properties, [it.where for it in features])
        return levels, [note]
    notes = ["Sectors reach through all levels, as they have no floor or ceiling"] if used else []
    if given:
        notes.append("Floors and ceilings not used, as the flights have no levels: of stacked sectors, one takes all")
    return [()] * len(features), notes


def read_outlines(path: Path) -> dict[str, Outline]:
    """The shapes in the GeoJSON file at `path`, by name, just as they are drawn."""
    outlines: dict[str, Outline] = {}
    for name, polygons, *_ in _read_features(path, None)[0]:
        outlines.setdefault(name, []).extend(outline_of(polygons))
    return outlines


def write_outlines(outlines: Mapping[str, Outline], path: Path) -> None:
    """Write the `outlines` to `path` as RFC 7946 asks: cut at 180°, with holes clockwise and the rest not."""
    features = [
        {
            "type": "Feature",
            "properties": {"name": name},
            "geometry": {"type": "MultiPolygon", "coordinates": for_geojson(outline)},
        }
        for name, outline in outlines.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def _read_features(path: Path, name_property: str | None) -> tuple[list[Feature], list[str]]:
    document = read_json(path)
    kind = document.get("type") if isinstance(document, dict) else None
    features = [document] if kind == "Feature" else document.get("features") if kind == "FeatureCollection" else None
    if not isinstance(features, list) or not all(isinstance(feature, dict) for feature in features):
        raise InputError(f"{path}: is not a GeoJSON FeatureCollection")
    described = list(map(_properties, features))
    names, notes = _names(path, described, name_property)
    places = [f"{path}, feature {number} ({name!r})" for number, name in enumerate(names, 1)]
    return list(map(Feature, names, map(_polygons, features, places), places, described)), notes


def _properties(feature: dict[str, Any]) -> dict[str, Any]:
    properties = feature.get("properties")
    given = properties.items() if isinstance(properties, dict) else ()
    return {"id": feature.get("id")} | {key.strip().lower(): value for key, value in given}


def _names(path: Path, described: list[dict[str, Any]], chosen: str | None) -> tuple[list[str], list[str]]:
    """Each feature's name, and a note if that took a guess."""
    # A property that names them all is among the first one's.
    keys = [*(described[0] if described else ()), *NAME_PROPERTIES]
    values = {key: [_as_name(it.get(key)) for it in described] for key in keys}
    complete = {key: names for key, names in values.items() if all(names)}
    if chosen is not None and chosen.lower() not in complete:
        raise InputError(
            f"{path}: not every feature has the property {chosen!r}; all have {some(list(complete), 12) or 'none'}"
        )
    for key in NAME_PROPERTIES if chosen is None else [chosen.lower()]:
        if key in complete:
            return complete[key], []
    advice = "choose a property with --sector-name (sector_name= in Python)"
    telling = [key for key, names in complete.items() if len(set(names)) == len(names)]
    texts = [key for key in telling if isinstance(described[0][key], str)]
    numbers = [f"S{number:03}" for number in range(len(described))]
    for key in [*filter(LIKE_A_NAME.search, texts), *filter(LIKE_A_NAME.search, telling), *texts][:1]:
        return complete[key], [f"Sectors named by their {key}; for other names, {advice}"]
    for key in NAME_PROPERTIES:
        if any(values[key]) and set(values[key]).isdisjoint(numbers):
            names = [name or number for name, number in zip(values[key], numbers, strict=True)]
            return names, [f"Sectors numbered, as they have no {key}: {values[key].count(''):,}"]
    return numbers, [f"Sectors numbered in the file's order, as no property tells them apart; to name them, {advice}"]


def _as_name(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _polygons(feature: dict[str, Any], where: str) -> list[shapely.Polygon]:
    geometry = feature.get("geometry")
    kind = geometry.get("type") if isinstance(geometry, dict) else None
    if kind not in ("Polygon", "MultiPolygon"):
        raise InputError(f"{where}: a sector must be a Polygon or MultiPolygon, not {kind}")
    try:
        polygons = shapely.get_parts(shapely.force_2d(shape(geometry)))
    except (ValueError, TypeError, LookupError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{where}: the coordinates are not a polygon: {error}") from None
    points = shapely.get_coordinates(polygons)
    if not len(points) or not (np.abs(points) <= (360, 90)).all():
        raise InputError(f"{where}: the coordinates must be degrees, longitude first, then latitude")
    return list(polygons)
