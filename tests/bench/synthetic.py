"""Benchmark folders with made-up scores, for what needs no training."""

from pathlib import Path

import numpy as np
from rubi_agents.bench import Folder
from rubi_agents.bench.cells import Cell
from rubi_agents.bench.parts import definition_of
from rubi_agents.learners import BUILT_IN


def task(id, steps=1000, agents=2, family=None, has_scale=True, options=None):
    given = {"env": id, "options": options or {}}
    facts = {"id": id, "steps": steps, "episodes": 4, "agents": agents, "family": family, "has_scale": has_scale}
    return {"given": given, "definition": definition_of(id, options), **facts}


def record(score, **more):
    """A run that climbs from 0 to `score`."""

    def point(value):
        return {"score": [value] * 4, "team_return": [value] * 4, "episode_length": [9.0] * 4}

    curve = [point(score * (1 - (1 - tenth / 10) ** 3)) for tenth in range(11)]
    return {"curve": curve, "final": point(score), "first_scored": 0, "steps": 9, "twin_steps": 0, "seconds": 1, **more}


def write_folder(path, tasks, runs):
    """`runs` has, by entrant and then by task, each seed's score, record or None."""
    folder = Folder.create(Path(path))
    folder.contents.tasks = tasks
    for label, by_task in runs.items():
        algorithm, _, reward = label.partition("+")
        built_in = algorithm if algorithm in BUILT_IN else None
        folder.contents.algorithms[algorithm] = {"given": algorithm, "built_in": built_in}
        folder.contents.rewards[reward or "local"] = {"given": reward, "built_in": reward or "local"}
        for name, seeds in by_task.items():
            cell = Cell(algorithm, reward or "local", name, len(seeds), digest=f"{len(folder.contents.cells):010}")
            folder.contents.cells.append(cell)
            for key, run in zip(cell.runs(), seeds, strict=True):
                if run is not None:
                    folder.store(cell, key, run if isinstance(run, dict) else record(float(run)))
    folder.save_contents()
    return folder


def around(centre, spread=0.02, seeds=5):
    """Scores whose mean is exactly `centre`."""
    return centre + spread * np.linspace(-1, 1, seeds)
