"""Where flights are in each minute, great circles, and the sector crossings that flights make."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol, Self

import numpy as np

from rubi_envs.atfmp.model.rows import Crossings, concatenated
from rubi_envs.atfmp.model.scenario import Outline
from rubi_envs.jit.decorators import Array, inlined, kernel

EARTH_RADIUS_KM = 6371.0
POINTS_AT_ONCE = 1_000_000
OUTSIDE = -1
KILOMETRES_A_MINUTE = 13
Vector = Array | tuple[float, float, float]


class Points(NamedTuple):
    """Positions in degrees, which are NaN where they are not known, and flight levels if there are any."""

    longitude: Array
    latitude: Array
    level: Array | None = None


class Routes(Protocol):
    """Flights through the sky."""

    @property
    def departure(self) -> Array:
        """The minute in which each one starts."""

    @property
    def minutes(self) -> Array:
        """How long each one flies."""

    def where(self, rows: Array | slice) -> Self:
        """The flights that `rows` picks."""

    def points(self) -> Points:
        """Where each flight is in the middle of each of its minutes, flight after flight."""


class Legs(NamedTuple):
    """Flights from and to unit vectors (flights × 3), with their departure and duration in minutes."""

    origin: Array
    destination: Array
    departure: Array
    minutes: Array

    def where(self, rows: Array | slice) -> "Legs":
        """The flights that `rows` picks."""
        return Legs(*(np.ascontiguousarray(column[rows]) for column in self))

    def points(self) -> Points:
        """Where each flight is on its great circle in the middle of each of its minutes, flight after flight."""
        return Points(*positions(self))


class Sectors(Protocol):
    """A division of the sky. `names` and `outlines` have an item for each sector."""

    names: list[str]
    outlines: list[Outline]

    def locate(self, longitude: Array, latitude: Array, level: Array | None = None) -> Array:
        """The number of each point's sector, or OUTSIDE."""


def unit_vectors(latitude: Array, longitude: Array) -> Array:
    """Places in degrees, each of shape (places,), as points on the unit sphere. Shape (places, 3)."""
    north, east = np.radians(latitude), np.radians(longitude)
    return np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


def kilometres(origin: Array, destination: Array) -> Array:
    """Great-circle distances between unit vectors, rounded so that they are the same with every maths library."""
    chord = np.sqrt(((origin - destination) ** 2).sum(axis=-1))
    return np.rint(2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chord / 2, 1))).astype(np.int64)


def usual_minutes(distance_km: Array) -> Array:
    """A jet's time from gate to gate: half an hour, and 780 km/h."""
    return 30 + distance_km // KILOMETRES_A_MINUTE


@inlined
def angle_between(a: Vector, b: Vector) -> float:
    """The angle between two unit vectors in radians, but never quite 0."""
    return max(np.arccos(max(min(a[0] * b[0] + a[1] * b[1] + a[2] * b[2], 1.0), -1.0)), 1e-9)


@inlined
def along(a: Vector, b: Vector, angle: float, flown: float) -> tuple[float, float]:
    """Longitude and latitude, `flown` radians along the great circle from `a` to `b`, which are `angle` apart."""
    p, q = np.sin(angle - flown), np.sin(flown)
    x, y, z = p * a[0] + q * b[0], p * a[1] + q * b[1], p * a[2] + q * b[2]
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.sqrt(x * x + y * y)))


@kernel
def positions(legs: Legs) -> tuple[Array, Array]:
    """Longitude and latitude of each flight in the middle of each of its minutes, flight after flight.

    Rounding to float32, about a metre, hides the last digits, in which maths libraries differ.
    """
    longitude = np.empty(legs.minutes.sum(), np.float32)
    latitude = np.empty_like(longitude)
    point = 0
    for flight in range(len(legs.minutes)):
        a, b, minutes = legs.origin[flight], legs.destination[flight], legs.minutes[flight]
        angle = angle_between(a, b)
        for minute in range(minutes):
            longitude[point], latitude[point] = along(a, b, angle, angle * (minute + 0.5) / minutes)
            point += 1
    return longitude, latitude


def fly(routes: Routes, sectors: Sectors) -> Crossings:
    """When each of the `routes` is in each of the `sectors`. A flight has no crossing outside them."""
    return concatenated(*_fly_in_parts(routes, sectors))


def _fly_in_parts(routes: Routes, sectors: Sectors) -> Iterator[Crossings]:
    flights_at_once = max(POINTS_AT_ONCE * len(routes.minutes) // int(routes.minutes.sum()), 1)
    for first in range(0, len(routes.minutes), flights_at_once):
        part = routes.where(slice(first, first + flights_at_once))
        points = part.points()
        sector = sectors.locate(*points)
        sector[np.isnan(points.longitude)] = OUTSIDE
        takeoffs = np.cumsum(part.minutes) - part.minutes
        changes = np.diff(sector, prepend=OUTSIDE) != 0
        changes[takeoffs] = True
        starts = np.flatnonzero(changes)
        minutes = np.diff(starts, append=len(sector))
        flight = np.searchsorted(takeoffs, starts, side="right") - 1
        enter = part.departure[flight] + starts - takeoffs[flight]
        inside = sector[starts] != OUTSIDE
        yield Crossings(first + flight[inside], sector[starts][inside], enter[inside], (enter + minutes)[inside])
