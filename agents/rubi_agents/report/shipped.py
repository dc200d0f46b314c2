"""The built-in algorithms' results that come with the package. `scripts/leaderboard.py` writes them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rubi_agents.report.entrants import Entrant, Result, Task
from rubi_envs.files.documents import read_document

FORMAT = 1
BASELINES = Path(__file__).with_name("baselines.json")
DIGITS = 4


def shipped_entrants(tasks: Iterable[Task]) -> dict[str, Entrant]:
    """The shipped entrants on those of the `tasks` that have the same ID, options and budget as a shipped one."""
    stored = {(it["definition"], it["steps"]): it for it in read_document(BASELINES, "baseline", FORMAT)["tasks"]}
    entrants: dict[str, Entrant] = {}
    for task in tasks:
        for name, it in stored.get((task.facts["definition"], task.steps), {}).get("entrants", {}).items():
            entrant = entrants.setdefault(name, Entrant(it["algorithm"], is_baseline=True))
            entrant.runs[task.name] = [Result(*run) for run in it["runs"]]
            entrant.anchors |= {task.name: it["anchor"]} if it["anchor"] else {}
    return entrants


def to_ship(tasks: Iterable[Task], entrants: Mapping[str, Entrant]) -> dict[str, Any]:
    """What BASELINES holds for the `entrants` on the `tasks`."""

    def on(task: Task) -> dict[str, Any]:
        whole = {name: it for name, it in entrants.items() if it.is_whole(task.name)}
        return {
            name: {
                "algorithm": it.algorithm,
                "anchor": it.anchors.get(task.name),
                "runs": [_rounded(list(run[:-1])) for run in it.runs[task.name]],
            }
            for name, it in whole.items()
        }

    rows = [
        {"name": task.name, "definition": task.facts["definition"], "steps": task.steps, "entrants": on(task)}
        for task in tasks
    ]
    return {"format": FORMAT, "tasks": rows}


def _rounded(value: Any) -> Any:
    return list(map(_rounded, value)) if isinstance(value, list) else value and round(value, DIGITS)
