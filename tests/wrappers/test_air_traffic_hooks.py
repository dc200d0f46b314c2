"""ATFMP's own answers, held to full re-simulation."""

import numpy as np
import pytest
from rubi_wrappers import RUBI, DifferenceRewards, Partition

from rubi_envs import InputError, make_batch
from rubi_envs.atfmp import Scenario, generate, load_scenario
from rubi_envs.atfmp.model.rows import Crossings
from tests import plain_air_traffic as plain
from tests.support import DATA, either_kind, needs_data, random_scenario

pytestmark = pytest.mark.parametrize("scheduler", [True, False])
AGENTS = [f"flight_{rank}" for rank in range(16)]


def game(scenario, scheduler, worlds=1):
    return make_batch(
        "rubi/ATFMP-v0",
        worlds,
        scenario=scenario,
        scheduler=scheduler,
        max_delay=5,
        congestion_weight=None if scheduler else 1.5,
    )


def paid(env, actions):
    env.reset()
    return env.step(actions).rewards


def replaced(choices, flight, choice):
    return [*choices[:flight], choice, *choices[flight + 1 :]]


@pytest.mark.parametrize("seed", range(24))
@either_kind
def test_difference_rewards(make_day, seed, scheduler):
    scenario, random = make_day(seed, 16, longest=6 if seed % 4 else 40), np.random.default_rng(seed)
    groups, teams = random.integers(1 + seed % 3, size=16), random.integers(1 + seed % 2, size=16)
    actions = random.integers(6, size=(2, 16))
    env = DifferenceRewards(
        game(scenario, scheduler, 2),
        partition=Partition.from_labels(AGENTS, groups),
        teams=Partition.from_labels(AGENTS, teams).groups,
    )
    choices = actions[1].tolist()
    real = np.array(plain.rewards(scenario, choices, scheduler, 1.5))
    for flight, difference in enumerate(paid(env, actions)[1]):
        changed, group = replaced(choices, flight, 0), groups == groups[flight]
        if scheduler:  # Flights outside the group keep their delays.
            changed = np.where(group, changed, plain.schedule(scenario, choices)).tolist()
            twin = -np.array(plain.weighed(scenario, plain.schedule(scenario, changed, np.flatnonzero(~group))))
        else:
            twin = plain.rewards(scenario, changed, False, 1.5)
        assert difference == pytest.approx((real - twin)[group & (teams == teams[flight])].sum(), abs=1e-9)


@pytest.mark.parametrize("seed", range(10))
@either_kind
def test_impact_is_algorithm_1(make_day, seed, scheduler):
    scenario, actions = make_day(seed, 16), np.random.default_rng(seed).integers(6, size=(3, 16))
    literal = np.zeros((16, 16))
    for choices in actions.tolist():
        real = np.array(plain.rewards(scenario, choices, scheduler, 1.5))
        for absent in range(16):
            literal[absent] += abs(real - plain.rewards(scenario, replaced(choices, absent, None), scheduler, 1.5))
    np.testing.assert_allclose(
        RUBI(game(scenario, scheduler)).probe(actions=actions).impact.toarray(), literal, atol=1e-9
    )


def test_a_counterfactual_may_need_a_longer_horizon(scheduler):
    scenario = Scenario.of("abc", "s", [1], Crossings([0, 1, 2], [0] * 3, [0, 1, 2], [1, 201, 3]))
    actions = np.array([[0, 5, 0]])
    expected = sum(plain.rewards(scenario, [0, 5, 0], scheduler, 1.5)) - sum(
        plain.rewards(scenario, [0, 0, 0], scheduler, 1.5)
    )
    assert paid(DifferenceRewards(game(scenario, scheduler)), actions)[0, 1] == expected


def test_an_independent_partition_leaves_d_unchanged(scheduler):
    scenario = random_scenario(0, 40, sectors=12, span=200)
    partition = RUBI(game(scenario, scheduler)).probe(400).partition()
    actions = np.random.default_rng(1).integers(6, size=(20, 40))
    exact = paid(DifferenceRewards(game(scenario, scheduler, 20)), actions)
    assert 1 < len(partition) < 40
    np.testing.assert_allclose(
        paid(DifferenceRewards(game(scenario, scheduler, 20), partition=partition), actions), exact
    )


def test_another_default_action_is_refused(scheduler):
    with pytest.raises(InputError, match="default_action is 0"):
        DifferenceRewards(game(generate(50), scheduler), default_action=3)


@needs_data
@pytest.mark.parametrize("day", ["moderate", "heavy", "storm"])
def test_reference_days(day, scheduler):
    task = make_batch("rubi/ATFMP-v0", scenario=load_scenario(DATA / "reference" / day), scheduler=scheduler)
    random = np.random.default_rng(0)
    actions = random.integers(11, size=task.acting.shape) * (random.random(task.acting.shape) < 0.2)
    differences, real = paid(DifferenceRewards(task), actions)[0], task.outcome(actions)[1].sum()
    for flight in np.r_[np.argsort(-abs(differences))[:20], random.choice(np.flatnonzero(actions), 40)]:
        twin = task.outcome(np.array([replaced(actions[0], flight, 0)]))[1].sum()
        assert differences[flight] == pytest.approx(real - twin, abs=1e-6)
