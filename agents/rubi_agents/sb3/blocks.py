"""Minibatches in which a world's agents stay together, and for a recurrent network its steps too."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.type_aliases import RolloutBufferSamples

from rubi_agents.sb3.actor import tensor
from rubi_agents.sb3.networks import Inputs
from rubi_agents.sb3.recurrent import ACTED
from rubi_agents.sb3.samples import CHOICES, Samples
from rubi_envs.jit.decorators import Array


def in_blocks(values: torch.Tensor, whole_rollouts: bool) -> torch.Tensor:
    """`values`, as steps × worlds, as steps × blocks. A block is one step of a world, unless `whole_rollouts`."""
    return values if whole_rollouts else values.flatten(0, 1)[None]


def split_blocks(blocks: torch.Tensor, samples: int, most: int) -> tuple[torch.Tensor, ...]:
    """The numbers `blocks`, which hold so many `samples`, in even parts of about `most` samples or one block."""
    return blocks.tensor_split(min(-(-samples // most), len(blocks)))


class Blocks(Samples):
    """Samples whose minibatches are made of blocks, and have the input ACTED. The arguments are the same."""

    by_world: Inputs = {}  # noqa: RUF012  (it is replaced, and never changed)
    """Further inputs for the next `fill`, as steps × worlds. A minibatch has them as steps × blocks."""

    def get(self, batch_size: int) -> Iterator[RolloutBufferSamples]:
        order = self._occupied[self._rng.permutation(len(self._occupied))]
        for blocks in split_blocks(order, len(self.values), batch_size):
            rows, inputs = self._minibatch(blocks)
            yield RolloutBufferSamples(inputs, *(it.index_select(0, rows) for it in self._columns))

    def _evaluated(self, inputs: dict[str, Array], choices: Array, acted: Array) -> Array:
        self._whole_rollouts = self._settings.remembers
        numbers = np.where(acted, acted.cumsum().reshape(acted.shape) - 1, -1)
        self._rows = in_blocks(tensor(numbers, self._device), self._whole_rollouts)
        self._occupied = (self._rows >= 0).any(dim=2).any(dim=0).nonzero()[:, 0]
        results, chosen = torch.empty(len(choices), 2, device=self._device), tensor(choices, self._device)
        with torch.no_grad():
            for blocks in split_blocks(self._occupied, len(choices), self._settings.minibatch_limit):
                rows, part = self._minibatch(blocks)
                results[rows] = self._evaluate({**part, CHOICES: chosen[rows]})
        return results.numpy(force=True)

    def _minibatch(self, blocks: torch.Tensor) -> tuple[torch.Tensor, Any]:
        """The numbers of the samples in `blocks`, and their inputs."""
        numbers = self._rows[:, blocks]
        rows = numbers[acted := numbers >= 0]
        inputs = {name: it.index_select(0, rows) for name, it in self._inputs.items()}
        by_world = {name: in_blocks(it, self._whole_rollouts)[:, blocks] for name, it in self.by_world.items()}
        return rows, {**inputs, **by_world, ACTED: acted}
