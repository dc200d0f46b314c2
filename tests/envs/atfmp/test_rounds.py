"""Air traffic over many rounds: its rules, its days and its score."""

from collections import Counter

import numpy as np
import pettingzoo
import pytest
from rubi_agents.baselines import Scripted
from rubi_agents.evaluation import Evaluator

from rubi_envs import TASKS, InputError, make_batch
from rubi_envs.atfmp import Airspace, Scenario, generate, lower_bound, save_scenario
from rubi_envs.atfmp.model.rows import Crossings
from rubi_envs.atfmp.score import gap_closed
from rubi_envs.atfmp.scripted import CheapestDelay
from rubi_envs.core.registry import Episode
from tests import plain_air_traffic as plain
from tests.support import either_kind, random_scenario, write

SMALL, LARGE = "rubi/ATFMPRounds200-v0", "rubi/ATFMPRounds2000-v0"


def day_of(task, seed):
    task.reset(seed=seed)
    return task.scenario


def fingerprint(scenario):
    return np.concatenate(scenario.crossings).tobytes()


@pytest.mark.parametrize("seed", range(16))
@either_kind
def test_rounds_agree_with_the_plain_rules(make_day, seed):
    days = [make_day(seed + 100 * k, flights=12 - 3 * k, longest=6 if seed % 4 else 70) for k in range(2)]
    max_delay, prices, choices = (0, 3, 30, 70)[seed // 4], Counter(), [0] * 12
    batch = make_batch(SMALL, 2, scenario=days, max_delay=max_delay, max_cycles=4, congestion_weight=2.5)
    observations, infos = batch.reset(seed=seed)
    day, state, rounds = batch.days[1].airspace.scenario, batch.state(), []
    assert day.crossings is days[(seed + 1) % 2].crossings
    for rounds_left in range(4, -1, -1):
        seen = np.array([plain.priced_observation(day, choices, prices, k, max_delay, rounds_left) for k in range(12)])
        hotspots = [plain.hotspots(day, choices, k) for k in range(12)]
        np.testing.assert_allclose(observations[1], seen, 1e-6)
        assert (infos["hotspots"][1].tolist(), infos["delay"][1].tolist()) == (hotspots, plain.held(day, choices))
        paid = seen[range(12), np.add(choices, max_delay + 1)]
        np.testing.assert_allclose(state[1], [*np.c_[choices, hotspots, paid].ravel(), rounds_left], 1e-6)
        if rounds_left:
            actions = np.random.default_rng([seed, rounds_left]).integers(max_delay + 1, size=(2, 12))
            _, rewards, terminated, _, infos = batch.step(actions)
            observations, state, choices = infos["final_obs"], infos["final_state"], actions[1].tolist()
            prices = plain.repriced(day, prices, choices)
            rounds.append(choices)
            np.testing.assert_allclose(rewards[1], plain.priced_rewards(day, rounds, 2.5 * len(rounds) / 4), atol=1e-9)
            assert terminated.all() == (rounds_left == 1)
    assert not batch.prices(1).any()


def test_a_price_stops_at_its_ceiling_and_falls_again():
    crowd = Scenario.of(list(map(str, range(351))), "s", [1], Crossings(range(351), [0] * 351, [0] * 351, [1] * 351))
    batch = make_batch(SMALL, scenario=crowd)
    batch.reset()
    seen = [batch.step(np.full((1, 351), delay)).observations[0, 0] for delay in (0, 0, 1)]
    assert [it[31] for it in seen] == pytest.approx([35, 60, 59.9])
    assert all(it in batch.observation_spaces["flight_0"] for it in seen)


@pytest.mark.parametrize("id", [SMALL, LARGE])
def test_generated_days_are_valid_and_congested(id):
    task = make_batch(id)
    for seed in range(5):
        day = day_of(task, seed)
        checked = Scenario.of(day.flights, day.sectors, day.capacity, day.crossings)
        assert checked.flights == day.flights and fingerprint(checked) == fingerprint(day)
        assert Airspace(day).greedy().sum() > 1.2 * lower_bound(day) > 0


def test_every_episode_has_a_new_day():
    task, days = make_batch(SMALL, 3, max_cycles=1), set()
    task.reset(seed=0)
    for _ in range(4):
        days |= {fingerprint(day.airspace.scenario) for day in task.days}
        task.step(np.zeros((3, 200), int))
    assert len(days) == 12


def test_the_splits_share_no_day_even_where_days_are_few():
    tasks = [make_batch(SMALL, flights=1, split=split) for split in ("train", "test")]
    train, test = ([fingerprint(day_of(task, seed)) for seed in range(300)] for task in tasks)
    assert len(set(train)) < len(train) and not set(train) & set(test)


def test_given_days_are_padded_and_all_played(tmp_path):
    small, large = generate(50), generate(60)
    save_scenario(small, tmp_path / "small")
    task, played = make_batch(SMALL, scenario=[tmp_path / "small", large], max_cycles=1), set()
    padded = day_of(task, 0)
    assert len(set(padded.flights)) == 60 and padded.flights[:50] == small.flights
    assert Airspace(padded).greedy().tolist() == [*Airspace(small).greedy(), *[0] * 10]
    for _ in range(20):
        task.step(np.zeros((1, 60), int))
        played.add(fingerprint(task.scenario))
    assert played == {fingerprint(small), fingerprint(large)}


def test_each_date_of_a_schedule_is_a_day(tmp_path):
    rows = "2024-09-06,JFK,ORD,09:00\n2024-09-07,JFK,ATL,10:00\n2024-09-07,ATL,ORD,11:00\n"
    schedule = write(tmp_path / "week.csv", "date,origin,destination,departure\n" + rows)
    task = make_batch(SMALL, scenario=schedule, date=["2024-09-06", "2024-09-07"])
    assert [len(set(day_of(task, seed).crossings.flight)) for seed in (0, 1)] == [1, 2]


def test_the_score_is_that_of_the_last_choices_made_feasible():
    task = make_batch(SMALL, 2, max_cycles=2)
    task.reset(seed=0)
    actions = np.random.default_rng(0).integers(3, size=(2, 2, 200))
    actions[1, 0] = 0
    for choices in actions:
        task.advance(choices)
    day = task.days[1].airspace.scenario
    greedy, delay = Airspace(day).greedy().sum(), sum(plain.schedule(day, actions[1, 1].tolist()))
    scores = [gap_closed(task, Episode(world, 2, 0.0, True)) for world in range(2)]
    assert scores == [0, pytest.approx((greedy - delay) / (greedy - lower_bound(day)))]


def test_the_scripted_policy_closes_most_of_the_gap():
    assert np.mean(Evaluator(LARGE).evaluate(Scripted(TASKS[LARGE].scripted), 2, 0)["score"]) > 0.7


def test_the_scripted_policy_plays_dicts_as_it_plays_arrays():
    env = pettingzoo.make("parallel", SMALL)
    policy, (observations, _) = CheapestDelay(env.unwrapped), env.reset(seed=0)
    while env.agents:
        actions = policy(dict(reversed(observations.items())))
        assert [actions[it] for it in env.agents] == policy.act_batch(np.array([[*observations.values()]]))[0].tolist()
        observations, *_ = env.step(actions)
    assert any(actions.values())


@pytest.mark.parametrize("scenario", [None, random_scenario(0)], ids=["with a map", "with no outlines"])
def test_the_picture_follows_the_rounds(scenario):
    task = make_batch(SMALL, scenario=scenario, render_mode="rgb_array")
    task.reset(seed=0)
    before = task.render()
    task.step(np.zeros(task.acting.shape, int))
    below_the_title = np.s_[48:]
    assert before.shape == (540, 960, 3) and (before != task.render())[below_the_title].any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"split": "validation"}, "'train' or 'test'"),
        ({"flights": 0}, "flights"),
        ({"flights": 10**9}, "flights"),
        ({"flights": 10**6, "worlds": 100}, "limit"),
        ({"max_delay": 2.5}, "max_delay"),
        ({"max_cycles": 0}, "max_cycles"),
        ({"congestion_weight": -1}, "congestion_weight"),
        ({"scheduler": True}, "no argument"),
        ({"scenario": []}, "empty list"),
        ({"scenario": [generate(5), 3]}, "path or a Scenario"),
        ({"scenario": ["absent.csv"]}, "no such file"),
        ({"scenario": generate(5), "flights": 5}, "generated days"),
        ({"scenario": ["a", "b"], "date": ["2024-09-06", "2024-09-07"]}, "one schedule"),
        ({"date": "2024-09-06"}, "needs scenario"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_bad_arguments_are_refused_with_the_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        make_batch(SMALL, **options)


def test_a_task_of_one_day_points_to_the_one_for_several():
    with pytest.raises(InputError, match="ATFMPRounds"):
        make_batch("rubi/ATFMPSmall-v0", scenario=[generate(5), generate(6)])
