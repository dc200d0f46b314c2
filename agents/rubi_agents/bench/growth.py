"""Adding a study to a folder, so that results of different code or settings are never mixed."""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from rubi_agents.bench.cells import Cell, Contents, identity, with_trials
from rubi_agents.bench.folder import Folder
from rubi_agents.bench.formats import FORMAT
from rubi_agents.bench.identity.code import file_digest, is_ours
from rubi_agents.bench.identity.inputs import input_path
from rubi_agents.bench.job import input_folders
from rubi_agents.bench.plan import Plan
from rubi_agents.bench.run import Record
from rubi_envs.core.errors import InputError, some


class Inputs:
    """The files that the runs of a `plan` read, each as it was when this object first heard of it."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._digests: dict[Path, str] = {}

    def changed(self, cell: Cell, record: Record) -> list[str]:
        """The files that the run with this `record` of `cell` found otherwise."""
        named = zip(("task", "algorithm", "reward"), (cell.task, cell.algorithm, cell.reward), strict=True)
        parts = [self._plan.parts[it] for it in named if it in self._plan.parts]
        if not any(part.role != "reward" or part.folder for part in parts):
            return []  # The run has nothing to do with this study.
        folders, changed = input_folders(self._plan.study.folder, *parts), []
        for key, digest in record.get("inputs", {}).items():
            if path := input_path(key, folders):
                if path not in self._digests:
                    # A cluster's workers may have files that this machine lacks.
                    self._digests[path] = file_digest(path) or (digest if key.startswith(":") else "")
                changed += [path.name] * (self._digests[path] != digest)
        return changed


def add_plan(folder: Folder, plan: Plan, inputs: Inputs, redo: bool) -> list[Cell]:
    """Add the cells of `plan` to `folder`, and return them as they now stand there.

    Finished runs that the plan would not give again are refused, before anything is changed. With `redo`, they are set
    aside instead.
    """
    if folder.format != FORMAT:
        raise InputError(
            f"{folder.path}: was made by an earlier release, whose runs are not mixed with new ones; "
            "choose another folder, and give both to rubi report"
        )
    old, new = folder.contents, plan.contents
    asked = {cell.names: cell for cell in new.cells}
    kept, outdated = {}, []

    @cache
    def change_in(role: str, name: str) -> str | None:
        before, now = (getattr(it, f"{role}s").get(name) for it in (old, new))
        return _change(name, identity(before), identity(now)) if now else None

    def changes_to(cell: Cell) -> Iterator[str | None]:
        """What has changed in all that `cell` is made from, besides its own settings."""
        yield _code_change("rubi-envs", old.engine, new.engine)
        yield from map(change_in, ("algorithm", "reward", "task"), cell.names)
        for record in folder.finished(cell).values():
            if files := inputs.changed(cell, record):
                yield f"{some(files)}, which {cell.label} read on {cell.task}, has been edited since its runs"

    for cell in old.cells:
        causes = [next(filter(None, changes_to(it)), None) for it in (cell, *cell.trials)]
        outdated += [trial for trial, cause in zip(cell.trials, causes[1:], strict=True) if cause]
        cause = next(filter(None, causes), None)
        at_stake = bool(folder.finished(cell)) or bool(cause and any(map(folder.finished, cell.trials)))
        if not cause and cell.names in asked and asked[cell.names].digest != cell.digest:
            cause = _other_settings(cell, asked[cell.names])
        if cause and at_stake and not redo:
            raise InputError(
                f"{folder.path}: has other settings ({cause}); choose another folder or name, "
                "or give --redo to set those runs aside"
            )
        if cause:
            outdated.append(cell)
        elif cell.names in asked or any(map(folder.ended, (cell, *cell.trials))):
            kept[cell.names] = cell
    for cell in outdated:
        folder.set_aside(cell)
    for names, cell in asked.items():
        if names in kept:
            cell.seeds = max([cell.seeds, *(key.seed + 1 for key in folder.ended(kept[names]))])
            cell.chosen = kept[names].chosen
    folder.contents = _merged(list((kept | asked).values()), old, new)
    folder.save_contents()
    return new.cells


def _merged(cells: list[Cell], old: Contents, new: Contents) -> Contents:
    def used(role: str) -> dict[str, Any]:
        names = {getattr(it, role) for it in with_trials(cells)}
        return {name: it for name, it in (getattr(old, f"{role}s") | getattr(new, f"{role}s")).items() if name in names}

    return Contents(cells, used("task"), used("algorithm"), used("reward"), new.engine, new.versions)


def _change(name: str, before: Mapping[str, Any], now: Mapping[str, Any]) -> str | None:
    if before == now:
        return None
    if files := _differing(before.get("files", {}), now.get("files", {})):
        return f"the {some(files)} of {name} has been edited since its runs"
    if budget := [key for key in _differing(before, now) if key in ("steps", "episodes")]:
        return f"{budget[0]}: {before.get(budget[0])}, not {now[budget[0]]}, on {name}"
    return _code_change(name, before.get("code", {}), now["code"]) or (
        f"{name} has been edited since its runs, or given other arguments"
    )


def _code_change(name: str, before: Mapping[str, str], now: Mapping[str, str]) -> str | None:
    if not (modules := _differing(before, now)):
        return None
    verb = "has changed" if all(map(is_ours, modules)) or name == "rubi-envs" else "has been edited"
    return f"{name} {verb} since its runs, in {some(modules, 3)}"


def _other_settings(before: Cell, now: Cell) -> str:
    for was, asked in (before.settings, now.settings), (before.wrapper_options, now.wrapper_options):
        for key in _differing(was, asked):
            values = "another one" if key == "partition" else f"{was.get(key, 'unset')}, not {asked.get(key, 'unset')}"
            return f"{key}: {values}, for {now.label} on {now.task}"
    return f"another sweep for {now.label} on {now.task}"


def _differing(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [key for key in {**before, **now} if json.dumps(before.get(key)) != json.dumps(now.get(key))]
