"""TorchRL: difference rewards on air traffic, with RUBI's groups as the group map."""

import pettingzoo
from rubi_wrappers import RUBI, DifferenceRewards
from torchrl.envs import PettingZooWrapper

import rubi_envs  # noqa: F401  (registers the IDs)

env = pettingzoo.make("parallel", "rubi/ATFMPSmall-v0", scheduler=False, max_cycles=4)
partition = RUBI(env).probe(iterations=100, seed=0).partition(max_size=20)
env = PettingZooWrapper(DifferenceRewards(env, partition=partition), group_map=partition.group_map, return_state=True)
rollout = env.rollout(4)
for group in partition.group_map:
    print(group, "rewards:", tuple(rollout["next", group, "reward"].shape))
