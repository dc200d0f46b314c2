import numpy as np
import pytest

from rubi_envs import InputError, make_batch
from rubi_envs.atfmp import Airspace, Scenario, generate, load_scenario
from rubi_envs.atfmp.model.rows import Crossings, Windows
from tests import plain_air_traffic as plain
from tests.support import DATA, either_kind, needs_data, random_scenario


@pytest.mark.parametrize("scheduler", [True, False])
@pytest.mark.parametrize("seed", range(20))
@either_kind
def test_rounds_agree_with_the_plain_rules(make_day, seed, scheduler):
    scenario = make_day(seed, longest=6 if seed % 4 else 70)
    max_delay = (0, 3, 10, 40)[seed // 5]
    batch = make_batch(
        "rubi/ATFMP-v0",
        2,
        scenario=scenario,
        scheduler=scheduler,
        max_delay=max_delay,
        congestion_weight=None if scheduler else 2.5,
        max_cycles=2,
    )
    observations, infos = batch.reset()
    assert infos["delay"][1].tolist() == plain.held(scenario, [0] * 12)
    assert observations[1].tolist() == [plain.observation(scenario, [0] * 12, k, max_delay, 2) for k in range(12)]
    for rounds_left, actions in zip(
        (1, 0), np.random.default_rng(seed).integers(max_delay + 1, size=(2, 2, 12)), strict=True
    ):
        _, rewards, _, _, infos = batch.step(actions)
        choices = actions[1].tolist()
        np.testing.assert_allclose(rewards[1], plain.rewards(scenario, choices, scheduler, 2.5))
        assert infos["final_obs"][1].tolist() == [
            plain.observation(scenario, choices, k, max_delay, rounds_left) for k in range(12)
        ]
        overload = plain.overload(scenario, infos["delay"][1].tolist())
        assert batch.airspace.overload(infos["delay"][1]).sum() == overload
        assert overload == 0 or not scheduler or len(scenario.limits.flight)
        delay = batch.airspace.total(infos["delay"][1])
        assert rewards[1].sum() == pytest.approx(-delay - (0 if scheduler else 2.5 * overload))


def test_flights_rank_by_first_entry_then_by_file_order():
    crossings = Crossings([0, 1, 2, 0], [0, 0, 0, 1], [9, 5, 2, 5], [10, 6, 3, 6])
    assert Scenario.of(["z", "a", "m", "unrouted"], ["s", "t"], [1, 1], crossings).flights == (
        "m",
        "z",
        "a",
        "unrouted",
    )


def test_delays_can_run_far_past_the_day():
    queue = Crossings(range(300), [0] * 300, [0] * 300, [100] * 300)
    scenario = Scenario.of([str(k) for k in range(300)], ["s"], [1], queue, Windows([0], [0], [0], [5000]))
    assert Airspace(scenario).greedy().tolist() == list(range(5000, 35_000, 100))


@needs_data
@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("moderate", (6971, 15691, 2202, 114801)),
        ("heavy", (24445, 64792, 5568, 163902)),
        ("storm", (31932, 209158, 5266, 311140)),
    ],
)
def test_reference_days(name, known):
    airspace = Airspace(load_scenario(DATA / "reference" / name))
    greedy = airspace.greedy()
    found = (
        airspace.overload(0 * greedy).sum(),
        greedy.sum(),
        (greedy > 0).sum(),
        airspace.schedule(0 * greedy + 5).sum(),
    )
    assert found == known


@pytest.mark.parametrize("flights", [50, 200, 1000, 5000])
def test_generated_days_are_congested_and_differ_by_seed(flights):
    delays = [Airspace(generate(flights, seed)).greedy() for seed in range(5)]
    assert all(len(it) == flights and (it > 0).mean() > 0.08 for it in delays)
    assert len({it.tobytes() for it in delays}) == 5


@pytest.mark.parametrize(
    "options",
    [
        {"max_delay": -1},
        {"max_delay": 2.5},
        {"max_cycles": 0},
        {"flights": 10**9},
        {"scenario_seed": -1},
        {"congestion_weight": float("nan")},
        {"scheduler": "no"},
        {"worlds": 10**9},
        {"render_mode": "film"},
        {"scenario": 3},
        {"date": "2024-09-06"},
    ],
    ids=str,
)
def test_bad_arguments_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        make_batch("rubi/ATFMPSmall-v0", **options)


@pytest.mark.parametrize("seed", range(150))
def test_any_arrays_are_refused_or_run(seed):
    random = np.random.default_rng(seed)
    day = random_scenario(seed, flights=4)
    columns = [column.copy() for column in (day.capacity, *day.crossings, *day.windows)]
    for _ in range(2):
        column = columns[random.integers(len(columns))]
        column[random.integers(len(column))] = random.choice(
            [-(2**63), -(10**6), -1, 0, 1, 3, 40, 20_000, 2**31, 2**63 - 1]
        )
    try:
        scenario = Scenario.of(day.flights, day.sectors, columns[0], Crossings(*columns[1:5]), Windows(*columns[5:]))
    except InputError as error:
        assert "\n" not in str(error) and len(str(error)) > 20
        return
    batch = make_batch("rubi/ATFMP-v0", scenario=scenario)
    batch.reset()
    delays = batch.step(random.integers(11, size=(1, 4))).infos["delay"][0]
    assert batch.airspace.overload(delays).sum() == 0
