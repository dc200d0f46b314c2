"""Black-box games, and the plain re-simulation that twins must agree with."""

import random

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

PLANTED = [[0, 4, 7, 9], [1, 2, 10], [3, 8], [5], [6, 11]]


class Planted(ParallelEnv):
    """An agent that does not idle (action 0) loses 1 for each member of its group that does the same.

    `noise` is drawn by everyone in every step, or with `on_move` only by those who do not idle.
    """

    def __init__(self, groups=PLANTED, steps=1, noise=0.0, on_move=False, source="own", leavers=False):
        self.possible_agents = [f"player_{k}" for k in range(sum(map(len, groups)))]
        self.mates = {f"player_{k}": [f"player_{j}" for j in group if j != k] for group in groups for k in group}
        self.steps, self.noise, self.on_move, self.source, self.leavers = steps, noise, on_move, source, leavers
        self.observation_spaces = dict.fromkeys(self.possible_agents, spaces.Box(0, 100, (1,)))
        self.action_spaces = dict.fromkeys(self.possible_agents, spaces.Discrete(3))
        self.metadata, self.render_mode = {"name": "planted"}, None

    def observation_space(self, agent):
        return self.observation_spaces[agent]

    def action_space(self, agent):
        return self.action_spaces[agent]

    def reset(self, seed=None, options=None):
        self.random = np.random.default_rng(None if self.source == "unseeded" else seed)
        if self.source == "global" and seed is not None:
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
        self.agents, self.time = list(self.possible_agents), 0
        return self.observe(), {agent: {"time": 0} for agent in self.agents}

    def observe(self):
        return {agent: np.float32([self.time]) for agent in self.agents}

    def draw(self):
        if self.source == "global":
            return (random.gauss() + np.random.normal()) / 2**0.5  # noqa: NPY002
        return self.random.normal()

    def pay(self, agent, actions):
        clashes = sum(actions.get(mate) == actions[agent] != 0 for mate in self.mates[agent])
        noise = self.noise * self.draw() if self.noise and (actions[agent] or not self.on_move) else 0
        return 0.3 * actions[agent] - clashes + noise

    def step(self, actions):
        self.time += 1
        rewards = {agent: self.pay(agent, actions) for agent in self.agents}
        terminated = {agent: bool(self.leavers and rewards[agent] < 0) for agent in self.agents}
        truncated = dict.fromkeys(self.agents, self.time == self.steps)
        result = self.observe(), rewards, terminated, truncated, {agent: {"time": self.time} for agent in self.agents}
        self.agents = [agent for agent in self.agents if not (terminated[agent] or truncated[agent])]
        return result


class Taxed(Planted):
    """Everyone also pays for each agent that is present: a coupling that no action changes."""

    def reset(self, seed=None, options=None):
        self.absent = []
        return super().reset(seed, options)

    def remove_agents(self, agents):
        self.absent = agents

    def pay(self, agent, actions):
        return np.float32(super().pay(agent, actions) - 0.7 * self.time * (len(self.agents) - len(self.absent)))


class Remembering(Planted):
    """Keeps a count of its steps through a reset."""

    age = 0

    def pay(self, agent, actions):
        self.age += 1
        return super().pay(agent, actions) + self.age


def names(groups):
    return [[f"player_{k}" for k in group] for group in groups]


def play(env, seed, most_steps=1000):
    """One episode of random actions: the script, and the results of its steps."""
    env.reset(seed=seed)
    for number, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(1000 * seed + number)
    script, results = [], []
    while env.agents and len(script) < most_steps:
        script.append({agent: env.action_space(agent).sample() for agent in env.agents})
        results.append(env.step(script[-1]))
    return script, results


def resimulate(make, seed, script, absent=None, default=0):
    """The rewards of each step in a new instance, in which `absent` and anyone without an action plays the default."""
    env = make()
    env.reset(seed=seed)
    return [
        env.step({agent: default if agent == absent else actions.get(agent, default) for agent in env.agents})[1]
        if env.agents
        else {}
        for actions in script
    ]


def assert_differences(make, seed, script, results, default=0, scope=lambda agent, other: True, agents=None):
    """Check that `results` pay the plain difference rewards. Return the largest of them."""
    real, largest = resimulate(make, seed, script), 0
    for agent in agents or script[0]:
        twin = resimulate(make, seed, script, agent, default)
        for result, *worlds in zip(results, real, twin, strict=True):
            if agent in result[1]:
                with_it, without = (
                    sum(np.float64(it) for other, it in world.items() if scope(agent, other)) for world in worlds
                )
                np.testing.assert_allclose(result[1][agent], with_it - without, atol=1e-9)
                np.testing.assert_array_equal(result[4][agent]["unshaped_reward"], worlds[0][agent])
                largest = max(largest, np.abs(with_it - without).max())
    return largest
