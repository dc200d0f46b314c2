"""The modules that TorchRL's QMixerLoss is given: the agents' action values, and what mixes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tensordict import TensorDictBase
from tensordict.nn import TensorDictModuleBase
from torch import nn
from torchrl.modules import QMixer, VDNMixer

from rubi_agents.centralised.rollouts import as_rows
from rubi_agents.centralised.state import StateEncoder
from rubi_agents.sb3.actor import Actor, tensor
from rubi_agents.sb3.networks import FEATURES, ILLEGAL, MASKS
from rubi_agents.sb3.recurrent import CARRIED, MEMORY
from rubi_agents.sb3.samples import CHOICES
from rubi_envs.jit.decorators import Array

PRESENT, ACTION_VALUES, CHOSEN_VALUES = "present", "action_values", "chosen_values"


class ActionValues(TensorDictModuleBase):
    """Each agent's value for each action, and for its CHOICES. An agent that is not PRESENT has 0.

    Its tensors are sequences × steps × agents, with the agents in the order of `actors`. An input of the network of
    actor 0 has a key such as "features_0".
    """

    def __init__(self, actors: Sequence[Actor], remembers: bool) -> None:
        super().__init__()
        self.networks, self._remembers = nn.ModuleList(actor.network for actor in actors), remembers
        self._names = [FEATURES, MASKS, *[MEMORY, CARRIED] * remembers]
        self.in_keys = [PRESENT, CHOICES, *(f"{name}_{it}" for it in range(len(actors)) for name in self._names)]
        self.out_keys = [ACTION_VALUES, CHOSEN_VALUES]

    def forward(self, steps: TensorDictBase) -> TensorDictBase:
        values = self.of(steps) * steps[PRESENT][..., None]
        return steps.set(ACTION_VALUES, values).set(CHOSEN_VALUES, values.gather(-1, steps[CHOICES][..., None]))

    def of(self, steps: TensorDictBase) -> torch.Tensor:
        """Sequences × steps × agents × actions: the values in `steps`. An illegal action has a very low one."""
        by_kind = [
            self._of_kind(network, {name: steps[f"{name}_{number}"] for name in self._names})
            for number, network in enumerate(self.networks)
        ]
        if len(by_kind) == 1:
            return by_kind[0]
        most = max(it.shape[-1] for it in by_kind)
        return torch.cat([nn.functional.pad(it, (0, most - it.shape[-1]), value=ILLEGAL) for it in by_kind], dim=2)

    def _of_kind(self, network: Any, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        if not self._remembers:
            return network.outputs({name: it.flatten(0, 2) for name, it in inputs.items()}).view(inputs[MASKS].shape)
        by_step = {name: it.transpose(0, 1) for name, it in inputs.items()}
        shape = by_step[MASKS].shape
        rows = as_rows(by_step, torch.ones(shape[:3], dtype=torch.bool, device=by_step[MASKS].device))
        return network.outputs(rows).view(shape).transpose(0, 1)


class TeamMixers(nn.Module):
    """One of TorchRL's mixers for each team. Each mixes values that have been divided by the size of its team.

    Args:
        labels: Each agent's team number.
        state_size: How many numbers a state has.
        width: That of the encoded state. QMixer's weights grow as its state × its team, so it is not given all of it.
        mixer_width: That of QMixer's hidden layer, or None for VDNMixer.
        device: Where it is.
    """

    def __init__(self, labels: Array, state_size: int, width: int, mixer_width: int | None, device: str) -> None:
        super().__init__()
        self._teams = [tensor(np.flatnonzero(labels == team), device) for team in range(labels.max() + 1)]
        self.state = StateEncoder(state_size, width) if mixer_width else None
        self.mixers = nn.ModuleList(
            QMixer((width,), mixer_width, len(team), "cpu") if mixer_width else VDNMixer(len(team), "cpu")
            for team in self._teams
        )
        self.to(device)

    def forward(self, values: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        """Each team's value, for the agents' `values` as sequences × steps × agents × 1, in these `states`."""
        state = [self.state(states)] if self.state else []
        by_team = zip(self.mixers, self._teams, strict=True)
        return torch.cat([mixer(values.index_select(2, team) / len(team), *state) for mixer, team in by_team], dim=-1)
