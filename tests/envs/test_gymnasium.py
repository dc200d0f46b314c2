import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from rubi_wrappers import DifferenceRewards

from rubi_envs import TASKS, FromGymnasium, InputError
from rubi_envs.core.loading import NamedEnv
from tests.games import assert_differences, play


@pytest.mark.parametrize("id", TASKS)
def test_the_checkers_pass(id):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    env = gymnasium.make(id, render_mode="rgb_array")
    check_env(env.unwrapped, skip_render_check=id == "rubi/ATFMP-v0")
    check_for_sb3(env)


@pytest.mark.parametrize("id", TASKS)
def test_the_controller_gets_every_observation_and_the_team_reward(id):
    env, agents = gymnasium.make(id, max_cycles=2), pettingzoo.make("parallel", id, max_cycles=2)
    env.reset(seed=0), agents.reset(seed=0), env.action_space.seed(0)
    observes_horizon = not id.startswith(("rubi/Switch", "rubi/Transport"))
    for step in range(2):
        action = env.action_space.sample()
        observation, reward, terminated, truncated, _ = env.step(action)
        observations, rewards, *_ = agents.step(dict(zip(agents.agents, action, strict=True)))
        np.testing.assert_array_equal(observation, np.concatenate(list(observations.values())))
        assert reward == pytest.approx(sum(rewards.values()), rel=1e-12)
        assert (terminated, truncated) == (step == 1 and observes_horizon, step == 1 and not observes_horizon)
    with pytest.raises(RuntimeError, match="after the end"):
        env.step(action)


@pytest.mark.parametrize(("id", "options"), [("rubi/ATFMPSmall-v0", {}), ("rubi/Switch2-v0", {"layout": "A.G\nB.."})])
def test_the_native_vector_equals_gymnasiums_own(id, options):
    native, looped = (
        RecordEpisodeStatistics(gymnasium.make_vec(id, 4, mode, max_cycles=5, **options)) for mode in (None, "sync")
    )
    assert native.unwrapped.batch.worlds == 4
    np.testing.assert_array_equal(native.reset(seed=0)[0], looped.reset(seed=0)[0])
    native.action_space.seed(0)
    for _ in range(60):
        actions = native.action_space.sample()
        (*ours, our_infos), (*theirs, their_infos) = native.step(actions), looped.step(actions)
        assert our_infos.keys() == their_infos.keys()
        for key in our_infos.keys() - {"episode"}:
            np.testing.assert_array_equal(our_infos[key], their_infos[key])
        for mine, other in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(mine, other)
    assert native.episode_count > 30


@pytest.mark.filterwarnings("ignore")
def test_a_tuple_environment_takes_our_wrappers():
    make = NamedEnv("lbforaging:Foraging-5x5-2p-1f-v3")
    env = DifferenceRewards(make(), default_action=0, new_instances=True)
    largest = max(assert_differences(make, seed, *play(env, seed, 60)) for seed in range(12))
    assert largest > 0


def test_a_tuple_environment_whose_agents_end_one_by_one():
    class Relay(gymnasium.Env):
        observation_space = action_space = spaces.Tuple([spaces.Discrete(3)] * 2)

        def reset(self, seed=None, options=None):
            return (0, 0), {}

        def step(self, actions):
            return actions, list(actions), [True, actions[1] == 2], False, {}

    with pytest.raises(InputError, match="FromGymnasium"):
        DifferenceRewards(Relay())
    with pytest.raises(InputError, match="Tuple"):
        FromGymnasium(gymnasium.make("CartPole-v1"))
    env = FromGymnasium(Relay())
    env.reset()
    assert env.step({"agent_0": 2, "agent_1": 1})[1] == {"agent_0": 2, "agent_1": 1}
    assert env.step({"agent_1": 2})[1:3] == ({"agent_1": 2}, {"agent_1": True}) and not env.agents
