"""Choose PPO's settings for the ladder: `python scripts/tune_ladder.py [FAMILY ...]`. It takes about 25 minutes.

Team and difference rewards get the same grid, on a family's smallest and largest rungs, and the best mean over all of
those wins. Scores are on training maps, and the benchmark reports other seeds.
"""

import sys
from itertools import product
from typing import Any

import numpy as np
from rubi_agents.baselines import Scripted
from rubi_agents.evaluation import ended_episodes
from rubi_agents.training import Trainer

from rubi_envs.core.loading import NamedEnv

RUNGS = {"Vaults": (4, 64), "Relay": (6, 96), "DeepVaults": (48,)}
REWARDS = ("difference", "team")
SEED = 100
GRID = [{"rate": rate, "discount": discount} for rate, discount in product((2e-3, 6e-3), (0.85, 0.95))]
"""The other settings stay as they are in rubi_envs/ids/ladder.py."""


def score(name: str, reward: str, settings: dict[str, Any]) -> float:
    """The team's mean return in the last tenth of training, as a fraction of the scripted policy's."""
    env = NamedEnv(f"rubi/{name}-v0")
    returns = Trainer(env, "ppo", [reward], seed=SEED, settings=settings).train(reward).returns
    return float(returns[-len(returns) // 10 :].mean() / scripted_return(env))


def scripted_return(env: NamedEnv) -> float:
    """The scripted policy's mean return on training maps."""
    task = env.batch(200)
    assert env.spec and env.spec.scripted
    episodes = ended_episodes(task, Scripted(env.spec.scripted), SEED)
    return float(np.mean([episode.team_return for episode in episodes]))


if __name__ == "__main__":
    for family in sys.argv[1:] or RUNGS:
        means = []
        for settings in GRID:
            runs = [(f"{family}{agents}", reward) for agents in RUNGS[family] for reward in REWARDS]
            scores = [score(*run, settings) for run in runs]
            means.append(np.mean(scores))
            print(
                settings,
                *(f"{name} {reward} {it:.2f};" for (name, reward), it in zip(runs, scores, strict=True)),
                flush=True,
            )
        print(f"{family}: {GRID[np.argmax(means)]}", flush=True)
