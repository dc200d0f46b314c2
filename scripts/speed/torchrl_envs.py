"""TorchRL's collector on our batched environment, beside the same collector on its own PettingZoo wrapper."""

from functools import partial
from typing import Any

import pettingzoo
import torch
from measuring import Report, one_core, rate
from rubi_agents.rewards import shaped
from rubi_agents.torchrl import make_env
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper, SerialEnv

WORLDS = 1024


def _wrapped(id: str, reward: str) -> PettingZooWrapper:
    env = shaped(pettingzoo.make("parallel", id), reward)
    return PettingZooWrapper(env, categorical_actions=True, return_state=True)


def _collected(env: Any, frames: int) -> float:
    """World-steps a second, under random actions."""
    batches = iter(Collector(env, None, frames_per_batch=frames))
    return rate(lambda: next(batches).numel())


def measure(report: Report) -> None:
    torch.set_num_threads(1)
    with one_core():
        for id, reward in ("rubi/Switch3-v0", "local"), ("rubi/Transport-v0", "difference"):
            ours = _collected(make_env(id, WORLDS, reward), 32 * WORLDS)
            report.figure(f"{id} × {WORLDS:,}, {reward}", ours, "steps/s")
            # The wrapper is one world. TorchRL steps many in turn, which is slower for each, so take the better.
            lone = _collected(_wrapped(id, reward), 200)
            many = _collected(SerialEnv(WORLDS, partial(_wrapped, id, reward)), WORLDS)
            report.figure("  PettingZooWrapper, one world", lone, "steps/s")
            report.figure(f"  PettingZooWrapper, {WORLDS:,} in a SerialEnv", many, "steps/s")
            report.ratio(f"{id}, {reward}: to the faster of those", ours / max(lone, many), least=50)
