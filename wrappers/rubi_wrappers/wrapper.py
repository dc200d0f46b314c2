"""What all wrappers share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rubi_envs.adapters import as_batch, as_parallel
from rubi_envs.core.batch import Batch, Options, Seeds, Step
from rubi_envs.core.infos import UNSHAPED, Infos
from rubi_envs.core.twins import Twins, TwinSettings
from rubi_envs.jit.decorators import Array

COPIED = ["worlds", "possible_agents", "observation_spaces", "action_spaces", "metadata", "acting"]
COPIED += ["default_action", "can_signal", "keeps_final_state", "reusable"]
SHARED = frozenset({"state_space", "render_mode", "action_count"})
NOT_GIVEN: Any = object()


class Wrapper(Batch):
    """Pays other rewards than `env`, and keeps the environment's own in the info `unshaped_reward`.

    A subclass is written for a batch, and overrides `shaped`. Given a PettingZoo environment, it wraps that as a batch
    of one world, and the caller gets a ParallelEnv.

    A task's arguments, such as `scenario`, are read and written through the wrapper. For its other attributes, use
    `unwrapped`, or `get_wrapper_attr` and `set_wrapper_attr`.

    Args:
        env: A batch or a PettingZoo environment.
    """

    twins: Twins | None = None
    outside: Any
    """What the user holds: this batch, or its ParallelEnv."""
    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, env: Any = NOT_GIVEN, *args: Any, **kwargs: Any) -> Any:
        if env is NOT_GIVEN or isinstance(env, Batch):  # Copying and unpickling give no arguments.
            wrapper = super().__new__(cls)
            wrapper.outside, wrapper._arguments = wrapper, (args, kwargs)
            return wrapper
        wrapper = cls(as_batch(env, stack=False), *args, **kwargs)
        wrapper.outside = as_parallel(wrapper)
        return wrapper.outside

    def __init__(self, env: Any) -> None:
        self.env: Batch = env
        vars(self).update({name: getattr(env, name) for name in COPIED})
        self._shared = SHARED | getattr(env.unwrapped, "argument_names", frozenset())

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_shared", ()):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}: try get_wrapper_attr")
        return getattr(self.unwrapped, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self).get("_shared", ()) and hasattr(self.unwrapped, name):
            setattr(self.unwrapped, name, value)
        else:
            super().__setattr__(name, value)

    def shaped(self, actions: Array, acted: Array, step: Step) -> Array:
        """The rewards to pay, as worlds × agents.

        Args:
            actions: What the agents did.
            acted: Who was in their world at the start of the step.
            step: What `env` returned. This method may add to its infos.
        """
        return step.rewards

    def on_begin(self, worlds: Array, seeds: Seeds, observations: Array) -> Infos:
        """Take note that episodes have started, and return any infos to add.

        Args:
            worlds: The numbers of their worlds.
            seeds: The user's seeds for those, or None.
            observations: Their first observations.
        """
        return {}

    def reset_worlds(self, worlds: Array, seeds: Seeds, options: Options) -> tuple[Array, Infos]:
        if self.twins:
            self.twins.before_reset(worlds)
        observations, infos = self.env.reset_worlds(worlds, seeds, options)
        if self.twins:
            self.twins.begin(worlds, observations, infos, options)
        nothing = np.zeros((len(worlds), self.acting.shape[1], *self.env.reward_shape))
        return observations, {**infos, UNSHAPED: nothing, **self.on_begin(worlds, seeds, observations)}

    def advance(self, actions: Array) -> Step:
        acted = self.acting.copy()
        if self.twins:
            self.twins.before_step()
        step = self.env.advance(actions)
        if UNSHAPED not in step.infos:
            step.infos[UNSHAPED] = step.rewards.copy()
        rewards = self.shaped(actions, acted, step)
        if np.count_nonzero(acted) < acted.size:
            rewards[~(acted | self.acting | step.terminated | step.truncated)] = 0
            rewards[~acted.any(axis=1)] = 0
        return Step(step.observations, rewards, step.terminated, step.truncated, step.infos)

    def resized(self, worlds: int) -> Batch:
        args, kwargs = self._arguments
        return type(self)(self.env.resized(worlds), *args, **kwargs)

    def layers(self, world: int = 0) -> list[Any]:
        return [self, *self.env.layers(world)]

    def close(self) -> None:
        if self.twins:
            self.twins.close()
        self.env.close()

    @property
    def unwrapped(self) -> Batch:
        return self.env.unwrapped

    @property
    def reward_shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.env.reward_shape

    @property
    def reports_changes(self) -> bool:  # type: ignore[override]
        return self.env.reports_changes

    def finished(self) -> Array:
        return self.env.finished()

    def checked(self, actions: ArrayLike) -> Array:
        return self.env.checked(actions)

    def keep_factory(self, factory: Any = None) -> None:
        self.env.keep_factory(factory)

    def fresh(self, worlds: int) -> Batch:
        return self.env.fresh(worlds)

    def make_twins(self, settings: TwinSettings) -> Twins:
        return self.env.make_twins(settings)

    def hook(self, hook: type) -> Any:
        return self.env.hook(hook)

    def infos_by_agent(self, infos: Infos, world: int) -> dict[str, dict[str, Any]]:
        return self.env.infos_by_agent(infos, world)

    def state(self) -> Array:
        return self.env.state()

    def render(self, world: int = 0) -> Array | str | None:
        return self.env.render(world)
