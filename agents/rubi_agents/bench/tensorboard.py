"""A run's scores and logged metrics as TensorBoard's event files."""

import tempfile
from pathlib import Path

import numpy as np

from rubi_agents.bench.cells import Cell, Key
from rubi_agents.bench.folder import Folder, file_stem
from rubi_agents.evaluation import checkpoints

TENSORBOARD = "tensorboard"


def write_events(folder: Folder, cell: Cell, key: Key) -> None:
    """Write the events of the run `key` of `cell` in `folder`, if it has finished and they are not there yet."""
    from tensorboard.summary import Writer

    target, record = folder.path / TENSORBOARD / file_stem(cell, key), folder.finished(cell).get(key)
    if target.exists() or not record:
        return
    steps = folder.contents.tasks[cell.task]["steps"]
    scored = [("final", steps, record["final"])]
    if not cell.is_trial:
        curve = zip(checkpoints(steps), record["curve"], strict=True)
        scored += [("evaluation", count, metrics) for count, metrics in curve][record["first_scored"] :]
    target.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder.path) as scratch:
        writer = Writer(str(Path(scratch, "events")))
        for group, count, metrics in scored:
            for name, values in metrics.items():
                writer.add_scalar(f"{group}/{name}", np.mean(values), count)
        for name, points in record["logs"].items():
            for count, value in points:
                writer.add_scalar(f"training/{name}", np.nan if value is None else value, count)
        writer.close()
        Path(scratch, "events").rename(target)
