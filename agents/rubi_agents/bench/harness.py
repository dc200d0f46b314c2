"""Running a benchmark, or the rest of one."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

from rubi_agents.bench.algorithms import Algorithm
from rubi_agents.bench.folder import Folder, Settings
from rubi_agents.bench.run import Run
from rubi_agents.bench.workers import run_locally, run_on_cluster
from rubi_agents.rewards import reward_name
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.core.registry import spec_for
from rubi_envs.runtime.progress import Progress, silent

DEFAULT_TASKS = ("rubi/Switch2-v0", "rubi/Switch3-v0", "rubi/Transport-v0", "rubi/ATFMPSmall-v0")
DEFAULT_SEEDS, DEFAULT_STEPS = 5, 100_000
MAX_RUNS = 100_000


def bench(
    algorithms: Sequence[str | Callable[..., Any]],
    out: str | PathLike[str],
    *,
    tasks: Sequence[str] = DEFAULT_TASKS,
    rewards: Sequence[str] = ("local",),
    seeds: int = DEFAULT_SEEDS,
    steps: int = DEFAULT_STEPS,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Folder:
    """Run every algorithm with every reward, task and seed that `out` does not hold yet. Check its `failures`."""
    named = _named([Algorithm.of(given) for given in _listed("algorithms", algorithms)])
    tasks, rewards = _listed("tasks", tasks), list(dict.fromkeys(map(reward_name, _listed("rewards", rewards))))
    for task in tasks:
        spec_for(task)
    most_seeds = MAX_RUNS // (len(named) * len(tasks) * len(rewards))
    seed_list = list(range(whole_number("seeds", seeds, 1, most_seeds)))
    steps, jobs = whole_number("steps", steps, 1, 10**12), whole_number("jobs", jobs, 1)
    settings = Settings({name: it.given for name, it in named.items()}, rewards, tasks, seed_list, steps)
    folder = Folder.for_settings(Path(out), settings)
    for key, record in folder.records.items():
        if folder.has_finished(key) and record.get("digest") != named[key.algorithm].digest:
            raise InputError(
                f"{out}: has other settings: {key.algorithm} has been edited since its runs; choose another folder"
            )

    keys = [key for key in folder.settings.runs() if not folder.has_finished(key)]
    runs = [Run(named[key.algorithm], key.task, key.reward, key.seed, steps) for key in keys]
    with closing(run_on_cluster(runs, scheduler) if scheduler else run_locally(runs, jobs)) as finishing:
        for done, (number, record) in enumerate(finishing, 1):
            folder.store(keys[number], {**record, "digest": runs[number].algorithm.digest})
            progress("Running", done / len(runs))
    folder.write_results()
    return folder


def _listed(name: str, values: Any) -> list[Any]:
    listed = [values] if isinstance(values, str) or callable(values) else list(dict.fromkeys(values))
    if not listed:
        raise InputError(f"{name} must name at least one")
    return listed


def _named(algorithms: list[Algorithm]) -> dict[str, Algorithm]:
    """By their functions' names, or as they were given where those clash."""
    uses = Counter(algorithm.name for algorithm in algorithms)
    named = {it.name if uses[it.name] == 1 else it.given: it for it in algorithms}
    if len(named) < len(algorithms):
        raise InputError(f"two algorithms have the same name, {uses.most_common(1)[0][0]}: rename one")
    return named
