"""PPO's results outside the benchmark, each the mean of 5 seeds with a 95% interval.

python scripts/ppo_results.py air-traffic TRAINING_DAY TEST_DAY
python scripts/ppo_results.py spread
"""

import sys
from collections import deque
from typing import Any

import numpy as np
from rubi_agents.atfmp.plan import cut
from rubi_agents.baselines import idle
from rubi_agents.evaluation import EVALUATION_SEED, Evaluator, play
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv
from rubi_agents.statistics import mean

from rubi_envs.atfmp import load_scenario
from rubi_envs.core.loading import NamedEnv
from rubi_envs.ids.air_traffic import PPO, PPO_ROUNDS

SEEDS = range(5)
SPREAD_STEPS, SPREAD_EPISODES = 24_000, 40


def trained(make_env: MakeEnv, seed: int, steps: int) -> Any:
    return deque(load_learner("ppo").policies(make_env, seed, steps), maxlen=1)[0]


def show(name: str, results: list[float], form: str) -> None:
    print(f"{name}: {mean(results):{form}}, from {min(results):{form}} to {max(results):{form}}", flush=True)


def air_traffic(training_day: str, test_day: str) -> None:
    """The cut of the last round's choices on the test day."""
    seen, unseen = (
        NamedEnv("rubi/ATFMP-v0", {"scenario": load_scenario(day), **PPO["env_kwargs"]})
        for day in (training_day, test_day)
    )
    game: Any = unseen.batch(1)
    for reward in ("difference", "local", "team"):
        cuts = []
        for seed in SEEDS:
            deque(play(game, trained(MakeEnv(seen, reward), seed, PPO_ROUNDS), seed), maxlen=0)
            cuts.append(cut(game.airspace.schedule(game.choices[0]).sum(), game.airspace.greedy().sum()))
        show(reward, cuts, ".1%")


def spread() -> None:
    """The team's return in simple_spread with 6 agents, on episodes that training did not see."""
    env = NamedEnv("mpe2:mpe/simple_spread-v4", {"N": 6})

    def team_return(policy: Any) -> float:
        return float(np.mean(Evaluator(env).evaluate(policy, SPREAD_EPISODES, EVALUATION_SEED)["team_return"]))

    print(f"idle: {team_return(idle(MakeEnv(env))):.1f}")
    for reward in ("local", "difference"):
        make_env = MakeEnv(env, reward, default_action=0)
        show(reward, [team_return(trained(make_env, seed, SPREAD_STEPS)) for seed in SEEDS], ".1f")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["air-traffic", training_day, test_day]:
            air_traffic(training_day, test_day)
        case ["spread"]:
            spread()
        case _:
            sys.exit(__doc__)
