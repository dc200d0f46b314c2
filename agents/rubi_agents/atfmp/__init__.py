"""Planning a day of air traffic."""

from rubi_agents.atfmp.obstacles import NoPlan
from rubi_agents.atfmp.plan import Plan
from rubi_agents.atfmp.solver import METHODS, solve

__all__ = ["METHODS", "NoPlan", "Plan", "solve"]
