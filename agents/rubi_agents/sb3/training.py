"""The loop that every learner with networks shares: play a rollout, learn from it, and offer the policy."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, Protocol

import torch

from rubi_agents.kinds import kinds_of
from rubi_agents.make_env import MakeEnv
from rubi_agents.saving import space_to_json
from rubi_agents.sb3.actor import Actor
from rubi_agents.sb3.policy import RecurrentPolicy, SharedPolicy
from rubi_agents.sb3.rollouts import Explorer, RecurrentExplorer
from rubi_agents.sb3.settings import NetworkSettings
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_envs.core.task import MAX_OBSERVED

MOST_IDENTIFIED = 128
"""By default, the members of a larger kind are not told apart."""
MOST_LOGS = 100


class Method(Protocol):
    """How one learner learns."""

    def learn(self, steps: int, left: float) -> dict[str, float]:
        """Play `steps` steps in each world, update the networks, and return metrics. `left` is the fraction to come."""


def train(
    make_env: MakeEnv,
    seed: int,
    steps: int,
    settings: NetworkSettings,
    make_method: Callable[[Batch, Explorer, Any, int], Method],
    epsilon: float | None = None,
) -> Iterator[SharedPolicy]:
    """Train one network for each kind of agent, and yield the policy after each update.

    Args:
        make_env: Makes the environment.
        seed: The same one gives the same result.
        steps: The budget, in steps of a world.
        settings: The learner's.
        make_method: Is given the batch, the explorer, the settings and the seed, and gives each actor its network.
        epsilon: That of the policies that are yielded, as `SharedPolicy` takes it.
    """
    task = make_env.unshaped()
    agents, game = task.possible_agents, _plain_arguments(task)
    worlds, rollout, updates = settings.schedule(steps, len(agents))
    actors = _actors(task, settings, any_size=bool(make_env.spec and make_env.spec.family))
    _check_size(actors, worlds * rollout)
    make_policy, make_explorer = (
        (RecurrentPolicy, RecurrentExplorer) if settings.remembers else (SharedPolicy, Explorer)
    )
    explorer = make_explorer(make_policy(actors, agents, game), seed)
    with _one_thread(), closing(make_env(worlds, policy=explorer)) as env:
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            method = make_method(env, explorer, settings, seed)
        for update in range(updates):
            metrics = method.learn(rollout, 1 - update / updates)
            if metrics and update % -(-updates // MOST_LOGS) == 0:
                make_env.log(**metrics)
            yield make_policy(actors, agents, game, seed, epsilon)


def _actors(task: Batch, settings: NetworkSettings, any_size: bool) -> list[Actor]:
    """One for each kind. A policy that is to play teams of `any_size` cannot be told who is who."""
    options = {name: getattr(settings, name) for name in ("width", "depth", "input_range", "activation")}
    actors = []
    for kind in kinds_of(task):
        space_to_json(kind.observation_space)  # What could not be saved is refused now, and not after training.
        by_default = not any_size and 1 < len(kind.numbers) <= MOST_IDENTIFIED
        identify = by_default if settings.identify is None else bool(settings.identify)
        actors.append(Actor(kind, identify, options, settings.device))
    return actors


def _check_size(actors: list[Actor], steps: int) -> None:
    numbers = steps * sum(len(actor.kind.numbers) * actor.inputs_space.shape[0] for actor in actors)
    if numbers > MAX_OBSERVED:
        raise InputError(
            f"one update would hold {numbers:,} numbers observed, and the limit is {MAX_OBSERVED:,}: "
            "lower the setting samples, worlds or rollout"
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
