"""Estimates over seeds, with bootstrap intervals (Agarwal et al., 2021)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from rubi_envs.jit.decorators import Array

RESAMPLES = 2000
CONFIDENCE = 0.95


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __format__(self, form: str) -> str:
        if np.isnan(self.low):
            return format(self.value, form)
        return f"{self.value:{form}} [{self.low:{form}}, {self.high:{form}}]"


def estimate(statistic: Callable[..., Array], strata: Sequence[Array]) -> tuple[Array, Array, Array]:
    """A statistic, and its interval when each stratum's last axis, the runs, is resampled on its own.

    `statistic` takes the strata as arguments and reduces their last axes. A percentile interval from n runs is too
    narrow, so it is expanded to the percentiles that Student's t asks for (Hesterberg, 2015). One run gives none.
    """
    value = statistic(*strata)
    runs = [stratum.shape[-1] for stratum in strata]
    if min(runs) < 2:
        return value, np.full(np.shape(value), np.nan), np.full(np.shape(value), np.nan)
    tail = stats.norm.cdf(
        np.sqrt(min(runs) / (min(runs) - 1)) * stats.t.ppf((1 - CONFIDENCE) / 2, sum(runs) - len(runs))
    )
    random = np.random.default_rng(0)
    resampled = statistic(*(it[..., random.integers(it.shape[-1], size=(RESAMPLES, it.shape[-1]))] for it in strata))
    low, high = np.quantile(resampled, (tail, 1 - tail), axis=-1)
    return value, low, high


def scalar(statistic: Callable[..., Array], *strata: Sequence[float] | Array) -> Estimate:
    return Estimate(*map(float, estimate(statistic, [np.asarray(it, np.float64) for it in strata])))


def median(*strata: Array) -> Array:
    return np.median(np.concatenate(strata, axis=-1), axis=-1)


def mean(*strata: Array) -> Array:
    return np.concatenate(strata, axis=-1).mean(axis=-1)


def interquartile_mean(*strata: Array) -> Array:
    return stats.trim_mean(np.concatenate(strata, axis=-1), 0.25, axis=-1)


def optimality_gap(*strata: Array) -> Array:
    """How far the scores fall short of 1, on average."""
    return 1 - mean(*(np.minimum(it, 1) for it in strata))


def probability_of_improvement(*strata: Array) -> Array:
    """That a run of one algorithm beats a run of another on a random task. Give the first's tasks, then the other's."""
    pairs = zip(strata[: len(strata) // 2], strata[len(strata) // 2 :], strict=True)
    return np.mean(
        [(np.sign(ours[..., None] - theirs[..., None, :]).mean(axis=(-2, -1)) + 1) / 2 for ours, theirs in pairs],
        axis=0,
    )
