"""Telling impact from noise, where an absence shifts the draws of a shared generator.

Shifted draws change a reward as much upwards as downwards, whatever the actions. Real impact has the same sign when the
same actions are played under another seed. So each episode's actions are replayed under further seeds, and a pair
is linked if its changes agree between replays more than chance allows.
"""

import numpy as np
from scipy.special import chdtrc

from rubi_envs.jit.decorators import Array

FALSE_LINK_CHANCE = 1e-4
"""Of any false link in one test, however many pairs it covers."""


def agree(changes: Array) -> Array:
    """For `changes` of episodes × replays × pairs, which pairs have real impact."""
    changes = changes - changes.mean(axis=(0, 1))  # A constant coupling is no link.
    squares = changes**2
    # By episode, the sum over two different replays of the product of their changes, and its variance under noise.
    agreement = (changes.sum(axis=1) ** 2 - squares.sum(axis=1)) / 2
    variance = np.maximum(squares.sum(axis=1) ** 2 - (squares**2).sum(axis=1), 0) / 2
    with np.errstate(invalid="ignore", divide="ignore"):
        # The total is skewed like a chi-square with one degree of freedom for each episode that carries weight.
        freedom = variance.sum(axis=0) ** 3 / (variance**1.5).sum(axis=0) ** 2
        score = agreement.sum(axis=0) / np.sqrt(variance.sum(axis=0))
        return (
            chdtrc(freedom, np.maximum(freedom + score * np.sqrt(2 * freedom), 0))
            < FALSE_LINK_CHANCE / changes.shape[2]
        )
