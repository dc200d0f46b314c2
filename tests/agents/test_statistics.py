import numpy as np
import pytest
from rubi_agents.statistics import (
    clearly_above,
    fraction_between,
    interquartile_mean,
    mean,
    median,
    optimality_gap,
    probability_of_improvement,
)
from scipy import stats

BENCHMARKS = 600


def coverage(estimates, truth):
    return np.mean([low <= truth <= high for _, low, high in estimates])


def test_values_worked_out_independently():
    first, second = np.array([[0.0, 0.2, 0.9, 1.4], [0.5, 0.4, 0.1, 1.0]])
    assert interquartile_mean(first, second).value == pytest.approx((0.2 + 0.4 + 0.5 + 0.9) / 4)
    assert optimality_gap(first, second).value == pytest.approx((1 + 0.8 + 0.1 + 0 + 0.5 + 0.6 + 0.9 + 0) / 8)
    ours, theirs = np.random.default_rng(0).integers(4, size=(2, 3, 5))
    assert interquartile_mean(*ours).value == pytest.approx(stats.trim_mean(ours.ravel(), 0.25))
    by_task = [stats.mannwhitneyu(x, y).statistic / 25 for x, y in zip(ours, theirs, strict=True)]
    assert probability_of_improvement(ours, theirs).value == pytest.approx(np.mean(by_task))
    assert fraction_between(np.array([3.0, 5.0]), np.array([2.0, 2.0]), np.array([9.0, 11.0])).value == 0.25


def test_intervals_are_scipys():
    x, y = np.random.default_rng(1).normal(size=(2, 6)) * [[1], [3]]
    assert mean(x)[1:] == pytest.approx(stats.ttest_1samp(x, 0).confidence_interval())
    assert mean(2 * x, -2 * y[:4])[1:] == pytest.approx(
        stats.ttest_ind(x, y[:4], equal_var=False).confidence_interval()
    )
    low = stats.ttest_ind(x, y, equal_var=False).confidence_interval().low
    assert clearly_above(x - low + 0.01, y) and not clearly_above(x - low - 0.01, y)


def test_a_task_with_more_seeds_weighs_no_more():
    tasks = np.zeros(2), np.ones(6)
    assert mean(*tasks).value == interquartile_mean(*tasks).value == 0.5


def test_no_interval_comes_from_few_runs_or_from_runs_that_all_agree():
    for scores in [0.25], [0.1, 0.4], [0.1, 0.2, 0.3, 0.4], [0.25] * 9, [0.1 + 0.15] * 7:
        assert f"{mean(scores):.2f}" == f"{interquartile_mean(np.array(scores)):.2f}" == "0.25"
    assert f"{median([1, 2, 3, 4, 5]):.0f}" == "3"
    assert f"{probability_of_improvement([np.arange(5) + 9], [np.arange(5)]):.0f}" == "1"


@pytest.mark.parametrize(("tasks", "runs"), [(1, 5), (2, 3), (3, 5), (4, 2), (9, 3), (9, 5)])
@pytest.mark.parametrize("two_modes", [False, True])
def test_means_and_aggregates_cover_the_truth(tasks, runs, two_modes):
    rng = np.random.default_rng(0)
    centres, spreads = rng.uniform(0.2, 0.8, (tasks, 1)), rng.uniform(0.02, 0.2, (tasks, 1))

    def draw(*shape):
        if two_modes:  # A seed either finds the solution or does not.
            return 0.8 * (rng.random(shape) < centres) + 0.03 * rng.normal(size=shape)
        return centres + spreads * rng.normal(size=shape)

    many, benchmarks = draw(tasks, 20_000), draw(BENCHMARKS, tasks, runs)
    for statistic in mean, optimality_gap, interquartile_mean:
        covered = coverage([statistic(*scores) for scores in benchmarks], statistic(*many).value)
        assert covered >= (0.88 if two_modes else 0.93)
        assert covered <= 0.99 or statistic is interquartile_mean or runs < 5


def test_the_other_intervals_cover_the_truth():
    x, y, z = np.random.default_rng(0).normal(size=(3, BENCHMARKS, 3, 5))
    improvements = map(probability_of_improvement, x + 0.5, y)
    assert 0.93 <= coverage(improvements, stats.norm.cdf(0.5 / np.sqrt(2))) < 1
    assert 0.93 <= coverage(map(fraction_between, x[:, 0] + 3, y[:, 0], z[:, 0] + 10), 0.3) <= 0.98
    assert 0.93 <= coverage(zip(*median(x[:, :2].reshape(-1, 10)), strict=True), 0) <= 0.99
