"""The interfaces that trainers call, each a thin adapter on a batch, and those that bring other environments in."""

from typing import Any

from rubi_envs.adapters.lifted import Lifted
from rubi_envs.adapters.lifted_parallel import LiftedParallelAdapter
from rubi_envs.adapters.parallel import ParallelAdapter, ParallelView, WrappedParallelAdapter
from rubi_envs.adapters.simulators.batch import Simulated
from rubi_envs.adapters.simulators.parallel import SimulatedParallelAdapter
from rubi_envs.adapters.unwrapping import parallel_env
from rubi_envs.core.batch import Batch
from rubi_envs.core.task import Task


def as_batch(env: Any, stack: bool = True) -> Batch:
    """The batch behind `env`, or else `env` lifted into one. Either way it is the same world, not a copy.

    Args:
        env: A batch or a PettingZoo environment.
        stack: Whether to stack the observations of an environment that has to be lifted.
    """
    if isinstance(env, Batch):
        return env
    env = parallel_env(env)
    return env.batch if isinstance(env, ParallelView) else Lifted([env], stack=stack)


def as_parallel(batch: Batch) -> ParallelView:
    """A `batch` of one world as a ParallelEnv."""
    if any(isinstance(layer, Simulated) for layer in batch.layers()):
        return SimulatedParallelAdapter(batch)
    if not isinstance(batch.layers()[-1], Task):
        return LiftedParallelAdapter(batch)
    return ParallelAdapter(batch) if batch is batch.unwrapped else WrappedParallelAdapter(batch)
