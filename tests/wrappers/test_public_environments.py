"""Other people's environments, each against a plain re-simulation."""

from functools import partial

import numpy as np
import pytest
from magent2.environments import battle_v4
from rubi_wrappers import RUBI, DifferenceRewards, TeamReward
from rubi_wrappers.checkup import check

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


def fetch_a_shelf(warehouse):
    """Actions that take robot 0 to a requested shelf, lift it, and carry it to a goal. Random play never does."""
    robot, other = warehouse.agents
    headings = {(0, -1): 0, (1, 0): 3, (0, 1): 1, (-1, 0): 2}

    def drive(targets, blocked):
        paths, rows, columns = [[(robot.x, robot.y)]], *warehouse.grid_size
        seen = {(robot.x, robot.y), (other.x, other.y), *blocked}
        while paths and paths[0][-1] not in targets:
            x, y = (path := paths.pop(0))[-1]
            ahead = {(x + dx, y + dy) for dx, dy in headings if 0 <= x + dx < columns and 0 <= y + dy < rows} - seen
            seen |= ahead
            paths += [[*path, cell] for cell in sorted(ahead)]
        for x, y in paths[0][1:] if paths else []:
            while robot.dir.value != headings[x - robot.x, y - robot.y]:
                yield 2
            yield 1

    yield from drive({(shelf.x, shelf.y) for shelf in warehouse.request_queue}, ())
    yield 4
    yield from drive(set(warehouse.goals), {(shelf.x, shelf.y) for shelf in warehouse.shelfs})


@pytest.mark.filterwarnings("ignore")
def test_rware_twins_equal_resimulation():
    make = NamedEnv("rware:rware-tiny-2ag-v2")
    env = DifferenceRewards(make(), default_action=0, new_instances=True)
    for seed in range(2):
        env.reset(seed=seed)
        script, results = [], []
        for action in fetch_a_shelf(env.unwrapped.env.unwrapped):
            script.append({"agent_0": action, "agent_1": 0})
            results.append(env.step(script[-1]))
        assert assert_differences(make, seed, script, results) == 1


@pytest.mark.parametrize("name", ["simple_speaker_listener-v4", "simple_reference-v3"])
def test_the_check_asks_for_a_policy_where_agents_talk(name):
    assert "policy=" in " ".join(check(NamedEnv(f"mpe2:mpe/{name}", {"max_cycles": 5}), 0, "all").needs)


def test_the_check_asks_for_nothing_where_agents_only_see_each_other():
    found = check(NamedEnv(SPREAD, {"max_cycles": 5}), 0)
    assert not (found.failure or found.needs or found.doubts)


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
