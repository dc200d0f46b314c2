"""What the ladder's scripted policies share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rubi_envs.adapters import as_batch
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array


class ScriptedPolicy(ABC):
    """A hand-written policy with no memory, in which each agent acts on what it sees.

    Where a task's options show agents too little for it, it looks at that task's state, and so plays only there.

    Args:
        task: The batch or PettingZoo environment that it is for.
    """

    def __init__(self, task: Any) -> None:
        bare: Any = as_batch(task).unwrapped
        bare.require_cpu("a scripted policy")
        self.task, self._size = bare, bare.observation_space(bare.possible_agents[0]).shape[0]
        self.better_view: Callable[[Array], Array] | None = None
        """From the numbers of the task's worlds to what the policy needs to see, if the observations lack that."""

    @abstractmethod
    def choose(self, seen: Array) -> Array:
        """An action for each row of `seen`, which is agents × numbers."""

    def __call__(self, observations: Mapping[str, Array]) -> dict[str, int]:
        """The action of each agent in `observations`."""
        if not observations:
            return {}
        agents = self.task.possible_agents if self.better_view else list(observations)
        actions = self.act_batch(np.array([[observations[agent] for agent in agents if agent in observations]]))
        return dict(zip(agents, actions[0].tolist(), strict=True))

    def act_batch(self, observations: Array, masks: Array | None = None) -> Array:
        """Worlds × agents actions, for `observations` as a batch returns them. These tasks have no `masks`."""
        seen = np.asarray(observations, np.float32)
        if seen.ndim != 3 or seen.shape[2] != self._size:
            raise InputError(f"this policy takes worlds × agents × {self._size} numbers, not the shape {seen.shape}")
        if self.better_view:
            worlds = np.arange(self.task.worlds)
            if not np.array_equal(seen, self.task.observe(worlds)):
                raise InputError(
                    "with these options the scripted policy reads the state of the task that it was made for, so it "
                    "cannot play in another, such as a twin or a probe"
                )
            seen = self.better_view(worlds)
        return self.choose(np.ascontiguousarray(seen.reshape(-1, seen.shape[2]))).reshape(seen.shape[:2])

    def react(self, worlds: Array, observations: Array, masks: Array | None, same_draws: bool) -> Array:
        """As `rubi_envs.core.policy.ReactivePolicy` describes it. This policy draws nothing."""
        return self.act_batch(observations)
