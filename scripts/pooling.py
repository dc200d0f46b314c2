"""What RUBI's pools save on black-box games with hidden groups.

    python -m scripts.pooling

Run it from the project's folder, with the extra `test`.
"""

import argparse
import resource
import time
from typing import Any

import numpy as np
from rubi_wrappers import RUBI
from scipy import sparse

from rubi_envs import InputError
from tests.crowds import Crowd, chain, hidden_groups, star
from tests.games import names

EPISODES = 30
GAMES: dict[str, tuple[dict[str, int], dict[str, Any]]] = {
    "Congestion": ({}, {}),
    "With seeded noise of 1": ({}, {"noise": 1}),
    "With shifting noise of 0.5": ({}, {"noise": 0.5, "shifting": True}),
    "With shifting noise of 1": ({}, {"noise": 1, "shifting": True}),
    "One-way chains": ({}, {"links": chain}),
    "Parity": ({}, {"rule": "parity"}),
    "Maximum": ({}, {"rule": "highest"}),
    "Threshold": ({}, {"rule": "quorum"}),
    "Opposite effects on one member": ({}, {"rule": "balance", "links": star}),
    "Congestion, with one group of 200": ({"giant": 200}, {}),
    "Congestion, 5,000 agents": ({"agents": 5000}, {}),
    "One chain of 1,000": ({"giant": 1000}, {"links": chain}),
    "One chain of 5,000": ({"agents": 5000, "giant": 5000}, {"links": chain}),
}


def algorithm_1(game: Any, actions: Any) -> sparse.csr_array:
    """The impact in one-step episodes of `game` with these `actions`, from its rule, but for noise that shifts."""
    rule, agents = getattr(game, game.rule), np.arange(actions.shape[1])
    impact = sparse.csr_array((len(agents), len(agents)))
    for played in actions:
        real, twins = 0.25 * played + rule(played), played * (agents != agents[:, None])
        impact += sparse.csr_array(np.abs([real - 0.25 * it - rule(it) for it in twins]))
    return impact


def measure(name: str, seed: int) -> str:
    """One probe of the game called `name`, in words."""
    sizes, options = GAMES[name]
    groups = hidden_groups(**{"agents": 1000, "smallest": 4, "largest": 6, "seed": seed} | sizes)
    game, Crowd.steps_taken, start = Crowd(groups, **options), 0, time.process_time()
    agents = len(game.possible_agents)
    actions = np.random.default_rng([seed, 1]).integers(3, size=(EPISODES, agents))
    try:
        rubi = RUBI(game, default_action=0).probe(seed=seed, actions=actions)
    except InputError:
        return f"refused after {Crowd.steps_taken:,} steps and {time.process_time() - start:.0f} s"
    seconds, megabytes = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    exact = len(set(map(frozenset, rubi.partition())) & set(map(frozenset, names(groups))))
    compared = agents <= 1000 and not game.shifting
    gap = f", impact off by {abs(rubi.impact - algorithm_1(game, actions)).max():.0e}" if compared else ""
    return (
        f"{exact} of {len(groups)} groups, {Crowd.steps_taken / EPISODES / (agents + 1):.1%} of the steps{gap}, "
        f"{seconds:.0f} s, at most {megabytes:.0f} MB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="how many; one is taken for the last three games")
    seeds = range(100, 100 + parser.parse_args().seeds)
    for place, name in enumerate(GAMES):
        for seed in seeds if place < len(GAMES) - 3 else seeds[:1]:
            print(f"{name}, seed {seed}: {measure(name, seed)}", flush=True)
