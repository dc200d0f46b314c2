"""Switch and transport tasks, and the generated ladder, on one grid engine."""

from rubi_envs.grid.layout import SWITCH2, SWITCH3, TRANSPORT, Layout
from rubi_envs.grid.planners.shortest import shortest_episode

__all__ = ["SWITCH2", "SWITCH3", "TRANSPORT", "Layout", "shortest_episode"]
