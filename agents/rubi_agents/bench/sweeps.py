"""Choosing among the combinations that a sweep has tried."""

import numpy as np

from rubi_agents.bench.cells import Cell
from rubi_agents.bench.folder import Folder


def tuning_score(folder: Folder, trial: Cell) -> float | None:
    """The mean score of a sweep's `trial` in `folder`, or None unless all its runs have finished."""
    scores = [np.mean(record["final"]["score"]) for record in folder.finished(trial).values()]
    return float(np.mean(scores)) if folder.is_whole(trial) else None


def choose(folder: Folder, cell: Cell) -> None:
    """Set what the sweep of `cell` has `chosen`: the first of the best trials. If there is none, fail its runs.

    A trial whose algorithm raised an error has lost. One that was cut short, as by a lost process, must run again
    first, or the choice would depend on luck.
    """
    failed = [record for trial in cell.trials for record in folder.ended(trial).values() if "error" in record]
    scored = [(score, trial) for trial in cell.trials if (score := tuning_score(folder, trial)) is not None]
    cut_short = [record for record in failed if record.get("cut_short")]
    if scored and not cut_short:
        cell.chosen = max(scored, key=lambda pair: pair[0])[1].swept
        return
    for key in folder.unfinished(cell):
        folder.store(cell, key, {"error": f"the sweep could not choose: {(cut_short or failed)[0]['error']}"})
