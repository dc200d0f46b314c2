"""All the agents of a world as one: their joint observation, joint action and common end."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate

from rubi_envs.adapters.worlds import is_task
from rubi_envs.core.batch import Batch, Step
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array


class JointTask:
    """For a `batch` that is a Task: the observations end to end, and a MultiDiscrete action."""

    def __init__(self, batch: Batch) -> None:
        count, first = len(batch.possible_agents), batch.possible_agents[0]
        seen: Any = batch.observation_space(first)
        choice: Any = batch.action_space(first)
        self.observation_space = spaces.Box(np.tile(seen.low.ravel(), count), np.tile(seen.high.ravel(), count))
        self.action_space: spaces.Space = spaces.MultiDiscrete(np.full(count, choice.n))

    def observations(self, by_agent: Array) -> Array:
        """Each world's joint observation, from those `by_agent` that the batch gave."""
        return by_agent.reshape(len(by_agent), -1)

    def by_agent(self, action: Any) -> Any:
        """One world's joint `action` as one for each agent."""
        return action

    def by_world(self, actions: Any) -> Any:
        """A vector's `actions` as worlds × agents."""
        return actions

    def ends(self, step: Step) -> tuple[Array, Array]:
        """By world, whether `step` terminated it, and whether it truncated it."""
        return step.terminated[:, 0], step.truncated[:, 0]


class JointLifted(JointTask):
    """For anyone's environment as a `batch`. Observations are flattened, and an agent that is away sees zeros.

    Discrete actions make a MultiDiscrete, Boxes one flat Box, and any others a Tuple.
    """

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._seen, self._choices = (
            spaces.Tuple(list(it.values())) for it in (batch.observation_spaces, batch.action_spaces)
        )
        if not self._seen.is_np_flattenable:
            raise InputError("one controller needs observations of a fixed size, and these agents' have none")
        flat: Any = spaces.flatten_space(self._seen)
        low, high = np.minimum(flat.low, 0), np.maximum(flat.high, 0)
        self.observation_space = spaces.Box(low.astype(np.float32), high.astype(np.float32))
        self._starts = np.cumsum([0, *map(spaces.flatdim, self._seen)])
        parts: Any = self._choices.spaces
        if all(isinstance(it, spaces.Discrete) for it in parts):
            self.action_space = spaces.MultiDiscrete([it.n for it in parts], start=[it.start for it in parts])
        elif all(isinstance(it, spaces.Box) for it in parts):
            self.action_space = spaces.flatten_space(self._choices)
        else:
            self.action_space = self._choices

    def observations(self, by_agent: Array) -> Array:
        joint = np.zeros((len(by_agent), self._starts[-1]), np.float32)
        for world, agent in np.ndindex(by_agent.shape[:2]):
            seen, space = by_agent[world, agent], self._seen[agent]
            # The batch has 0 in the place of an agent that is away.
            if not (np.isscalar(seen) and seen == 0 and not (isinstance(space, spaces.Discrete) and 0 in space)):
                joint[world, self._starts[agent] : self._starts[agent + 1]] = spaces.flatten(space, seen)
        return joint

    def by_agent(self, action: Any) -> Any:
        if not isinstance(self.action_space, spaces.Box):
            return action
        if np.shape(action) != self.action_space.shape:
            raise InputError(f"a joint action must have the shape {self.action_space.shape}, not {np.shape(action)}")
        return spaces.unflatten(self._choices, action)

    def by_world(self, actions: Any) -> Any:
        return [self.by_agent(it) for it in iterate(batch_space(self.action_space, 1), actions)]

    def ends(self, step: Step) -> tuple[Array, Array]:
        if step.rewards.ndim > 2:
            raise InputError("one controller gets the sum of the agents' rewards, and these are vectors")
        finished: Any = ~self._batch.acting.any(axis=1)
        truncated = finished & (step.truncated & ~step.terminated).any(axis=1)
        return finished & ~truncated, truncated


def joint_view(batch: Batch) -> JointTask:
    """How one controller sees `batch`."""
    return JointTask(batch) if is_task(batch) else JointLifted(batch)
