"""TorchRL: 64 worlds of air traffic with difference rewards, and RUBI's groups as the group map."""

from rubi_agents.torchrl import TorchRLEnv
from rubi_wrappers import RUBI, DifferenceRewards

import rubi_envs

batch = rubi_envs.make_batch("rubi/ATFMPSmall-v0", worlds=64, scheduler=False, max_cycles=4)
partition = RUBI(batch).probe(iterations=100, seed=0).partition(max_size=20)
env = TorchRLEnv(DifferenceRewards(batch, partition=partition), group_map=partition, seed=0)
rollout = env.rollout(4)
for group in env.group_map:
    print(group, "rewards:", tuple(rollout["next", group, "reward"].shape))  # Worlds, steps, members, 1.
