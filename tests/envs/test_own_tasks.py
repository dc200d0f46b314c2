"""Tasks from outside the package: registering them, the contract, and their twins."""

import pickle
from functools import partial

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from rubi_wrappers import RUBI, DifferenceRewards, Redistribute, TeamReward

import rubi_envs
from rubi_envs import TASKS, InputError, Task, make_batch
from rubi_envs.core.loading import NamedEnv
from rubi_envs.testing import check_task
from tests.gallery import Gate
from tests.games import assert_differences, play
from tests.support import ROOT

BAR = f"{ROOT}/examples/own_task/el_farol.py:el_farol/Bar-v0"


@pytest.fixture(autouse=True)
def registry():
    """Leaves the registries as they were."""
    before = set(TASKS)
    yield
    for id in set(TASKS) - before - {"el_farol/Bar-v0"}:
        for known in (TASKS, gymnasium.registry, pettingzoo.parallel_registry, pettingzoo.aec_registry):
            del known[id]


class Race(Task):
    """Each pays `toll` a step, plus noise, until both have come three cells from a random start.

    Agent 1 sees how far agent 0 has come, and with `masked` may not move unless it is behind.
    """

    def __init__(self, worlds=1, masked=False, noise=0.0, render_mode=None):
        self.masked, self.noise, self.toll = masked, noise, 1.0
        box = partial(spaces.Box, -9, 9)
        agents = ["runner_0", "runner_1"]
        shapes = {"observation_space": box((2,)), "state_space": box((3,))}
        super().__init__(name="race", worlds=worlds, agents=agents, actions=2, render_mode=render_mode, **shapes)

    def allocate(self, worlds):
        super().allocate(worlds)
        self.places, self.time = np.zeros((worlds, 2), int), np.zeros(worlds, int)

    def begin(self, worlds, seeds, options):
        self.places[worlds] = [np.random.default_rng(seed).integers(2, size=2) for seed in seeds]
        self.acting[worlds], self.time[worlds] = True, 0
        return self.observe()[worlds], {key: it[worlds] for key, it in self.infos().items()}

    def advance(self, actions):
        if self.masked:
            assert np.take_along_axis(self.infos()["action_mask"], actions[..., None], 2)[self.acting].all()
        self.places = np.minimum(self.places + actions * self.acting, 3)
        self.time += self.acting[:, 0]
        rewards = self.noise * self.random(2) - self.toll
        return self.end_step(self.observe(), rewards, self.places.min(axis=1) == 3, self.time == 9, self.infos())

    def observe(self):
        return np.stack([self.places, self.places[:, [0, 0]]], 2, dtype=np.float32)

    def infos(self):
        masks = np.ones((self.worlds, 2, 2), np.int8)
        masks[:, 1, 1] = self.places[:, 1] < self.places[:, 0]
        return {"action_mask": masks} if self.masked else {}

    def state(self):
        return np.column_stack([self.places, self.time]).astype(np.float32)


def follow_the_leader(seen):
    return {"runner_0": 1, "runner_1": int(seen["runner_1"][0] < seen["runner_1"][1])}


@pytest.mark.parametrize(
    "wrap", [None, DifferenceRewards, TeamReward, RUBI, partial(Redistribute, rule="counterfactual")]
)
def test_the_example_meets_the_contract(wrap):
    check_task(NamedEnv(BAR).spec.id, wrap)


def test_the_example_is_short_and_gets_exact_difference_rewards():
    assert len((ROOT / "examples/own_task/el_farol.py").read_text().splitlines()) < 80
    env = DifferenceRewards(NamedEnv(BAR, {"guests": 6})())
    for seed in range(3):
        assert assert_differences(NamedEnv(BAR, {"guests": 6}), seed, *play(env, seed)) > 0


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"random": lambda self, shape, worlds=None: np.random.default_rng().random((self.worlds, 2))}, "same seed"),
        ({"state": lambda self: np.full((self.worlds, 3), 10, np.float32)}, "outside state_space"),
        ({"end_step": lambda self, *parts: Task.end_step(self, *parts)._replace(rewards=parts[1])}, "finished world"),
    ],
)
def test_the_contract_catches_faults(fault, cause):
    rubi_envs.register("mine/Race-v0", Race, kwargs={"noise": 1, "masked": True})
    check_task("mine/Race-v0", DifferenceRewards)
    rubi_envs.register("mine/Race-v0", type("Faulty", (Race,), fault), kwargs={"noise": 1})
    with pytest.raises(AssertionError, match=cause):
        check_task("mine/Race-v0")


def whole_return(seed, choose, **options):
    race = Race(**options)
    (observations,), total = race.reset(seed)[0], 0.0
    while race.acting.any():
        step = race.advance(
            np.array([choose(race.time[0], dict(zip(race.possible_agents, observations, strict=True)))])
        )
        (observations,), total = step.observations, total + step.rewards.sum()
    return total


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("reacting", [False, True])
def test_twins_of_a_random_task_play_on_from_the_same_seed(masked, reacting):
    """Worlds end at different times, and later episodes have seeds that no one gave."""
    options = {"masked": masked, "noise": 0.5}
    batch = DifferenceRewards(Race(6, **options), policy=follow_the_leader if reacting else None)
    observations, _ = batch.reset(seed=0)
    paid, scripts, compared = np.zeros((6, 2)), [[] for _ in range(6)], 0
    for _ in range(12):
        seeds = batch.unwrapped.episode_seeds.tolist()
        actions = [
            [*follow_the_leader(dict(zip(batch.possible_agents, it, strict=True))).values()] for it in observations
        ]
        observations, rewards, terminated, *_ = batch.step(actions)
        paid += rewards
        for world, script in enumerate(scripts):
            script.append(actions[world])
            if not terminated[world, 0]:
                continue

            def choose(absent, time, seen, script=script):
                chosen = list(follow_the_leader(seen).values())
                replayed = script[time] if time < len(script) else [0, 0]
                legal = [replayed[0], min(replayed[1], chosen[1] if masked else 1)]
                return [it * (agent != absent) for agent, it in enumerate(chosen if reacting else legal)]

            real, *twins = (whole_return(seeds[world], partial(choose, it), **options) for it in (None, 0, 1))
            assert paid[world] == pytest.approx(real - np.array(twins)) and paid[world].min() > 0
            paid[world], scripts[world], compared = 0, [], compared + 1
    assert compared >= 18


def test_twins_of_a_task_follow_what_the_user_sets():
    env = DifferenceRewards(Race())
    for toll in (1, 5):
        env.set_wrapper_attr("toll", toll)
        env.reset(seed=1)
        steps = 3 - env.unwrapped.places.min()
        assert sum(env.step([[1, 1]]).rewards[0, 0] for _ in range(steps)) == 2 * toll * (9 - steps)


def test_twins_of_a_task_that_starts_all_its_worlds_from_one_generator():
    class Windfall(Race):
        def begin(self, worlds, seeds, options):
            self.time[worlds], self.acting[worlds] = 8, True
            self.places[worlds] = np.random.default_rng(seeds[0]).integers(3, size=(len(worlds), 2))
            return self.observe()[worlds], {}

        def advance(self, actions):
            return self.end_step(self.observe(), self.places, terminated=True)

    batch = DifferenceRewards(Windfall(3))
    batch.reset(seed=0)
    steps = [batch.step(np.ones((3, 2), int)) for _ in range(10)]
    assert not np.any([it.rewards for it in steps]) and np.std([it.infos["unshaped_reward"] for it in steps]) > 0.5


def test_a_task_that_its_seed_does_not_determine_is_refused():
    class Careless(Race):
        def begin(self, worlds, seeds, options):
            return super().begin(worlds, [None] * len(worlds), options)

    with pytest.raises(InputError, match=r"control twin.*Task\.random"):
        DifferenceRewards(Careless(20)).reset(seed=0)


def test_a_pettingzoo_environment_can_be_registered():
    rubi_envs.register("mine/Gate-v0", Gate, default_action=0)
    env = DifferenceRewards(pettingzoo.make("parallel", "mine/Gate-v0"))
    env.reset()
    env.step({"player_0": 1, "player_1": 0})
    assert env.step({"player_0": 0, "player_1": 1})[1] == {"player_0": 1, "player_1": 1}
    assert make_batch("mine/Gate-v0", 3).reset()[0].shape == (3, 2)
    pettingzoo.make("aec", "mine/Gate-v0").reset()


def test_a_registration_travels_with_its_name():
    rubi_envs.register("mine/Gate-v0", Gate, steps=7)
    sent = pickle.dumps(NamedEnv("mine/Gate-v0"))
    for known in (TASKS, gymnasium.registry, pettingzoo.parallel_registry, pettingzoo.aec_registry):
        del known["mine/Gate-v0"]
    assert pickle.loads(sent).spec.steps == 7


def test_bad_registrations_and_arguments_are_refused():
    for id, entry_point, cause in (("Gate", Gate, "version"), ("mine/Gate-v0", "gate", "entry_point")):
        with pytest.raises(InputError, match=cause):
            rubi_envs.register(id, entry_point)
    with pytest.raises(InputError, match=r"no argument size; it takes layout"):
        make_batch("rubi/Switch2-v0", size=3)
