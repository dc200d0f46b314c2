"""Reward shaping and partitioning for any multi-agent environment."""

from rubi_wrappers.difference_rewards import DifferenceRewards
from rubi_wrappers.partitioning.partition import Partition
from rubi_wrappers.redistribute import Redistribute
from rubi_wrappers.rubi import RUBI
from rubi_wrappers.sharing.moving_back import move_shares_back
from rubi_wrappers.team_reward import TeamReward

__all__ = ["RUBI", "DifferenceRewards", "Partition", "Redistribute", "TeamReward", "move_shares_back"]
