import copy
import pickle
import random
import threading
from functools import partial

import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import parallel_api_test
from pettingzoo.utils.wrappers import BaseParallelWrapper
from rubi_wrappers import RUBI, DifferenceRewards, Partition, TeamReward

from rubi_envs import InputError, lift
from tests.games import PLANTED, Planted, Remembering, assert_differences, names, play

D = partial(DifferenceRewards, default_action=0)


@pytest.mark.parametrize(
    "options",
    [{}, {"leavers": True}, {"noise": 1, "on_move": True}, {"noise": 1, "on_move": True, "source": "global"}],
    ids=str,
)
def test_twins_equal_resimulation(options):
    make = partial(Planted, steps=5, **options)
    env = D(TeamReward(make()))
    for seed in range(3):
        assert assert_differences(make, seed, *play(env, seed)) > 0


def test_a_user_who_draws_between_steps_sees_the_same_world_and_the_same_draws():
    def run(env):
        seen = [env.reset(seed=3)[0]]
        while env.agents:
            actions = {agent: np.random.randint(2) + random.randrange(2) for agent in env.agents}  # noqa: NPY002
            _, rewards, *_, infos = env.step(actions)
            seen += [actions, {agent: infos[agent].get("unshaped_reward", rewards[agent]) for agent in rewards}]
        return seen, random.random(), np.random.random()  # noqa: NPY002

    make = partial(Planted, steps=6, noise=1, on_move=True, source="global")
    assert str(run(D(D(make())))) == str(run(make()))


def test_an_unseeded_reset_draws_a_seed_from_the_last_one():
    def second_episode():
        env = D(Planted(noise=1))
        env.reset(seed=1)
        env.reset()
        return env.step(dict.fromkeys(env.agents, 1))[4]

    assert second_episode() == second_episode()


def test_teams_bound_the_sum():
    teams = names([range(5), range(5, 12)])
    together = lambda agent, other: (agent in teams[0]) == (other in teams[0])  # noqa: E731
    assert_differences(Planted, 0, *play(D(Planted(), teams=teams), 0), scope=together)
    _, ((_, rewards, *_, infos),) = play(TeamReward(D(Planted()), teams=teams), 0)
    for team in teams:
        assert [rewards[agent] for agent in team] == pytest.approx(
            [sum(infos[it]["unshaped_reward"] for it in team)] * len(team)
        )


def test_independent_groups_share_twins_and_pay_the_same():
    make = partial(Planted, steps=4, noise=1)
    env = D(make(), partition=Partition(names(PLANTED), independent=True))
    assert env.twins.count == 4 + 1
    assert_differences(make, 0, *play(env, 0))
    assert env.twins.steps == 5 * 4


def test_groups_that_were_cut_apart_share_twins_only_on_request():
    halves = names([range(6), range(6, 12)])
    env = D(Planted(), partition=halves)
    assert (env.twins.count, D(Planted(), partition=halves, share_twins=True).twins.count) == (13, 7)
    assert_differences(
        Planted, 0, *play(env, 0), scope=lambda agent, other: (agent in halves[0]) == (other in halves[0])
    )


def test_a_failed_action_is_replayed_as_what_it_came_to():
    class Doorway(Planted):
        """Player 1 gets through only if player 0 does not stand in the door."""

        def step(self, actions):
            effective = actions | {"player_1": 0 if actions["player_0"] else actions["player_1"]}
            *result, infos = super().step(effective)
            return *result, {agent: {"effective_action": effective[agent]} for agent in infos}

    env = D(Doorway([[0], [1]]))
    env.reset(seed=0)
    assert env.step({"player_0": 1, "player_1": 2})[1] == {"player_0": 0.3, "player_1": 0}


def test_a_lifted_batch_equals_lone_environments():
    make = partial(Planted, steps=3, leavers=True, noise=0.2)
    batch, envs = D(lift(make(), worlds=2)), [D(make()), D(make())]
    assert batch.reset(seed=4)[0].shape == (2, 12, 1)
    for world, env in enumerate(envs):
        env.reset(seed=4 + world)
    for actions in np.random.default_rng(0).integers(3, size=(7, 2, 12)):
        rewards = batch.step(actions).rewards
        for world, env in enumerate(envs):
            lone = env.step({agent: actions[world, int(agent[7:])] for agent in env.agents})[1]
            assert rewards[world].tolist() == [lone.get(agent, 0) for agent in env.possible_agents]
            if not env.agents:
                env.reset()
    batch.reset()
    with pytest.raises(InputError, match="player_0 in world 0 is out of range"):
        batch.step(np.full((2, 12), 3))


@pytest.mark.parametrize("wrap", [D, TeamReward, partial(RUBI, default_action=0)])
def test_a_wrapper_keeps_what_the_environment_had(wrap):
    bare = Planted(steps=4, leavers=True)
    env = wrap(bare)
    parallel_api_test(env)
    assert (
        env.unwrapped is bare
        and env.mates is bare.mates
        and env.action_space("player_3") is bare.action_space("player_3")
    )
    assert isinstance(env, pettingzoo.ParallelEnv) and isinstance(env.batch, getattr(wrap, "func", wrap))
    assert env.reset(seed=0)[1]["player_0"] == {"time": 0, "unshaped_reward": 0}
    with pytest.raises(InputError, match="ghost"):
        env.step({"ghost": 0})
    env.step(dict.fromkeys(env.agents, 0))
    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    actions = {agent: number % 3 for number, agent in enumerate(env.agents)}
    result = env.step(actions)
    assert all(data_equivalence(result, other.step(actions)) for other in copies)


def test_a_hook_is_used_unless_another_wrapper_stands_in_front():
    class Hooked(Planted):
        def difference_rewards(self, teams, groups):
            return np.arange(12.0)

    assert list(play(DifferenceRewards(Hooked()), 0)[1][0][1].values()) == list(range(12))
    assert D(BaseParallelWrapper(Hooked())).twins.count == 13


def test_an_environment_that_its_seed_does_not_determine_is_refused():
    with pytest.raises(InputError, match=r"control twin.*seed does not determine"):
        play(D(Planted(noise=1, source="unseeded")), 0)
    env = D(Remembering())
    play(env, 0)
    with pytest.raises(InputError, match="new_instances=True"):
        play(env, 1)
    env = D(Remembering(), new_instances=True)
    for seed in range(2):
        assert_differences(Remembering, seed, *play(env, seed))


def test_an_environment_that_cannot_be_copied_needs_a_factory():
    def make():
        env = Planted()
        env.lock = threading.Lock()
        return env

    with pytest.raises(InputError, match="factory="):
        D(make())
    assert_differences(make, 0, *play(D(make(), factory=make), 0))
    env = make()
    with pytest.raises(InputError, match="returned the same"):
        D(env, factory=lambda: env).reset()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"default_action": None}, "default_action is missing"),
        ({"default_action": 3}, "default_action for player_0 is out of range"),
        ({"default_action": 0.5}, "default_action"),
        ({"default_action": {"player_0": 0}}, "missing for player_1"),
        ({"teams": "some"}, "teams must be"),
        ({"teams": names([range(11)])}, "missing: player_11"),
        ({"partition": names([range(11)])}, "partition must cover every agent; missing: player_11"),
        ({"partition": names([range(12), [0]])}, "twice"),
        ({"partition": names([range(13)])}, "unknown agents"),
    ],
    ids=str,
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        D(Planted(), **options)


def test_too_many_twins_are_refused_unless_a_partition_shares_them():
    pairs = [[k, k + 1] for k in range(0, 1002, 2)]
    with pytest.raises(InputError, match=r"1,002 twins.*partition"):
        D(Planted(pairs))
    assert D(Planted(pairs), partition=Partition(names(pairs), independent=True)).twins.count == 3
