"""The baselines that learn nothing: random, idle and scripted play."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_agents.make_env import MakeEnv
from rubi_agents.spaces import masks_by_agent
from rubi_envs.core.agents import default_actions
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_envs.core.masks import RandomActions, made_legal
from rubi_envs.core.registry import Function, resolved
from rubi_envs.jit.decorators import Array


def random(make_env: MakeEnv, seed: int, steps: int) -> "RandomPolicy":
    """The learner `random`. Its arguments are those of the contract in `rubi_agents.learners`."""
    return RandomPolicy(make_env.unshaped(), seed)


def idle(make_env: MakeEnv, seed: int = 0, steps: int = 0) -> "IdlePolicy":
    """The learner `idle`. Its arguments are those of the contract in `rubi_agents.learners`."""
    return IdlePolicy(make_env.unshaped(), make_env.options.get("default_action"))


def scripted(make_env: MakeEnv, seed: int, steps: int) -> "Scripted":
    """The learner `scripted`. Its arguments are those of the contract in `rubi_agents.learners`."""
    if not (make_env.spec and make_env.spec.scripted):
        raise InputError(f"{make_env.task} has no scripted policy")
    return Scripted(make_env.spec.scripted)


class BlindPolicy:
    """A policy for the agents of `env` that reads only their masks. A subclass writes `joint_action`."""

    def __init__(self, env: Batch) -> None:
        self.action_spaces = {agent: env.action_spaces[agent] for agent in env.possible_agents}

    def __call__(self, observations: Mapping[str, Any], infos: Mapping[str, Any] | None = None) -> dict[str, Any]:
        joint = self.joint_action(masks_by_agent(self.action_spaces, observations, infos))
        return {agent: action for agent, action in zip(self.action_spaces, joint, strict=True) if agent in observations}

    def act_batch(self, observations: Array, masks: Array | None) -> Any:
        """Worlds × agents actions, for a batch's `observations` and its `masks`, if it has any."""
        return [self.joint_action(None if masks is None else masks[world]) for world in range(len(observations))]

    def joint_action(self, masks: Array | None) -> Any:
        """An action for every agent of one world, whose `masks` are agents × flags."""
        raise NotImplementedError


class RandomPolicy(BlindPolicy):
    """Every agent of `env` draws evenly among its legal actions, from a stream that `seed` starts."""

    def __init__(self, env: Batch, seed: int) -> None:
        super().__init__(env)
        self._draw = RandomActions(self.action_spaces, seed)

    def joint_action(self, masks: Array | None) -> Any:
        return self._draw(masks)


class IdlePolicy(BlindPolicy):
    """Every agent plays its default action or, where that is illegal, its first legal one.

    Args:
        env: The environment.
        default_action: As the wrappers take it. If neither it nor `env` gives one, it is the action nearest to 0.
    """

    def __init__(self, env: Batch, default_action: Any = None) -> None:
        super().__init__(env)
        if default_action is None and env.default_action is None:
            self._actions = [_nearest_zero(space) for space in self.action_spaces.values()]
        else:
            self._actions = list(default_actions(env, default_action).values())

    def joint_action(self, masks: Array | None) -> Any:
        if masks is None:
            return self._actions
        return [made_legal(*it) for it in zip(self.action_spaces.values(), masks, self._actions, strict=True)]


class Scripted:
    """A task's hand-written policy. It reads the task's state, so it is made for each task that it plays in.

    Args:
        make: The task's `scripted`, as it was registered.
    """

    def __init__(self, make: Function) -> None:
        self._make = make

    def playing_in(self, task: Batch) -> Any:
        """The policy for the batch `task`."""
        return resolved(self._make)(task.unwrapped)

    def __call__(self, observations: Mapping[str, Any]) -> dict[str, Any]:
        raise InputError("a scripted policy reads the task's state: call playing_in(task), and play what that returns")


def _nearest_zero(space: spaces.Space) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _nearest_zero(part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(_nearest_zero, space))
    if isinstance(space, spaces.Box):
        return np.clip(np.zeros_like(space.low), space.low, space.high)
    if isinstance(space, spaces.Discrete):
        return int(np.clip(0, space.start, space.start + space.n - 1))
    if isinstance(space, spaces.MultiDiscrete):
        return np.clip(0, space.start, space.start + space.nvec - 1)
    return np.zeros(space.shape or (), space.dtype)
