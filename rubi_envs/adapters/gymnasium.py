"""Gymnasium's interfaces: one controller sees every agent's observation, picks a joint action, and gets G."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from rubi_envs.adapters.parallel import THE_WORLD
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError, NotRunning, whole_number
from rubi_envs.core.infos import Infos
from rubi_envs.core.registry import make_batch
from rubi_envs.core.task import render_metadata
from rubi_envs.jit.decorators import Array


def joint_spaces(batch: Batch) -> tuple[spaces.Box, spaces.MultiDiscrete]:
    count, first = len(batch.possible_agents), batch.possible_agents[0]
    seen: Any = batch.observation_space(first)
    choice: Any = batch.action_space(first)
    return spaces.Box(np.tile(seen.low, count), np.tile(seen.high, count)), spaces.MultiDiscrete(
        np.full(count, choice.n)
    )


class ControllerEnv(gymnasium.Env):
    """The infos hold arrays by agent, among them the local `rewards`."""

    metadata = render_metadata()

    def __init__(self, task: str, **arguments: Any) -> None:
        self.batch = make_batch(task, 1, **arguments)
        self.observation_space, self.action_space = joint_spaces(self.batch)
        self.render_mode = self.batch.render_mode

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, Infos]:
        super().reset(seed=seed)
        observations, infos = self.batch.reset_worlds(THE_WORLD, self.batch.seeds_from(seed), options)
        return observations.ravel(), _first({**infos, "rewards": np.zeros(self.batch.acting.shape)})

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Infos]:
        self.batch.require_running()
        observations, rewards, terminated, truncated, infos = self.batch.advance(self.batch.checked([action]))
        infos = _first({**infos, "rewards": rewards})
        return observations.ravel(), float(rewards.sum()), terminated.item(0), truncated.item(0), infos

    def render(self) -> Any:
        return self.batch.render()


class ControllerVectorEnv(VectorEnv):
    """A finished world starts again in the next step, whose action it ignores, as Gymnasium's wrappers expect."""

    metadata = render_metadata() | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, task: str, num_envs: int = 1, **arguments: Any) -> None:
        self.batch = make_batch(task, num_envs, **arguments)
        self.num_envs, self.render_mode = num_envs, self.batch.render_mode
        self.single_observation_space, self.single_action_space = joint_spaces(self.batch)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._started = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, Infos]:
        if options and "reset_mask" in options:
            raise InputError("reset_mask is not supported: finished worlds reset by themselves")
        # No task draws at random, so of a list of seeds only the first is kept, for `np_random`.
        first = seed[0] if isinstance(seed, Sequence) else seed
        super().reset(seed=None if first is None else whole_number("seed", first, 0))
        observations, infos = self.batch.reset_worlds(np.arange(self.num_envs), self.batch.seeds_from(first), options)
        self._started = True
        return observations.reshape(self.num_envs, -1), self._masked(
            {**infos, "rewards": np.zeros(self.batch.acting.shape)}
        )

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Infos]:
        if not self._started:
            raise NotRunning
        batch = self.batch
        checked, finished = batch.checked(actions), batch.finished()
        if len(finished) == self.num_envs:
            observations, infos = self.reset()
            no_one = np.zeros(self.num_envs, bool)
            return observations, np.zeros(self.num_envs), no_one, no_one.copy(), infos
        observations, rewards, terminated, truncated, infos = batch.advance(checked)
        if len(finished):
            observations[finished], first_infos = batch.reset_worlds(finished, None, None)
            rewards[finished] = terminated[finished] = truncated[finished] = 0
            for key, values in first_infos.items():
                infos[key][finished] = values
        team = rewards @ np.ones(rewards.shape[1])
        ends = terminated[:, 0].copy(), truncated[:, 0].copy()
        return observations.reshape(self.num_envs, -1), team, *ends, self._masked({**infos, "rewards": rewards})

    def render(self) -> Any:
        """The first world alone."""
        return (self.batch.render(),)

    def _masked(self, infos: Infos) -> Infos:
        return infos | {f"_{key}": np.ones(self.num_envs, bool) for key in infos}


def _first(infos: Infos) -> Infos:
    return {key: values[0] for key, values in infos.items()}
