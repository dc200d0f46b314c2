"""A network with memory."""

from typing import Any

import torch
from gymnasium import spaces
from torch import nn

from rubi_agents.sb3.networks import FEATURES, Centred, Inputs, Network

MEMORY = "memory"
"""An input: what the agent remembered before the step. It is all zeros in the agent's first step, and only then."""
ACTED = "acted"
"""An input: flags, as steps × worlds × agents. The rows of the other inputs are the flagged places, in order."""
CARRIED = "carried"
"""An optional input beside ACTED: whether a row follows from the step before. By default, any with a MEMORY does."""


class Remembering(Centred):
    """`Centred` for `space` and `input_range`, with a GRU of this `width` whose output follows the observation."""

    def __init__(self, space: spaces.Box, input_range: float, width: int) -> None:
        super().__init__(space, input_range)
        self.gru = nn.GRUCell(space.shape[0], width)

    @property
    def features_dim(self) -> int:
        return self.gru.input_size + self.gru.hidden_size


class RecurrentNetwork(Network):
    """A Network whose layers see both the observation and a GRU's memory of the episode. It takes the same arguments.

    Each row of its inputs comes with its MEMORY. If they have ACTED too, it carries the memory from step to step
    itself, so that gradients flow back through time.
    """

    def __init__(self, *arguments: Any, width: int = 64, input_range: float = 3.0, **options: Any) -> None:
        options["features_extractor_kwargs"] = {"input_range": input_range, "width": width}
        super().__init__(*arguments, **{**options, "width": width}, features_extractor_class=Remembering)

    def features(self, inputs: Inputs) -> torch.Tensor:
        seen = super().features(inputs)
        memory = self._unrolled(seen, inputs) if ACTED in inputs else self._gru(seen, inputs[MEMORY])
        return torch.cat([seen, memory], dim=1)

    def remember(self, inputs: Inputs) -> torch.Tensor:
        """For each row of `inputs`, the memory after its step."""
        return self._gru(self.features_extractor(inputs[FEATURES].float()), inputs[MEMORY])

    @property
    def _gru(self) -> Any:
        return self.features_extractor.gru

    def _unrolled(self, seen: torch.Tensor, inputs: Inputs) -> torch.Tensor:
        acted = inputs[ACTED].flatten(1)
        seen, stored = spread_out(seen, acted), spread_out(inputs[MEMORY], acted)
        carried = spread_out(inputs[CARRIED], acted) if CARRIED in inputs else stored.any(dim=2, keepdim=True)
        memories = [stored[0]]
        for step, follows, otherwise in zip(seen, carried, stored, strict=True):
            memories.append(self._gru(step, torch.where(follows, memories[-1], otherwise)))
        return flagged(torch.stack(memories[1:]), acted)


def flagged(values: torch.Tensor, acted: torch.Tensor) -> torch.Tensor:
    """Of `values`, whose first axes are those of `acted`, a row for each place that it flags."""
    return values.flatten(0, acted.dim() - 1) if acted.all() else values[acted]


def spread_out(rows: torch.Tensor, acted: torch.Tensor) -> torch.Tensor:
    """`rows` at the places that `acted` flags, and zeros elsewhere."""
    if len(rows) == acted.numel():
        return rows.view(*acted.shape, -1)
    return rows.new_zeros(*acted.shape, rows.shape[1]).index_put((acted,), rows)
