"""Twins of a batch that can take agents out of its worlds: one larger batch."""

import numpy as np

from rubi_envs.core.batch import Batch, Step
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array
from rubi_wrappers.hooks import has_hook
from rubi_wrappers.twins.interface import EFFECTIVE_ACTION, Twins


class NativeTwins(Twins):
    """For a batch with no randomness, a `remove_agents` method, and finished worlds that pay 0."""

    def __init__(self, base: Batch, twin_of: Array) -> None:
        if not has_hook(base, "remove_agents"):
            raise InputError(f"{type(base).__name__} has no twins, as it cannot take agents out of its worlds")
        self.count = int(twin_of.max()) + 1
        self._batch = base.fresh(base.worlds * self.count)
        absent = twin_of == np.arange(self.count)[:, None]
        self._batch.remove_agents(np.tile(absent, (base.worlds, 1)))  # type: ignore[attr-defined]

    def begin(self, worlds: Array) -> None:
        self._batch.begin((worlds[:, None] * self.count + np.arange(self.count)).ravel(), None, None)

    def follow(self, actions: Array, step: Step) -> Array:
        self.steps += self._batch.worlds
        played = np.repeat(step.infos.get(EFFECTIVE_ACTION, actions), self.count, axis=0)
        return self._batch.advance(played).rewards.reshape(len(actions), self.count, -1)
