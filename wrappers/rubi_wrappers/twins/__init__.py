"""Twins: further worlds, stepped in lockstep with the real ones, from which some agents are absent."""

from typing import Any

from rubi_envs.adapters.instances import Factory
from rubi_envs.adapters.lifted import Lifted
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array
from rubi_wrappers.default_actions import default_actions
from rubi_wrappers.twins.interface import Twins
from rubi_wrappers.twins.native import NativeTwins
from rubi_wrappers.twins.replayed import ReplayedTwins

MAX_TWINS = 1_000


def make_twins(
    base: Batch, twin_of: Array, default_action: Any, factory: Factory | None = None, new_instances: bool = False
) -> Twins:
    """Twins of the unwrapped batch `base`. Agent i is absent from the twin numbered `twin_of[i]`."""
    check_twin_count(int(twin_of.max()) + 1)
    defaults = default_actions(base, default_action)
    if isinstance(base, Lifted):
        base.allow_twins(factory, new_instances)
        return ReplayedTwins(base, twin_of, defaults)
    return NativeTwins(base, twin_of)


def check_twin_count(count: int) -> None:
    if count > MAX_TWINS:
        raise InputError(
            f"this would take {count:,} twins of each world, and the limit is {MAX_TWINS:,}; a partition into "
            "reward-independent groups takes only as many as its largest group has members, and a hook takes none"
        )
