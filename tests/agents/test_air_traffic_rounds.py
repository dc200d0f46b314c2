"""PPO on air traffic with prices, and the task's fast counterfactuals under each kind of play."""

from collections import deque

import numpy as np
import pytest
from rubi_agents.atfmp import solve
from rubi_agents.baselines import RandomPolicy
from rubi_agents.evaluation import Evaluator
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv
from rubi_wrappers import DifferenceRewards, Partition

from rubi_envs import InputError, make_batch
from rubi_envs.atfmp import Airspace
from rubi_envs.atfmp.days import GeneratedDays
from rubi_envs.atfmp.scripted import CheapestDelay
from rubi_envs.core.loading import NamedEnv
from tests import plain_air_traffic as plain
from tests.support import either_kind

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


@pytest.mark.parametrize("groups", [1, 3])
@either_kind
def test_the_hooks_agree_with_the_plain_rules(make_day, policy_for, groups):
    days = [make_day(seed + groups, flights) for seed, flights in ((0, 8), (1, 12))]
    task, labels = make_batch(SMALL, 2, scenario=days, max_cycles=10), np.arange(12) % groups
    env = DifferenceRewards(task, partition=Partition.from_labels(task.possible_agents, labels))
    policy, played = policy_for(task), []
    observations, _ = env.reset(seed=0)
    for number in range(1, 11):
        played.append(np.array(policy.act_batch(observations, None)))
        observations, differences, *_ = env.advance(played[-1])
        changes = task.reward_changes().toarray().reshape(2, 12, 12)
        for world, flight in np.ndindex(2, 12):
            real = [actions[world].tolist() for actions in played]
            twins = ([[*it[:flight], choice, *it[flight + 1 :]] for it in real] for choice in (0, None))
            paid, on_time, absent = (
                np.array(plain.priced_rewards(task.days[world].airspace.scenario, it, 2 * number / 10))
                for it in (real, *twins)
            )
            assert differences[world, flight] == pytest.approx((paid - on_time)[labels == labels[flight]].sum())
            np.testing.assert_allclose(changes[world, flight], paid - absent, atol=1e-9)
    assert np.any(played)


def test_the_hooks_answer_the_same_if_they_are_first_asked_late():
    tasks = [make_batch(SMALL, max_delay=3) for _ in range(2)]
    for task in tasks:
        task.reset(seed=0)
    for actions in np.random.default_rng(0).integers(4, size=(5, 1, 200)):
        for task in tasks:
            task.step(actions)
        always_asked = tasks[0].reward_changes().toarray()
    np.testing.assert_array_equal(tasks[1].reward_changes().toarray(), always_asked)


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
    assert paid, "only zeros were compared"
