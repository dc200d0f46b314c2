"""From a study to its cells, and to the job for each of their runs."""

import json
import math
import os
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from itertools import product
from pathlib import Path
from platform import python_version
from typing import Any

from rubi_wrappers import Partition

from rubi_agents.bench import run
from rubi_agents.bench.cells import Cell, Contents, identity
from rubi_agents.bench.identity.code import COMPUTING, code_from
from rubi_agents.bench.identity.values import ValueDigest, digest_of
from rubi_agents.bench.job import Job
from rubi_agents.bench.parts import Part, examined
from rubi_agents.bench.processes.workers import Workers
from rubi_agents.bench.study import MAX_RUNS, AlgorithmEntry, Choices, Study, short_names, shortest_unique
from rubi_envs.core.errors import InputError, some


class Plan:
    """A checked `study`. The `workers` load its tasks, algorithms and rewards.

    Attributes:
        contents: What a folder with this study alone would hold.
        parts: By role and name.
    """

    def __init__(self, study: Study, workers: Workers) -> None:
        self.study, self._engine = study, code_from([run.__name__])
        levels = [it for entry in study.algorithms.values() for it in (entry.choices, *entry.on.values())]
        rewards = list(dict.fromkeys(reward for it in levels for reward in it.get("rewards", ())))
        self._reward_names = dict(zip(rewards, shortest_unique("reward", list(map(short_names, rewards))), strict=True))
        self.parts = self._examined(workers)
        self._partitions = {name: self._partition(name) for name in study.tasks}
        self.contents = Contents(engine=self._engine.digests(), versions=_versions())
        self._describe_parts()
        self._runs = 0
        for name, entry in study.algorithms.items():
            self.contents.cells += self._cells(name, entry)
        self._refuse_unused()

    def job(self, cell: Cell, seed: int) -> Job:
        """The job for the run of `cell` with `seed`."""
        task, options = self.contents.tasks[cell.task], self._wrapper_options(cell.task, cell.reward)
        order = run.Run("", "", "", seed, task["steps"], task["episodes"], cell.all_settings, options, cell.is_trial)
        script = getattr(sys.modules["__main__"], "__file__", None)
        return Job(order, *self.parts_of(cell), self._engine, self.study.folder, Path(script) if script else None)

    def parts_of(self, cell: Cell) -> tuple[Part, Part, Part]:
        """The task, the algorithm and the reward of `cell`."""
        return self.parts["task", cell.task], self.parts["algorithm", cell.algorithm], self.parts["reward", cell.reward]

    def _examined(self, workers: Workers) -> dict[tuple[str, str], Part]:
        examine = partial(partial, examined, folder=self.study.folder, engine=self._engine)
        calls = {}
        for name, entry in self.study.algorithms.items():
            levels = entry.choices, *entry.on.values()
            settings = [setting for it in levels for key in ("settings", "sweep") for setting in it.get(key, {})]
            calls["algorithm", name] = examine(Part.of("algorithm", entry.use), settings=settings)
        calls |= {("reward", name): examine(Part.of("reward", it)) for it, name in self._reward_names.items()}
        for name, task in self.study.tasks.items():
            calls["task", name] = examine(Part.of("task", task.env, task.options))
        keys, parts = list(calls), {}
        for number, part in workers.each(list(calls.values())):
            if not isinstance(part, Part):
                raise part or InputError(f"the {' '.join(keys[number])} cannot be loaded: its process died")
            parts[keys[number]] = part
        return parts

    def _describe_parts(self) -> None:
        for name, task in self.study.tasks.items():
            facts = dict(self.parts["task", name].facts)
            budget = {"steps": facts.pop("default_steps"), "episodes": task.episodes}
            given = {"env": task.env, "options": task.options}
            self.contents.tasks[name] = _stored(
                {"given": given} | budget | ({"steps": task.steps} if task.steps else {}) | facts
            )
        for name, entry in self.study.algorithms.items():
            self.contents.algorithms[name] = _stored({"given": entry.use, **self.parts["algorithm", name].facts})
        for reward, name in self._reward_names.items():
            self.contents.rewards[name] = _stored({"given": reward, **self.parts["reward", name].facts})

    def _cells(self, name: str, entry: AlgorithmEntry) -> list[Cell]:
        known = {selector for task in self.study.tasks for selector in self._selectors(task)}
        if unknown := [it for it in (*(entry.tasks or ()), *entry.on) if it not in known]:
            raise InputError(f"{name} names {some(unknown)}, which is no task, ID or family of this study")
        tasks = [it for it in self.study.tasks if entry.tasks is None or set(entry.tasks) & set(self._selectors(it))]
        if entry.use == "scripted":
            tasks = [it for it in tasks if self.contents.tasks[it]["has_scripted"]]
            if not tasks:
                raise InputError("none of these tasks has a scripted policy")
        return [
            self._cell(name, self._reward_names[reward], task)
            for task in tasks
            for reward in self._choices(entry, task)["rewards"]
        ]

    def _selectors(self, task: str) -> list[str]:
        """The names that stand for `task`, from the widest to its own."""
        facts = self.contents.tasks[task]
        return list(dict.fromkeys(filter(None, [facts["family"], facts["id"], task])))

    def _choices(self, entry: AlgorithmEntry, task: str) -> Choices:
        """The narrower choice holds. A setting ends a wider sweep of it, and a sweep a wider setting."""
        merged: Choices = {"settings": {}, "sweep": {}}
        for level in (entry.choices, *(entry.on[it] for it in self._selectors(task) if it in entry.on)):
            tables = {
                key: {name: it for name, it in merged[key].items() if name not in level.get(other, {})}
                | level.get(key, {})
                for key, other in (("settings", "sweep"), ("sweep", "settings"))
            }
            merged |= level | tables
        return merged

    def _cell(self, algorithm: str, reward: str, task: str) -> Cell:
        entry = self.study.algorithms[algorithm]
        choices = self._choices(entry, task)
        sweep, tuning_task = choices["sweep"], choices.get("tune_on", task)
        if tuning_task not in self.study.tasks:
            raise InputError(f"{algorithm} is to be tuned on {tuning_task}, which is not the name of a task here")
        self._runs += choices["seeds"] + bool(sweep) * choices["tuning_seeds"] * math.prod(map(len, sweep.values()))
        if self._runs > MAX_RUNS:
            raise InputError(f"a study has at most {MAX_RUNS:,} runs: use fewer seeds or a smaller sweep")
        cell = Cell(algorithm, reward, task, choices["seeds"], choices["settings"])
        if sweep:
            fixed = {
                name: it for name, it in self._choices(entry, tuning_task)["settings"].items() if name not in sweep
            }
            trial = Cell(algorithm, reward, tuning_task, choices["tuning_seeds"], fixed)
            combinations = (dict(zip(sweep, values, strict=True)) for values in product(*sweep.values()))
            cell.trials = [self._completed(replace(trial, swept=it)) for it in combinations]
        return self._completed(cell)

    def _completed(self, cell: Cell) -> Cell:
        options = self._wrapper_options(cell.task, cell.reward)
        if "partition" in options:
            options["partition"] = ValueDigest(options["partition"]).digest
        cell.wrapper_options = _stored(options)
        parts = list(map(identity, self.contents.described(cell).values()))
        sweep = [(it.digest, it.seeds) for it in cell.trials]
        settings = cell.names, cell.all_settings, cell.wrapper_options, cell.is_trial, sweep
        cell.digest = digest_of([self.contents.engine, parts, settings])
        return cell

    def _partition(self, task: str) -> Partition | None:
        given = self.study.tasks[task].wrapper_options.get("partition")
        if isinstance(given, str | os.PathLike):
            return Partition.load(self.study.folder / given)
        return given if given is None or isinstance(given, Partition) else Partition(given)

    def _wrapper_options(self, task: str, reward: str) -> dict[str, Any]:
        options = dict(self.study.tasks[task].wrapper_options)
        if options.pop("partition", None) is not None and self.contents.rewards[reward]["takes_partition"]:
            options["partition"] = self._partitions[task]
        return options

    def _refuse_unused(self) -> None:
        cells = self.contents.cells
        for task, partition in self._partitions.items():
            if not any(cell.task == task or any(it.task == task for it in cell.trials) for cell in cells):
                raise InputError(f"no algorithm runs on {task}")
            if partition and not any(cell.task == task and "partition" in cell.wrapper_options for cell in cells):
                raise InputError(f"a partition is for difference rewards, and no reward on {task} takes one")


def _stored(value: Any) -> Any:
    """`value` as it will be once it has been stored and read again."""

    def plain(it: Any) -> Any:
        if hasattr(it, "tolist"):
            return it.tolist()
        return os.fspath(it) if isinstance(it, os.PathLike) else f"<{short_names(it)[0]}>"

    def with_text_keys(it: Any) -> Any:
        return {str(key): with_text_keys(part) for key, part in it.items()} if isinstance(it, dict) else it

    return json.loads(json.dumps(with_text_keys(value), default=plain))


def _versions() -> dict[str, str]:
    versions = {"python": python_version()}
    for name in sorted({"rubi-envs", *(it.replace("_", "-") for it in COMPUTING)}):
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
