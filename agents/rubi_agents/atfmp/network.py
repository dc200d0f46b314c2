"""PPO's network for air traffic."""

from typing import Any

import torch
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from rubi_agents.sb3.networks import Network


class DelayScorer(nn.Module):
    """Scores each of `options` delays with one small network, so that what is learned of one delay serves for all."""

    WIDTH = 16

    def __init__(self, options: int) -> None:
        super().__init__()
        self.latent_dim_pi, self.latent_dim_vf = options, 2 * self.WIDTH
        self.delay, self.aircraft = nn.Linear(4, self.WIDTH), nn.Linear(4, self.WIDTH, bias=False)
        self.score, self.direct = nn.Linear(self.WIDTH, 1), nn.Linear(4, 1, bias=False)
        self.critic = nn.Sequential(nn.Linear(options + 4, self.latent_dim_vf), nn.ReLU())

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        """Each delay's logit, for each row of `observations`."""
        met, choice = observations[:, :-2], observations[:, -2:-1]
        delays = torch.arange(met.shape[1], dtype=met.dtype, device=met.device).expand_as(met)
        by_delay = torch.stack([delays / 3, met.log1p(), (met > 0).float(), (delays == choice).float()], dim=-1)
        hidden = (self.delay(by_delay) + self.aircraft(_of_aircraft(observations))[:, None]).relu()
        return (self.score(hidden) + self.direct(by_delay)).squeeze(-1)

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        """The critic's hidden layer, for each row of `observations`."""
        return self.critic(torch.cat([observations[:, :-2].log1p(), _of_aircraft(observations)], dim=1))


class DelayNetwork(Network):
    """A Network whose layers are a DelayScorer's. It takes the same arguments, but its size is fixed."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options, ortho_init=False, features_extractor_class=FlattenExtractor)
        self.action_net = nn.Identity()

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = DelayScorer(self.features_dim - 2)  # type: ignore[assignment]


def _of_aircraft(observations: torch.Tensor) -> torch.Tensor:
    """What holds for all of an aircraft's delays: the overload that it meets now, its choice, and the rounds left."""
    choice, rounds_left = observations[:, -2:-1], observations[:, -1:]
    now = observations.gather(1, choice.long())
    return torch.cat([now.log1p(), (now > 0).float(), choice / 3, rounds_left.log1p() / 2], dim=1)
