"""What twins are: further worlds, stepped in lockstep with the real ones, from which some agents are absent."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rubi_envs.core.batch import MAX_EPISODE_STEPS, Options, Step
from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import Infos
from rubi_envs.jit.decorators import Array

if TYPE_CHECKING:
    from rubi_envs.twins.informers import Informers

MAX_TWINS = 1_000
REPLAY = "replay"


class TwinSettings(NamedTuple):
    """Which twins to make. Those not listed here are the wrappers' arguments, which docs/twins.md describes.

    Attributes:
        twin_of: For each agent, the number of the twin that it is absent from.
        scopes: For each agent, a label. An agent is paid for its effect on those with the same label.
        pools: Twins × agents: who is absent from each twin, in the place of `twin_of`. RUBI's pools may overlap.
    """

    twin_of: Array
    scopes: Array
    default_action: Any = None
    policy: Any = None
    factory: Any = None
    new_instances: bool = False
    pools: Array | None = None

    def absent(self) -> Array:
        """Twins × agents, without any control: who is absent from each twin."""
        return self.twin_of == np.arange(count_twins(self.twin_of))[:, None] if self.pools is None else self.pools


class Irreproducible(InputError):
    """The control twin did not do what the real environment did, so no twin can be trusted."""


class Endless(InputError):
    """A twin that played on alone did not come to an end."""

    def __str__(self) -> str:
        return (
            f"a twin is still running {MAX_EPISODE_STEPS:,} steps after the real episode ended: "
            "give the environment a time limit"
        )


class Twins(ABC):
    """The twins of every world of a batch."""

    count: int
    """How many twins each world has, any control among them."""
    steps = 0
    """How many steps they have taken in all."""
    removes: bool
    """Whether an absent agent is out of its twin. If not, it stays and plays the default action."""
    compiled = False
    """Whether they have `follow_alone`, and need no `begin` after an episode that has come to its end."""
    informers: "Informers | None" = None
    """Under replay with no policy, who is seen by teammates but felt by no reward."""

    def before_reset(self, worlds: Array) -> None:  # noqa: B027
        """Take note of what the user has changed in the numbered `worlds`, which are about to be reset."""

    def before_step(self) -> None:  # noqa: B027
        """Take note of what the user has changed in the real worlds, which are about to step."""

    @abstractmethod
    def begin(self, worlds: Array, observations: Array, infos: Infos, options: Options) -> None:
        """Start the twins of `worlds`, whose reset with `options` has just given these `observations` and `infos`."""

    @abstractmethod
    def follow(self, actions: Array, step: Step) -> Array:
        """Repeat the real `step`, and return the rewards as worlds × twins × agents, without the control's.

        If the real episode has terminated, they include what the twins earn from here to their own ends.
        """

    def follow_alone(self) -> tuple[bool, Array]:
        """`follow` for a lone world: whether anyone has earned anything, and rewards that hold until the next call."""
        raise NotImplementedError

    def after_leaving(self, step: Step) -> Iterator[tuple[int, int, Array]]:
        """For each agent that `step` terminated while its world goes on: the world, the agent, and a forecast.

        The forecast is what every agent has yet to earn in the real world, less the same in that agent's twin. It
        takes a policy to play those futures, so under replay there is none.
        """
        return iter(())

    @abstractmethod
    def shifted(self) -> Array:
        """By twin of the first world, whether it has drawn other random numbers than the real world so far."""

    def reseed(self, seed: int) -> None:  # noqa: B027
        """Give each twin of the first world, but the control, random draws of its own from now on, if that can be."""

    def close(self) -> None:  # noqa: B027
        """Release what the twins hold."""


def count_twins(twin_of: Array) -> int:
    """How many twins `twin_of` numbers. Too many are refused."""
    count = int(np.max(twin_of)) + 1
    if count > MAX_TWINS:
        raise InputError(
            f"this would take {count:,} twins of each world, and the limit is {MAX_TWINS:,}; a partition into "
            "reward-independent groups takes only as many as its largest group has members, and a hook takes none"
        )
    return count


def reacts(policy: Any) -> bool:
    """Whether teammates react, given a wrapper's `policy` argument, which this checks."""
    if policy is None or (isinstance(policy, str) and policy == REPLAY):
        return False
    if not (callable(policy) or hasattr(policy, "react") or hasattr(policy, "act_batch")):
        raise InputError(f'policy must be "replay" or a function from observations to actions, not {policy!r:.80}')
    return True
