"""Running a study, or the rest of one."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from rubi_agents.bench.cells import Cell, with_trials
from rubi_agents.bench.folder import Folder
from rubi_agents.bench.formats import FORMAT
from rubi_agents.bench.growth import Inputs, add_plan
from rubi_agents.bench.marl_eval import write_results
from rubi_agents.bench.plan import Plan
from rubi_agents.bench.processes.workers import Workers
from rubi_agents.bench.study import Study, read_study, study_from
from rubi_agents.bench.sweeps import choose
from rubi_agents.bench.tensorboard import write_events
from rubi_envs.core.errors import InputError, some, whole_number
from rubi_envs.files.output import check_destination
from rubi_envs.runtime.extras import require_extra
from rubi_envs.runtime.progress import Progress, silent

DIED = "the run's process died more than once, as from a crash or from running out of memory"
Given = str | Callable[..., Any] | Mapping[str, Any]


def bench(
    algorithms: Given | Sequence[Given] | PathLike[str],
    out: str | PathLike[str],
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    redo: bool = False,
    tensorboard: bool = False,
    progress: Progress = silent,
    **study: Any,
) -> Folder:
    """Make every run of a study that the folder `out` does not hold yet, and return the folder. Check its `failures`.

    Args:
        algorithms: A study file, whose name ends in .toml. Or else a list of built-in names, "file.py:function",
            "module:function" and functions; or a dict of those by name. An algorithm's table, as in a study file, may
            stand for any of them.
        out: The benchmark's folder.
        jobs: How many runs are made at once on this machine.
        scheduler: The address of a Dask scheduler, to make the runs on its workers.
        redo: Whether to set aside finished runs whose code or settings have changed. By default, they are refused.
        tensorboard: Whether to write each run's scores and logged metrics for TensorBoard, in `out/tensorboard`.
        progress: Is told how far the work is.
        study: Any other top-level key of a study file, such as `tasks`, `rewards`, `seeds`, `steps` and `options`.
    """
    return run_study(study_of(algorithms, study), Path(out), jobs, scheduler, redo, tensorboard, progress)[0]


def study_of(algorithms: Any, keys: Mapping[str, Any]) -> Study:
    """The study that `bench` makes of its `algorithms` and further `keys`."""
    listed = algorithms if isinstance(algorithms, list | tuple) else [algorithms]
    files = [it for it in listed if isinstance(it, str | PathLike) and Path(it).suffix.lower() == ".toml"]
    if not files:
        return study_from({"algorithms": algorithms, **keys}, Path.cwd())
    if others := [*map(str, listed[1:]), *(key for key, value in keys.items() if value is not None)]:
        raise InputError(f"a study file holds the whole study: put {some(others)} in {files[0]}")
    return read_study(Path(files[0]))


def run_study(
    study: Study, out: Path, jobs: int, scheduler: str | None, redo: bool, tensorboard: bool, progress: Progress
) -> tuple[Folder, list[Cell]]:
    """Run `study` as `bench` does with the same arguments. Return the folder, and the study's own cells in it."""
    check_destination(out, [])
    if tensorboard:
        require_extra("tensorboard", "tensorboard")
    with ExitStack() as stack:
        local = stack.enter_context(Workers(whole_number("jobs", jobs, 1)))
        workers = stack.enter_context(Workers(scheduler=scheduler)) if scheduler else local
        plan = Plan(study, local)
        stack.enter_context(_alone_in(out))
        folder, inputs = Folder.create(out), Inputs(plan)
        if folder.format == FORMAT:
            write_results(folder)  # If the user has edited the file, that is refused before anything changes.
        cells = add_plan(folder, plan, inputs, redo)
        write_results(folder)

        def run(stage: str, cells: list[Cell]) -> None:
            """Make the missing runs of `cells`, with the first seed of every cell before the second."""
            unique = {cell.digest: cell for cell in cells}.values()
            runs = [(cell, key) for cell in unique for key in folder.unfinished(cell)]
            runs.sort(key=lambda run: run[1].seed)
            if runs:
                progress(stage, 0)
            for count, (number, record) in enumerate(workers.each([plan.job(it, key.seed) for it, key in runs]), 1):
                cell, key = runs[number]
                if record and (files := inputs.changed(cell, record)):
                    record = {"error": f"{some(files)} changed after the benchmark began", "cut_short": True}
                folder.store(cell, key, record or {"error": DIED, "cut_short": True})
                if tensorboard:
                    write_events(folder, cell, key)
                progress(stage, count / len(runs))

        undecided = [cell for cell in cells if cell.trials and cell.chosen is None]
        run("Tuning", [trial for cell in undecided for trial in cell.trials])
        for cell in undecided:
            choose(folder, cell)
        folder.save_contents()
        run("Running", [cell for cell in cells if cell.chosen is not None or not cell.trials])
        write_results(folder)
        for cell in with_trials(cells) if tensorboard else ():
            for key in folder.finished(cell):
                write_events(folder, cell, key)
    return folder, cells


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Refuse to share `folder` with another benchmark, where the system can tell."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            import fcntl

            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder}: another benchmark is running there") from None
        except (ImportError, OSError):
            pass
        yield
