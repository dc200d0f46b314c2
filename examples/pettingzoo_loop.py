"""A bare PettingZoo loop: random play on Switch2, with the reward shared among those who were needed."""

import pettingzoo
from rubi_wrappers import Redistribute

import rubi_envs  # noqa: F401  (registers the IDs)

env = Redistribute(pettingzoo.make("parallel", "rubi/Switch2-v0"), rule="counterfactual")
env.action_space("agent_0").seed(0)
for episode in range(10):
    observations, infos = env.reset(seed=episode)
    while env.agents:
        actions = {agent: env.action_space(agent).sample() for agent in env.agents}
        observations, rewards, terminated, truncated, infos = env.step(actions)
    print("goal" if any(terminated.values()) else "out of time", rewards)
