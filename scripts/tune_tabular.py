"""Choose the tabular learners' settings: `python scripts/tune_tabular.py` prints the table in tabular/tuned.py.

Every learner and reward gets the same grid, tasks and seeds. `rubi reproduce roles` reports other seeds.
"""

from itertools import product

import numpy as np
from rubi_agents.rewards import REWARDS
from rubi_agents.tabular.learning import Settings
from rubi_agents.tabular.training import train_tabular

from rubi_envs.core.registry import make_parallel
from rubi_envs.runtime.jobs import map_in_processes

TASKS = ("rubi/Switch2-v0", "rubi/Switch3-v0", "rubi/Transport-v0")
SEEDS = (100, 101, 102)
TRIALS = 100_000
GRIDS = {
    "profit-sharing": [Settings(initial) for initial in (1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2)],
    "q-learning": [Settings(*values) for values in product((0.0, 1.0), (0.1,), (0.8, 0.9), (0.03, 0.08, 0.2))],
}


def score(learner: str, reward: str, settings: Settings) -> float:
    """The mean logarithm of the final episode length, so that every task weighs the same."""
    runs = (
        train_tabular(make_parallel(id), learner, reward, TRIALS, seed, settings=settings)
        for id in TASKS
        for seed in SEEDS
    )
    return float(np.mean([np.log(run.final_steps) for run in runs]))


if __name__ == "__main__":
    for (learner, grid), reward in product(GRIDS.items(), REWARDS):
        scores = list(map_in_processes(score, ((learner, reward, settings) for settings in grid), jobs=2))
        print(f'("{learner}", "{reward}"): Settings{tuple(grid[np.argmin(scores)])},', flush=True)
