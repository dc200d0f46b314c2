"""Choose the rate and discount of mappo, coma, vdn and qmix: `python scripts/tune_centralised.py [LEARNER ...]`.

Each gets the same grid on the same tasks, and the best geometric mean wins, so that a choice must do well on both.
Scores are on training maps, and the benchmark reports other seeds. It takes about 7 minutes.
"""

import sys
from collections import deque
from itertools import product
from typing import Any

import numpy as np
from rubi_agents.evaluation import EVALUATION_SEED, Evaluator
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv

LEARNERS = ("mappo", "coma", "vdn", "qmix")
BUDGETS = {"rubi/Vaults4-v0": 500_000, "rubi/Relay6-v0": 170_000}
SEED, EPISODES = 101, 300
GRID = [{"rate": rate, "discount": discount} for rate, discount in product((2e-3, 6e-3), (0.9, 0.99))]
FULL_UPDATES = {"fewest_updates": 1}
"""These budgets are shorter than the ladder's, but an update is to be as large as it is there."""


def score(learner: str, task: str, settings: dict[str, Any]) -> float:
    """The mean score of the last policy that `learner` gives for `task`, with these `settings`."""
    policies = load_learner(learner).policies(MakeEnv(task), SEED, BUDGETS[task], FULL_UPDATES | settings)
    metrics = Evaluator(task, test=False).evaluate(deque(policies, maxlen=1)[0], EPISODES, EVALUATION_SEED + SEED)
    return float(np.mean(metrics["score"]))


if __name__ == "__main__":
    for learner in sys.argv[1:] or LEARNERS:
        means = []
        for settings in GRID:
            scores = {task: score(learner, task, settings) for task in BUDGETS}
            means.append(np.prod(list(scores.values())) ** (1 / len(scores)))
            print(settings, *(f"{task} {it:.2f};" for task, it in scores.items()), flush=True)
        print(f"{learner}: {GRID[np.argmax(means)]}", flush=True)
