"""Twins and copies are the user's own game, and disturb nothing of the user's."""

import random
import threading
import time
from functools import partial

import numpy as np
import pytest
import supersuit
from gymnasium.utils import EzPickle
from mpe2 import simple_spread_v4
from pettingzoo.classic import tictactoe_v3
from pettingzoo.utils import parallel_to_aec
from pettingzoo.utils.wrappers import BaseParallelWrapper
from rubi_wrappers import RUBI, DifferenceRewards, Redistribute, TeamReward
from rubi_wrappers.checkup import check

from rubi_envs import InputError, lift, make_batch
from rubi_envs.core.registry import make_parallel
from tests.games import Planted, assert_differences, play

D = partial(DifferenceRewards, default_action=0)


class Levels(Planted, EzPickle):
    """Idling costs the level. Play that never idles does not show it, so the control twin would not notice."""

    def __init__(self):
        Planted.__init__(self, [[0], [1]])
        EzPickle.__init__(self)
        self.config = {"level": 1}

    def set_level(self, level):
        self.config["level"] = level

    def pay(self, agent, actions):
        return -self.config["level"] * (actions[agent] == 0)


def credit(env):
    env.reset()
    return env.step(dict.fromkeys(env.agents, 1))[1]["player_0"]


@pytest.mark.parametrize("options", [{}, {"factory": Levels}, {"new_instances": True}], ids=str)
@pytest.mark.parametrize("through_wrapper", [False, True])
def test_twins_follow_a_curriculum(options, through_wrapper):
    env = D(bare := Levels(), **options)
    for level in (2, 5, 5, 3, 1):
        (env if through_wrapper else bare).set_level(level)
        assert credit(env) == credit(env) == level


def test_each_world_of_a_batch_has_its_own_changes():
    batch = D(lift(Levels, 2))
    batch.reset()
    batch.set_wrapper_attr("config", {"level": 4}, world=1)
    batch.reset()
    assert batch.step([[1, 1]] * 2).rewards[:, 0].tolist() == [1, 4]


def test_what_only_the_users_instance_has_is_not_carried_over():
    class Logging(Levels):
        def __init__(self, log=None):
            super().__init__()
            self.log = log

        def pay(self, agent, actions):
            written.append(self.log)
            return super().pay(agent, actions)

    written = []
    env = D(Logging("run.csv"), factory=Logging)
    credit(env), credit(env)
    assert written.count("run.csv") == 4


def test_a_change_that_twins_cannot_follow_is_named():
    class Compiled(Levels):
        def set_level(self, level):
            self.level, self.pay = level, partial(lambda level, agent, actions: level, level)

    env = D(Compiled())
    credit(env)
    env.set_level(5)
    with pytest.raises(InputError, match=r"has changed since it was wrapped \(level\).*factory=") as refusal:
        credit(env)
    assert "new_instances" not in str(refusal.value)


def test_copies_have_what_was_set_after_construction():
    def changed():
        env = simple_spread_v4.parallel_env(max_cycles=5)
        env.unwrapped.local_ratio = 1.0
        return env

    made = partial(simple_spread_v4.parallel_env, max_cycles=5, local_ratio=1.0)
    rewards = []
    for batch in (lift(changed(), 3), lift(made, 3)):
        batch.reset(seed=0)
        rewards.append(batch.step(np.ones((3, 3), int)).rewards.tolist())
    assert rewards[0] == rewards[1]
    late = RUBI(simple_spread_v4.parallel_env(max_cycles=5), default_action=0)
    play(late, 0)
    late.local_ratio = 1.0
    impacts = [
        it.probe(30).impact.toarray()
        for it in (RUBI(made(), default_action=0), RUBI(changed(), default_action=0), late)
    ]
    assert impacts[0].any() and (impacts[0] == impacts[1]).all() and (impacts[0] == impacts[2]).all()
    assert_differences(made, 0, *play(D(changed()), 0))


def test_reads_and_writes_reach_the_same_object():
    env = TeamReward(D(BaseParallelWrapper(bare := Planted())))
    env.steps, env.colour = 3, "red"
    assert (env.steps, bare.steps, bare.colour) == (3, 3, "red") and len(play(env, 0)[0]) == 3
    batch = TeamReward(make_batch("rubi/Switch2-v0"))
    batch.max_cycles, batch.render_mode = 7, "ansi"
    assert batch.max_cycles == batch.unwrapped.max_cycles == 7 and "G" in batch.render()


class Mirrored(BaseParallelWrapper):
    def step(self, actions):
        return super().step({agent: (0, 2, 1, 4, 3)[action] for agent, action in actions.items()})


@pytest.mark.parametrize(
    "between",
    [
        BaseParallelWrapper,
        Mirrored,
        partial(supersuit.frame_skip_v0, num_frames=(1, 3)),
        partial(supersuit.sticky_actions_v0, repeat_action_probability=0.3),
    ],
    ids=["nothing", "remapped", "frame skip", "sticky"],
)
def test_a_grid_behind_another_wrapper_equals_resimulation(between):
    def make():
        return between(make_parallel("rubi/Switch2-v0", layout="A1#\nBaG", max_cycles=40))

    env = D(make())
    assert max(assert_differences(make, seed, *play(env, seed)) for seed in range(30)) > 0


def test_the_check_says_what_absent_means():
    grid = partial(make_parallel, "rubi/Switch2-v0", layout="A1#\nBaG", max_cycles=20)
    assert "is removed" in " ".join(check(grid).remarks)
    assert "plays the default action" in " ".join(check(lambda: BaseParallelWrapper(grid()), 0).remarks)


def test_supersuit_works_on_our_wrappers():
    skipping = supersuit.frame_skip_v0(DifferenceRewards(make_parallel("rubi/Switch2-v0", max_cycles=12)), (1, 4))
    assert len(play(skipping, 1)[0]) == len(play(skipping, 1)[0]) < 12
    for wrap in (D, lambda env: env):
        env = supersuit.black_death_v3(wrap(simple_spread_v4.parallel_env(max_cycles=3)))
        assert len(play(env, 0, most_steps=9)[0]) == 4


def test_an_aec_environment_is_converted_if_it_can_be():
    make = partial(simple_spread_v4.parallel_env, max_cycles=4)
    for aec in (simple_spread_v4.env(max_cycles=4), parallel_to_aec(make())):
        assert assert_differences(make, 0, *play(D(aec), 0)) > 0
    with pytest.raises(InputError, match=r"take turns.*is_parallelizable"):
        D(tictactoe_v3.env())


def test_an_unused_default_action_is_still_checked():
    with pytest.raises(InputError, match="default_action"):
        Redistribute(make_parallel("rubi/Switch2-v0"), default_action=99)


@pytest.mark.parametrize("pause", [0.0005, 0.15])
def test_another_threads_draws_never_repeat(pause):
    draws, stop = [], threading.Event()

    def draw():
        while not stop.is_set():
            draws.extend([np.random.random(), random.random()])  # noqa: NPY002
            time.sleep(pause)

    env = D(simple_spread_v4.parallel_env())
    thread = threading.Thread(target=draw)
    thread.start()
    try:
        while len(draws) < min(1 / pause, 600):
            play(env, len(draws))
    finally:
        stop.set()
        thread.join()
    assert len(set(draws)) == len(draws)


def test_an_environment_that_draws_globally_works_beside_a_quiet_thread():
    make, stop = partial(Planted, steps=5, noise=1, on_move=True, source="global"), threading.Event()
    threading.Thread(target=stop.wait).start()
    try:
        assert assert_differences(make, 0, *play(D(make()), 0)) > 0
    finally:
        stop.set()


def test_every_instance_is_closed_and_pygame_lives_on():
    import pygame

    class Counted(Planted):
        def reset(self, seed=None, options=None):
            opened.add(self)
            return super().reset(seed, options)

        def close(self):
            opened.discard(self)
            pygame.quit()

    opened = set()
    pygame.font.init()
    env = D(RUBI(Counted([[0, 1]]), default_action=0).probe(5))
    for seed in range(5):
        play(env, seed)
    assert len(opened) == 1 + env.twins.count and pygame.font.get_init()
    env.close()
    assert not opened
