"""What `vec_env` does for each world, held to what DummyVecEnv does for each environment."""

from functools import partial

import numpy as np
import pytest
import torch
from pettingzoo.utils import BaseParallelWrapper, parallel_to_aec
from rubi_agents.sb3 import MoveSharesBack, vec_env
from rubi_wrappers import DifferenceRewards, Redistribute, TeamReward
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_masked
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

from rubi_envs import InputError, lift, make_batch
from rubi_envs.core.registry import make_parallel
from tests import gallery
from tests.for_trainers import Cards, Shifts


class Sometimes(Shifts):
    """The last worker comes in about half the episodes."""

    def reset(self, seed=None, options=None):
        result = super().reset(seed, options)
        self.shifts["worker_2"] = (2, 4) if self.rng.random() < 0.5 else (9, 10)
        return result


def returns(env, episodes):
    return evaluate_policy(PPO("MlpPolicy", env, seed=0), env, episodes, return_episode_rewards=True, warn=False)[0]


@pytest.mark.parametrize("monitor", [VecMonitor, lambda env: env])
@pytest.mark.parametrize("game", [Shifts, partial(Shifts, ((0, 1), (0, 3), (1, 2))), Sometimes])
def test_every_evaluated_episode_is_one_agents_whole_stay(game, monitor):
    assert returns(monitor(vec_env(game, 2)), 30) == pytest.approx([3] * 30)


def test_evaluation_ends_with_a_warning_if_an_agent_never_comes():
    with pytest.warns(UserWarning, match="worker_1 has missed"):
        assert returns(vec_env(Shifts(((0, 4), (9, 10)))), 2) == [3, 0]


def test_a_late_agent_idles_until_it_arrives():
    env = vec_env(Shifts())
    assert not env.reset()[2].any()
    observations, _, done, infos = zip(*(env.step(np.zeros(3, int)) for _ in range(4)), strict=True)
    assert [it[2, 0] for it in observations] == [0, 3, 4, 0] and [it[2] for it in done] == [0, 0, 0, 1]
    assert ["idle" in it[2] for it in infos] == [True, True, False, False]
    assert infos[3][2]["terminal_observation"][0] == 5 and infos[3][2]["TimeLimit.truncated"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: vec_env(Shifts, 2),
        lambda: vec_env(parallel_to_aec(type("Turns", (Shifts,), {"metadata": {"is_parallelizable": True}})()), 2),
        lambda: vec_env(TeamReward(BaseParallelWrapper(Shifts())), 2),
        lambda: vec_env(DifferenceRewards(lift(Shifts, 2), default_action=0)),
    ],
    ids=["bare", "turn by turn", "wrapped twice", "with twins"],
)
def test_attributes_and_methods_reach_each_world(make):
    env = VecMonitor(make())
    env.reset()
    env.set_attr("wage", 5, indices=[4])
    assert env.get_attr("wage") == [3, 3, 3, 5, 5, 5]
    assert env.env_method("give_raise", amount=2) == [5, 5, 5, 7, 7, 7]
    assert env.env_method("give_raise", 1, indices=0) == [6] and env.get_attr("raises", [0, 5]) == [2, 1]
    env.reset()
    _, rewards, _, infos = env.step(np.zeros(6, int))
    assert [infos[slot].get("unshaped_reward", rewards[slot]) for slot in (0, 3)] == [6, 7]
    assert env.has_attr("wage") and not env.has_attr("salary")


def test_a_tasks_worlds_share_its_attributes():
    env = vec_env(TeamReward(make_batch("rubi/Switch2-v0", 2)))
    env.set_attr("max_cycles", 2)
    env.reset()
    assert [env.step(np.zeros(4, int))[2].all() for _ in range(2)] == [False, True]
    assert env.get_attr("max_cycles", 3) == [2] and np.shape(env.env_method("state")) == (
        4,
        *env.batch.state_space.shape,
    )
    with pytest.raises(InputError, match="share max_cycles"):
        env.set_attr("max_cycles", 9, indices=[0, 1])
    with pytest.raises(InputError, match="together"):
        env.env_method("reset", indices=0)


def test_env_is_wrapped_sees_every_layer():
    env = vec_env(TeamReward(BaseParallelWrapper(Shifts())), 2)
    assert env.env_is_wrapped(TeamReward) == env.env_is_wrapped(BaseParallelWrapper) == [True] * 6
    assert env.env_is_wrapped(Redistribute, [0]) == [False]


def test_seeds_and_options_go_to_each_world_once():
    env = vec_env(Shifts, 2)
    assert env.seed(7) == [7, 7, 7, 8, 8, 8]
    for options in [{"a": 0}, {"a": 1}], [{"a": 0}] * 3 + [{}, {"a": 1}, {}]:
        env.seed(7), env.set_options(options), env.reset()
        assert env.reset_infos[::3] == [{"seed": 7, "options": {"a": 0}}, {"seed": 8, "options": {"a": 1}}]
    for _ in range(4):
        env.step(np.zeros(6, int))
    assert env.reset_infos[0] == {"seed": None, "options": None}
    env.set_options({"a": 2}), env.reset()
    assert env.reset_infos[4] == {"seed": None, "options": {"a": 2}}
    with pytest.raises(InputError, match="world 0"):
        env.set_options([{"a": slot} for slot in range(6)])


def test_infos_and_masks_follow_each_worlds_own_restarts():
    env = vec_env(Cards(4))
    env.seed(0)
    first = observations = env.reset()
    for _ in range(20):
        assert [info["card"] for info in env.reset_infos] == first.argmax(1).tolist()
        np.testing.assert_array_equal(env.action_masks(), 1 - np.roll(observations, 1, axis=1))
        observations, _, done, infos = env.step(observations.argmax(1))
        first = np.where(done[:, None], observations, first)
        for seen, info in zip(observations, infos, strict=True):
            assert info["action_mask"].argmin() == (info.get("terminal_observation", seen).argmax() + 1) % 4


def test_each_world_is_rendered(capsys):
    env = vec_env(partial(Shifts, render_mode="rgb_array"), 4)
    env.set_attr("wage", 9, indices=11)
    assert [image.max() for image in env.get_images()] == [3, 3, 3, 9] and env.render().shape == (4, 4, 3)
    env = vec_env("rubi/ATFMPSmall-v0", 2, max_cycles=2, render_mode="human")
    env.reset(), env.step(np.zeros(100, int))
    assert [line[-1] for line in capsys.readouterr().out.splitlines()] == list("2211")


def test_shares_move_back_however_the_worlds_were_made():
    def make():
        return Redistribute(BaseParallelWrapper(make_parallel("rubi/Transport-v0")), "designer", detect_change=changed)

    def changed(before, after, infos):
        return [agent for agent, info in infos.items() if info["caused_change"]]

    def targets(env, callback):
        model = PPO("MlpPolicy", env, n_steps=200, batch_size=1600, n_epochs=1, gamma=0, seed=0)
        return model.learn(1, callback).rollout_buffer.returns

    moved = targets(vec_env(Redistribute(make_batch("rubi/Transport-v0", 4), "designer")), MoveSharesBack())
    assert not np.allclose(moved, targets(vec_env(make(), worlds=4), None))
    for env in Redistribute(make_parallel("rubi/Transport-v0"), "designer"), make(), make:
        np.testing.assert_allclose(targets(vec_env(env, worlds=4), MoveSharesBack()), moved, atol=1e-6)


@pytest.mark.parametrize(
    ("make", "policy", "best"),
    [
        (lambda: Cards(16), "MlpPolicy", None),
        (lambda: TeamReward(lift(gallery.Masks, 16)), "MultiInputPolicy", gallery.Masks.best),
        (lambda: TeamReward(lift(gallery.MasksInInfos, 16)), "MlpPolicy", gallery.MasksInInfos.best),
    ],
    ids=["a task", "masks in observations", "masks in infos"],
)
def test_maskable_ppo_learns_and_plays_no_illegal_action(make, policy, best):
    """In these games an illegal action is an error."""
    torch.manual_seed(0)
    env = VecNormalize(VecMonitor(vec_env(make())), norm_obs=False)
    model = MaskablePPO(policy, env, n_steps=8, batch_size=128, n_epochs=4, learning_rate=0.01, gamma=0.9, seed=0)
    earned, lengths = evaluate_masked(model.learn(4000), env, 48, return_episode_rewards=True)
    assert earned == pytest.approx(lengths if best is None else [best] * 48)
    with pytest.raises(AssertionError):
        PPO(policy, env, n_steps=64, seed=0).learn(1)
