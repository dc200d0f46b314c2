"""From a rollout to the minibatches that SB3's `PPO.train` reads."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.type_aliases import RolloutBufferSamples

from rubi_agents.sb3.actor import Arrays, in_parts, tensor, tensors
from rubi_agents.sb3.networks import Network
from rubi_agents.sb3.rollouts import Transition
from rubi_agents.sb3.settings import PPOSettings
from rubi_envs.jit.decorators import Array

LARGEST_REWARD = 10
"""Normalised rewards are clipped to this, as by SB3's VecNormalize."""
CHOICES = "choices"


class Samples:
    """Stands in for SB3's RolloutBuffer, which has no way to leave out agents that were not there.

    Args:
        network: The one that is trained on them.
        settings: PPO's.
        rng: Shuffles the minibatches.
    """

    values: Array
    returns: Array

    def __init__(self, network: Network, settings: PPOSettings, rng: np.random.Generator) -> None:
        self.network, self._settings, self._rng = network, settings, rng
        self._device = settings.device
        self.scale = RewardScale(settings.discount)
        self._columns: list[torch.Tensor] = []
        self._inputs: dict[str, torch.Tensor] = {}

    def fill(self, rollout: Sequence[Transition], last_values: Array) -> int:
        """Replace the samples by those of `rollout`, and return how many there are.

        Args:
            rollout: Consecutive steps.
            last_values: Worlds × agents: the values of what the agents see after it.
        """
        _, *columns = zip(*rollout, strict=True)
        choices, acted, rewards, ended, final_values = map(np.array, columns)
        if not acted.any():
            return 0
        inputs = {name: _rows(it, acted) for name, it in stacked([step.inputs for step in rollout]).items()}
        choices, values = _rows(choices, acted), np.zeros(acted.shape, np.float32)
        self._inputs = tensors(inputs, self._device)
        values[acted], log_probs = self._evaluated(inputs, choices, acted).T
        if self._settings.normalise:
            self.scale.update(rewards, acted, ended)
            rewards = np.clip(rewards / self.scale.deviation, -LARGEST_REWARD, LARGEST_REWARD)
        following = np.where(ended, final_values, np.concatenate([values[1:], last_values[None]]))
        factors = self._settings.discount, self._settings.gae_lambda
        gains = advantages(rewards, values, following, acted & ~ended, *factors)[acted].astype(np.float32)
        self.values = values[acted]
        self.returns = gains + self.values
        self._columns = [tensor(it, self._device) for it in (choices, self.values, log_probs, gains, self.returns)]
        return len(gains)

    def get(self, batch_size: int) -> Iterator[RolloutBufferSamples]:
        """One pass over the samples in a new order, in even minibatches of at most `batch_size`."""
        order = tensor(self._rng.permutation(len(self.values)), self._device)
        for rows in order.tensor_split(-(-len(order) // batch_size)):
            inputs: Any = {name: it.index_select(0, rows) for name, it in self._inputs.items()}
            yield RolloutBufferSamples(inputs, *(it.index_select(0, rows) for it in self._columns))

    def _evaluated(self, inputs: Arrays, choices: Array, acted: Array) -> Array:
        """Each sample's value and log-probability, as samples × 2. The samples are the places that `acted` flags."""
        return in_parts(self._evaluate, {**inputs, CHOICES: choices}, self._device)

    def _evaluate(self, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        values, log_probs, _ = self.network.evaluate_actions(inputs, inputs[CHOICES])
        return torch.column_stack([values, log_probs])


class RewardScale:
    """The running mean and standard deviation of sums of rewards, discounted by `discount`."""

    def __init__(self, discount: float) -> None:
        self._discount, self._spread = discount, RunningMeanStd()
        self._discounted: Any = 0.0

    @property
    def mean(self) -> float:
        """Their mean."""
        return float(self._spread.mean)

    @property
    def deviation(self) -> float:
        """Their standard deviation, which is never 0."""
        return float(np.sqrt(self._spread.var + 1e-8))

    def update(self, rewards: Array, acted: Array, ended: Array) -> None:
        """Add the `rewards` of consecutive steps, for those who `acted`. A sum starts anew after it has `ended`."""
        discounted = np.empty_like(rewards)
        for step, paid in enumerate(rewards):
            discounted[step] = self._discounted * self._discount + paid * acted[step]
            self._discounted = discounted[step] * ~ended[step]
        self._spread.update(discounted[acted])


def advantages(rewards: Array, values: Array, following: Array, goes_on: Array, discount: float, trace: float) -> Array:
    """Generalised advantage estimates. Every array is steps × worlds × agents.

    Args:
        rewards: Each step's.
        values: Of what the agent saw before the step.
        following: Of what it saw after the step, or 0 if that terminated it.
        goes_on: Whether it acts in the next step of the same episode.
        discount: γ.
        trace: λ.
    """
    gains = rewards + discount * following - values
    for step in range(len(gains) - 2, -1, -1):
        gains[step] += discount * trace * goes_on[step] * gains[step + 1]
    return gains


def stacked(steps: Sequence[Arrays]) -> Arrays:
    """The inputs of `steps`, along a new first axis. Until an environment gave its first mask, all was legal."""
    return {
        name: np.array([step[name] if name in step else np.ones_like(last) for step in steps])
        for name, last in steps[-1].items()
    }


def _rows(values: Array, acted: Array) -> Array:
    return values.reshape(acted.size, -1) if acted.all() else values[acted]
