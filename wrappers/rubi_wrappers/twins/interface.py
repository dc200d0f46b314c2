"""What every kind of twins can do."""

from abc import ABC, abstractmethod

from rubi_envs.core.batch import Step
from rubi_envs.jit.decorators import Array

EFFECTIVE_ACTION = "effective_action"
"""The info in which an environment may report what an action came to, such as staying put after a blocked move."""


class Twins(ABC):
    """`count` twins of each world, any control among them. `steps` counts all the steps that they have taken."""

    count: int
    steps = 0

    @abstractmethod
    def begin(self, worlds: Array) -> None:
        """Start the twins of `worlds`, which have just started."""

    @abstractmethod
    def follow(self, actions: Array, step: Step) -> Array:
        """Repeat the real `step`, and return the rewards as worlds × twins × agents, without the control's."""

    def close(self) -> None:  # noqa: B027
        """Release what the twins hold."""
