"""What the centralised parts see of a whole world."""

from collections.abc import Sequence

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.running_mean_std import RunningMeanStd
from torch import nn

from rubi_agents.kinds import flattened
from rubi_agents.sb3.actor import Actor, Arrays
from rubi_agents.sb3.networks import FEATURES
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array

STATE = "state"
MAX_STATE = 500_000
LARGEST_DEVIATION = 5


class StateReader:
    """Reads each world's state as a row of numbers.

    Args:
        env: A batch that has been reset.
        actors: Those of its agents.
        source: "own" for its `state()`, or if it has none, as for "observations", those of its agents end to end.
            With "none", the state is a single 0.
    """

    def __init__(self, env: Batch, actors: Sequence[Actor], source: str) -> None:
        self._env, self._actors = env, actors
        self._widths = [spaces.flatdim(actor.kind.observation_space) for actor in actors]
        own = _own_state(env) if source == "own" else None
        self.source = "observations" if source == "own" and own is None else source
        if own is not None:
            self.size = own.shape[1]
        elif self.source == "observations":
            self.size = sum(len(actor.kind.numbers) * width for actor, width in zip(actors, self._widths, strict=True))
        else:
            self.size = 1
        if self.size > MAX_STATE:
            raise InputError(f"the state has {self.size:,} numbers, and the limit is {MAX_STATE:,}: set state=none")

    def read(self, inputs: Sequence[Arrays], present: Array) -> Array:
        """Worlds × numbers, given each actor's `inputs` and who is `present`, as worlds × agents."""
        if self.source == "none":
            return np.zeros((len(present), 1), np.float32)
        if self.source == "observations":
            parts = [
                (it[FEATURES][..., :width] * present[:, actor.kind.numbers, None]).reshape(len(present), -1)
                for actor, it, width in zip(self._actors, inputs, self._widths, strict=True)
            ]
            return np.concatenate(parts, axis=1, dtype=np.float32)
        state = _own_state(self._env)
        if state is None or state.shape[1] != self.size:
            raise InputError(f"state() does not always give {self.size:,} numbers: set state=observations")
        if not np.isfinite(state).all():
            raise InputError("state() has a number that is not finite")
        return state


class StateScale:
    """Standardises states of this `size` on `device`, by the running mean and deviation of each number."""

    def __init__(self, size: int, device: str) -> None:
        self._spread, self._device = RunningMeanStd(shape=(size,)), device
        self._mean, self._factor = torch.zeros(size, device=device), torch.ones(size, device=device)

    def update(self, states: Array) -> None:
        """Add `states`, whose last axis is the numbers."""
        self._spread.update(states.reshape(-1, states.shape[-1]))
        self._mean = torch.tensor(self._spread.mean, dtype=torch.float32, device=self._device)
        self._factor = torch.tensor((self._spread.var + 1e-8) ** -0.5, dtype=torch.float32, device=self._device)

    def __call__(self, states: Array | torch.Tensor) -> torch.Tensor:
        centred = torch.as_tensor(states).to(self._device) - self._mean
        return centred.mul_(self._factor).clamp_(-LARGEST_DEVIATION, LARGEST_DEVIATION)


class StateEncoder(nn.Module):
    """One tanh layer from a standardised state of this `size` to `width` numbers.

    Adam moves every weight by about the same amount, so a long state would saturate the layer in a few steps. It is
    therefore scaled down to weigh as much as `width` numbers.
    """

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.layer, self._gain = nn.Linear(size, width), min(width / size, 1)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return self.layer(states * self._gain).tanh()


def _own_state(env: Batch) -> Array | None:
    """The `state()` of each world of `env`, flat; or None if it has none of one size."""
    try:
        state = env.state()
        if state.dtype == object:
            return flattened(env.state_space, state[:, None])[:, 0]
        return state.reshape(env.worlds, -1).astype(np.float32)
    except (NotImplementedError, AttributeError, TypeError, ValueError):  # PettingZoo's environments need not have one.
        return None
