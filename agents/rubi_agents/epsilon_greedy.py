"""The air traffic paper's learner: stateless action values, and ε-greedy choice."""

from collections.abc import Iterator

import numpy as np

from rubi_agents.make_env import MakeEnv
from rubi_agents.spaces import action_count
from rubi_envs import Batch
from rubi_envs.core.policy import Policy
from rubi_envs.jit.decorators import Array, kernel


def epsilon_greedy(env: Batch, steps: int, seed: int = 0, epsilon: float = 0.15, rate: float = 0.02) -> Iterator[Array]:
    """After each step of `env`, yield every agent's best action, which the next step overwrites.

    ε falls in a straight line from `epsilon` to 0, and `rate` is the learning rate α.
    """
    random = np.random.default_rng(seed)
    values = np.zeros((len(env.possible_agents), action_count(env)))
    best = np.zeros(len(values), np.int64)
    env.reset(seed=seed)
    for step in range(steps):
        actions = np.tile(best, (env.worlds, 1))
        exploring = random.random(actions.shape) < epsilon * (1 - step / steps)
        actions[exploring] = random.integers(values.shape[1], size=exploring.sum())
        acted = env.acting.copy()
        _learn(values, best, actions, acted, env.step(actions).rewards, rate)
        yield best


@kernel
def _learn(values: Array, best: Array, actions: Array, acted: Array, rewards: Array, rate: float) -> None:
    for world in range(len(actions)):
        for agent in range(len(values)):
            action = actions[world, agent]
            change = rate * (rewards[world, agent] - values[agent, action])
            if acted[world, agent] and change:
                values[agent, action] += change
                best[agent] = values[agent].argmax()


def stateless(make_env: MakeEnv, seed: int, steps: int) -> Iterator[Policy]:
    env = make_env(worlds=1)
    for best in epsilon_greedy(env, steps, seed):
        yield lambda _: dict(zip(env.possible_agents, best.tolist(), strict=True))  # noqa: B023
