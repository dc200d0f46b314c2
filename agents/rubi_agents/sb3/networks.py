"""The two policies that our PPO trains: one for air traffic, and one for everything else."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn


class Centred(FlattenExtractor):
    """Spreads each bounded number over -3 to 3, so that neighbouring cells of a grid look different from the start."""

    def __init__(self, space: spaces.Space) -> None:
        super().__init__(space)
        box = spaces.flatten_space(space)
        assert isinstance(box, spaces.Box)
        low, high = box.low.astype(np.float64), box.high.astype(np.float64)
        bounded = (high > low) & (low > -1e6) & (high < 1e6)
        low, high = np.where(bounded, low, -3), np.where(bounded, high, 3)
        self.register_buffer("middle", torch.tensor((low + high) / 2, dtype=torch.float32))
        self.register_buffer("scale", torch.tensor(6 / (high - low), dtype=torch.float32))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return (self.flatten(observations) - self.middle) * self.scale


class PlainPolicy(ActorCriticPolicy):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        options.update(features_extractor_class=Centred, normalize_images=False)
        super().__init__(*arguments, **options)


class DelayScorer(nn.Module):
    """Scores every delay with one small network, so that what is learned of one delay serves for all."""

    WIDTH = 16

    def __init__(self, options: int) -> None:
        super().__init__()
        self.latent_dim_pi, self.latent_dim_vf = options, 2 * self.WIDTH
        self.delay, self.aircraft = nn.Linear(4, self.WIDTH), nn.Linear(4, self.WIDTH, bias=False)
        self.score, self.direct = nn.Linear(self.WIDTH, 1), nn.Linear(4, 1, bias=False)
        self.critic = nn.Sequential(nn.Linear(options + 4, self.latent_dim_vf), nn.ReLU())

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        met, choice, rounds_left = observations[:, :-2], observations[:, -2:-1], observations[:, -1:]
        delays = torch.arange(met.shape[1], dtype=met.dtype).expand_as(met)
        crowding, now = met.log1p(), met.gather(1, choice.long())
        by_delay = torch.stack([delays / 3, crowding, (met > 0).float(), (delays == choice).float()], dim=-1)
        aircraft = torch.cat([now.log1p(), (now > 0).float(), choice / 3, rounds_left.log1p() / 2], dim=1)
        hidden = (self.delay(by_delay) + self.aircraft(aircraft)[:, None]).relu()
        return (self.score(hidden) + self.direct(by_delay)).squeeze(-1), self.critic(
            torch.cat([crowding, aircraft], dim=1)
        )

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        return self(observations)[0]

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        return self(observations)[1]


class DelayPolicy(ActorCriticPolicy):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        options.update(ortho_init=False)
        super().__init__(*arguments, **options)
        self.action_net = nn.Identity()

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = DelayScorer(self.features_dim - 2)  # type: ignore[assignment]


NETWORKS: dict[str, type[ActorCriticPolicy]] = {"plain": PlainPolicy, "delays": DelayPolicy}
