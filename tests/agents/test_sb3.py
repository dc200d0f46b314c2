import numpy as np
import pytest
import rubi_agents
import torch
from gymnasium import spaces
from rubi_agents.sb3 import MoveSharesBack, vec_env
from rubi_wrappers import DifferenceRewards, Redistribute, TeamReward, move_shares_back
from stable_baselines3 import PPO

from rubi_envs import InputError, make_batch
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.registry import make_parallel
from rubi_envs.runtime import extras
from tests.games import Planted


class Keyed(Planted):
    def __init__(self):
        super().__init__(steps=3, leavers=True)
        self.observation_spaces = dict.fromkeys(self.possible_agents, spaces.Dict(time=spaces.Box(0, 9, (1,))))

    def observe(self):
        return {agent: {"time": it} for agent, it in super().observe().items()}


@pytest.mark.parametrize(
    "make",
    [
        lambda: vec_env(Redistribute(make_batch("rubi/Transport-v0", 4))),
        lambda: vec_env(DifferenceRewards(make_parallel("rubi/ATFMPSmall-v0"))),
        lambda: vec_env(DifferenceRewards(Planted(steps=3, noise=1, leavers=True), default_action=0), worlds=2),
        lambda: vec_env(TeamReward(Keyed())),
        lambda: vec_env(NamedEnv("mpe2:mpe/simple_spread-v4", {"continuous_actions": True}), worlds=2),
    ],
    ids=["batch", "air traffic", "copies", "dict observations", "continuous"],
)
def test_a_seed_gives_the_same_weights(make):
    def weights(seed):
        env = make()
        kind = "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"
        model = PPO(kind, env, n_steps=8, batch_size=8 * env.num_envs, n_epochs=2, seed=seed).learn(16 * env.num_envs)
        return torch.nn.utils.parameters_to_vector(model.policy.parameters())

    assert torch.equal(weights(0), weights(0)) and not torch.equal(weights(0), weights(1))


def test_copies_get_different_seeds():
    env = rubi_agents.sb3.vec_env(Planted(noise=1), worlds=3)
    env.seed(0)
    env.reset()
    assert len(set(env.step(np.ones(36, int))[1][::12])) == 3


def test_ends_carry_their_observation_and_their_cause():
    env = vec_env(make_parallel("rubi/Switch2-v0", layout="AG.B", max_cycles=1), worlds=2)
    first = env.reset()
    observations, rewards, done, infos = env.step(np.array([4, 0, 0, 3]))
    assert done.all() and rewards.tolist() == [1, 0, 0, 0]
    assert [info["TimeLimit.truncated"] for info in infos] == [False, False, True, True]
    np.testing.assert_array_equal(observations, first)
    assert infos[3]["terminal_observation"][3] == pytest.approx(2 / 3)


def test_an_agent_that_leaves_idles_until_its_world_ends():
    env = vec_env(Planted([[0, 1], [2]], steps=3, leavers=True))
    env.reset()
    steps = [env.step(np.ones(3, int)) for _ in range(3)]
    assert [step[2].tolist() for step in steps] == [[True, True, False], [False] * 3, [False, False, True]]
    assert steps[0][3][0]["terminal_observation"] == 1 and not steps[0][3][0]["TimeLimit.truncated"]
    assert steps[1][0].ravel().tolist() == [0, 0, 2] and steps[1][1].tolist() == pytest.approx([0, 0, 0.3])
    assert [info.get("idle", False) for info in steps[1][3]] == [True, True, False]


def test_returns_are_computed_from_shares_that_were_moved_back():
    batch = Redistribute(make_batch("rubi/Transport-v0", 8), "designer")
    model = PPO("MlpPolicy", vec_env(batch), n_steps=200, batch_size=1600, n_epochs=1, gamma=0, seed=0)
    model.learn(1, MoveSharesBack())

    def by_step(flat):
        return flat.reshape(8, 2, 200).transpose(2, 0, 1)

    batch.reset(seed=0)
    _, rewards, _, _, infos = zip(*map(batch.step, by_step(model.rollout_buffer.actions).astype(int)), strict=True)
    moved = move_shares_back(rewards, infos)
    assert not np.allclose(moved, rewards)
    np.testing.assert_allclose(by_step(model.rollout_buffer.returns), moved, atol=1e-6)


def test_refusals(monkeypatch):
    with pytest.raises(InputError, match="same spaces"):
        vec_env(NamedEnv("mpe2:mpe/simple_tag-v4")())
    with pytest.raises(InputError, match="Redistribute"):
        PPO("MlpPolicy", vec_env(Planted()), n_steps=16).learn(1, MoveSharesBack())
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"\[sb3\]"):
        extras.require_extra("sb3", "stable_baselines3")
