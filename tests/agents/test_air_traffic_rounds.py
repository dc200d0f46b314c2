"""PPO on air traffic with prices, and the task's fast counterfactuals under each kind of play."""

from collections import deque

import numpy as np
import pytest
from rubi_agents.atfmp import solve
from rubi_agents.baselines import RandomPolicy
from rubi_agents.evaluation import Evaluator
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv
from rubi_wrappers import DifferenceRewards

from rubi_envs import InputError, make_batch
from rubi_envs.atfmp import Airspace
from rubi_envs.atfmp.days import GeneratedDays
from rubi_envs.atfmp.scripted import CheapestDelay
from rubi_envs.core.loading import NamedEnv
from tests import plain_air_traffic as plain
from tests.support import random_scenario

SMALL, LARGE = "rubi/ATFMPRounds200-v0", "rubi/ATFMPRounds2000-v0"


def trained(env, steps, **settings):
    return deque(load_learner("ppo").policies(MakeEnv(env, "difference"), 0, steps, settings), maxlen=1)[0]


@pytest.fixture(scope="module")
def learned():
    return trained(NamedEnv(SMALL, {"flights": 500}), 1024)


@pytest.fixture(params=["random", "scripted", "learned"])
def policy_for(request, learned):
    makers = {"random": lambda task: RandomPolicy(task, 0), "scripted": CheapestDelay, "learned": lambda _: learned}
    return makers[request.param]


def test_ppo_learns_and_plays_larger_days(learned):
    assert np.mean(Evaluator(LARGE).evaluate(learned, 2, 0)["score"]) > 0.4


def test_a_saved_policy_plans_a_day(learned, tmp_path):
    learned.save(tmp_path / "policy.json")
    plan = solve(GeneratedDays(1000, "test").day(0).scenario, policy=tmp_path / "policy.json")
    assert plan.cut > 0.25 and not Airspace(plan.scenario).overload(plan.delays).any()


def test_the_network_refuses_a_task_with_no_prices():
    with pytest.raises(InputError, match="ATFMPRounds"):
        trained(NamedEnv("rubi/ATFMPSmall-v0"), 8, network="prices")


def test_the_hooks_agree_with_the_plain_rules(policy_for):
    days = [random_scenario(seed, flights) for seed, flights in ((0, 8), (1, 12))]
    task = make_batch(SMALL, 2, scenario=days, max_cycles=6)
    env, policy = DifferenceRewards(task), policy_for(task)
    observations, _ = env.reset(seed=0)
    for _ in range(6):
        actions = np.array(policy.act_batch(observations, None))
        observations, differences, *_ = env.advance(actions)
        changes = task.reward_changes().toarray().reshape(2, 12, 12)
        for world, flight in np.ndindex(2, 12):
            before, after = actions[world, :flight].tolist(), actions[world, flight + 1 :].tolist()
            real, on_time, absent = (
                np.array(plain.rewards(days[world], [*before, choice, *after], False, task.congestion_weight))
                for choice in (actions[world, flight], 0, None)
            )
            assert differences[world, flight] == pytest.approx((real - on_time).sum())
            np.testing.assert_allclose(changes[world, flight], real - absent, atol=1e-9)
    assert differences.any()


def test_the_hook_agrees_with_whole_twins_from_day_to_day(policy_for, monkeypatch):
    task, hookless = (make_batch(SMALL, 2, flights=40, max_cycles=8) for _ in range(2))
    monkeypatch.setattr(hookless, "hook", lambda _: None)
    fast, twins, policy = DifferenceRewards(task), DifferenceRewards(hookless), policy_for(task)
    assert twins.twins and not fast.twins
    observations, _ = fast.reset(seed=0)
    twins.reset(seed=0)
    paid = 0
    for _ in range(16):
        actions = policy.act_batch(observations, None)
        observations, differences, *_ = fast.step(actions)
        np.testing.assert_allclose(differences, twins.step(actions).rewards, atol=1e-9)
        paid += np.count_nonzero(differences)
    assert paid > 16
