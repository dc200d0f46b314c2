"""A benchmark's results in the layout that marl-eval reads."""

from collections import defaultdict
from typing import Any

from rubi_agents.bench.cells import Cell
from rubi_agents.bench.folder import RESULTS, Folder
from rubi_agents.bench.run import Record
from rubi_agents.evaluation import checkpoints
from rubi_envs.files.documents import write_document
from rubi_envs.files.output import staged

ENVIRONMENT = "rubi"


def write_results(folder: Folder) -> None:
    """Write `results.json` in `folder`, with the cells whose runs have all finished.

    Within what it calls an environment, marl-eval needs the same algorithms on every task, and draws one axis of steps.
    So "rubi" has every task, with the entrants that are whole on all. If budgets or entrants differ by task, further
    environments each have the tasks that agree in both.
    """
    tasks = {cell.task: folder.contents.tasks[cell.task]["steps"] for cell in folder.contents.cells}
    whole: dict[str, dict[str, Cell]] = {task: {} for task in tasks}
    for cell in filter(folder.is_whole, folder.contents.cells):
        whole[cell.task][cell.label] = cell
    alike = defaultdict(list)
    for task, steps in tasks.items():
        alike[steps, frozenset(whole[task])].append(task)
    groups = {ENVIRONMENT: list(tasks)}
    if len(alike) > 1:
        groups |= {f"{ENVIRONMENT}_{number}": names for number, names in enumerate(alike.values(), 1)}
    results = {name: _environment(folder, {task: whole[task] for task in names}) for name, names in groups.items()}
    filled = {name: it for name, it in results.items() if any(it.values())}
    with staged(folder.path) as scratch:
        write_document(scratch / RESULTS, filled or {ENVIRONMENT: results[ENVIRONMENT]})


def _environment(folder: Folder, tasks: dict[str, dict[str, Cell]]) -> dict[str, Any]:
    # marl-eval takes the runs of the first algorithm on the first task from all the others, so that has the fewest.
    cells = sorted((cell for it in tasks.values() for cell in it.values()), key=lambda cell: cell.seeds)
    cells = [cell for cell in cells if all(cell.label in it for it in tasks.values())]
    results: dict[str, Any] = {task: {} for task in (*(cell.task for cell in cells[:1]), *tasks)}
    for cell in cells:
        steps = folder.contents.tasks[cell.task]["steps"]
        runs = {f"run_{key.seed}": _run(record, steps) for key, record in folder.finished(cell).items()}
        results[cell.task][cell.label.replace(",", ";")] = runs  # It refuses a comma.
    return results


def _run(record: Record, steps: int) -> dict[str, Any]:
    """The first point has no `step_count`. marl-eval would take its 0 for an interval, and shrink the whole axis."""
    points = zip(checkpoints(steps), record["curve"], strict=True)
    curve = {
        f"step_{number}": {"step_count": count, **metrics} if number else metrics
        for number, (count, metrics) in enumerate(points)
    }
    return curve | {"absolute_metrics": record["final"]}
