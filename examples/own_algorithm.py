"""An algorithm for the benchmark: `rubi bench examples/own_algorithm.py:hill_climb random --out results/mine`."""

import numpy as np


def hill_climb(make_env, seed, steps):
    """Keep the best episode so far, and try it again with its end played at random."""
    env, random = make_env(), np.random.default_rng(seed)
    best, best_worth = [], (-np.inf, 0)
    while steps:
        observations, _ = env.reset()
        kept, trail, total = random.integers(len(best) + 1), [], 0.0
        while env.agents and steps:
            drawn = {agent: int(random.integers(env.action_space(agent).n)) for agent in env.agents}
            actions = best[len(trail)][1] if len(trail) < kept else drawn
            trail.append((observations, actions))
            observations, rewards, *_ = env.step(actions)
            total, steps = total + sum(rewards.values()), steps - 1
        if not env.agents and (total, -len(trail)) > best_worth:
            best, best_worth = trail, (total, -len(trail))
            table = {(agent, seen[agent].tobytes()): did[agent] for seen, did in best for agent in did}
            yield lambda seen, table=table: {agent: table.get((agent, it.tobytes()), 0) for agent, it in seen.items()}
