"""Wrap your own environment, then make it fast with the hook. Try `rubi check examples/own_environment.py:Cafes`."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv
from rubi_wrappers import RUBI, DifferenceRewards

HOME = 0


class Cafes(ParallelEnv):
    """Each of three villages has two cafes. A guest stays at home or picks one, and enjoys it less in a crowd."""

    def __init__(self, guests=12):
        self.possible_agents = [f"guest_{number}" for number in range(guests)]
        self.village = np.arange(guests) % 3
        self.observation_spaces = dict.fromkeys(self.possible_agents, spaces.Discrete(1))
        self.action_spaces = dict.fromkeys(self.possible_agents, spaces.Discrete(3))
        self.metadata = {"name": "cafes"}

    def observation_space(self, agent):
        return self.observation_spaces[agent]

    def action_space(self, agent):
        return self.action_spaces[agent]

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        guests, self.agents = self.agents, []
        self.out = np.array([actions[guest] for guest in guests]) != HOME
        self.cafe = 3 * self.village + [actions[guest] for guest in guests]
        self.crowd = np.bincount(self.cafe)[self.cafe]
        rewards = dict(zip(guests, self.out * np.exp(-self.crowd / 2), strict=True))
        ended, infos = dict.fromkeys(guests, True), {guest: {} for guest in guests}
        return dict.fromkeys(guests, 0), rewards, ended, dict.fromkeys(guests, False), infos


class FastCafes(Cafes):
    def difference_rewards(self, teams, groups):
        """The hook: the joy in a guest's cafe, less what it would be with one guest fewer in its team and group."""
        _, party, sizes = np.unique([self.cafe, teams, groups], axis=1, return_inverse=True, return_counts=True)
        return self.out * (sizes[party] * np.exp(-self.crowd / 2) - (sizes[party] - 1) * np.exp(-(self.crowd - 1) / 2))


if __name__ == "__main__":
    partition = RUBI(Cafes(), default_action=HOME).probe(iterations=50, seed=0).partition()
    print("groups:", partition.groups)

    with_twins = DifferenceRewards(Cafes(), default_action=HOME, partition=partition)
    with_hook = DifferenceRewards(FastCafes(), partition=partition)
    actions = {guest: number % 5 % 3 for number, guest in enumerate(with_hook.possible_agents)}
    paid = []
    for env in (with_twins, with_hook):
        env.reset(seed=0)
        paid.append(list(env.step(actions)[1].values()))
    print(f"{with_twins.twins.count} twins and the hook agree:", np.allclose(*paid))
