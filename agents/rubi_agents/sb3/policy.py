"""A trained shared policy, and the JSON that it is saved as: numbers only, so that loading one runs no code."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy

from rubi_agents.sb3.networks import NETWORKS
from rubi_envs.core.errors import InputError
from rubi_envs.files.documents import read_document, write_document
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import undisturbed

FORMAT = 1


class SharedPolicy:
    """Draws discrete actions, from a generator of its own, and plays the mean of continuous ones.

    `game` holds the arguments of the environment that matter to a later user of the policy.
    """

    def __init__(self, network: ActorCriticPolicy, game: Mapping[str, Any], seed: int = 0) -> None:
        self.network, self.game, self._random = network, dict(game), np.random.default_rng(seed)

    def __call__(self, observations: Mapping[str, Any]) -> dict[str, Any]:
        return dict(zip(observations, self.act(np.array(list(observations.values()))), strict=True))

    def act(self, observations: Array) -> Array:
        """An action for each row of `observations`."""
        if not isinstance(self.network.action_space, spaces.Discrete):
            return self.network.predict(observations, deterministic=True)[0]
        with torch.no_grad():
            odds: Any = self.network.get_distribution(torch.as_tensor(observations)).distribution
        return np.argmax(odds.logits.numpy() + self._random.gumbel(size=odds.logits.shape), axis=1)

    def save(self, path: str | PathLike[str]) -> None:
        document = {
            "format": FORMAT,
            "network": next(name for name, kind in NETWORKS.items() if type(self.network) is kind),
            "game": self.game,
            "spaces": [_described(self.network.observation_space), _described(self.network.action_space)],
            "weights": {name: values.tolist() for name, values in self.network.state_dict().items()},
        }
        write_document(Path(path), document)

    @staticmethod
    def load(path: str | PathLike[str], seed: int = 0) -> "SharedPolicy":
        document = read_document(Path(path), "policy", FORMAT)
        try:
            with undisturbed():
                seen, choices = map(_space, document["spaces"])
                network = NETWORKS[document["network"]](seen, choices, lambda _: 0.0)
            network.load_state_dict({name: torch.tensor(values) for name, values in document["weights"].items()})
            return SharedPolicy(network, document["game"], seed)
        except (KeyError, TypeError, ValueError, RuntimeError, AttributeError) as error:
            raise InputError(f"{path}: is not a policy trained by PPO ({type(error).__name__}: {error})") from None


def _described(space: spaces.Space) -> Any:
    if isinstance(space, spaces.Discrete):
        return int(space.n)
    assert isinstance(space, spaces.Box)
    return [np.nan_to_num(bound.astype(np.float32)).tolist() for bound in (space.low, space.high)]


def _space(described: Any) -> spaces.Space:
    return spaces.Discrete(described) if isinstance(described, int) else spaces.Box(*np.array(described, np.float32))
