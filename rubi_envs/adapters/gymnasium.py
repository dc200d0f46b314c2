"""Gymnasium's interfaces: one controller sees every agent's observation, picks a joint action, and gets G."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from rubi_envs.adapters.forwarding import Forwarding
from rubi_envs.adapters.joint import joint_view
from rubi_envs.adapters.parallel import THE_WORLD
from rubi_envs.adapters.worlds import reset_each, show_if_human, with_rows
from rubi_envs.core.batch import Batch, Options
from rubi_envs.core.errors import InputError, NotRunning, whole_number
from rubi_envs.core.infos import FINAL_OBS, Infos
from rubi_envs.core.registry import make_batch
from rubi_envs.core.task import render_metadata
from rubi_envs.jit.decorators import Array


class Controller(Forwarding):
    """What both interfaces share. The task's attributes, such as `max_cycles`, are read and written through them."""

    metadata: dict[str, Any]

    def control(self, batch: Batch) -> None:
        """Take charge of `batch`. This ends a constructor, since new attributes then go to the task."""
        # A dict of its own, since some versions of Gymnasium's vectors write to it.
        self.metadata = self.metadata | {key: it for key, it in batch.metadata.items() if key.startswith("render_")}
        self.batch = batch

    @property
    def render_mode(self) -> str | None:
        return self.batch.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self.batch.render_mode = mode


class ControllerEnv(Controller, gymnasium.Env):
    """What `gymnasium.make` returns for our IDs. The infos hold arrays by agent, among them the local `rewards`.

    Args:
        task: The ID.
        arguments: The task's arguments.
    """

    metadata = render_metadata()

    def __init__(self, task: str, **arguments: Any) -> None:
        batch = make_batch(task, 1, **arguments)
        batch.require_cpu("Gymnasium")
        self._joint = joint_view(batch)
        self.observation_space, self.action_space = self._joint.observation_space, self._joint.action_space
        self.control(batch)

    def reset(self, *, seed: int | None = None, options: Options = None) -> tuple[Array, Infos]:
        super().reset(seed=seed)
        observations, infos = self.batch.reset_worlds(THE_WORLD, self.batch.seeds_from(seed), options)
        show_if_human(self.batch)
        return self._joint.observations(observations)[0], _first(infos, np.zeros(self.batch.acting.shape))

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Infos]:
        batch, joint = self.batch, self._joint
        if not batch.acting.item(0):  # Nearly always the only test that is needed.
            batch.require_running()
        step = batch.advance(batch.checked([joint.by_agent(action)]))
        if batch.render_mode == "human":
            show_if_human(batch)
        terminated, truncated = joint.ends(step)
        infos = _first(step.infos, step.rewards)
        team = float(np.add.reduce(infos["rewards"], None))  # Twice as fast as `sum` on a few numbers.
        return joint.observations(step.observations)[0], team, terminated.item(0), truncated.item(0), infos

    def render(self) -> Any:
        return self.batch.render()

    def close(self) -> None:
        self.batch.close()


class ControllerVectorEnv(Controller, VectorEnv):
    """What `gymnasium.make_vec` returns for our IDs: the worlds of one batch.

    Args:
        task: The ID.
        num_envs: How many worlds.
        max_episode_steps: A time limit besides the task's own, as `gymnasium.make` takes it.
        autoreset_mode: When a finished world starts again. By default, in the next step, whose action it ignores.
        arguments: The task's arguments.
    """

    metadata = render_metadata() | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **arguments: Any,
    ) -> None:
        batch = make_batch(task, num_envs, **arguments)
        batch.require_cpu("Gymnasium")
        unlimited = max_episode_steps in (None, -1)
        self.max_episode_steps = None if unlimited else whole_number("max_episode_steps", max_episode_steps, 1)
        self.num_envs, self.autoreset_mode = num_envs, AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._joint = joint_view(batch)
        self.single_observation_space, self.single_action_space = (
            self._joint.observation_space,
            self._joint.action_space,
        )
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._lengths, self._everyone = np.zeros(num_envs, np.int64), np.ones(num_envs, bool)
        # The latest observations, for the worlds that a `reset_mask` leaves out.
        self._last, self._has_reset = np.zeros(self.observation_space.shape or (), np.float32), False
        self.control(batch)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Options = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start new episodes.

        Args:
            seed: World k gets `seed + k`. Or a list, with a seed or None for each world.
            options: Handed on to the task, but for `reset_mask`, which says for each world whether to reset it.
        """
        seeds = self._seeds(seed)
        super().reset(seed=None if seeds[0] is None else whole_number("seed", seeds[0], 0))
        chosen = self._reset_mask(options or {})
        worlds = np.flatnonzero(chosen)
        options = options and ({key: it for key, it in options.items() if key != "reset_mask"} or None)
        seen, infos = reset_each(
            self.batch, worlds, [seeds[world] for world in worlds.tolist()], [options] * len(worlds)
        )
        observations, infos = self._started(worlds, seen, infos)
        self._has_reset = True
        if len(worlds) < self.num_envs:
            self._last[worlds] = observations
            observations, infos = self._last.copy(), {key: _spread(it, chosen) for key, it in infos.items()}
        return self._kept(observations), _masked(infos, chosen)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        batch, joint, waiting = self.batch, self._joint, self.batch.finished()
        if not self._has_reset or (len(waiting) and self.autoreset_mode is AutoresetMode.DISABLED):
            raise NotRunning
        checked = batch.checked(joint.by_world(actions))
        if len(waiting) == self.num_envs:
            observations, infos = self._started(waiting, *batch.reset_worlds(waiting, None, None))
            no_one = ~self._everyone
            return self._kept(observations), np.zeros(self.num_envs), no_one, no_one.copy(), _masked(infos, ~no_one)
        step = batch.advance(checked)
        observations, infos = joint.observations(step.observations), {**step.infos, "rewards": step.rewards}
        team, (terminated, truncated) = step.rewards @ np.ones(step.rewards.shape[1]), joint.ends(step)
        if batch.render_mode == "human":
            show_if_human(batch, np.setdiff1d(np.arange(self.num_envs), waiting))
        if self.max_episode_steps:
            self._lengths += 1
            truncated |= self._lengths >= self.max_episode_steps
            batch.acting[truncated] = False
        final = {}
        if len(waiting):
            observations[waiting], first_infos = self._started(waiting, *batch.reset_worlds(waiting, None, None))
            team[waiting] = terminated[waiting] = truncated[waiting] = 0
            for key in first_infos.keys() & infos.keys():
                infos[key][waiting] = first_infos[key]
        elif self.autoreset_mode is AutoresetMode.SAME_STEP and len(ended := batch.finished()):
            final = _final_infos(observations, infos, terminated | truncated)
            observations[ended], first_infos = self._started(ended, *batch.reset_worlds(ended, None, None))
            infos = with_rows(infos, ended, first_infos)
        return self._kept(observations), team, terminated, truncated, _masked(infos, self._everyone) | final

    def render(self) -> Any:
        """One frame for each world."""
        return tuple(self.batch.render(world) for world in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        if "batch" in vars(self):  # Gymnasium also closes a vector whose constructor failed.
            self.batch.close()

    def _seeds(self, seed: Any) -> Sequence[int | None]:
        if np.ndim(seed) == 0:
            return self.batch.seeds_from(seed) or [None] * self.num_envs
        if len(seed) != self.num_envs:
            raise InputError(f"there are {len(seed)} seeds for {self.num_envs} worlds")
        return list(seed)

    def _reset_mask(self, options: Mapping[str, Any]) -> Array:
        mask = np.array(options.get("reset_mask", self._everyone))
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise InputError(f"reset_mask must be {self.num_envs} booleans, of which at least one is True")
        if not (self._has_reset or mask.all()):
            raise InputError("the first reset must start every world, and this reset_mask leaves some out")
        return mask

    def _started(self, worlds: Array, observations: Array, infos: Infos) -> tuple[Array, Infos]:
        """Take note that `worlds` were reset, and return what that gave as the controller sees it."""
        self._lengths[worlds] = 0
        show_if_human(self.batch, worlds)
        return self._joint.observations(observations), {**infos, "rewards": np.zeros(observations.shape[:2])}

    def _kept(self, observations: Array) -> Array:
        np.copyto(self._last, observations)  # Some of Gymnasium's wrappers write to what they are given.
        return observations


def _first(infos: Infos, rewards: Array) -> Infos:
    """The only world's `infos`, and its `rewards` among them."""
    first = {"rewards": rewards[0]}
    for key in infos:
        first[key] = infos[key][0]
    return first


def _masked(infos: dict[str, Any], worlds: Array) -> dict[str, Any]:
    """`infos` with Gymnasium's masks, which say that each entry is there in these `worlds`."""
    return infos | {f"_{key}": worlds.copy() for key in infos}


def _spread(rows: Array, worlds: Array) -> Array:
    """The `rows` of the `worlds` that are True, with zeros for the others."""
    spread = np.zeros((len(worlds), *rows.shape[1:]), rows.dtype)
    spread[worlds] = rows
    return spread


def _final_infos(observations: Array, infos: Infos, ended: Array) -> dict[str, Any]:
    last = (seen.copy() if there else None for seen, there in zip(observations, ended, strict=True))
    final_info = _masked({key: _spread(values[ended], ended) for key, values in infos.items()}, ended)
    return _masked({FINAL_OBS: np.fromiter(last, object), "final_info": final_info}, ended)
