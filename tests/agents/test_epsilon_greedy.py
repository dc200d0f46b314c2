import numpy as np
from rubi_agents.atfmp import solve
from rubi_agents.atfmp.shared_sectors import SharedSectors
from rubi_agents.epsilon_greedy import epsilon_greedy
from rubi_wrappers import DifferenceRewards

from rubi_envs import lift
from rubi_envs.atfmp import Scenario, generate
from rubi_envs.atfmp.model.rows import Crossings
from tests.games import Planted


def test_learners_on_difference_rewards_find_the_best_joint_action():
    *_, best = epsilon_greedy(DifferenceRewards(lift(Planted([[0, 1, 2]])), default_action=0), 3000)
    assert sorted(best) == [0, 1, 2]


def test_the_rubi_method_beats_greedy_within_its_delays():
    plan = solve(generate(200), "rubi")
    assert plan.cut > 0.2 and plan.choices.max() <= 10


def test_the_rubi_method_learns_in_groups_on_a_day_too_large_for_one(monkeypatch):
    partitions = []

    def noting(env, partition):
        partitions.append(partition)
        return DifferenceRewards(env, partition=partition)

    monkeypatch.setattr("rubi_agents.atfmp.rubi_method.GROUP_SIZE", 60)
    monkeypatch.setattr("rubi_agents.atfmp.rubi_method.DifferenceRewards", noting)
    assert solve(generate(200), "rubi").cut > 0.2
    sizes = [len(group) for group in partitions[0]]
    assert 1 < max(sizes) <= 60 and sum(sizes) == 200


def test_shared_sectors_link_flights_whatever_the_time():
    flight, sector = np.array([(0, 0), (0, 1), (1, 0), (1, 1), (2, 1), (2, 2), (3, 3)]).T
    scenario = Scenario.of(
        "abcdef", "wxyz", [1] * 4, Crossings(flight, sector, 100 * flight + sector, 100 * flight + sector + 1)
    )
    similarity = SharedSectors(scenario)
    assert list(map(len, similarity.partition())) == [3, 1, 1, 1]
    assert list(map(len, similarity.partition(max_size=2))) == [2, 1, 1, 1, 1]
