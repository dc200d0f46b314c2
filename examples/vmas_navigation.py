"""Difference rewards on 64 worlds of VMAS. All share one reward, but one agent of the four does nothing for it."""

import numpy as np
import vmas
from rubi_wrappers import DifferenceRewards

from rubi_envs import FromVMAS

env = FromVMAS(lambda: vmas.make_env("navigation", num_envs=64, max_steps=20, n_agents=4, collisions=False))
env = DifferenceRewards(env, default_action=0)
observations, infos = env.reset(seed=0)
shared, credit = np.zeros((2, 4))
for _ in range(20):
    actions = np.clip(-3 * observations[:, :, 4:6], -1, 1)  # Those two numbers point from the goal to the agent.
    actions[:, 0] = 0
    observations, rewards, terminated, truncated, infos = env.step(actions)
    shared += infos["unshaped_reward"].mean(axis=0)
    credit += rewards.mean(axis=0)
print("VMAS pays", shared.round(2), "and difference rewards pay", credit.round(2))
print("The idle agent is paid 0, and the others are paid:", credit[0] == 0 and credit[1:].min() > 0)
