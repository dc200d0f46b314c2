"""The interfaces that trainers call, each a thin face on a batch."""

import gymnasium
from pettingzoo import ParallelEnv

from rubi_envs.adapters.lifted import Lifted
from rubi_envs.adapters.lifted_parallel import LiftedParallelAdapter
from rubi_envs.adapters.parallel import ParallelAdapter, ParallelView
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError


def as_batch(env: Batch | ParallelEnv, stack: bool = True) -> Batch:
    """The batch behind one of our faces, or else `env` lifted into one. Either way it is the same world, not a copy."""
    if isinstance(env, Batch):
        return env
    if isinstance(env, ParallelView):
        return env.batch
    if isinstance(env, ParallelEnv):
        return Lifted([env], stack=stack)
    advice = "; make it with 'parallel', or use pettingzoo.utils.aec_to_parallel" if hasattr(env, "agent_iter") else ""
    advice += "; put it in rubi_envs.FromGymnasium first" if isinstance(env, gymnasium.Env) else ""
    raise InputError(f"expected a PettingZoo ParallelEnv or a batch, not {type(env).__name__}{advice}")


def as_parallel(batch: Batch) -> ParallelView:
    """A batch of one world as a ParallelEnv."""
    return LiftedParallelAdapter(batch) if isinstance(batch.unwrapped, Lifted) else ParallelAdapter(batch)
