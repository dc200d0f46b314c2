"""The commands and the trainers' interfaces, on both libraries."""

import pickle
import subprocess
import sys

import cloudpickle
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test
from rubi_agents.bench.run import Run, execute
from rubi_agents.sb3 import vec_env
from rubi_agents.training import Trainer
from rubi_wrappers import DifferenceRewards, checkup

import rubi_envs
from rubi_envs.core.loading import NamedEnv

ARGUMENTS = {"scenario": "navigation", "num_envs": 4, "max_steps": 5, "n_agents": 2, "collisions": False}
NAVIGATION = NamedEnv("vmas:make_env", ARGUMENTS)
HAUL = NamedEnv("tests.simulators.games:Haul")
both = pytest.mark.parametrize("env", [NAVIGATION, HAUL], ids=["VMAS", "JaxMARL"])


def test_importing_loads_neither_library():
    code = "import sys; from rubi_envs import *; assert not {'torch', 'jax', 'vmas', 'jaxmarl'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@both
def test_one_world_is_a_parallel_env(env):
    parallel_api_test(DifferenceRewards(env(), default_action=0), num_cycles=12)


@both
def test_a_batch_is_a_vec_env(env):
    slots = vec_env(DifferenceRewards(env.batch(8), default_action=0))
    slots.reset()
    actions = np.zeros((slots.num_envs, *slots.action_space.shape), slots.action_space.dtype)
    assert sum(slots.step(actions)[2].sum() for _ in range(10)) >= slots.num_envs


@both
def test_a_copy_goes_on_from_the_same_state(env):
    batch = DifferenceRewards(env.batch(8), default_action=0)
    batch.reset(0)
    actions = np.ones((8, len(batch.possible_agents), *batch.action_space("agent_0").shape), int)
    batch.step(actions)
    other = pickle.loads(cloudpickle.dumps(batch))
    assert (paid := batch.step(actions).rewards).any() and np.array_equal(paid, other.step(actions).rewards)


def test_the_check_takes_a_batch_of_many_worlds(monkeypatch):
    monkeypatch.setattr(checkup, "SECONDS", 0.5)
    found = checkup.check(lambda: NAVIGATION.batch(4), default_action=0)
    assert not (found.failure or found.needs or found.doubts) and found.twins == 3


def test_a_run_of_the_benchmark_counts_its_twins():
    record = execute(Run("ppo", NAVIGATION, "difference", 0, 80, 2, {"worlds": 8}, {"default_action": 0}))
    assert (record.get("error"), record["steps"], record["twin_steps"]) == (None, 80, 240)
    assert "nil_share" in record


def test_a_registered_simulator_is_learnt_from_its_difference_rewards(monkeypatch):
    monkeypatch.setitem(rubi_envs.TASKS, "tests/Haul-v0", None)
    rubi_envs.register("tests/Haul-v0", HAUL.batch(1).resized, default_action=0)
    settings = {"worlds": 8, "rollout": 8, "rate": 0.01, "epochs": 2}
    trained = Trainer(NamedEnv("tests/Haul-v0"), "ppo", ["difference"], steps=1280, settings=settings).train(
        "difference"
    )
    assert np.mean(trained.metrics["team_return"]) > trained.returns[:20].mean() + 1
