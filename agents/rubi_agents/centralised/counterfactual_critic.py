"""COMA's critic: the team's value for each action of one agent, while the others keep theirs."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from gymnasium import spaces
from torch import nn

from rubi_agents.centralised.state import StateEncoder
from rubi_agents.sb3.actor import Actor
from rubi_agents.sb3.networks import Inputs
from rubi_agents.sb3.recurrent import ACTED, flagged, spread_out
from rubi_agents.sb3.samples import CHOICES

ACTION_GAIN = 0.3
"""Scales what an action adds to a value. The gaps between actions are small, and Adam's steps would drown them."""


class Judgement(NamedTuple):
    """What the critic makes of one kind of agent. The last axis has a place for each that acted.

    Attributes:
        log_odds: Actions × agents: the policy's log-probabilities.
        baselines: The team's value, averaged over the agent's actions by the policy.
        advantages: What the action that it took adds to that.
    """

    log_odds: torch.Tensor
    baselines: torch.Tensor
    advantages: torch.Tensor

    @property
    def values(self) -> torch.Tensor:
        """The team's value for the joint action."""
        return self.baselines + self.advantages


class CounterfactualCritic(nn.Module):
    """Sees the state, what the agent sees, and what every other agent sees and does.

    Each agent's observation and action are encoded once and summed, and an agent's own term is taken out again. So all
    agents' counterfactuals together cost in proportion to the team, and not to its square.

    Args:
        actors: They must have their networks, which become part of this module.
        state_size: How many numbers a state has.
        width: Of the critic's own layers.
    """

    def __init__(self, actors: Sequence[Actor], state_size: int, width: int) -> None:
        super().__init__()
        self.state = StateEncoder(state_size, width)
        self.of_state = nn.Linear(width, width, bias=False)
        self.kinds = nn.ModuleList(_KindCritic(actor, width) for actor in actors)
        self._others = max(sum(len(actor.kind.numbers) for actor in actors) - 1, 1)

    def forward(self, by_kind: Sequence[Inputs], states: torch.Tensor) -> list[Judgement]:
        """Judge each kind's inputs, which have ACTED and CHOICES, in `states` of steps × worlds."""
        return [critic.judge(*parts) for critic, *parts in self._encoded(by_kind, states)]

    def baselines(self, by_kind: Sequence[Inputs], states: torch.Tensor) -> list[torch.Tensor]:
        """Only the baselines of what `forward` gives for `by_kind` and `states`, each as rows × 1."""
        return [critic.baseline(context) for critic, *_, context in self._encoded(by_kind, states)]

    def _encoded(self, by_kind: Sequence[Inputs], states: torch.Tensor) -> Iterator[tuple[Any, ...]]:
        """For each kind: its layers, its inputs, their features, and each row's context, which lacks its own action."""
        kinds: Any = self.kinds
        encoded = [critic.encode(inputs) for critic, inputs in zip(kinds, by_kind, strict=True)]
        all_deeds = sum(deeds.sum(dim=2) for *_, deeds in encoded)
        world = (self.of_state(self.state(states)) + all_deeds / self._others)[:, :, None]
        for critic, inputs, (features, own, deeds) in zip(kinds, by_kind, encoded, strict=True):
            others = flagged(world.add(deeds, alpha=-1 / self._others), inputs[ACTED])
            yield critic, inputs, features, critic.of_agent(own).add_(others).relu_()


class _KindCritic(nn.Module):
    """The layers for the agents of one `actor`, of this `width`.

    It has duelling heads: a baseline, and a term for each action, centred by the policy. With one plain output for each
    action, an error in the level would count for whichever action is taken most, and the policy would lock onto it.
    The terms also have layers of their own, like the actor's, since the baseline's learn little about directions.
    """

    def __init__(self, actor: Actor, width: int) -> None:
        super().__init__()
        self.network, count = actor.network, spaces.flatdim(actor.outputs_space)
        own = self.network.mlp_extractor.latent_dim_vf
        self.of_agent, self.of_deed, self.baseline = nn.Linear(own, width), nn.Linear(own, width), nn.Linear(width, 1)
        self.of_action, self.in_context = (nn.Parameter(torch.zeros(count, width)) for _ in range(2))
        self.layers, self.alone = copy.deepcopy((self.network.mlp_extractor, self.network.action_net))

    def encode(self, inputs: Inputs) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Each row's features and encoded observation; and what it saw and did, as steps × worlds × agents."""
        features = self.network.features(inputs)
        own = self.network.mlp_extractor.forward_critic(features)
        deeds = self.of_deed(own).add_(self.of_action.index_select(0, inputs[CHOICES][:, 0])).relu_()
        return features, own, spread_out(deeds, inputs[ACTED])

    def judge(self, inputs: Inputs, features: torch.Tensor, context: torch.Tensor) -> Judgement:
        """The judgement of `inputs`, from their `features` and `context`."""
        log_odds = self.network.outputs_from(features, inputs).T.contiguous().log_softmax(0)
        terms = ACTION_GAIN * (self.in_context @ context.T + self.alone(self.layers.forward_actor(features)).T)
        advantages = terms.gather(0, inputs[CHOICES].T)[0] - (log_odds.detach().exp() * terms).sum(dim=0)
        return Judgement(log_odds, self.baseline(context)[:, 0], advantages)
