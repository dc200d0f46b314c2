"""A reward of your own: any function or wrapper that takes a ParallelEnv and gives one."""

from pettingzoo.utils import BaseParallelWrapper
from roads import BRIDGE


class Toll(BaseParallelWrapper):
    """Charges each driver on the bridge for the time that it costs the others there."""

    def step(self, actions):
        observations, rewards, *rest = super().step(actions)
        on_bridge = [driver for driver, road in actions.items() if road == BRIDGE]
        toll = (len(on_bridge) - 1) / len(actions)
        return observations, {driver: paid - toll * (driver in on_bridge) for driver, paid in rewards.items()}, *rest
