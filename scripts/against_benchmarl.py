"""Our MAPPO and QMIX against BenchMARL's, in score and CPU time: `python scripts/against_benchmarl.py FOLDER`.

It needs BenchMARL and mpe2. All four keep their default settings, and are paid the team reward. The benchmark's own
seconds are those of the clock, so each run also logs its CPU time.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rubi_agents.bench import bench
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv

EXAMPLE = Path(__file__).resolve().parent.parent / "examples/other_trainers/benchmarl_algorithms.py"
LEARNERS = {
    "mappo": "mappo",
    "benchmarl-mappo": f"{EXAMPLE}:mappo",
    "qmix": "qmix",
    "benchmarl-qmix": f"{EXAMPLE}:qmix",
}
TASKS = {
    "rubi/Vaults4-v0": {"steps": 240_000},
    "simple_spread": {"env": "mpe2.simple_spread_v4:parallel_env", "steps": 72_000},
}
"""A budget must be a multiple of BenchMARL's batch of 6,000."""
EPISODES = 100


def timed(name: str, make_env: MakeEnv, seed: int, steps: int) -> Iterator[Any]:
    """The learner `name`, which logs the CPU time of its training. It offers only its last policy."""
    learner, start = load_learner(name), time.process_time()
    *_, policy = learner.policies(make_env, seed, steps)
    make_env.log(cpu_seconds=time.process_time() - start)
    yield policy


def main(out: Path, tasks: list[str], seeds: int, jobs: int) -> None:
    """Make the runs that the folder `out` lacks, and print the table. The arguments are the command line's."""
    algorithms = {label: partial(timed, name) for label, name in LEARNERS.items()}
    chosen = {name: TASKS[name] for name in tasks}
    folder = bench(algorithms, out, tasks=chosen, rewards=["team"], seeds=seeds, episodes=EPISODES, jobs=jobs)
    if folder.failures:
        sys.exit("\n".join(f"{key}: {cause}" for key, cause in folder.failures.items()))
    print("| Task | Algorithm | Mean score | Each seed's | CPU seconds |\n|---|---|---:|---|---:|")
    for cell in folder.contents.cells:
        records = folder.finished(cell).values()
        scores = [np.mean(it["final"]["score"]) for it in records]
        seconds = np.mean([it["logs"]["cpu_seconds"][0][1] for it in records])
        each = ", ".join(f"{it:.3g}" for it in scores)
        print(f"| {cell.task} | {cell.label} | {np.mean(scores):.3g} | {each} | {seconds:.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the benchmark's folder")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=3)
    main(**vars(parser.parse_args()))
