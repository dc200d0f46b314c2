"""Keeping twins' Discrete actions legal, for many worlds at once. Masks are worlds × agents × flags."""

import numpy as np

from rubi_envs.jit.decorators import Array


def allowed(masks: Array, actions: Array) -> Array:
    """Worlds × agents: whether `masks` allow `actions`. A mask that allows nothing is no mask."""
    return np.take_along_axis(masks, actions[..., None], 2)[..., 0] | ~masks.any(axis=2)


def made_legal(masks: Array, actions: Array, defaults: Array | int) -> Array:
    """`actions` where `masks` allow them; else the agents' `defaults`, or failing that their first legal actions."""
    default = np.broadcast_to(defaults, actions.shape)
    fallback = np.where(allowed(masks, default), default, masks.argmax(axis=2))
    return np.where(allowed(masks, actions), actions, fallback)
