"""MAPPO: our PPO, with a critic that sees the whole world."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from rubi_agents.centralised.rollouts import Moment, TeamCollector, TeamStep, as_rows, column
from rubi_agents.centralised.settings import MAPPOSettings
from rubi_agents.centralised.state import STATE, StateEncoder
from rubi_agents.make_env import MakeEnv
from rubi_agents.sb3.actor import tensor, tensors
from rubi_agents.sb3.blocks import Blocks
from rubi_agents.sb3.networks import Inputs, Network
from rubi_agents.sb3.policy import SharedPolicy
from rubi_agents.sb3.ppo import Updater, mean_metrics
from rubi_agents.sb3.recurrent import ACTED, flagged, spread_out
from rubi_agents.sb3.rollouts import Explorer, Transition
from rubi_agents.sb3.samples import stacked
from rubi_agents.sb3.training import train
from rubi_envs.core.batch import Batch
from rubi_envs.jit.decorators import Array


def mappo(make_env: MakeEnv, seed: int, steps: int, **settings: Any) -> Iterator[SharedPolicy]:
    """The learner `mappo`. It yields its policy after each update.

    Args:
        make_env: Makes the environment.
        seed: The same one gives the same result.
        steps: The budget, in steps of a world.
        settings: Any fields of MAPPOSettings.
    """
    return train(make_env, seed, steps, MAPPOSettings(**settings), partial(MAPPO, make_env))


class WithCentralCritic(nn.Module):
    """An actor's network as SB3 trains it, but with a critic that also sees the state and the agent's kind as a whole.

    Those two are encoded once for each step of a world, so an agent's share of the cost does not grow with the team.
    Its inputs must have ACTED, and STATE as steps × worlds.

    Args:
        network: The actor's. The layers of its own critic encode what each agent sees.
        state_size: How many numbers a state has.
        width: Of the further layers.
    """

    def __init__(self, network: Network, state_size: int, width: int) -> None:
        super().__init__()
        own = network.mlp_extractor.latent_dim_vf
        self.network, self.state = network, StateEncoder(state_size, width)
        self.of_world = nn.Sequential(nn.Linear(own + width, width), nn.Tanh(), nn.Linear(width, own))
        self.value = nn.Linear(own, 1)
        self.optimizer = network.optimizer_class(self.parameters(), **network.optimizer_kwargs)
        self.set_training_mode = self.train

    def predict_values(self, inputs: Inputs) -> torch.Tensor:
        """The critic's value for each row of `inputs`."""
        return self._values(self.network.features(inputs), inputs)

    def evaluate_actions(self, inputs: Inputs, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, Any]:
        """For each row of `inputs`: the value, the log-probability of its row of `actions`, and the entropy."""
        features = self.network.features(inputs)
        return self._values(features, inputs), *self.network.log_probs(features, inputs, actions)

    def _values(self, features: torch.Tensor, inputs: Inputs) -> torch.Tensor:
        acted = inputs[ACTED]
        own = spread_out(self.network.mlp_extractor.forward_critic(features), acted)
        world = self.of_world(torch.cat([own.sum(dim=2) / own.shape[2], self.state(inputs[STATE])], dim=-1))
        values = self.value((own + world[:, :, None]).relu_())
        return flagged(values, acted)


class MAPPO:
    """The method for `train`, which passes the arguments after `make_env`."""

    def __init__(self, make_env: MakeEnv, env: Batch, explorer: Explorer, settings: MAPPOSettings, seed: int) -> None:
        self._policy, self._normalises = explorer.policy, settings.normalise
        self._collector = TeamCollector(make_env, env, explorer, seed, settings.state)
        self._for_team = make_env.reward == "team" or (make_env.reward == "local" and settings.sum_local)
        self._updaters, self._samples = [], []
        for number, actor in enumerate(self._policy.actors):
            self._updaters.append(updater := Updater(actor, settings, [seed, number]))
            network: Any = WithCentralCritic(actor.network, self._collector.state_size, settings.width)
            network.to(settings.device)
            self._samples.append(samples := Blocks(network, settings, np.random.default_rng([seed, number])))
            updater.train_with(samples)

    def learn(self, steps: int, left: float) -> dict[str, float]:
        """As `rubi_agents.sb3.training.Method` describes it."""
        rollout = self._collector.rollout(steps)
        states = self._collector.standardised(column(rollout, "before.state"))
        by_kind, last_values = zip(*map(self._transitions, rollout), strict=True), self._values(rollout[-1].after)
        for actor, updater, samples, transitions in zip(
            self._policy.actors, self._updaters, self._samples, by_kind, strict=True
        ):
            samples.by_world = {STATE: states}
            updater.update(transitions, self._policy.columns(actor, last_values), left)
        return mean_metrics(self._updaters)

    def _transitions(self, step: TeamStep) -> list[Transition]:
        acted, labels = step.before.present, self._collector.teams.labels
        ended, final_values = acted & ~step.goes_on, np.zeros(acted.shape, np.float32)
        if (ended.any(axis=1) & step.after.present.any(axis=1)).any():
            final_values = self._values(step.after)
            if self._for_team:
                # The team's return goes on when an agent leaves, and those who stay know its value.
                units = self._units()
                of_team = self._collector.team_means(final_values * units, step.after.present)[:, labels] / units
                final_values = np.where(step.after.present, final_values, of_team)
        by_agent = acted, step.team_rewards[:, labels] if self._for_team else step.rewards, ended, final_values
        return [
            Transition(inputs, choices, *(self._policy.columns(actor, it) for it in by_agent))
            for actor, inputs, choices in zip(self._policy.actors, step.before.inputs, step.choices, strict=True)
        ]

    def _values(self, moment: Moment) -> Array:
        """Worlds × agents: the values of those who are present at `moment`, and 0 for the rest."""
        values, state = np.zeros(moment.present.shape, np.float32), self._collector.standardised(moment.state[None])
        for actor, samples, inputs in zip(self._policy.actors, self._samples, moment.inputs, strict=True):
            present = tensor(moment.present[None, :, actor.kind.numbers], actor.device)
            seen = as_rows(tensors(stacked([inputs]), actor.device), present)
            with torch.no_grad():
                rows = samples.network.predict_values({**seen, STATE: state})
            values[:, actor.kind.numbers] = spread_out(rows, present)[0, ..., 0].numpy(force=True)
        return values

    def _units(self) -> Array:
        """For each agent, how much reward a value of 1 stands for. Each kind normalises its own."""
        units = np.ones(len(self._collector.teams.labels))
        for actor, samples in zip(self._policy.actors, self._samples, strict=True):
            units[actor.kind.numbers] = samples.scale.deviation if self._normalises else 1
        return units
