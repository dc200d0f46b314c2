"""PPO with one policy for each kind of agent. SB3 makes the updates."""

from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

from rubi_agents.make_env import MakeEnv
from rubi_agents.sb3.actor import Actor
from rubi_agents.sb3.blocks import Blocks
from rubi_agents.sb3.policy import SharedPolicy
from rubi_agents.sb3.rollouts import Collector, Explorer, Transition
from rubi_agents.sb3.samples import Samples
from rubi_agents.sb3.settings import PPOSettings
from rubi_agents.sb3.training import train
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array

LOGGED = ("value_loss", "entropy_loss", "approx_kl", "clip_fraction")


def ppo(make_env: MakeEnv, seed: int, steps: int, **settings: Any) -> Iterator[SharedPolicy]:
    """The learner `ppo`. It yields its policy after each update.

    Args:
        make_env: Makes the environment.
        seed: The same one gives the same result.
        steps: The budget, in steps of a world.
        settings: Any fields of PPOSettings.
    """
    return train(make_env, seed, steps, PPOSettings(**settings), IndependentPPO)


class IndependentPPO:
    """PPO in which each agent's critic sees what the agent sees. The arguments are those that `train` passes."""

    def __init__(self, env: Batch, explorer: Explorer, settings: PPOSettings, seed: int) -> None:
        actors = explorer.policy.actors
        self._updaters = [Updater(actor, settings, [seed, number]) for number, actor in enumerate(actors)]
        self._collector = Collector(env, explorer, seed)

    def learn(self, steps: int, left: float) -> dict[str, float]:
        """As `rubi_agents.sb3.training.Method` describes it."""
        by_kind = zip(*(self._collector.step() for _ in range(steps)), strict=True)
        for updater, transitions, last_values in zip(self._updaters, by_kind, self._collector.values(), strict=True):
            updater.update(transitions, last_values, left)
        return mean_metrics(self._updaters)


class Updater:
    """SB3's PPO for one kind of agent. It makes the network, and trains it on our samples.

    Args:
        actor: It is given the network.
        settings: PPO's.
        seed: Starts the shuffling of minibatches.
    """

    def __init__(self, actor: Actor, settings: PPOSettings, seed: list[int]) -> None:
        self._settings, self._left = settings, 1.0
        only_spaces: gymnasium.Env = gymnasium.Env()
        only_spaces.observation_space, only_spaces.action_space = actor.inputs_space, actor.outputs_space
        self._model = PPO(
            settings.network_class,
            only_spaces,
            learning_rate=lambda _: settings.rate * self._left,
            n_steps=2,
            batch_size=2,
            n_epochs=settings.epochs,
            clip_range=settings.clip_range,
            vf_coef=settings.value_weight,
            max_grad_norm=settings.max_grad_norm,
            policy_kwargs=actor.options,
            device=settings.device,
        )
        self._model.set_logger(Logger(None, []))
        actor.network = self._model.policy  # type: ignore[assignment]
        samples = Blocks if settings.remembers else Samples
        self.train_with(samples(actor.network, settings, np.random.default_rng(seed)))

    def train_with(self, samples: Samples) -> None:
        """Train the network of `samples`, on them. It may be one that holds the actor's, with another critic."""
        self._samples = samples
        self._model.policy, self._model.rollout_buffer = samples.network, samples  # type: ignore[assignment]

    def update(self, rollout: Sequence[Transition], last_values: Array, left: float) -> None:
        """Learn from `rollout` and `last_values`, as `Samples.fill` takes them. `left` is the fraction to come."""
        settings, self._left = self._settings, left
        if count := self._samples.fill(rollout, last_values):
            self._model.batch_size = min(max(-(-count // settings.minibatches), 2), settings.minibatch_limit)
            self._model.ent_coef = settings.entropy * left + settings.final_entropy * (1 - left)
            self._model.train()
            self._model.policy.set_training_mode(False)
            if not np.isfinite(self.logged("loss")):
                raise InputError("PPO's loss is not finite: an observation is NaN or huge, or the rate is too high")

    def logged(self, name: str) -> float:
        """SB3's metric `name`, for the last update."""
        return self._model.logger.name_to_value[f"train/{name}"]


def mean_metrics(updaters: list[Updater]) -> dict[str, float]:
    """What is logged of the last update: means over the `updaters`."""
    return {name: float(np.mean([it.logged(name) for it in updaters])) for name in LOGGED}
