"""COMA: a policy gradient whose advantage asks a central critic what else each agent could have done."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from rubi_agents.centralised.counterfactual_critic import CounterfactualCritic, Judgement
from rubi_agents.centralised.optimiser import Optimiser
from rubi_agents.centralised.rollouts import Moment, TeamCollector, TeamStep, as_rows, column
from rubi_agents.centralised.settings import COMASettings
from rubi_agents.make_env import MakeEnv
from rubi_agents.sb3.actor import tensor, tensors
from rubi_agents.sb3.blocks import in_blocks, split_blocks
from rubi_agents.sb3.networks import FEATURES, Inputs, log_probs_and_entropies
from rubi_agents.sb3.policy import SharedPolicy
from rubi_agents.sb3.recurrent import ACTED, spread_out
from rubi_agents.sb3.rollouts import Explorer
from rubi_agents.sb3.samples import CHOICES, RewardScale, advantages, stacked
from rubi_agents.sb3.training import train
from rubi_agents.spaces import DiscreteActions
from rubi_envs.core.batch import Batch
from rubi_envs.jit.decorators import Array

TARGETS = "targets"


def coma(make_env: MakeEnv, seed: int, steps: int, **settings: Any) -> Iterator[SharedPolicy]:
    """The learner `coma`. It yields its policy after each update.

    Args:
        make_env: Makes the environment.
        seed: The same one gives the same result.
        steps: The budget, in steps of a world.
        settings: Any fields of COMASettings.
    """
    DiscreteActions.of(make_env.unshaped())
    return train(make_env, seed, steps, COMASettings(**settings), partial(COMA, make_env))


class JointSamples:
    """Some moments with everyone's choices, cut into blocks as by `in_blocks`.

    Args:
        policy: It knows the kinds.
        moments: Consecutive ones.
        choices: For each moment, by kind.
        states: Theirs, standardised.
        whole_rollouts: As `in_blocks` takes it.
    """

    def __init__(
        self,
        policy: SharedPolicy,
        moments: Sequence[Moment],
        choices: Sequence[list[Array]],
        states: torch.Tensor,
        whole_rollouts: bool,
    ) -> None:
        self._policy, self._cut = policy, partial(in_blocks, whole_rollouts=whole_rollouts)
        self.present, self._states = np.array([it.present for it in moments]), self._cut(states)
        self._by_kind = []
        for number, actor in enumerate(policy.actors):
            inputs = stacked([it.inputs[number] for it in moments]) | {
                CHOICES: np.array([it[number] for it in choices])
            }
            self._by_kind.append({name: self._cut(it) for name, it in tensors(inputs, actor.device).items()})
        self.add(ACTED, self.present)
        self.blocks = self._states.shape[1]

    def add(self, name: str, values: Array) -> None:
        """Keep `values`, as moments × worlds × agents, as the input `name`."""
        for actor, inputs in zip(self._policy.actors, self._by_kind, strict=True):
            inputs[name] = self._cut(tensor(np.ascontiguousarray(values[..., actor.kind.numbers]), actor.device))

    def minibatch(self, blocks: torch.Tensor) -> tuple[list[Inputs], torch.Tensor]:
        """Each kind's rows in the numbered `blocks`, and their states."""
        blocks = blocks.to(self._states.device)
        parts = [{name: it.index_select(1, blocks) for name, it in inputs.items()} for inputs in self._by_kind]
        return [as_rows(it, it.pop(ACTED)) for it in parts], self._states.index_select(1, blocks)


class COMA:
    """The method for `train`, which passes the arguments after `make_env`."""

    def __init__(self, make_env: MakeEnv, env: Batch, explorer: Explorer, settings: COMASettings, seed: int) -> None:
        self._policy, self._settings, self._whole_rollouts = explorer.policy, settings, settings.remembers
        self._rng, self._scale = np.random.default_rng([seed, 0, 1]), RewardScale(settings.discount)
        self._collector = TeamCollector(make_env, env, explorer, seed, settings.state)
        for actor in self._policy.actors:
            actor.make_network(settings.network_class)
        self.critic = CounterfactualCritic(self._policy.actors, self._collector.state_size, settings.width)
        self._optimiser = Optimiser(self.critic.to(settings.device).parameters(), settings)

    def learn(self, steps: int, left: float) -> dict[str, float]:
        """As `rubi_agents.sb3.training.Method` describes it."""
        rollout, settings = self._collector.rollout(steps), self._settings
        samples = self._joint([it.before for it in rollout], [it.choices for it in rollout])
        samples.add(TARGETS, self._targets(rollout, samples)[..., self._collector.teams.labels].astype(np.float32))
        size = min(-(-samples.present.size // settings.minibatches), settings.minibatch_limit)
        metrics = defaultdict(list)
        for _ in range(settings.epochs):
            order = torch.from_numpy(self._rng.permutation(samples.blocks))
            for blocks in split_blocks(order, samples.present.size, size):
                losses = self._losses(*samples.minibatch(blocks))
                loss = losses["value_loss"] + losses["policy_loss"] + settings.entropy * left * losses["entropy_loss"]
                self._optimiser.step(loss, left)
                for name, value in losses.items():
                    metrics[name].append(value.item())
        return {name: float(np.mean(values)) for name, values in metrics.items()}

    def _losses(self, by_kind: list[Inputs], states: torch.Tensor) -> dict[str, torch.Tensor]:
        terms = map(_terms, self.critic(by_kind, states), by_kind)
        errors, gains, log_probs, entropies = map(torch.cat, zip(*terms, strict=True))
        # Advantages are not standardised, as PPO's are: the critic's first random errors would then fix the policy.
        value_loss, policy_loss = errors.square().mean(), -(gains * log_probs).mean()
        return {"value_loss": value_loss, "policy_loss": policy_loss, "entropy_loss": -entropies.mean()}

    def _targets(self, rollout: list[TeamStep], samples: JointSamples) -> Array:
        """Steps × worlds × teams: the λ-returns, from the critic as it is before the update."""
        rewards, running = column(rollout, "team_rewards"), column(rollout, "goes_on").max(axis=2, keepdims=True)
        everyone = np.ones(rewards.shape, bool)
        self._scale.update(rewards, everyone, ~running)
        values = self._team_values(samples)
        following = np.roll(values, -1, axis=0) * running
        for number, step in enumerate(rollout):
            unplayed = step.after.present.any(axis=1) & (step is rollout[-1] or ~running[number, :, 0])
            if unplayed.any():
                # No joint action was played from here, so one is drawn.
                drawn = [
                    actor.choose(inputs, actor.noise(self._rng, inputs[FEATURES].shape[:2]))
                    for actor, inputs in zip(self._policy.actors, step.after.inputs, strict=True)
                ]
                following[number] = self._team_values(self._joint([step.after], [drawn]))[0]
        factors = self._settings.discount, self._settings.td_lambda
        return values + advantages(rewards / self._scale.deviation, values, following, running, *factors)

    def _team_values(self, samples: JointSamples) -> Array:
        """Moments × worlds × teams: the mean of the members' baselines."""
        parts = []
        with torch.no_grad():
            for blocks in split_blocks(
                torch.arange(samples.blocks), samples.present.size, self._settings.minibatch_limit
            ):
                by_kind, states = samples.minibatch(blocks)
                parts.append(values := np.zeros((*states.shape[:2], samples.present.shape[2]), np.float32))
                baselines = self.critic.baselines(by_kind, states)
                for actor, inputs, it in zip(self._policy.actors, by_kind, baselines, strict=True):
                    values[..., actor.kind.numbers] = spread_out(it, inputs[ACTED])[..., 0].numpy(force=True)
        return self._collector.team_means(np.concatenate(parts, axis=1).reshape(samples.present.shape), samples.present)

    def _joint(self, moments: Sequence[Moment], choices: Sequence[list[Array]]) -> JointSamples:
        states = self._collector.standardised(np.array([it.state for it in moments]))
        return JointSamples(self._policy, moments, choices, states, self._whole_rollouts)


def _terms(judged: Judgement, inputs: Inputs) -> tuple[torch.Tensor, ...]:
    """For each row of `inputs`: the critic's error, the choice's advantage and log-probability, and the entropy."""
    log_probs, entropies = log_probs_and_entropies(judged.log_odds, inputs[CHOICES])
    return judged.values - inputs[TARGETS], judged.advantages.detach(), log_probs, entropies
