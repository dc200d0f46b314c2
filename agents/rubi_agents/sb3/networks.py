"""The networks that our PPO trains: SB3's actor and critic on flat observations, with action masks."""

import sys
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from rubi_envs.core.errors import InputError
from rubi_envs.core.loading import load_function

NETWORKS = {
    "plain": "rubi_agents.sb3.networks:Network",
    "recurrent": "rubi_agents.sb3.recurrent:RecurrentNetwork",
    "delays": "rubi_agents.atfmp.network:DelayNetwork",
    "prices": "rubi_agents.atfmp.price_network:PriceNetwork",
}
"""Ours, by the short names that saved policies hold. Anyone else's is named as `module:name`."""
FEATURES, MASKS = "features", "masks"
Inputs = dict[str, torch.Tensor]
"""One row for each sample: the flat observation under FEATURES and, if there are any, the flags under MASKS."""
ILLEGAL = -1e9


class Centred(FlattenExtractor):
    """Maps each bounded number of `space` to ± `input_range`. With a range of 0, numbers stay as they are.

    At 3, neighbouring cells of a grid look different from the start.
    """

    middle: torch.Tensor
    scale: torch.Tensor

    def __init__(self, space: spaces.Box, input_range: float) -> None:
        super().__init__(space)
        low, high = space.low.astype(np.float64), space.high.astype(np.float64)
        mapped = (high > low) & (low > -1e6) & (high < 1e6) & (input_range > 0)
        low, high = np.where(mapped, low, -1), np.where(mapped, high, 1)
        scale = np.where(mapped, 2 * input_range / (high - low), 1)
        self.register_buffer("middle", torch.tensor((low + high) / 2, dtype=torch.float32))
        self.register_buffer("scale", torch.tensor(scale, dtype=torch.float32))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return (observations - self.middle).mul_(self.scale)


class Tanh(nn.Tanh):
    """The same function, through the sigmoid. On some processors PyTorch's own takes a quarter of all training time."""

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return (2 * values).sigmoid_().mul(2).sub_(1)


ACTIVATIONS = {"tanh": Tanh, "relu": nn.ReLU}


class Network(ActorCriticPolicy):
    """An actor and a critic, each of `depth` layers.

    For other layers, subclass it and set `mlp_extractor` in `_build_mlp_extractor`, as for any policy of SB3's.

    Args:
        observation_space: A flat Box.
        action_space: Discrete, MultiDiscrete, MultiBinary or Box, with one axis.
        lr_schedule: The learning rate, by the fraction of training that is left.
        width: Of each hidden layer.
        depth: How many hidden layers.
        input_range: As `Centred` takes it.
        activation: One of ACTIVATIONS.
        options: For SB3's ActorCriticPolicy.
    """

    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Space,
        lr_schedule: Any,
        width: int = 64,
        depth: int = 2,
        input_range: float = 3.0,
        activation: str = "tanh",
        **options: Any,
    ) -> None:
        if options.setdefault("features_extractor_class", Centred) is Centred:
            options["features_extractor_kwargs"] = {"input_range": input_range}
        options.setdefault("activation_fn", ACTIVATIONS[activation])
        options = {"net_arch": [width] * depth, "optimizer_kwargs": {"eps": 1e-5, "fused": True}, **options}
        super().__init__(observation_space, action_space, lr_schedule, **options)

    def features(self, inputs: Inputs) -> torch.Tensor:
        """For each row of `inputs`, what the actor and the critic start from."""
        return self.features_extractor(inputs[FEATURES].float())

    def outputs(self, inputs: Inputs) -> torch.Tensor:
        """For each row of `inputs`, the logits of the actions or, for continuous ones, their means."""
        return self.outputs_from(self.features(inputs), inputs)

    def predict_values(self, inputs: Any) -> torch.Tensor:
        """The critic's value for each row of `inputs`."""
        return self._values(self.features(inputs), inputs)

    def evaluate_actions(self, inputs: Any, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, Any]:
        """For each row of `inputs`: the value, the log-probability of its row of `actions`, and the entropy."""
        features = self.features(inputs)
        return self._values(features, inputs), *self.log_probs(features, inputs, actions)

    def log_probs(self, features: torch.Tensor, inputs: Inputs, actions: torch.Tensor) -> tuple[torch.Tensor, Any]:
        """For each row of `inputs` and their `features`: the log-probability of its `actions`, and the entropy."""
        outputs = self.outputs_from(features, inputs)
        if isinstance(self.action_space, spaces.Discrete):
            # Torch is several times slower over a short last axis than over a first one.
            return log_probs_and_entropies(outputs.T.contiguous().log_softmax(0), actions)
        spread = [self.log_std] if isinstance(self.action_space, spaces.Box) else []
        distribution = self.action_dist.proba_distribution(outputs, *spread)
        return distribution.log_prob(actions.float()), distribution.entropy()

    def outputs_from(self, features: torch.Tensor, inputs: Inputs) -> torch.Tensor:
        """`outputs`, for `inputs` whose `features` are known."""
        outputs = self.action_net(self.mlp_extractor.forward_actor(features))
        return torch.where(inputs[MASKS], outputs, ILLEGAL) if MASKS in inputs else outputs

    def _values(self, features: torch.Tensor, inputs: Inputs) -> torch.Tensor:
        return self.value_net(self.mlp_extractor.forward_critic(features))


def log_probs_and_entropies(log_odds: torch.Tensor, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """For each column of `log_odds`, which are actions × rows: that of its one of the `actions`, and the entropy."""
    return log_odds.gather(0, actions.long().view(1, -1))[0], -(log_odds.exp() * log_odds).sum(0)


def network_class(name: str, trusted: bool = True) -> type[Network]:
    """The subclass of Network with this `name`: one in NETWORKS, `module:name` or `file.py:name`.

    Unless the name is `trusted`, as one from a file is not, no module is imported for it.
    """
    if name in NETWORKS:
        return resolve_name(NETWORKS[name])
    if ":" not in str(name):
        raise InputError(f"there is no network {name!r}; give one of {', '.join(NETWORKS)}, or module:name")
    if not trusted and (module := name.rpartition(":")[0]) not in sys.modules:
        raise InputError(f"its network is {name}, and loading a policy imports nothing: import {module} first")
    found = load_function(name)
    if not (isinstance(found, type) and issubclass(found, Network)):
        raise InputError(f"the network {name} must be a subclass of rubi_agents.sb3.networks.Network")
    return found


def network_name(network: nn.Module) -> str:
    """What `network_class` finds the class of `network` by."""
    name = f"{type(network).__module__}:{type(network).__qualname__}"
    return next((short for short, full in NETWORKS.items() if full == name), name)
