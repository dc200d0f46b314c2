"""Other people's environments, each against a plain re-simulation."""

from functools import partial

import numpy as np
import pytest
from magent2.environments import battle_v4
from rubi_wrappers import RUBI, DifferenceRewards, TeamReward

from rubi_envs import InputError
from rubi_envs.core.agents import kind_of
from rubi_envs.core.loading import NamedEnv
from tests.games import assert_differences, play

SPREAD = "mpe2:mpe/simple_spread-v4"
ZOMBIES = NamedEnv("butterfly/knights_archers_zombies-v11", {"max_cycles": 125, "spawn_delay": 7})
BATTLE = partial(battle_v4.parallel_env, map_size=12, max_cycles=30, attack_opponent_reward=1)
BEACH = NamedEnv(
    "momaland.envs.beach.mobeach_v0:parallel_env", {"num_agents": 8, "num_timesteps": 3, "sections": 3, "capacity": 2}
)


@pytest.mark.parametrize(
    ("make", "default", "options"),
    [
        (NamedEnv(SPREAD), 0, {}),
        (NamedEnv(SPREAD, {"continuous_actions": True}), np.zeros(5, np.float32), {}),
        (NamedEnv("sisl/pursuit-v6", {"max_cycles": 20, "n_pursuers": 4}), 4, {}),
        (NamedEnv("sisl/multiwalker-v10", {"terminate_on_fall": False, "max_cycles": 90}), np.zeros(4, np.float32), {}),
        (ZOMBIES, 5, {"teams": "all", "new_instances": True}),
        (BATTLE, 6, {"teams": "kind"}),
        (BEACH, 1, {}),
    ],
    ids=["spread", "continuous spread", "pursuit", "multiwalker", "zombies", "battle", "beach"],
)
def test_twins_equal_resimulation(make, default, options):
    env = DifferenceRewards(make(), default_action=default, **options)
    scope = lambda agent, other: options.get("teams") != "kind" or kind_of(agent) == kind_of(other)  # noqa: E731
    assert max(assert_differences(make, seed, *play(env, seed), default, scope) for seed in range(2)) > 0


def test_a_used_zombies_game_is_refused():
    env = DifferenceRewards(ZOMBIES(), default_action=5, teams="all")
    play(env, 0, most_steps=10)
    with pytest.raises(InputError, match="new_instances=True"):
        play(env, 1)


def test_refusals():
    with pytest.raises(InputError, match=r"several kinds of agent \(red, blue\)"):
        TeamReward(BATTLE())
    with pytest.raises(InputError, match="vectors"):
        RUBI(BEACH(), default_action=1).probe(2)
    with pytest.raises(InputError, match="shared reward"):
        RUBI(NamedEnv(SPREAD, {"local_ratio": 0})(), default_action=0).probe(2)


def test_rubi_links_the_agents_of_simple_spread():
    assert len(RUBI(NamedEnv(SPREAD)(), default_action=0).probe(10).partition()) == 1
