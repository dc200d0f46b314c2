"""Gradient steps for the learners whose losses are not SB3's."""

from collections.abc import Iterable

import torch

from rubi_agents.sb3.settings import NetworkSettings
from rubi_envs.core.errors import InputError


class Optimiser:
    """Adam on these `parameters`, with clipped gradients and a falling rate, as the `settings` say."""

    def __init__(self, parameters: Iterable[torch.Tensor], settings: NetworkSettings) -> None:
        self._parameters, self._settings = list(parameters), settings
        self._adam = torch.optim.Adam(self._parameters, fused=True)

    def step(self, loss: torch.Tensor, left: float) -> None:
        """Take one step down `loss`. `left` is the fraction of training that is to come."""
        if not loss.isfinite():
            raise InputError("the loss is not finite: an observation or the state is NaN or huge, or the rate too high")
        self._adam.param_groups[0]["lr"] = self._settings.rate * left
        self._adam.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._parameters, self._settings.max_grad_norm, foreach=True)
        self._adam.step()
