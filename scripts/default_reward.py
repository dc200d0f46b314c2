"""The evidence for the default reward of `rubi train`: team against difference rewards, with its default learner.

    python -m scripts.default_reward [GAME ...]

Run it from the project's folder, with the extra `test`. It prints a Markdown table of team returns.
"""

import sys
from collections import deque
from statistics import fmean
from typing import Any

from rubi_agents.evaluation import EVALUATION_SEED, Evaluator
from rubi_agents.make_env import MakeEnv
from rubi_agents.statistics import mean
from rubi_agents.training import Trainer

from rubi_envs.core.loading import NamedEnv
from tests.gallery import GALLERY

SEEDS, EPISODES = range(5), 100
REWARDS = ("team", "difference")
OPTIONS: dict[str, Any] = {"default_action": 0, "teams": "all"}
GAMES = {
    **{game.__name__: (NamedEnv(f"tests.gallery:{game.__name__}"), 5_000) for game in GALLERY},
    "Congestion4": (NamedEnv("tests.gallery:Congestion", {"players": 4}), 5_000),
    "Congestion100": (NamedEnv("tests.gallery:Congestion", {"players": 100}), 500),
    "simple_speaker_listener": (NamedEnv("mpe2:mpe/simple_speaker_listener-v4"), 24_576),
    "simple_reference": (NamedEnv("mpe2:mpe/simple_reference-v3"), 24_576),
}
"""Each with its budget, in steps."""


def final_return(trainer: Trainer, reward: str, seed: int) -> float:
    """The mean team return after training on `reward` from `seed`. Every policy plays the same test episodes."""
    policies = trainer.learner.policies(MakeEnv(trainer.env, reward, **OPTIONS), seed, trainer.steps)
    return fmean(
        Evaluator(trainer.env).evaluate(deque(policies, maxlen=1)[0], EPISODES, EVALUATION_SEED)["team_return"]
    )


def row(name: str) -> list[str]:
    """The table's cells for the game `name`."""
    env, steps = GAMES[name]
    trainer = Trainer(env, steps=steps, **OPTIONS)
    team, difference = ([final_return(trainer, reward, seed) for seed in SEEDS] for reward in REWARDS)
    gain = mean([ours - theirs for ours, theirs in zip(difference, team, strict=True)])
    figures = f"{fmean(team):.2f}", f"{fmean(difference):.2f}", f"{gain:.2f}"
    return [name, trainer.learner.name, f"{steps:,}", *figures, *trainer.rewards]


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(GAMES):
        sys.exit(f"The games are {', '.join(GAMES)}.")
    print("| Game | Learner | Steps | Team | Difference | Difference less team | Default |")
    print("|---|---|---:|---:|---:|---|---|")
    for name in sys.argv[1:] or GAMES:
        print(f"| {' | '.join(row(name))} |", flush=True)
