"""Switch and transport tasks on one grid engine."""

from rubi_envs.grid.layout import SWITCH2, SWITCH3, TRANSPORT, Layout
from rubi_envs.grid.solver import shortest_episode

__all__ = ["SWITCH2", "SWITCH3", "TRANSPORT", "Layout", "shortest_episode"]
