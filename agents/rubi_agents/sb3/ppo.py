"""PPO with one policy for each kind of agent. SB3 makes the updates."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

from rubi_agents.kinds import kinds_of
from rubi_agents.make_env import MakeEnv
from rubi_agents.saving import space_to_json
from rubi_agents.sb3.actor import Actor
from rubi_agents.sb3.networks import network_class
from rubi_agents.sb3.policy import SharedPolicy
from rubi_agents.sb3.rollouts import Collector, Explorer, Transition
from rubi_agents.sb3.samples import Samples
from rubi_agents.sb3.settings import PPOSettings
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_envs.core.task import MAX_OBSERVED
from rubi_envs.jit.decorators import Array

MOST_IDENTIFIED = 128
"""By default, the members of a larger kind are not told apart."""
MOST_LOGS = 100
LOGGED = ("value_loss", "entropy_loss", "approx_kl", "clip_fraction")


def ppo(make_env: MakeEnv, seed: int, steps: int, **settings: Any) -> Iterator[SharedPolicy]:
    """The learner `ppo`. It yields its policy after each update.

    Args:
        make_env: Makes the environment.
        seed: The same one gives the same result.
        steps: The budget, in steps of a world.
        settings: Any fields of PPOSettings.
    """
    chosen, task = PPOSettings(**settings), make_env.unshaped()
    agents, game = task.possible_agents, _plain_arguments(task)
    worlds, rollout, updates = chosen.schedule(steps, len(agents))
    actors = _actors(task, chosen, any_size=bool(make_env.spec and make_env.spec.family))
    _check_size(actors, worlds * rollout)
    with _one_thread():
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            updaters = [Updater(actor, chosen, [seed, number]) for number, actor in enumerate(actors)]
        explorer = Explorer(SharedPolicy(actors, agents, game), seed)
        with closing(make_env(worlds, policy=explorer)) as env:
            collector = Collector(env, explorer, seed)
            for update in range(updates):
                by_kind = zip(*(collector.step() for _ in range(rollout)), strict=True)
                for updater, transitions, last_values in zip(updaters, by_kind, collector.values(), strict=True):
                    updater.update(transitions, last_values, 1 - update / updates)
                if update % -(-updates // MOST_LOGS) == 0:
                    make_env.log(**{name: float(np.mean([it.logged(name) for it in updaters])) for name in LOGGED})
                yield SharedPolicy(actors, agents, game, seed)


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
            network_class(settings.network),
            only_spaces,
            learning_rate=lambda _: settings.rate * self._left,
            n_steps=2,
            batch_size=2,
            n_epochs=settings.epochs,
            clip_range=settings.clip_range,
            vf_coef=settings.value_weight,
            max_grad_norm=settings.max_grad_norm,
            policy_kwargs=actor.options,
            device="cpu",
        )
        self._model.set_logger(Logger(None, []))
        actor.network = self._model.policy  # type: ignore[assignment]
        self._samples = Samples(actor.network, settings, np.random.default_rng(seed))
        self._model.rollout_buffer = self._samples  # type: ignore[assignment]

    def update(self, rollout: tuple[Transition, ...], last_values: Array, left: float) -> None:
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


def _actors(task: Batch, settings: PPOSettings, any_size: bool) -> list[Actor]:
    """One for each kind. A policy that is to play teams of `any_size` cannot be told who is who."""
    options = {"width": settings.width, "depth": settings.depth, "input_range": settings.input_range}
    actors = []
    for kind in kinds_of(task):
        space_to_json(kind.observation_space)  # What could not be saved is refused now, and not after training.
        by_default = not any_size and 1 < len(kind.numbers) <= MOST_IDENTIFIED
        actors.append(Actor(kind, by_default if settings.identify is None else bool(settings.identify), options))
    return actors


def _check_size(actors: list[Actor], steps: int) -> None:
    numbers = steps * sum(len(actor.kind.numbers) * actor.inputs_space.shape[0] for actor in actors)
    if numbers > MAX_OBSERVED:
        raise InputError(
            f"one update would hold {numbers:,} numbers observed, and the limit is {MAX_OBSERVED:,}: "
            "lower PPO's setting samples, worlds or rollout"
        )


def _plain_arguments(task: Batch) -> dict[str, Any]:
    """Those arguments of `task` that it keeps as numbers."""
    values = {name: getattr(task, name, None) for name in sorted(getattr(task, "argument_names", ()))}
    return {name: value for name, value in values.items() if isinstance(value, int | float)}


@contextmanager
def _one_thread() -> Iterator[None]:
    """The order of a sum, and so the result, would depend on the number of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
