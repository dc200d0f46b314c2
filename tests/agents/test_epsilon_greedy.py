import numpy as np
from rubi_agents.atfmp import solve
from rubi_agents.atfmp.shared_sectors import SharedSectors
from rubi_agents.epsilon_greedy import epsilon_greedy
from rubi_wrappers import DifferenceRewards

from rubi_envs import lift
from rubi_envs.atfmp import Scenario, generate
from rubi_envs.atfmp.model.scenario import Crossings
from tests.games import Planted


def test_learners_on_difference_rewards_find_the_best_joint_action():
    *_, best = epsilon_greedy(DifferenceRewards(lift(Planted([[0, 1, 2]])), default_action=0), 3000)
    assert sorted(best) == [0, 1, 2]


def test_the_rubi_method_beats_greedy_within_its_delays():
    plan = solve(generate(200), "rubi")
    assert plan.cut > 0.2 and plan.choices.max() <= 10
    np.testing.assert_array_equal(solve(generate(50), "rubi", max_delay=0).choices, 0)


def test_shared_sectors_link_flights_whatever_the_time():
    flight, sector = np.array([(0, 0), (0, 1), (1, 0), (1, 1), (2, 1), (2, 2), (3, 3)]).T
    scenario = Scenario.of(
        "abcdef", "wxyz", [1] * 4, Crossings(flight, sector, 100 * flight + sector, 100 * flight + sector + 1)
    )
    similarity = SharedSectors(scenario)
    assert list(map(len, similarity.partition())) == [3, 1, 1, 1]
    assert list(map(len, similarity.partition(max_size=2))) == [2, 1, 1, 1, 1]
