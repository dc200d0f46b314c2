"""VDN and QMIX: Q-learning on a team's value, which is a mixture of its agents' values."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
import torch
from gymnasium import spaces
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.objectives import QMixerLoss, SoftUpdate, ValueEstimators

from rubi_agents.centralised.mixing import ACTION_VALUES, CHOSEN_VALUES, PRESENT, ActionValues, TeamMixers
from rubi_agents.centralised.optimiser import Optimiser
from rubi_agents.centralised.replay import Replay
from rubi_agents.centralised.rollouts import Moment, TeamCollector, TeamStep, column
from rubi_agents.centralised.settings import QMIXSettings, VDNSettings
from rubi_agents.centralised.state import STATE
from rubi_agents.make_env import MakeEnv
from rubi_agents.sb3.actor import tensor
from rubi_agents.sb3.networks import FEATURES, MASKS
from rubi_agents.sb3.policy import SharedPolicy
from rubi_agents.sb3.recurrent import CARRIED
from rubi_agents.sb3.rollouts import Explorer
from rubi_agents.sb3.samples import CHOICES, RewardScale, stacked
from rubi_agents.sb3.training import train
from rubi_agents.spaces import DiscreteActions
from rubi_envs.core.batch import Batch
from rubi_envs.jit.decorators import Array

TEAM_VALUES = "team_values"


def vdn(make_env: MakeEnv, seed: int, steps: int, **settings: Any) -> Iterator[SharedPolicy]:
    """The learner `vdn`. It yields its policy after each update.

    Args:
        make_env: Makes the environment.
        seed: The same one gives the same result.
        steps: The budget, in steps of a world.
        settings: Any fields of VDNSettings.
    """
    return _trained(make_env, seed, steps, VDNSettings(**settings))


def qmix(make_env: MakeEnv, seed: int, steps: int, **settings: Any) -> Iterator[SharedPolicy]:
    """The learner `qmix`. Its arguments are those of `vdn`, but `settings` are any fields of QMIXSettings."""
    return _trained(make_env, seed, steps, QMIXSettings(**settings))


def _trained(make_env: MakeEnv, seed: int, steps: int, settings: VDNSettings) -> Iterator[SharedPolicy]:
    DiscreteActions.of(make_env.unshaped())
    return train(make_env, seed, steps, settings, partial(MixedQLearning, make_env), settings.test_epsilon)


class MixedQLearning:
    """The method for `train`, which passes the arguments after `make_env`. It replays each world's rollouts."""

    def __init__(self, make_env: MakeEnv, env: Batch, explorer: Explorer, settings: VDNSettings, seed: int) -> None:
        self._policy, self._settings, self._scale = explorer.policy, settings, RewardScale(settings.discount)
        state, mixer_width = (
            (settings.state, settings.mixer_width) if isinstance(settings, QMIXSettings) else ("none", None)
        )
        self._collector = collector = TeamCollector(make_env, env, explorer, seed, state)
        self._replay, actors = Replay(settings.replay_size, settings.priority, seed), self._policy.actors
        self._order = np.concatenate([actor.kind.numbers for actor in actors])
        for actor in actors:
            actor.make_network(settings.network_class)
        self._values = ActionValues(actors, settings.remembers)
        labels = collector.teams.labels[self._order]
        mixers = TeamMixers(labels, collector.state_size, settings.width, mixer_width, settings.device)
        self.loss = QMixerLoss(
            self._values, TensorDictModule(mixers, [CHOSEN_VALUES, STATE], [TEAM_VALUES]), action_space="categorical"
        )
        self.loss.set_keys(
            action=CHOICES, action_value=ACTION_VALUES, local_value=CHOSEN_VALUES, global_value=TEAM_VALUES
        )
        self.loss.make_value_estimator(
            ValueEstimators.TDLambda,
            gamma=settings.discount,
            lmbda=settings.td_lambda,
            device=settings.device,
            vectorized=False,
        )
        self._targets = SoftUpdate(self.loss, tau=settings.target_rate)
        self._optimiser = Optimiser(self.loss.parameters(), settings)

    @property
    def unit(self) -> float:
        """How much reward a value of 1 stands for: the root mean square of discounted sums of rewards."""
        return float(np.hypot(self._scale.mean, self._scale.deviation))

    def learn(self, steps: int, left: float) -> dict[str, float]:
        """As `rubi_agents.sb3.training.Method` describes it."""
        settings, losses = self._settings, []
        self._policy.epsilon = settings.epsilon(1 - left)
        self._replay.add(self.sequences(self._collector.rollout(steps)))
        for _ in range(settings.minibatches):
            sequences = self.prepared(self._replay.sample(settings.minibatch_size))
            self._optimiser.step(loss := self.loss(sequences)["loss"], left)
            errors = sequences[self.loss.tensor_keys.priority].flatten(1).mean(dim=1).sqrt()
            self._replay.update_errors(errors.numpy(force=True))
            losses.append(loss.item())
        self._targets.step()
        return {"value_loss": float(np.mean(losses)), "epsilon": self._policy.epsilon}

    def sequences(self, rollout: Sequence[TeamStep]) -> TensorDict:
        """`rollout` as worlds × steps, with TorchRL's keys."""
        rewards = column(rollout, "team_rewards")
        done, terminated = (
            np.broadcast_to(~column(rollout, name).any(axis=2, keepdims=True), rewards.shape)
            for name in ("goes_on", "after.present")
        )
        self._scale.update(rewards, np.ones(rewards.shape, bool), done)
        choices = np.array([np.concatenate(step.choices, axis=1)[..., 0] for step in rollout])
        # Memory is carried along a sequence only where an agent went on. Elsewhere the one that it really had is used.
        went_on = np.roll(column(rollout, "goes_on"), 1, axis=0)
        acted = np.roll(column(rollout, "before.present"), 1, axis=0)
        before = self._arrays([step.before for step in rollout], went_on & acted) | {CHOICES: choices}
        after = self._arrays([step.after for step in rollout], went_on)
        after |= {"reward": rewards.astype(np.float32), "done": done, "terminated": terminated}
        now, following = (
            {name: torch.from_numpy(it.swapaxes(0, 1).copy()) for name, it in arrays.items()}
            for arrays in (before, after)
        )
        return TensorDict({**now, "next": following}, rewards.shape[1::-1])

    def prepared(self, sequences: TensorDict) -> TensorDict:
        """Replayed `sequences`, scaled, and with the choices that the target networks are to value."""
        device = self._settings.device
        if device != "cpu":  # The replay buffer stays on the host.
            sequences = cast(TensorDict, sequences.apply(lambda it: it.to(device)))
        following: Any = sequences["next"]
        with torch.no_grad():  # Double Q-learning, which QMixerLoss lacks: the networks in training choose.
            following[CHOICES] = tensor(self._values.of(following).numpy(force=True).argmax(axis=-1), device)
        following["reward"] /= self.unit
        for part in (sequences, following):
            part[STATE] = self._collector.standardised(part[STATE])
        return sequences

    def _arrays(self, moments: list[Moment], carried: Array) -> dict[str, Array]:
        arrays = {PRESENT: np.array([it.present for it in moments])[..., self._order]}
        arrays[STATE] = np.array([it.state for it in moments])
        for number, actor in enumerate(self._policy.actors):
            inputs = stacked([it.inputs[number] for it in moments])
            if self._settings.remembers:
                inputs[CARRIED] = carried[..., actor.kind.numbers, None]
            all_legal = np.ones((*inputs[FEATURES].shape[:3], spaces.flatdim(actor.outputs_space)), bool)
            arrays |= {f"{name}_{number}": it for name, it in ({MASKS: all_legal} | inputs).items()}
        return arrays
