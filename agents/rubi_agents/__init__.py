"""Learners, the adapters for Stable-Baselines3 and TorchRL, and the benchmark."""

import importlib
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    """Let `rubi_agents.sb3` and `.torchrl` work after `import rubi_agents`, without making everyone import PyTorch."""
    if name in ("sb3", "torchrl"):
        return importlib.import_module(f"rubi_agents.{name}")
    raise AttributeError(f"module 'rubi_agents' has no attribute {name!r}")
