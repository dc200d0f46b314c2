"""VMAS scenarios as batches, against VMAS itself."""

import random
from functools import partial

import numpy as np
import pytest
import torch
import vmas
from rubi_wrappers import RUBI, DifferenceRewards, Redistribute, TeamReward
from vmas.scenarios import dispersion, navigation
from vmas.simulator.environment import Environment

from rubi_envs import FromVMAS, InputError
from rubi_envs.core.masks import RandomActions
from rubi_envs.core.twins import Irreproducible
from rubi_envs.twins import simulator_twins
from rubi_envs.twins.informers import NeedsPolicy
from tests.simulators.plain import differences, random_play, vmas_episodes

pytestmark = pytest.mark.filterwarnings("ignore:Scenario kwargs")


def scenario(name, worlds=3, max_steps=5, **options):
    """`name` may be a class, of which each environment gets an instance."""
    return lambda: vmas.make_env(name if isinstance(name, str) else name(), worlds, max_steps=max_steps, **options)


def wrapped(factory, **options):
    return DifferenceRewards(FromVMAS(factory), **{"default_action": 0, "teams": "all", **options})


def zeros(batch):
    return [np.zeros(space.shape, space.dtype) for space in batch.action_spaces.values()]


def checked_against_vmas(factory, seed=3):
    bare = FromVMAS(factory)
    env = wrapped(factory, default_action=dict(zip(bare.possible_agents, zeros(bare), strict=True)))
    script, paid, _, running = random_play(env, seed)
    expected = differences(vmas_episodes(factory, seed), script, running, zeros(env))
    np.testing.assert_allclose(paid, expected, atol=1e-5)
    assert abs(expected).max() > 1e-3
    return env, running


@pytest.mark.parametrize(
    "factory",
    [
        scenario("navigation", n_agents=2),
        scenario("flocking", n_agents=2, n_obstacles=1, continuous_actions=False),
        scenario("give_way", continuous_actions=False, multidiscrete_actions=True, obs_noise=0.1),
        scenario("simple_speaker_listener"),
        scenario("simple_adversary", continuous_actions=False),
        scenario("discovery", 24, 8, n_agents=2, n_targets=2, agents_per_target=1, covering_range=0.5),
    ],
    ids=["shaped and shared", "scripted agent", "noise", "unlike agents", "two sides", "draws that shift"],
)
def test_twins_equal_resimulation(factory):
    checked_against_vmas(factory)


class Hungry(dispersion.Scenario):
    """Doing nothing costs, and random play soon ends some worlds. A counter that all worlds share raises the cost."""

    def make_world(self, batch_dim, device, **kwargs):
        self.clock = 0
        return super().make_world(batch_dim, device, n_agents=2, n_food=1, pos_range=0.2, penalise_by_time=True)

    def post_step(self):
        self.clock += 1

    def reward(self, agent):
        return super().reward(agent) - 0.01 * self.clock


class Windy(Hungry):
    def reward(self, agent):
        return super().reward(agent) + torch.rand(self.world.batch_dim)


@pytest.mark.parametrize(("kind", "worlds", "gathers"), [(Hungry, 32, False), (Hungry, 40, True), (Windy, 40, False)])
def test_twins_that_outlive_a_world_play_on(kind, worlds, gathers):
    env, running = checked_against_vmas(scenario(kind, worlds, max_steps=8))
    assert len(set(running.sum(axis=0))) > 2
    assert env.twins.steps > env.twins.count * running.size
    assert env.twins._scouts._gathers is gathers


def test_a_twin_that_never_ends_is_refused(monkeypatch):
    monkeypatch.setattr(simulator_twins, "MOST_STEPS_ALONE", 10)
    with pytest.raises(InputError, match="give the environment a time limit"):
        random_play(wrapped(scenario(Hungry, 12, max_steps=None)), 3)


def test_a_world_restarts_alone_and_so_do_its_twins():
    factory = scenario("navigation", n_agents=2, max_steps=50)
    env, choose = wrapped(factory), RandomActions(FromVMAS(factory).action_spaces, 0)
    script = np.array([[choose() for _ in range(3)] for _ in range(4)])

    def team_rewards(absent):
        raw, totals = factory(), []
        raw.reset(seed=5)
        for step, actions in enumerate(torch.tensor(script * (np.arange(2) != absent)[:, None])):
            if step == 2:
                raw.seed(77), raw.reset_at(1)
            totals.append(sum(raw.step(list(actions.swapaxes(0, 1)))[1]).numpy())
        return np.array(totals)

    env.reset(5)
    paid = [env.step(actions).rewards for actions in script[:2]]
    env.reset_worlds(np.array([1]), [77], None)
    paid += [env.step(actions).rewards for actions in script[2:]]
    expected = np.stack([team_rewards(None) - team_rewards(agent) for agent in range(2)], axis=2)
    np.testing.assert_allclose(paid, expected, atol=1e-6)
    assert expected.all()


@pytest.mark.parametrize("worlds", [[0, 1], [1]])
def test_a_twin_keeps_nothing_of_its_last_episode(worlds):
    """This scenario's reset leaves each agent's wind as it was. With 2 worlds, many an axis looks like theirs."""
    env = wrapped(scenario("wind_flocking", 2, max_steps=50))
    choose = RandomActions(env.action_spaces, 0)
    env.reset(1)
    for _ in range(6):
        assert env.step([choose(), choose()]).rewards.any()
    env.reset_worlds(np.array(worlds), None, None)
    for _ in range(3):
        paid = env.step([zeros(env)] * 2).rewards
        assert paid.any(axis=1).tolist() == [0 not in worlds, False]


def test_seeds_decide_everything_and_disturb_nothing():
    def episodes(seed):
        env = FromVMAS(scenario("give_way", max_steps=2, obs_noise=0.1))
        seen = [env.reset(seed)[0]]
        for _ in range(3):
            FromVMAS(scenario("simple")).reset()
            seen.append(env.step([zeros(env)] * 3).observations)
        return np.array(seen)

    streams = lambda: [torch.get_rng_state().tolist(), random.getstate(), Environment.vmas_random_state[2]]  # noqa: E731
    before, first = streams(), episodes(4)
    assert streams() == before
    assert np.array_equal(first, episodes(4)) and not np.array_equal(first, episodes(5))


def test_a_time_limit_truncates():
    env = FromVMAS(scenario("simple", max_steps=2))
    env.reset(0)
    first, last = (env.step([zeros(env)] * 3) for _ in range(2))
    assert last.truncated.all() and not (first.truncated.any() or last.terminated.any())
    assert not np.array_equal(last.observations, last.infos["final_obs"])


class Masked(navigation.Scenario):
    """An agent may push left, with action 3, only while it is moving right."""

    def observation(self, agent):
        mask = torch.ones(self.world.batch_dim, 9)
        mask[:, 3] = agent.state.vel[:, 0] > 0
        return {"position": agent.state.pos, "action_mask": mask}


def test_observations_may_be_dicts_with_masks():
    env = FromVMAS(scenario(Masked, n_agents=2, continuous_actions=False, dict_spaces=True))
    env.reset(0)
    step = env.step([[6, 0]] * 3)
    assert all(seen in env.observation_space("agent_0") for seen in step.observations.ravel())
    assert np.array_equal(step.observations[2, 1]["position"], env.env.agents[1].state.pos[2])
    assert step.infos["action_mask"][:, :, 3].tolist() == [[True, False]] * 3
    assert step.infos["pos_rew"].shape == (3, 2)


def test_a_speaker_is_paid_only_with_a_policy():
    def policy(observations):
        heard, landmarks = observations["listener_0"][-3:], observations["listener_0"][2:8].reshape(3, 2)
        message = np.eye(3, dtype=np.float32)[observations["speaker_0"].argmax()]
        move = np.sign(landmarks[heard.argmax()]) * heard.max()
        return {"speaker_0": np.r_[0, 0, message], "listener_0": move}

    def earned(**options):
        env = wrapped(scenario("simple_speaker_listener", 24, max_steps=6), **options)
        observations, total = env.reset(0)[0], 0
        for _ in range(12):
            joint = [list(policy(dict(zip(env.possible_agents, row, strict=True))).values()) for row in observations]
            observations, rewards, *_ = env.step(joint)
            total += rewards[:, 0].sum()
        return total

    assert earned(policy=policy) > 1 and earned(policy="replay") == 0
    with pytest.raises(NeedsPolicy, match="speaker_0"):
        earned()


def test_twins_and_copies_follow_a_curriculum():
    def paid(factory, factor=None):
        env = wrapped(factory)
        if factor:
            env.get_wrapper_attr("scenario").pos_shaping_factor = factor
        return random_play(env, 0)[1], random_play(env.resized(3), 0)[1]

    expected = paid(scenario("navigation", n_agents=2, max_steps=2, pos_shaping_factor=7))
    assert np.array_equal(paid(scenario("navigation", n_agents=2, max_steps=2), 7), expected)


def test_the_other_wrappers():
    factory = scenario("navigation", n_agents=3, shared_rew=False, collisions=False, continuous_actions=False)
    _, paid, own, _ = random_play(TeamReward(FromVMAS(factory)), 0)
    np.testing.assert_allclose(paid, own.sum(axis=2, keepdims=True).repeat(3, 2))
    rubi = RUBI(FromVMAS(factory), default_action=0).probe(2)
    assert len(rubi.partition()) == 3 and rubi.impact.diagonal().all()
    shared = scenario("navigation", n_agents=2, continuous_actions=False)
    _, paid, own, _ = random_play(Redistribute(FromVMAS(shared), "counterfactual", default_action=0), 0)
    np.testing.assert_allclose(paid.sum(axis=2), own.sum(axis=2))
    assert not np.allclose(paid, own)


@pytest.mark.parametrize(
    "factory",
    [scenario("simple", 3), lambda worlds: vmas.make_env("simple", worlds), partial(vmas.make_env, scenario="simple")],
)
def test_any_factory_gives_any_number_of_worlds(factory):
    assert FromVMAS(factory, 4).resized(7).reset(0)[0].shape == (7, 1, 4)


class Unseeded(navigation.Scenario):
    def reward(self, agent):
        return super().reward(agent) + random.SystemRandom().random()


def test_refusals():
    with pytest.raises(Irreproducible, match="did not reproduce the real rewards"):
        random_play(wrapped(scenario(Unseeded, n_agents=1)), 0)
    raw = scenario("simple")()
    with pytest.raises(InputError, match="takes a function"):
        FromVMAS(raw)
    with pytest.raises(InputError, match="FromVMAS"):
        TeamReward(raw)
    with pytest.raises(InputError, match="reused one"):
        wrapped(lambda: raw)
    with pytest.raises(InputError, match="must return a VMAS environment"):
        FromVMAS(lambda: 3)
    env = FromVMAS(scenario("simple", 2))
    env.reset()
    for wrong in (1.5, np.nan):
        with pytest.raises(InputError, match="agent_0 in world 1 is out of range"):
            env.step([[[0, 0]], [[0, wrong]]])
    with pytest.raises(InputError, match="shape worlds × agents"):
        env.step(np.zeros((1, 2, 2)))
