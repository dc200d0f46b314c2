"""Flights along given routes, with levels."""

from typing import NamedTuple

import numpy as np

from rubi_envs.atfmp.geography.routes import Points, along, angle_between
from rubi_envs.jit.decorators import Array, inlined, kernel

LONGEST_JOIN = 60
"""Seconds between two segments that are only rounding. In a longer gap, the flight is somewhere that the file omits."""


class Segments(NamedTuple):
    """Stretches of great circle, flown at a steady speed and rate of climb. Each column is segments × (begin, end)."""

    second: Array
    longitude: Array
    latitude: Array
    level: Array

    def where(self, rows: Array) -> "Segments":
        """The segments that `rows` picks."""
        return Segments(*(column[rows] for column in self))


class Tracks(NamedTuple):
    """Flight f leaves in minute `departure[f]`, and has `minutes[f]` of the `samples`, from `first[f]` on."""

    departure: Array
    minutes: Array
    first: Array
    samples: Points

    @staticmethod
    def of(segments: Segments, bounds: Array) -> "Tracks":
        """Where flights are in the middle of each minute. Flight f has `segments` from `bounds[f]` to `bounds[f + 1]`.

        A flight's segments are in the order of time. It flies for at least one minute.
        """
        landing = np.maximum.reduceat(segments.second[:, 1], bounds[:-1])
        departure, arrival = ((seconds + 29) // 60 for seconds in (segments.second[bounds[:-1], 0], landing))
        minutes = np.maximum(arrival - departure, 1)
        samples = Points(*_sample(segments, bounds, departure, minutes))
        return Tracks(departure, minutes, np.cumsum(minutes) - minutes, samples)

    def where(self, rows: Array | slice) -> "Tracks":
        """The flights that `rows` picks."""
        return Tracks(self.departure[rows], self.minutes[rows], self.first[rows], self.samples)

    def points(self) -> Points:
        """Where each flight is in the middle of each of its minutes, flight after flight."""
        shifts = np.repeat(self.first - (np.cumsum(self.minutes) - self.minutes), self.minutes)
        rows = np.arange(len(shifts)) + shifts
        return Points._make(column[rows] for column in self.samples if column is not None)


@kernel
def _sample(segments: Segments, bounds: Array, departure: Array, minutes: Array) -> Array:
    """Rows of longitudes, latitudes and levels, which are NaN in a gap between segments."""
    samples = np.full((3, minutes.sum()), np.nan, np.float32)
    point = 0
    for flight in range(len(minutes)):
        row, last = bounds[flight], bounds[flight + 1] - 1
        for minute in range(departure[flight], departure[flight] + minutes[flight]):
            second = 60 * minute + 30
            while row < last and segments.second[row + 1, 0] <= second:
                row += 1
            begin, end = segments.second[row, 0], segments.second[row, 1]
            if second <= end or row == last or segments.second[row + 1, 0] - end <= LONGEST_JOIN:
                part = min(max((second - begin) / max(end - begin, 1), 0.0), 1.0)
                a, b = _unit_vector(segments, row, 0), _unit_vector(segments, row, 1)
                angle = angle_between(a, b)
                samples[0, point], samples[1, point] = along(a, b, angle, angle * part)
                samples[2, point] = segments.level[row, 0] + part * (segments.level[row, 1] - segments.level[row, 0])
            point += 1
    return samples


@inlined
def _unit_vector(segments: Segments, row: int, end: int) -> tuple[float, float, float]:
    north, east = (
        np.radians(np.float64(segments.latitude[row, end])),
        np.radians(np.float64(segments.longitude[row, end])),
    )
    return np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
