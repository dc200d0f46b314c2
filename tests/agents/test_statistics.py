import numpy as np
import pytest
from rubi_agents.statistics import interquartile_mean, mean, optimality_gap, probability_of_improvement, scalar
from scipy.stats import mannwhitneyu


def test_values_worked_out_independently():
    first, second = [0.0, 0.2, 0.9, 1.4], [0.5, 0.4, 0.1, 1.0]
    assert scalar(interquartile_mean, first, second).value == pytest.approx((0.2 + 0.4 + 0.5 + 0.9) / 4)
    assert scalar(optimality_gap, first, second).value == pytest.approx((1 + 0.8 + 0.1 + 0 + 0.5 + 0.6 + 0.9 + 0) / 8)
    ours, theirs = np.random.default_rng(0).integers(4, size=(2, 3, 6))
    by_task = [mannwhitneyu(x, y).statistic / 36 for x, y in zip(ours, theirs, strict=True)]
    assert scalar(probability_of_improvement, *ours, *theirs).value == pytest.approx(np.mean(by_task))


def test_tasks_are_resampled_apart_and_one_run_gives_no_interval():
    assert scalar(mean, [0, 0, 0], [1, 1, 1]) == (0.5, 0.5, 0.5)
    assert f"{scalar(mean, [0.25]):.2f}" == "0.25"


@pytest.mark.parametrize(
    ("statistic", "tasks", "runs"), [(mean, 1, 5), (mean, 4, 5), (mean, 3, 10), (interquartile_mean, 4, 5)]
)
def test_intervals_cover_the_truth_at_about_their_rate(statistic, tasks, runs):
    random, centres = np.random.default_rng(0), np.linspace(-1, 1, tasks)[:, None] * (tasks > 1)
    estimates = [scalar(statistic, *(centres + random.normal(size=(tasks, runs)))) for _ in range(500)]
    assert 0.9 <= np.mean([low <= 0 <= high for _, low, high in estimates]) <= 0.98
