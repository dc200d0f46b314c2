"""What the tabular learners ask of an environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs import Batch, InputError
from rubi_envs.core.masks import find_mask, mask_size
from rubi_envs.jit.decorators import Array


def action_count(env: Batch) -> int:
    """How many actions every agent has."""
    first = env.action_spaces[env.possible_agents[0]]
    for agent, space in env.action_spaces.items():
        if not isinstance(space, spaces.Discrete) or space.start != 0 or (space is not first and space != first):
            raise InputError(
                f"this learner needs the same Discrete actions, from 0, for every agent; {agent} has {space}"
            )
    if env.reward_shape:
        raise InputError("this learner needs one reward for each agent, and these are vectors")
    return int(first.n)  # type: ignore[attr-defined]


def masks_by_agent(
    action_spaces: Mapping[str, spaces.Space], observations: Mapping[str, Any], infos: Mapping[str, Any] | None
) -> Array | None:
    """The masks in PettingZoo's `observations` and `infos` as a batch has them, agents × flags, if there are any.

    `action_spaces` lists the agents. One that has no mask may take any action.
    """
    found = {}
    for number, (agent, space) in enumerate(action_spaces.items()):
        if agent in observations and mask_size(space):
            mask = find_mask(space, observations[agent], infos.get(agent) if infos else None)
            if mask is not None and mask.any():
                found[number] = mask
    if not found:
        return None
    sizes = np.array([mask_size(space) for space in action_spaces.values()])
    masks = np.arange(sizes.max()) < sizes[:, None]
    for number, mask in found.items():
        masks[number, : len(mask)] = mask
    return masks
