"""Telling impact from noise, where an absence shifts the draws of a shared generator.

Shifted draws change a reward as much upwards as downwards, whatever the actions. Real impact has the same sign when the
same actions are played under another seed. So each episode's actions are replayed under further seeds, and a pair
is linked if its changes agree between replays more than chance allows.
"""

import numpy as np
from scipy.special import chdtrc, stdtr

from rubi_envs.jit.decorators import Array

REPLAYS = (4, 16)
"""The test is made after this many replays of each episode, and ends once no pair is in doubt."""
MOST_TESTED = 2**27
FALSE_LINK_CHANCE = 1e-4
"""Of any false link in one test, however many pairs it covers."""
SUSPICION = 1e-2
"""A pair that passes at these odds is not linked, but shows that a longer probe might link it."""
FEWEST_EPISODES = 20
"""With fewer, the test misses too much for a pair that it does not link to count as independent."""


def can_test(pairs: int, episodes: int) -> bool:
    """Whether the replays of so many `episodes` fit in memory for so many `pairs`."""
    return pairs * episodes * REPLAYS[-1] <= MOST_TESTED


def agree(changes: Array, may_be_constant: bool, chance: float = FALSE_LINK_CHANCE) -> Array:
    """Which pairs have real impact.

    Args:
        changes: Episodes × replays × pairs.
        may_be_constant: Whether the part of a change that is the same in every episode is no link.
        chance: Of any false link.
    """
    changes = changes.astype(np.float64)
    if may_be_constant:
        changes -= changes.mean(axis=(0, 1))
    squares = changes**2
    # By episode, the sum over two different replays of the product of their changes, and its variance under noise.
    agreement = (changes.sum(axis=1) ** 2 - squares.sum(axis=1)) / 2
    variance = np.maximum(squares.sum(axis=1) ** 2 - (squares**2).sum(axis=1), 0) / 2
    with np.errstate(invalid="ignore", divide="ignore"):
        # The total is skewed like a chi-square with one degree of freedom for each episode that carries weight.
        freedom = variance.sum(axis=0) ** 3 / (variance**1.5).sum(axis=0) ** 2
        score = agreement.sum(axis=0) / np.sqrt(variance.sum(axis=0))
        return chdtrc(freedom, np.maximum(freedom + score * np.sqrt(2 * freedom), 0)) < chance / changes.shape[2]


def means_differ(changes: Array, others: Array) -> Array:
    """Which pairs' mean in `others`, replays × pairs, is not that in the many `changes`, episodes × replays × pairs."""
    gap = others.mean(axis=0) - changes.mean(axis=(0, 1), dtype=np.float64)
    variance = others.var(axis=0, ddof=1) / len(others) + changes.var(axis=(0, 1)) / changes[..., 0].size
    with np.errstate(invalid="ignore", divide="ignore"):
        return 2 * stdtr(len(others) - 1, -np.abs(gap) / np.sqrt(variance)) < FALSE_LINK_CHANCE
