"""Sectors' floors and ceilings, from the properties of GeoJSON features."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rubi_envs.core.errors import InputError
from rubi_envs.files.cells import is_missing
from rubi_envs.files.headings import plain

LEVELS_A_UNIT = {"fl": 1.0, "f": 1.0, "ft": 0.01, "feet": 0.01} | dict.fromkeys(("m", "metres", "meters"), 1 / 30.48)
WORDS = ("floor|lowerceiling|lower|low|base|bottom|minimum|min", "upperceiling|ceiling|ceil|upper|high|top|maximum|max")
ABOUT_HEIGHT = "(?:flightlevel|level|lvl|altitude|alt|height|vertical|limit|value|val|(?P<{}>fl))*"
PROPERTIES = [
    re.compile(f"{ABOUT_HEIGHT.format('before')}(?P<word>{it}){ABOUT_HEIGHT.format('after')}(?P<unit>ft|feet|m)?")
    for it in WORDS
]
"""For floors, and for ceilings: lower, LOWER_VAL, lowerLimit, min_fl, fl_min, floor_ft and so on."""
HEIGHT = re.compile(
    r"(?P<before>fl?)?\s*(?P<number>-?\d+(?:[ ,]\d{3})*(?:\.\d+)?)\s*(?P<after>fl|ft|feet|m|metres|meters)?"
    r"\s*(?:a?msl|agl|a?sfc|gnd|std|qnh)?"
)
NO_LIMIT = ({"gnd", "sfc", "ground", "surface", "msl", "-inf"}, {"unl", "unltd", "unlimited", "inf", "infinity"})
HIGHEST_LEVEL = 1000


class Height(NamedTuple):
    """A `number`, whose `unit` is empty if the file gives none."""

    number: float
    unit: str


def level_properties(features: Sequence[Mapping[str, Any]]) -> list[str | None]:
    """The property that holds the floors, and that of the ceilings; None if the `features` have no such thing."""
    keys = list(dict.fromkeys(key for it in features for key, value in it.items() if value is not None))
    found: list[str | None] = []
    for pattern, words in zip(PROPERTIES, WORDS, strict=True):
        matches = {key: match for key in keys if (match := pattern.fullmatch(plain(key)))}
        found.append(min(matches, key=lambda it: words.split("|").index(matches[it]["word"]), default=None))
    return found


def read_levels(features: Sequence[Mapping[str, Any]], places: Sequence[str]) -> tuple[list[tuple[float, float]], str]:
    """Each feature's floor and ceiling as flight levels, infinite where it has none; and a note on how they were read.

    Numbers with no unit are flight levels, unless any of them is above HIGHEST_LEVEL; then they are all feet.

    Args:
        features: Each feature's properties.
        places: Where each is, for messages.
    """
    keys = level_properties(features)
    heights = [
        [_height(it, keys[side], side, where) for side in (0, 1)] for it, where in zip(features, places, strict=True)
    ]
    bare = [it.number for pair in heights for it in pair if not it.unit]
    usual = "ft" if max(bare, default=0) > HIGHEST_LEVEL else "fl"
    levels = []
    for (low, high), where in zip(heights, places, strict=True):
        for it, doubtful in ((low, low.number % 100), (high, True)):
            if usual == "ft" and not it.unit and 0 < it.number < HIGHEST_LEVEL and doubtful:
                raise InputError(
                    f"{where}: {it.number:g} could be a flight level, but other heights are feet: add units"
                )
        floor, ceiling = (round(it.number * LEVELS_A_UNIT[it.unit or usual], 3) for it in (low, high))
        if floor >= ceiling:
            raise InputError(f"{where}: the floor, FL{floor:g}, is not below the ceiling, FL{ceiling:g}")
        # A flight on the ground may have a level below 0.
        levels.append((floor if floor > 0 else -math.inf, ceiling))
    unit = f", as {'feet' if usual == 'ft' else 'flight levels'}" if any(bare) else ""
    return levels, f"Sectors' levels read from {' and '.join(filter(None, keys))}{unit}"


def _height(feature: Mapping[str, Any], key: str | None, side: int, where: str) -> Height:
    value = feature.get(key) if key else None
    value, unit = (value.get("value"), value.get("unit")) if isinstance(value, dict) else (value, None)
    text = str(value).strip().lower()
    if key is None or is_missing(text) or text in NO_LIMIT[side]:
        return Height(math.inf if side else -math.inf, "fl")
    match = HEIGHT.fullmatch(text)
    unit = (match and (match["before"] or match["after"])) or (_unit(feature, key, side) if unit is None else unit)
    unit = str(unit).strip().lower()
    if not match or (unit and unit not in LEVELS_A_UNIT):
        given = f"{value!r} in {unit!r}" if match else repr(value)
        raise InputError(f"{where}: {key} {given} is not a height such as 245, FL245, 24500 ft, 7500 m, GND or UNL")
    return Height(float(re.sub("[ ,]", "", match["number"])), unit)


def _unit(feature: Mapping[str, Any], key: str, side: int) -> object:
    """The unit in the name of the property `key`, or in another property, such as UPPER_UOM; else an empty text."""
    name = PROPERTIES[side].fullmatch(plain(key))
    assert name
    if unit := name["unit"] or name["before"] or name["after"] or ("flightlevel" in name[0] and "fl"):
        return unit
    # A bare "unit" is as often the centre that works the sector.
    units = {plain(it): value for it, value in feature.items() if it != "unit" or str(value).lower() in LEVELS_A_UNIT}
    stems = (name[0], name["word"], "level", "altitude", "alt", "vertical", "")
    names = [it for stem in stems for word in ("uom", "unit", "units") for it in (stem + word, word + stem)]
    return next(filter(None, map(units.get, names)), "")
