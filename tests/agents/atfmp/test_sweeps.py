import numpy as np
import pytest
from rubi_agents.atfmp.sweeps import NEGLIGIBLE, Learners, Sky, reprice, revise_all
from scipy.special import softmax

from rubi_envs.atfmp import Airspace
from rubi_envs.atfmp.model.prices import MINUTE
from rubi_envs.atfmp.model.problem import longest_delays, pose
from rubi_envs.atfmp.model.traffic import room_left
from tests import plain_air_traffic as plain
from tests.support import random_scenario


def sweeper(day, delays, penalty):
    """Sweeps from the `delays` with no prices, and returns the learners' delays and their sky."""
    airspace = Airspace(day)
    traffic, chains, *_ = pose(airspace, longest_delays(airspace, 8), 8)
    chains = chains._replace(kept=0 * delays, change=0 * delays)
    random, nothing = np.array([1], np.uint64), np.zeros(traffic.horizon, np.float32)

    def sweep(temperature):
        room = room_left(traffic, delays)
        sky = Sky(room, 0 * room, 0 * room, 0 * room, np.zeros(len(room), np.float32))
        reprice(sky, nothing, nothing + penalty * MINUTE, nothing)
        learners = Learners(delays.copy(), 0 * delays, 0 * delays, 0.0 * delays, delays < 0, random)
        revise_all(traffic, chains, sky, learners, 0, temperature * MINUTE, 0.0)
        np.testing.assert_array_equal(sky.room, room_left(traffic, learners.delays))
        return learners.delays

    return sweep


def costs(day, delays, flight, penalty):
    trials = ([*delays[:flight], delay, *delays[flight + 1 :]] for delay in range(9))
    return np.array([it[flight] + penalty * plain.overload(day, it) for it in trials])


@pytest.mark.parametrize("seed", range(5))
def test_a_cold_sweep_gives_each_flight_in_turn_its_best_difference_reward(seed):
    day, delays = random_scenario(seed), np.random.default_rng(seed).integers(1, 9, 12)
    expected = delays.tolist()
    for flight in range(12):
        expected[flight] = int(costs(day, expected, flight, 1.5).argmin())
    assert sweeper(day, delays, 1.5)(0.0).tolist() == expected


@pytest.mark.parametrize("seed", range(2))
def test_a_draw_is_a_softmax_over_difference_rewards(seed):
    day, delays = random_scenario(seed), np.random.default_rng(seed).integers(1, 9, 12)
    sweep, own = sweeper(day, delays, 1.5), costs(day, delays.tolist(), 0, 1.5)
    drawn = np.bincount([sweep(2.0)[0] for _ in range(2000)], minlength=9) / 2000
    np.testing.assert_allclose(
        drawn, softmax(np.where(own - own.min() < 2 * NEGLIGIBLE, -own / 2, -np.inf)), atol=0.035
    )
