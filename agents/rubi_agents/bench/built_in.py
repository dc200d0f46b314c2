"""Our own algorithms, under the same contract as anyone's."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from rubi_agents.bench.budget import MakeEnv, meter
from rubi_agents.bench.scores import OPTIMUM, checkpoints, idle_policy
from rubi_agents.epsilon_greedy import epsilon_greedy
from rubi_agents.roles import Policy
from rubi_agents.spaces import action_count
from rubi_agents.tabular.learning import LEARNERS
from rubi_agents.tabular.training import make_loop
from rubi_envs.core.registry import make_parallel

SPELLS = 100
FEWEST_UPDATES = 128
"""On a small budget, PPO takes fewer worlds, so that it still makes this many updates."""


def idle(make_env: MakeEnv, seed: int, steps: int) -> Policy:
    return idle_policy


def random(make_env: MakeEnv, seed: int, steps: int) -> Iterator[Policy]:
    options, draws = action_count(make_env(worlds=1)), np.random.default_rng(seed)
    yield lambda seen: dict(zip(seen, draws.integers(options, size=len(seen)).tolist(), strict=True))


def stateless(make_env: MakeEnv, seed: int, steps: int) -> Iterator[Policy]:
    env = make_env(worlds=1)
    for best in epsilon_greedy(env, steps, seed):
        yield lambda _: dict(zip(env.possible_agents, best.tolist(), strict=True))  # noqa: B023


def tabular(learner: str, make_env: MakeEnv, seed: int, steps: int) -> Iterator[Policy]:
    """The temperature follows the share of the budget that is spent."""
    compiled = make_env.task in OPTIMUM
    env = make_parallel(make_env.task) if compiled else make_env()
    loop = make_loop(env, learner, make_env.reward if compiled else "local", seed, tuned_for=make_env.reward)
    twins = len(env.possible_agents) * (make_env.reward in ("counterfactual", "difference"))
    spent = 0
    for until in (steps * spell // SPELLS for spell in range(SPELLS + 1)):
        if compiled:  # The compiled loop steps the engine itself, so it pays in advance.
            meter().spend(until - spent)
            meter().twin_steps += twins * (until - spent)
        done = np.full(min(until - spent, 10_000), spent / steps)
        while spent < until:
            lengths = np.zeros(len(done), np.int64)
            loop.run(lengths, np.zeros(len(done)), done, until - spent)
            spent += int(lengths.sum())
        if until in checkpoints(steps):
            yield loop.policy()


def shared_ppo(make_env: MakeEnv, seed: int, steps: int) -> Iterator[Policy]:
    from rubi_agents.sb3.ppo import ppo, recipe_for

    recipe = recipe_for(make_env(worlds=1))
    worlds = int(np.clip(steps // (recipe.rollout * FEWEST_UPDATES), 1, recipe.worlds))
    for _, policy in ppo(make_env(worlds=worlds), steps, seed, recipe):
        yield policy


BUILT_IN: dict[str, Callable[..., Any]] = {
    "random": random,
    "idle": idle,
    **{learner: partial(tabular, learner) for learner in LEARNERS},
    "epsilon-greedy": stateless,
    "ppo": shared_ppo,
}
