"""The methods by which an environment answers counterfactual questions itself. docs/twins.md describes them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from rubi_envs.adapters.lifted import Lifted
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError


def has_hook(env: object, name: str) -> bool:
    """Only the outermost class counts: a wrapper that merely forwards a hook may have changed the rewards."""
    return callable(getattr(type(env.envs[0] if isinstance(env, Lifted) else env), name, None))


def call_hook(base: Batch, name: str, world: int, *arguments: Any) -> Any:
    """A batch's hook takes the world's number first. A ParallelEnv is one world, so its hook does not."""
    if isinstance(base, Lifted):
        return getattr(base.envs[world], name)(*arguments)
    hook: Callable[..., Any] = getattr(base, name)
    return hook(world, *arguments)


def reward_changes(base: Batch, world: int) -> sparse.csr_array:
    """The hook's answer: in row r, the last step's rewards less what they would have been without agent r."""
    changes = sparse.csr_array(call_hook(base, "reward_changes", world), dtype=np.float64)
    if changes.shape != (len(base.possible_agents),) * 2:
        raise InputError(f"the hook reward_changes must return a matrix of agents × agents, not {changes.shape}")
    return changes
