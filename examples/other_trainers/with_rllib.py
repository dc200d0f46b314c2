"""RLlib's wrapper and environment check, which need no running Ray. It needs a virtual environment of its own."""

import pettingzoo
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.rllib.utils.pre_checks.env import check_multiagent_environments
from rubi_wrappers import DifferenceRewards, Redistribute

import rubi_envs  # noqa: F401  (registers the IDs)

for id, wrap in (("rubi/Switch3-v0", Redistribute), ("rubi/ATFMPSmall-v0", DifferenceRewards)):
    env = ParallelPettingZooEnv(wrap(pettingzoo.make("parallel", id, max_cycles=20)))
    check_multiagent_environments(env)
    observations, _ = env.reset(seed=0)
    for _ in range(300):
        observations, _, terminated, truncated, _ = env.step(
            {agent: env.action_space[agent].sample() for agent in observations}
        )
        if terminated["__all__"] or truncated["__all__"]:
            observations, _ = env.reset()
    print(id, "passed the check, and ran for 300 steps")
