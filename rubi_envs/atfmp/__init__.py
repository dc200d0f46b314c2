"""Air traffic flow management: scenarios, the game, and its yardsticks."""

from rubi_envs.atfmp.generator import generate
from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.atfmp.model.bound import lower_bound
from rubi_envs.atfmp.model.rows import UNLIMITED, Connections, Crossings, Limits, Windows
from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.atfmp.readers.sources import load_scenario, save_scenario

__all__ = [
    "UNLIMITED",
    "Airspace",
    "Connections",
    "Crossings",
    "Limits",
    "Scenario",
    "Windows",
    "generate",
    "load_scenario",
    "lower_bound",
    "save_scenario",
]
