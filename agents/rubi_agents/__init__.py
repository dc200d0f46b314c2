"""Learners, the Stable-Baselines3 adapter and the benchmark."""

import importlib
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    """Let `rubi_agents.sb3` work after `import rubi_agents`, without making everyone import PyTorch."""
    if name == "sb3":
        return importlib.import_module("rubi_agents.sb3")
    raise AttributeError(f"module 'rubi_agents' has no attribute {name!r}")
