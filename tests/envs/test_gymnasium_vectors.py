"""Our vector environment, held to Gymnasium's own loop over single ones."""

from functools import partial

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from rubi_envs import TASKS, InputError, register
from rubi_envs.core.loading import NamedEnv
from tests.for_trainers import Cards, ManySpaces, Shifts


class LegalCards(Cards):
    def advance(self, actions):
        return super().advance(np.where(actions == (self.cards + 1) % 4, self.cards, actions))


GAMES = {
    "test/Cards-v0": LegalCards,
    "test/Shifts-v0": Shifts,
    "test/ManySpaces-v0": ManySpaces,
    "test/Speaker-v0": partial(NamedEnv("mpe2:mpe/simple_speaker_listener-v4", {"continuous_actions": True})),
}


@pytest.fixture(autouse=True, scope="module")
def registered():
    for id, make in GAMES.items():
        register(id, make)
    yield
    for id in GAMES:
        for known in (TASKS, gymnasium.registry, pettingzoo.parallel_registry, pettingzoo.aec_registry):
            del known[id]


def both(id, mode=AutoresetMode.NEXT_STEP, **arguments):
    looped = gymnasium.make_vec(id, 4, "sync", vector_kwargs={"autoreset_mode": mode}, **arguments)
    return gymnasium.make_vec(id, 4, autoreset_mode=mode, **arguments), looped


@pytest.mark.parametrize("limit", [None, 3])
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("id", GAMES)
def test_every_way_of_resetting_equals_gymnasiums_own(id, mode, limit):
    native, looped = both(id, mode, max_episode_steps=limit)
    assert native.metadata["autoreset_mode"] is mode

    def agree(method, *arguments, seed=None, mask=None):
        keywords = {} if arguments else {"seed": seed}
        results = [
            getattr(env, method)(*arguments, **keywords, **({} if mask is None else {"options": {"reset_mask": mask}}))
            for env in (native, looped)
        ]
        assert data_equivalence(*results, exact=True)
        results[0][0][:] = -1
        return results[1]

    agree("reset", seed=[5, 1, 5, 9])
    native.action_space.seed(0)
    ends = 0
    for step in range(40):
        _, _, terminated, truncated, _ = agree("step", native.action_space.sample())
        ends += (terminated | truncated).sum()
        if mode is AutoresetMode.DISABLED and (terminated | truncated).any():
            agree("reset", mask=terminated | truncated)
        if step == 7:
            agree("reset", seed=[None, 3, 4, None], mask=np.array([True, True, False, True]))
    assert ends >= 4


@pytest.mark.filterwarnings("ignore:.*(infinity|normalized|Casting)")
@pytest.mark.parametrize("id", GAMES)
def test_an_id_from_outside_passes_the_checker(id):
    check_env(gymnasium.make(id).unwrapped, skip_render_check=True)


def test_the_controller_of_agents_who_come_and_go():
    env = gymnasium.make("test/Shifts-v0")
    assert env.action_space == spaces.MultiDiscrete([2, 2, 2]) and env.reset(seed=0)[0][::2].tolist() == [1, 1, 0]
    _, rewards, terminated, truncated, _ = zip(*(env.step([0, 0, 0]) for _ in range(4)), strict=True)
    assert (sum(rewards), any(terminated), truncated) == (9, False, (False, False, False, True))


@pytest.mark.parametrize("mode", ["rgb_array", "ansi", "human"])
def test_rendering_equals_gymnasiums_own(mode, capsys):
    shown = []
    for env in both("rubi/Switch2-v0", render_mode=mode):
        env.reset(seed=0), env.step(np.arange(8).reshape(4, 2) % 5)
        shown.append((capsys.readouterr().out, env.render()))
        capsys.readouterr()
    assert data_equivalence(*shown) and len(shown[0][1]) == 4 and bool(shown[0][0]) == (mode == "human")


def test_writing_to_one_environments_metadata_changes_no_other():
    for env in gymnasium.make("rubi/Switch2-v0"), gymnasium.make_vec("rubi/Switch2-v0"):
        env.metadata["autoreset_mode"] = "as SyncVectorEnv writes it in Gymnasium 1.2.2"
    assert "autoreset_mode" not in gymnasium.make("rubi/Switch2-v0").metadata
    assert gymnasium.make_vec("rubi/Switch2-v0").metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP


def test_a_tasks_attributes_are_set_through_either_interface():
    for env in gymnasium.make("rubi/Switch2-v0"), gymnasium.make_vec("rubi/Switch2-v0"):
        env.unwrapped.max_cycles = 2
        env.reset()
        assert [bool(env.step(np.zeros(env.action_space.shape, int))[3]) for _ in range(2)] == [False, True]
        with pytest.raises(AttributeError, match="fixed"):
            env.unwrapped.layout = "AG"


def test_refusals():
    env = gymnasium.make_vec("rubi/ATFMPSmall-v0", 2, autoreset_mode="Disabled")
    for arguments, cause in [
        ({"seed": [1]}, "1 seeds for 2"),
        ({"seed": [1, -1]}, "seed must be"),
        ({"options": {"reset_mask": np.array([0, 1])}}, "booleans"),
        ({"options": {"reset_mask": np.array([False, True])}}, "first reset"),
    ]:
        with pytest.raises(InputError, match=cause):
            env.reset(**arguments)
    env.reset(), env.step(env.action_space.sample())
    with pytest.raises(RuntimeError, match="reset"):
        env.step(env.action_space.sample())
