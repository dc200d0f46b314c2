"""A hand-written policy for air traffic over many rounds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rubi_envs.atfmp.rounds import AirTrafficRounds
from rubi_envs.jit.decorators import Array
from rubi_envs.jit.rng import fill_uniform

REVISING, LAST_WEIGHT = 0.25, 2


class CheapestDelay:
    """In each round, one aircraft in four switches to the delay that looks cheapest, and the others keep theirs.

    A delay costs its minutes, its price, and the full cells that it meets, whose weight rises from round to round. If
    everyone switched at once, they would all rush into the same gaps. Who switches is a fixed function of the aircraft
    and the round.

    Args:
        task: The task that it plays.
    """

    def __init__(self, task: AirTrafficRounds) -> None:
        self._task = task
        self._ranks = {agent: rank for rank, agent in enumerate(task.possible_agents)}

    def __call__(self, observations: Mapping[str, Any]) -> dict[str, int]:
        ranks = np.array([self._ranks[agent] for agent in observations], np.int64)
        return dict(zip(observations, self._choose(np.array([*observations.values()]), ranks).tolist(), strict=True))

    def act_batch(self, observations: Array, masks: Array | None = None) -> Array:
        """Worlds × flights delays, for a batch's `observations`. There are no `masks` in air traffic."""
        return self._choose(observations, np.arange(observations.shape[1]))

    def _choose(self, observations: Array, ranks: Array) -> Array:
        met, prices = np.split(observations[..., :-2], 2, axis=-1)
        choice, rounds_left = (observations[..., column].astype(np.int64) for column in (-2, -1))
        weight = LAST_WEIGHT * (1 - (observations[..., -1:] - 1) / self._task.max_cycles)
        costs = np.arange(met.shape[-1], dtype=np.float32) + prices + weight * met
        return np.where(_scrambled(ranks << 32 | rounds_left) < REVISING, costs.argmin(axis=-1), choice)


def _scrambled(numbers: Array) -> Array:
    """For each of the whole `numbers`, one from 0 up to 1 that looks random."""
    draws = np.empty((numbers.size, 1))
    fill_uniform(numbers.astype(np.uint64).ravel(), np.arange(numbers.size), draws)
    return draws.reshape(numbers.shape)
