from contextlib import nullcontext

import pytest
from rubi_agents.bench import harness
from rubi_agents.bench.processes.workers import Workers

from tests.cli.conftest import rubi  # noqa: F401
from tests.support import write

LAMPS = """
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

class Lamps(ParallelEnv):
    \"\"\"One step, in which each agent earns its action times `pay`; on the test maps, 3 less its action.\"\"\"

    metadata = {"name": "lamps"}

    def __init__(self, agents=2, pay=1.0, split="train"):
        self.possible_agents, self.pay, self.split = [f"lamp_{number}" for number in range(agents)], pay, split

    def observation_space(self, agent):
        return spaces.Discrete(1)

    def action_space(self, agent):
        return spaces.Discrete(4)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        self.agents = []
        rewards = {agent: self.pay * (3 - it if self.split == "test" else it) for agent, it in actions.items()}
        flags = dict.fromkeys(actions, True), dict.fromkeys(actions, False)
        return dict.fromkeys(actions, 0), rewards, *flags, {agent: {} for agent in actions}
"""
MINE = """
from helper import choice

def constant(make_env, seed, steps, action=1):
    with open("starts", "a") as log:
        print(f"{action}:{seed}", file=log)
    if action == 9:
        raise ValueError("it diverged")
    return lambda seen: dict.fromkeys(seen, choice(action))
"""
HELPER = "def choice(action):\n    return action\n"


@pytest.fixture(scope="session")
def workers():
    with Workers() as shared:
        yield shared


@pytest.fixture
def project(tmp_path, monkeypatch, workers):
    """A user's folder, as the current one. Its benchmarks share their servers, which are slow to start."""
    for name, text in {"lamps.py": LAMPS, "mine.py": MINE, "helper.py": HELPER}.items():
        write(tmp_path / name, text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(harness, "Workers", lambda *_: nullcontext(workers))
    return tmp_path
