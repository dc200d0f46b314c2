"""An environment of your own: a plain PettingZoo ParallelEnv."""

from gymnasium import spaces
from pettingzoo import ParallelEnv

RING_ROAD, BRIDGE = 0, 1


class Roads(ParallelEnv):
    """Each driver takes the ring road, which costs an hour, or the bridge, which costs an hour only if all take it."""

    def __init__(self, drivers=10):
        self.possible_agents = [f"driver_{number}" for number in range(drivers)]
        self.observation_spaces = dict.fromkeys(self.possible_agents, spaces.Discrete(1))
        self.action_spaces = dict.fromkeys(self.possible_agents, spaces.Discrete(2))
        self.metadata = {"name": "roads"}

    def observation_space(self, agent):
        return self.observation_spaces[agent]

    def action_space(self, agent):
        return self.action_spaces[agent]

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        drivers, self.agents = self.agents, []
        crowding = sum(actions[driver] == BRIDGE for driver in drivers) / len(drivers)
        rewards = {driver: -crowding if actions[driver] == BRIDGE else -1.0 for driver in drivers}
        ended, infos = dict.fromkeys(drivers, True), {driver: {} for driver in drivers}
        return dict.fromkeys(drivers, 0), rewards, ended, dict.fromkeys(drivers, False), infos
