"""PPO's results outside the benchmark, each the mean of 5 seeds with a 95% interval.

python scripts/ppo_results.py air-traffic TRAINING_DAY TEST_DAY
python scripts/ppo_results.py spread
"""

import sys
from collections import deque

import numpy as np
from rubi_agents.atfmp.plan import cut
from rubi_agents.rewards import shaped
from rubi_agents.roles import perform
from rubi_agents.sb3.policy import SharedPolicy
from rubi_agents.sb3.ppo import ppo, recipe_for
from rubi_agents.statistics import mean, scalar
from rubi_agents.training import NEGOTIATION

from rubi_envs import Batch, lift, make_batch
from rubi_envs.atfmp import Airspace, load_scenario
from rubi_envs.core.loading import NamedEnv

SEEDS = range(5)
SPREAD_STEPS, SPREAD_EPISODES = 24_000, 40


def trained(env: Batch, seed: int, steps: int | None = None) -> SharedPolicy:
    recipe = recipe_for(env)
    return deque(ppo(env, steps or recipe.steps, seed, recipe), maxlen=1)[0][1]


def show(name: str, results: list[float], form: str) -> None:
    print(f"{name}: {scalar(mean, results):{form}}, from {min(results):{form}} to {max(results):{form}}", flush=True)


def air_traffic(training_day: str, test_day: str) -> None:
    """The cut of the last round's choices on the test day."""
    seen, unseen = load_scenario(training_day), load_scenario(test_day)
    airspace, game = Airspace(unseen), make_batch("rubi/ATFMP-v0", 1, scenario=unseen, **NEGOTIATION)
    for reward in ("difference", "local", "team"):
        cuts = []
        for seed in SEEDS:
            policy = trained(shaped(make_batch("rubi/ATFMP-v0", 1, scenario=seen, **NEGOTIATION), reward), seed)
            observations, _ = game.reset()
            for _ in range(NEGOTIATION["max_cycles"]):
                choices = policy.act(observations[0])
                observations = game.step([choices]).observations
            cuts.append(cut(airspace.schedule(choices).sum(), airspace.greedy().sum()))
        show(reward, cuts, ".1%")


def map_in_processes() -> None:
    """The team's return in simple_spread with 6 agents, on episodes that training did not see."""
    make = NamedEnv("mpe2:mpe/simple_spread-v4", {"N": 6})
    episodes = range(10**6, 10**6 + SPREAD_EPISODES)
    print(f"idle: {np.mean([perform(make(), lambda seen: dict.fromkeys(seen, 0), it).reward for it in episodes]):.1f}")
    for reward in ("local", "difference"):
        policies = (trained(shaped(lift(make, 8), reward, default_action=0), seed, SPREAD_STEPS) for seed in SEEDS)
        show(
            reward,
            [float(np.mean([perform(make(), policy, it).reward for it in episodes])) for policy in policies],
            ".1f",
        )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["air-traffic", training_day, test_day]:
            air_traffic(training_day, test_day)
        case ["spread"]:
            map_in_processes()
        case _:
            sys.exit(__doc__)
