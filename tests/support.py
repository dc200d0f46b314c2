"""What several test modules use."""

from pathlib import Path

import numpy as np
import pytest

from rubi_envs.atfmp.model.rows import Crossings, Windows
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


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, newline="")
    return path
