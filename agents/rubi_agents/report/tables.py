"""A comparison's tables."""

import json
from collections import defaultdict
from typing import Any

import numpy as np

from rubi_agents.bench.sweeps import tuning_score
from rubi_agents.report.comparison import Comparison
from rubi_agents.report.entrants import Entrant, Task
from rubi_agents.report.markup import Figure, Table
from rubi_agents.statistics import Estimate, interquartile_mean, mean, optimality_gap, probability_of_improvement
from rubi_envs.core.errors import some

ENTRANT = "Algorithm"
MOST_COMPARED = 10


def scores_table(comparison: Comparison) -> Table:
    """The aggregates, and then the mean on each task: its score, or its team return if it has no scale."""
    tasks, rows = comparison.tasks.values(), []
    for name, entrant in comparison.entrants.items():
        overall = [
            Figure(statistic(*comparison.normalised(name))) if name in comparison.ranked else "not ranked"
            for statistic in (interquartile_mean, optimality_gap)
        ]
        rows.append([name, *overall, *(_on_task(entrant, task) for task in tasks)])
    titles = [task.title if task.has_scale else f"{task.title} (team return)" for task in tasks]
    return Table([ENTRANT, "IQM", "Optimality gap", *titles], rows)


def _on_task(entrant: Entrant, task: Task) -> Figure | str:
    if entrant.is_whole(task.name):
        estimate = mean(entrant.scores(task.name))
        # Enough decimals to tell a hundredth of the range of returns.
        span = 1 if task.has_scale else task.highest - task.lowest or 1
        decimals = int(np.clip(2 - np.floor(np.log10(span)), 0, 8))
        return Figure(estimate, f",.{decimals}f", task.normalised(estimate.value))
    faults = len(entrant.faults.get(task.name, []))
    return f"{faults} of {faults + len(entrant.runs.get(task.name, []))} failed or missing" if faults else "not run"


def credit_gap_table(comparison: Comparison) -> Table:
    """The credit gap closed, on the tasks that have a clear one."""
    columns = {}
    for task in comparison.tasks.values():
        if anchors := comparison.anchors(task.name):
            whole = (name for name, entrant in comparison.entrants.items() if entrant.is_whole(task.name))
            closed = {name: comparison.gap_closed(name, task.name, anchors) for name in whole}
            columns[task.title] = {name: Figure(it, shade=it.value) for name, it in closed.items()}
    return _by_entrant(comparison, columns)


def nil_share_table(comparison: Comparison) -> Table:
    """The share of agents that make no difference, where it was measured in every run."""
    columns: dict[str, dict[str, Figure]] = defaultdict(dict)
    for task in comparison.tasks.values():
        for name, entrant in comparison.entrants.items():
            if entrant.is_whole(task.name) and np.isfinite(shares := entrant.nil_shares(task.name)).all():
                share = Estimate(*np.clip(mean(shares), 0, 1))
                columns[task.title][name] = Figure(share, ".0%", share.value)
    return _by_entrant(comparison, columns)


def _by_entrant(comparison: Comparison, columns: dict[str, dict[str, Figure]]) -> Table:
    names = [name for name in comparison.entrants if any(name in column for column in columns.values())]
    return Table([ENTRANT, *columns], [[name, *(it.get(name, "") for it in columns.values())] for name in names])


def improvement_table(comparison: Comparison) -> Table:
    """The probability that the row's entrant beats the column's, for the best few, the folders' own first."""
    chosen = sorted(comparison.ranked, key=lambda name: comparison.entrants[name].is_baseline)[:MOST_COMPARED]
    scores = {name: comparison.normalised(name) for name in comparison.ranked if name in chosen}

    def cell(ours: str, theirs: str) -> Figure | str:
        chance = probability_of_improvement(scores[ours], scores[theirs])
        return "" if ours == theirs else Figure(chance, shade=chance.value)

    return Table([ENTRANT, *scores], [[name, *(cell(name, it) for it in scores)] for name in scores if len(scores) > 1])


def failures_table(comparison: Comparison) -> Table:
    """The runs that failed or are missing, with one row for those that share a cause."""
    seeds = defaultdict(list)
    for name, entrant in comparison.entrants.items():
        for task, faults in entrant.faults.items():
            for seed, cause in faults:
                seeds[name, task, cause].append(seed)
    rows = [[name, task, some(numbers), cause] for (name, task, cause), numbers in seeds.items()]
    return Table([ENTRANT, "Task", "Seeds", "Cause"], rows, 4)


def sweeps_table(comparison: Comparison) -> Table:
    """What each sweep chose, and the mean score of each combination that it tried."""
    rows = []
    for folder in comparison.folders:
        for cell in folder.contents.cells:
            for trial in cell.trials:
                score = tuning_score(folder, trial)
                tuned_on = "" if trial.task == cell.task else f" on {trial.task}"
                outcome = "chosen" if trial.swept == cell.chosen else ""
                shown = "failed or missing" if score is None else f"{score:.4g}"
                rows.append([cell.label, cell.task, _listed(trial.swept or {}) + tuned_on, outcome, shown, trial.seeds])
    return Table([ENTRANT, "Task", "Tried", "", "Tuning score", "Seeds"], rows, 4)


def costs_table(comparison: Comparison) -> Table:
    """The means over an entrant's finished runs."""
    rows = []
    for name, entrant in comparison.entrants.items():
        if runs := [run for runs in entrant.runs.values() for run in runs]:
            steps, twin_steps, seconds = np.mean([(run.steps, run.twin_steps, run.seconds) for run in runs], axis=0)
            rows.append([name, f"{len(runs):,}", f"{steps:,.0f}", f"{twin_steps:,.0f}", f"{seconds:,.2f}"])
    return Table([ENTRANT, "Runs", "Steps", "Twins' steps", "Seconds"], rows)


def tasks_table(comparison: Comparison) -> Table:
    """What each task is."""
    rows = []
    for task in comparison.tasks.values():
        facts, returns = task.facts, f"team returns from {task.lowest:.4g} to {task.highest:.4g}"
        scale = "its own" if task.has_scale else returns if task.lowest <= task.highest else ""
        what = f"{facts['given'].get('env')} {_listed(facts['given']['options'])}"
        rows.append([task.title, what, scale, facts["agents"] or "", f"{task.steps:,}", facts.get("episodes")])
    return Table(["Task", "Environment", "Scale", "Agents", "Budget", "Final episodes"], rows, 3)


def settings_table(comparison: Comparison) -> Table:
    """The settings that the study gave, with the tasks on which they held."""
    tasks = defaultdict(list)
    for cell in (cell for folder in comparison.folders for cell in folder.contents.cells):
        if settings := _listed(cell.all_settings | cell.wrapper_options):
            tasks[cell.label, settings].append(cell.task.removeprefix("rubi/"))
    rows = [[label, settings, ", ".join(names)] for (label, settings), names in tasks.items()]
    return Table([ENTRANT, "Settings", "Tasks"], rows, 3)


def _listed(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items())
