"""Asking an environment's hooks, which `rubi_envs.core.hooks` describes."""

from typing import Any

import numpy as np
from scipy import sparse

from rubi_envs.core.agents import default_actions
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_envs.core.hooks import RewardChangesHook
from rubi_envs.core.twins import reacts


def usable_hook(env: Batch, hook: type, default_action: Any, policy: Any) -> Any:
    """What answers `hook` for `env`, or None if twins must. A hook replays, so it is no use if teammates react.

    `default_action` and `policy` are the wrapper's arguments, which are checked either way.
    """
    if default_action is not None:
        default_actions(env, default_action)
    return None if reacts(policy) else env.hook(hook)


def reward_changes(hook: RewardChangesHook, worlds: int, agents: int) -> sparse.csr_array:
    """The checked answer of `hook`, for a batch of `worlds` × `agents`."""
    changes = sparse.csr_array(hook.reward_changes(), dtype=np.float64)
    if changes.shape != (worlds * agents, agents):
        raise InputError(
            f"the hook reward_changes must return a matrix of agents × agents for each world, not {changes.shape}"
        )
    return changes
