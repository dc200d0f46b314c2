"""What several test modules use."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rubi_envs import InputError
from rubi_envs.atfmp.days import GeneratedDays
from rubi_envs.atfmp.model.rows import UNLIMITED, Connections, Crossings, Limits, Windows, take
from rubi_envs.atfmp.model.scenario import Scenario

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real days are not beside this checkout")


def random_scenario(seed, flights=12, sectors=3, longest=6, span=12):
    """A cramped scenario with weather, gaps, re-entries, empty crossings and flights with no route."""
    random = np.random.default_rng(seed)
    rows = []
    for flight in range(flights):
        time = random.integers(-3, span)
        for _ in range(random.integers(0 if flight else 1, 4)):
            minutes = random.integers(0, longest + 1)
            rows.append((flight, random.integers(sectors), time, time + minutes))
            time += minutes + random.integers(2)
    starts = random.integers(-8, span + 8, 3)
    weather = Windows(
        random.integers(sectors, size=3), random.integers(4, size=3), starts, starts + random.integers(9, size=3)
    )
    return Scenario.of(
        [f"f{k}" for k in range(flights)],
        [f"s{k}" for k in range(sectors)],
        random.integers(1, 4, sectors),
        Crossings(*np.array(rows).T),
        weather,
    )


def constrained_scenario(seed, flights=12, **shape):
    """A `random_scenario` with entry counts, limits, weights, and connections that branch, join and go back in rank."""
    day, random = random_scenario(seed, flights, **shape), np.random.default_rng([seed, 1])
    per = random.choice([0, 0, 1, 4], len(day.sectors))
    while True:
        turn = np.argsort(np.arange(flights) + random.normal(0, 3, flights))
        pairs = np.sort(random.integers(flights, size=(flights * (1 + seed % 3) // 3, 2)))
        pairs = turn[pairs[pairs[:, 0] < pairs[:, 1]]]
        connections = Connections(*pairs.T, random.integers(-1, 5, len(pairs)))
        limited = random.permutation(flights)[: flights // 2]
        least = random.choice([0, 0, 2, 7], len(limited))
        most = np.minimum(least + random.choice([0, 3, 8, 20, UNLIMITED, UNLIMITED], len(limited)), UNLIMITED)
        limits = Limits(limited, least, most, random.choice([1, 1, 2, 0.5, 3, 0], len(limited)))
        with suppress(InputError):  # Limits that cross along a connection.
            tables = day.flights, day.sectors, day.capacity, day.crossings, day.windows
            return Scenario.of(*tables, per=per, connections=connections, limits=limits)


def busy_day(flights, seed=0):
    """A generated day on which flights take over the aircraft of those that have landed where they leave."""
    day = GeneratedDays(flights, "train").day(seed).scenario
    flight, sector, enter, leave = take(day.crossings, np.lexsort((day.crossings.enter, day.crossings.flight)))
    first, last = (np.searchsorted(flight, np.arange(flights), side) for side in ("left", "right"))
    free, rows = np.ones(flights, bool), []
    for before, row in enumerate(last - 1):
        for after in np.flatnonzero(free & (sector[first] == sector[row]) & (enter[first] >= leave[row] + 30))[:1]:
            free[after] = False
            rows.append((before, after, enter[first[after]] - leave[row] - 30))
    return replace(day, connections=Connections(*np.array(rows).T))


either_kind = pytest.mark.parametrize("make_day", [random_scenario, constrained_scenario], ids=["bare", "constrained"])


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, newline="")
    return path
