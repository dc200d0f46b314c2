"""PPO on air traffic, as means of 5 seeds with 95% intervals: `python scripts/ppo_air_traffic.py DAY`."""

import sys
from collections import deque
from typing import Any

import numpy as np
from rubi_agents.atfmp.plan import cut
from rubi_agents.evaluation import EVALUATION_SEED, Evaluator, play
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv
from rubi_agents.statistics import mean

from rubi_envs.atfmp import Airspace
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.registry import make_batch, spec_for

SEEDS = range(5)
ROUNDS, TEST_DAYS = "rubi/ATFMPRounds2000-v0", 20


def trained(make_env: MakeEnv, seed: int, steps: int, learner: str) -> Any:
    return deque(load_learner(learner).policies(make_env, seed, steps), maxlen=1)[0]


def show(name: str, results: list[float], form: str) -> None:
    print(f"{name}: {mean(results):{form}}, from {min(results):{form}} to {max(results):{form}}", flush=True)


def air_traffic(day: str) -> None:
    """Train on generated days. Show the score on test days, and the cut of the last round's choices on `day`."""
    env = NamedEnv(ROUNDS)
    evaluator, steps = Evaluator(env), spec_for(ROUNDS).steps or 0
    game: Any = make_batch(ROUNDS, scenario=day)
    airspace = Airspace(game.scenario)
    for learner, reward in (("ppo", "difference"), ("ppo", "local"), ("ppo", "team"), ("scripted", "local")):
        scores, cuts = [], []
        for seed in SEEDS:
            policy = trained(MakeEnv(env, reward), seed, steps, learner)
            metrics = evaluator.evaluate(policy, TEST_DAYS, EVALUATION_SEED + seed * TEST_DAYS)
            scores.append(float(np.mean(metrics["score"])))
            deque(play(game, policy, seed), maxlen=0)
            cuts.append(cut(airspace.schedule(game.choices[0]).sum(), airspace.greedy().sum()))
        show(f"{learner}, {reward}, score", scores, ".3f")
        show(f"{learner}, {reward}, cut", cuts, ".1%")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    air_traffic(sys.argv[1])
