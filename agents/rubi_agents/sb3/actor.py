"""One kind of agent with its network: from a batch's observations to its actions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from rubi_agents.kinds import Kind, flattened
from rubi_agents.sb3.networks import FEATURES, ILLEGAL, MASKS, Network
from rubi_envs.core.errors import InputError
from rubi_envs.core.masks import mask_size
from rubi_envs.jit.decorators import Array

Arrays = dict[str, Array]
"""A network's inputs in numpy."""
ROWS_AT_ONCE = 4096
"""More rows than this go through a network in parts, which stay in the processor's cache."""
DROWNING = np.float32(-ILLEGAL / 100)
"""Noise of this size outweighs any difference between the values of actions, but makes no illegal one the best."""


class Actor:
    """Chooses for one kind of agent. All chance comes in as `noise`, so that twins can be given the real world's.

    Args:
        kind: The agents.
        identify: Whether the network is also told which of them it chooses for.
        options: The network's `width`, `depth`, `input_range` and `activation`.
        device: Where the network is.
    """

    network: Network
    """To be set by the owner, for the spaces `inputs_space` and `outputs_space`."""

    def __init__(self, kind: Kind, identify: bool, options: Mapping[str, Any], device: str = "cpu") -> None:
        self.kind, self.identify, self.options, self.device = kind, identify, dict(options), device
        self.inputs_space = _inputs_space(kind.observation_space, identify * len(kind.numbers))
        self.outputs_space = _outputs_space(kind.action_space)
        self._noise_size = spaces.flatdim(kind.action_space)

    def make_network(self, network_class: type[Network]) -> None:
        """Set `network` to a new one of `network_class`, whose weights come from torch's generator."""
        self.network = network_class(self.inputs_space, self.outputs_space, lambda _: 0.0, **self.options)
        self.network.to(self.device)

    def inputs(self, observations: Array, masks: Array | None, places: Array | None = None) -> Arrays:
        """The network's inputs, as worlds × agents × numbers.

        Args:
            observations: Worlds × agents of this kind.
            masks: Worlds × agents of this kind × flags, if there are any.
            places: Which members of the kind the agents are, if they are not all of them in order.
        """
        features = flattened(self.kind.observation_space, observations)
        if self.identify:
            names = np.eye(len(self.kind.numbers), dtype=features.dtype)[slice(None) if places is None else places]
            features = np.concatenate([features, np.broadcast_to(names, (len(features), *names.shape))], axis=2)
        if features.shape[2] != self.inputs_space.shape[0]:
            raise InputError(f"the policy is for observations of {self.kind.observation_space}, and these differ")
        if masks is None or not (flags := mask_size(self.kind.action_space)):
            return {FEATURES: features}
        legal = masks[..., :flags].astype(bool)
        for part in self._parts(legal):
            part |= ~part.any(axis=-1, keepdims=True)
        return {FEATURES: features, MASKS: legal}

    def noise(self, rng: np.random.Generator, slots: tuple[int, ...], epsilon: float | None = None) -> Array:
        """The random numbers for a choice in each of `slots`, from `rng`. With an `epsilon`, it is ε-greedy."""
        shape = *slots, self._noise_size
        if epsilon is not None:
            return rng.random(shape, np.float32) * (rng.random((*slots, 1)) < epsilon) * DROWNING
        if isinstance(self.outputs_space, spaces.Box):
            return rng.standard_normal(shape, np.float32)
        if isinstance(self.outputs_space, spaces.MultiBinary):
            return rng.logistic(size=shape)
        # Gumbel noise: the largest logit with it added is a sample, and it stays so when the logits change a little.
        return -np.log(rng.standard_exponential(shape, np.float32) + np.float32(1e-30))

    def choose(self, inputs: Arrays, noise: Array) -> Array:
        """The network's choices for `inputs` under `noise`, which have the same first axes, as those × parts."""
        outputs = in_parts(self.network.outputs, inputs, self.device).reshape(noise.shape)
        if isinstance(self.outputs_space, spaces.Box):
            return outputs + noise * np.exp(self.network.log_std.numpy(force=True))
        if isinstance(self.outputs_space, spaces.MultiBinary):
            return (outputs + noise > 0).astype(np.float32)
        return np.stack([part.argmax(axis=-1) for part in self._parts(outputs + noise)], axis=-1)

    def actions(self, choices: Array) -> Array:
        """`choices`, as worlds × agents × parts, in the form of the action space."""
        space: Any = self.kind.action_space
        shaped = choices.reshape(*choices.shape[:2], *space.shape)
        if isinstance(space, spaces.Box):
            shaped = np.clip(shaped if space.low.dtype.kind == "f" else shaped.round(), space.low, space.high)
        return (shaped + getattr(space, "start", 0)).astype(space.dtype)

    def _parts(self, flat: Array) -> list[Array]:
        """Views of the last axis of `flat`, one for each part of a discrete action."""
        if isinstance(self.outputs_space, spaces.MultiDiscrete):
            return np.split(flat, np.cumsum(self.outputs_space.nvec)[:-1], axis=-1)
        return [flat]


def tensor(values: Array, device: str) -> torch.Tensor:
    """`values` as a tensor on `device`. On the CPU it has the same memory."""
    return torch.from_numpy(values).to(device)


def tensors(arrays: Arrays, device: str = "cpu") -> dict[str, torch.Tensor]:
    """Each of `arrays` as a tensor on `device`."""
    return {name: tensor(it, device) for name, it in arrays.items()}


def in_parts(function: Any, inputs: Arrays, device: str) -> Array:
    """What `function` of a network on `device` gives for `inputs`, one row for each of theirs, without gradients."""
    rows = tensors({name: np.ascontiguousarray(it).reshape(-1, it.shape[-1]) for name, it in inputs.items()}, device)
    with torch.no_grad():
        parts = [
            function({name: it[first : first + ROWS_AT_ONCE] for name, it in rows.items()}).numpy(force=True)
            for first in range(0, len(rows[FEATURES]), ROWS_AT_ONCE)
        ]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _inputs_space(space: spaces.Space, names: int) -> spaces.Box:
    flat: Any = spaces.flatten_space(space)
    largest = np.finfo(np.float32).max
    low, high = (
        np.r_[bound, [fill] * names].clip(-largest, largest) for bound, fill in ((flat.low, 0), (flat.high, 1))
    )
    return spaces.Box(low.astype(np.float32), high.astype(np.float32))


def _outputs_space(space: spaces.Space) -> spaces.Space:
    """`space` as SB3 takes it: flat, and counted from 0. `Actor.actions` applies its real bounds."""
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return spaces.MultiDiscrete(space.nvec.ravel())
    if isinstance(space, spaces.MultiBinary):
        return spaces.MultiBinary(spaces.flatdim(space))
    if isinstance(space, spaces.Box):
        return spaces.Box(-1, 1, (spaces.flatdim(space),))
    raise InputError(f"PPO takes Discrete, MultiDiscrete, MultiBinary and Box actions, not {space}")
