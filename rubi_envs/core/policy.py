"""What a policy is, and what else it may offer."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Protocol, runtime_checkable

from rubi_envs.jit.decorators import Array

Policy = Callable[..., Mapping[str, Any]]
"""A function from a dict of observations to a dict of actions, by agent.

If it has a parameter `infos`, it is given those too. One with memory has a method `reset()`, which is called when an
episode starts.
"""


@runtime_checkable
class BatchPolicy(Protocol):
    """A policy that can also choose for many worlds at once."""

    def act_batch(self, observations: Array, masks: Array | None) -> Array:
        """Return worlds × agents actions.

        Args:
            observations: Worlds × agents, as a batch returns them.
            masks: The batch's info `action_mask`, if it has one.
        """


@runtime_checkable
class ReactivePolicy(Protocol):
    """A policy that chooses in twins with the very random draws that it used in the real worlds.

    If it has memory, each twin gets a deep copy of it, which is asked in every step.
    """

    def react(self, worlds: Array, observations: Array, masks: Array | None, same_draws: bool) -> Array:
        """Return twins × agents actions. Those of agents that are not in a twin are ignored.

        Args:
            worlds: For each twin, the number of its real world.
            observations: Twins × agents, as a batch returns them.
            masks: The twins' action masks, if there are any.
            same_draws: Whether to use the draws of the last real choice. If not, the twins are playing on alone.
        """


def takes_infos(policy: Policy) -> bool:
    """Whether `policy` has a parameter `infos`."""
    try:
        return "infos" in inspect.signature(policy).parameters
    except ValueError:  # Some built-in functions have no signature.
        return False


def has_memory(policy: object) -> bool:
    """Whether `policy` must be told when an episode starts."""
    return callable(getattr(policy, "reset", None))


def forget_absent(policy: object, acting: Array) -> None:
    """Tell a `policy` that has a method `forget` who is not `acting`, as worlds × agents.

    A batch shows such agents zeros, which they must not remember when they arrive.
    """
    if forget := getattr(policy, "forget", None):
        forget(~acting)
