"""Prioritised replay of short sequences. TorchRL's buffers cost more than a gradient step of networks this small."""

from typing import Any

import numpy as np
import torch
from tensordict import TensorDict

from rubi_agents.centralised.mixing import PRESENT
from rubi_envs.jit.decorators import Array

MOST_BYTES = 2**29


class Replay:
    """The latest sequences of steps, each from one world.

    Args:
        size: How many agent-steps it holds. It keeps at least one rollout, and beyond that at most MOST_BYTES.
        priority: A sequence is drawn in proportion to its error, raised to this power. With 0, all are alike.
        seed: Starts the draws.
    """

    def __init__(self, size: int, priority: float, seed: int) -> None:
        self._size, self._priority, self._rng = size, priority, np.random.default_rng([seed, 0, 1])
        self._kept: Any = None
        self._added, self._errors, self._drawn = 0, np.ones(0), np.zeros(0, np.int64)

    def add(self, sequences: TensorDict) -> None:
        """Put `sequences`, as worlds × steps, in the place of the oldest."""
        worlds, steps, agents = sequences[PRESENT].shape
        if self._kept is None:
            capacity = min(self._size // (steps * agents), MOST_BYTES * worlds // sequences.bytes())
            self._kept = sequences.new_empty(max(capacity, worlds), steps)
            self._errors = np.ones(len(self._kept))
        places = (self._added + np.arange(worlds)) % len(self._kept)
        self._kept[torch.from_numpy(places)] = sequences
        # Until a sequence has been replayed, its error is guessed from how unusual its rewards are.
        earned = sequences["next", "reward"].flatten(1).sum(dim=1).numpy()
        unusual = np.abs(earned - earned.mean()) / (earned.std() + 1e-8)
        self._errors[places] = self._errors[: max(self._added, 1)].mean() * (1 + unusual)
        self._added += worlds

    def sample(self, size: int) -> TensorDict:
        """Copies of different random sequences: as many as hold `size` agent-steps, or one, or all."""
        filled, (_, steps, agents) = min(self._added, len(self._kept)), self._kept[PRESENT].shape
        count = min(max(size // (steps * agents), 1), filled)
        odds = (self._errors[:filled] + 1e-6) ** self._priority
        self._drawn = self._rng.choice(filled, count, replace=False, p=odds / odds.sum())
        drawn = torch.from_numpy(self._drawn)
        return self._kept.apply(lambda it: it.index_select(0, drawn), batch_size=(count, steps))

    def update_errors(self, errors: Array) -> None:
        """Record the `errors` of the sequences in the last sample."""
        self._errors[self._drawn] = errors
