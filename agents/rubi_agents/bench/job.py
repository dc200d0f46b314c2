"""A run as it is sent to a worker, with the code that it needs."""

import os
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

from rubi_agents.bench.identity.code import Code, file_digest
from rubi_agents.bench.identity.inputs import InputWatch
from rubi_agents.bench.parts import Part, paths_in
from rubi_agents.bench.processes.sources import Sources
from rubi_agents.bench.run import Record, Run, describe, execute
from rubi_agents.bench.seeding import seeded
from rubi_envs.core.errors import InputError, some
from rubi_envs.core.loading import NamedEnv


@dataclass(frozen=True)
class Job:
    """Calling it makes the run, and returns its record. That changes the process, so each job gets a new one.

    Attributes:
        run: What to do. Its task, algorithm and reward are replaced by the parts.
        engine: Our code that every run uses.
        folder: Where relative paths start.
        script: The file that the benchmark was started from, which is no input of the run.
    """

    run: Run
    task: Part
    algorithm: Part
    reward: Part
    engine: Code
    folder: Path
    script: Path | None

    @property
    def parts(self) -> tuple[Part, Part, Part]:
        return self.task, self.algorithm, self.reward

    def __call__(self) -> Record:
        """The record has `cut_short` if it failed for a cause that says nothing about the algorithm's settings."""
        try:
            return self._record()
        except (Exception, SystemExit) as error:
            return {"error": describe(error), "traceback": traceback.format_exc(), "cut_short": True}

    def _record(self) -> Record:
        if self.folder.is_dir():
            os.chdir(self.folder)
        codes = [self.engine, *(part.code for part in self.parts)]
        modules = [item for code in codes for item in code.modules.items()]
        Sources({name: (it.path, it.source) for name, it in modules if it.source is not None})
        sys.path[:0] = [it for part in self.parts for it in part.search_path]
        named = [it for path in map(Path, self.task.files) for it in (path, *(path.iterdir() if path.is_dir() else ()))]
        known = [*(it.path for _, it in modules), *named, *filter(None, [self.script])]
        watch = InputWatch(input_folders(self.folder, *self.parts), known)
        with seeded(self.run.seed):  # Modules may draw as they are imported.
            options, *_ = (part.unpack().options for part in self.parts)
            for value in (*options.values(), *self.run.settings.values()):
                for path in paths_in(value):
                    watch.count_as_read(path)
            env = NamedEnv(self.task.name, options)
            record = execute(self.run._replace(task=env, algorithm=self.algorithm.name, reward=self.reward.name))
        inputs = watch.digests()
        changed = [name for code in codes for name in code.differences_here()]
        changed += [path for path, digest in self.task.files.items() if file_digest(Path(path)) != digest]
        if changed:
            raise InputError(f"{some(changed)} changed after the benchmark began, or differs on this worker")
        return record | {"inputs": inputs}


def input_folders(folder: Path, *parts: Part) -> dict[str, Path]:
    """The folders that a run's input files are known by: those of its `parts`, and the working `folder`."""
    return {part.role: part.folder for part in parts if part.folder} | {"study": folder}
