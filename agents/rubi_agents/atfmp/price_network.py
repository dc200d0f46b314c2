"""PPO's network for air traffic with prices."""

from typing import Any

import torch
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from rubi_agents.sb3.networks import Network
from rubi_envs.atfmp.rounds import observed_numbers
from rubi_envs.core.errors import InputError


class DelayWeigher(nn.Module):
    """Scores every delay by one weighted sum, whose weights a small network sets from the aircraft's situation.

    The sum is of the delay's minutes, the full cells that it meets, whether it meets any, its price, and whether it is
    the aircraft's last choice. So what is learned of one delay serves for all, on a day of any size. The weights start
    at 0, which makes every delay as likely as any other.

    Args:
        options: How many delays there are.
        rounds: How many rounds an episode has.
        width: Of the one hidden layer, in the actor and in the critic.
    """

    SITUATION, TERMS = 7, 5
    KEEPING = 4
    """Scales the term for the last choice, which must outweigh all the other delays together."""

    def __init__(self, options: int, rounds: float, width: int) -> None:
        super().__init__()
        self.latent_dim_pi, self.latent_dim_vf, self._options, self._rounds = options, width, options, rounds
        last = nn.Linear(width, self.TERMS)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.weights = nn.Sequential(nn.Linear(self.SITUATION, width), nn.Tanh(), last)
        self.critic = nn.Sequential(nn.Linear(self.SITUATION, width), nn.Tanh())

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        """Each delay's logit, for each row of `observations`."""
        met, prices, choice, _ = self._parts(observations)
        a_minute, a_cell, any_cell, a_price, keeping = self.weights(self._situation(observations)).split(1, dim=1)
        delays = torch.arange(self._options, device=met.device)
        logits = a_minute * delays + a_cell * met + any_cell * met.sign() + a_price * prices
        return logits.scatter_add(1, choice.long(), self.KEEPING * keeping)

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        """The critic's hidden layer, for each row of `observations`."""
        return self.critic(self._situation(observations))

    def _parts(self, observations: torch.Tensor) -> list[torch.Tensor]:
        return observations.split([self._options, self._options, 1, 1], dim=1)

    def _situation(self, observations: torch.Tensor) -> torch.Tensor:
        """What the aircraft meets and pays at its last choice and with no delay, that choice, and the rounds left."""
        met, prices, choice, rounds_left = self._parts(observations)
        met_now, price_now = met.gather(1, choice.long()), prices.gather(1, choice.long())
        amounts = torch.cat([met_now, price_now, met[:, :1], prices[:, :1], choice], dim=1)
        return torch.cat([amounts.log1p() - 1, met_now.sign(), 2 * rounds_left / self._rounds - 1], dim=1)


class PriceNetwork(Network):
    """A Network whose layers are a DelayWeigher's. It takes the same arguments, but has one hidden layer."""

    def __init__(self, *arguments: Any, width: int = 64, **options: Any) -> None:
        self._width = width
        super().__init__(*arguments, **options, ortho_init=False, features_extractor_class=FlattenExtractor)
        self.action_net = nn.Identity()

    def _build_mlp_extractor(self) -> None:
        options = int(getattr(self.action_space, "n", 0))
        if self.features_dim != observed_numbers(options - 1):
            raise InputError("the network prices is for the ATFMPRounds tasks, with identify=false")
        rounds = float(self.observation_space.high[-1])  # type: ignore[attr-defined]
        self.mlp_extractor = DelayWeigher(options, rounds, self._width)  # type: ignore[assignment]
