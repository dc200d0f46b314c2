"""Estimates over runs, with 95% intervals. The aggregates are those of Agarwal et al. (2021).

Every function takes one array of scores for each task, whose last axis is the runs, and weighs the tasks equally.

The intervals are Student's t, and not the bootstrap's. A resample of a few runs never leaves their range, so in
simulation even widened percentiles covered a task's mean in only 91% of benchmarks with 5 seeds, and in 52% with 2.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rubi_envs.jit.decorators import Array

CONFIDENCE = 0.95
FEWEST_DEGREES = 4
"""An interval needs this many runs beyond the first on each task. Fewer often all miss a second mode of the scores."""
FEWEST_FOR_RANKS = 5
"""The runs on each task that an interval needs if it rests on their order alone."""
RESAMPLES = 2000


class Estimate(NamedTuple):
    """A value and its 95% interval, as numbers or as arrays. The ends are NaN where the runs give no interval."""

    value: Any
    low: Any
    high: Any

    def __format__(self, form: str) -> str:
        if np.isnan(self.low):
            return format(self.value, form)
        return f"{self.value:{form}} [{self.low:{form}}, {self.high:{form}}]"


def mean(*tasks: ArrayLike) -> Estimate:
    """The mean of the tasks' means."""
    terms = [np.asarray(scores, np.float64) / len(tasks) for scores in tasks]
    return _around(sum(term.mean(axis=-1) for term in terms), terms)


def optimality_gap(*tasks: ArrayLike) -> Estimate:
    """How far the scores fall short of 1, on average."""
    return mean(*(1 - np.minimum(scores, 1.0) for scores in tasks))


def interquartile_mean(*tasks: Array) -> Estimate:
    """The mean of the middle half of all runs, with a quarter, rounded down, cut from each end as in rliable."""
    each = math.lcm(*map(len, tasks))
    pooled = np.sort(np.concatenate([np.repeat(scores, each // len(scores)) for scores in tasks]))
    kept = pooled[len(pooled) // 4 : len(pooled) - len(pooled) // 4]
    # Yuen's error, from the scores clipped to the middle half, is too small where few runs are left there.
    clipped = [np.clip(scores, kept[0], kept[-1]) * len(pooled) / len(kept) / len(tasks) for scores in tasks]
    margin = np.fmax(_margin(clipped, 0.5), _margin([np.divide(scores, len(tasks)) for scores in tasks], 0.5))
    # Rounding the quarter shifts the value away from the one that many seeds would give. The interval spans both.
    unrounded = pooled @ np.diff(np.clip(np.linspace(0, 1, len(pooled) + 1), 0.25, 0.75)) * 2
    value = kept.mean()
    return Estimate(value, min(value, unrounded) - margin, max(value, unrounded) + margin)


def probability_of_improvement(ours: Sequence[Array], theirs: Sequence[Array]) -> Estimate:
    """The chance that one of `ours` scores above one of `theirs` on a random task. A tie counts half."""
    wins = [(np.sign(np.subtract.outer(x, y)) + 1) / 2 for x, y in zip(ours, theirs, strict=True)]
    value = np.mean([it.mean() for it in wins])
    if min(min(it.shape) for it in wins) < FEWEST_FOR_RANKS or value in (0, 1):
        return Estimate(value, np.nan, np.nan)
    # Brunner and Munzel's interval, on the logit scale so that it stays between 0 and 1.
    margin = _margin([it.mean(axis) / len(wins) for it in wins for axis in (0, 1)], 0.5) / (value * (1 - value))
    return Estimate(value, *special.expit(special.logit(value) + np.array([-margin, margin])))


def fraction_between(scores: Array, bottom: Array, top: Array) -> Estimate:
    """Where the mean of `scores` lies, from 0 at the mean of `bottom` to 1 at that of `top`. All are of one task."""
    span = top.mean() - bottom.mean()
    value = (scores.mean() - bottom.mean()) / span
    if len(scores) <= FEWEST_DEGREES:
        return Estimate(value, np.nan, np.nan)
    return _around(value, [scores / span, (1 - value) * bottom / span, value * top / span])


def clearly_above(top: Array, bottom: Array) -> bool:
    """Whether Welch's test at 95% puts the mean of `top` above that of `bottom`."""
    if min(len(top), len(bottom)) < 2:
        return False
    return bool(top.mean() - bottom.mean() > np.nan_to_num(_margin([top, bottom], fewest=0)))


def median(scores: ArrayLike) -> Estimate:
    """The median of one task's runs.

    It has no t interval, and scipy's bootstrap takes no other percentiles than the plain ones, which are too narrow.
    These are widened to the ones that Student's t asks for (Hesterberg, 2015).
    """
    scores = np.asarray(scores, np.float64)
    value, runs = np.median(scores, axis=-1), scores.shape[-1]
    if runs <= FEWEST_FOR_RANKS:  # Even the whole range of 5 runs holds the median less than 95% of the time.
        return Estimate(value, value * np.nan, value * np.nan)
    tail = special.ndtr(np.sqrt(runs / (runs - 1)) * special.stdtrit(runs - 1, (1 - CONFIDENCE) / 2))
    resampled = scores[..., np.random.default_rng(0).integers(runs, size=(RESAMPLES, runs))]
    return Estimate(value, *np.quantile(np.median(resampled, axis=-1), (tail, 1 - tail), axis=-1))


def _around(value: Any, terms: Sequence[Array]) -> Estimate:
    margin = _margin(terms)
    return Estimate(value, value - margin, value + margin)


def _margin(terms: Sequence[Array], kept: float = 1.0, fewest: int = FEWEST_DEGREES) -> Any:
    """Half the width of Welch's interval for the sum of the means of independent `terms`, or NaN if there is none.

    Runs that all agree give none either: they do not show that every further run would agree too.

    Args:
        terms: Arrays whose last axis is the runs.
        kept: The share of the degrees of freedom that is left, if the estimate sets some of the runs aside.
        fewest: The fewest degrees of freedom that give an interval.
    """
    runs = np.array([term.shape[-1] for term in terms])
    if runs.min() < 2 or (runs - 1).sum() < fewest:
        return np.full(terms[0].shape[:-1], np.nan)[()]
    variances = np.stack([(term - term[..., :1]).var(axis=-1, ddof=1) for term in terms], axis=-1) / runs
    total = np.where(variances.any(axis=-1), variances.sum(axis=-1), np.nan)
    degrees = kept / ((variances / total[..., None]) ** 2 / (runs - 1)).sum(axis=-1)
    return special.stdtrit(np.maximum(degrees, 1), (1 + CONFIDENCE) / 2) * np.sqrt(total)
