"""What all wrappers share. Each is written for a batch, and gets a PettingZoo face when it wraps a ParallelEnv."""

from abc import ABCMeta
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rubi_envs.adapters import as_batch, as_parallel
from rubi_envs.adapters.parallel import ParallelView
from rubi_envs.core.batch import Batch, Infos, Step
from rubi_envs.jit.decorators import Array
from rubi_wrappers.twins.interface import Twins

UNSHAPED = "unshaped_reward"


class SameInterface(ABCMeta):
    """Makes `Wrapper(env)` a batch if `env` is one, and otherwise a ParallelEnv."""

    def __call__(cls, env: Any, *arguments: Any, **options: Any) -> Any:
        wrapper = super().__call__(as_batch(env, stack=False), *arguments, **options)
        wrapper.outside = wrapper if isinstance(env, Batch) else as_parallel(wrapper)
        return wrapper.outside

    def __instancecheck__(cls, instance: object) -> bool:
        return super().__instancecheck__(instance.batch if isinstance(instance, ParallelView) else instance)


class Wrapper(Batch, metaclass=SameInterface):
    """A batch that pays other rewards than `env`, and keeps the environment's own in the infos."""

    outside: Any
    """What the user holds: this batch, or its face."""
    twins: Twins | None = None

    def __init__(self, env: Any) -> None:
        self.env: Batch = env
        self.acting = env.acting

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        return getattr(self.env, name)

    @property
    def unwrapped(self) -> Batch:
        return self.env.unwrapped

    def begin(self, worlds: Array, seeds: Sequence[int] | None, options: dict[str, Any] | None) -> tuple[Array, Infos]:
        observations, infos = self.env.begin(worlds, seeds, options)
        if self.twins:
            self.twins.begin(worlds)
        nothing = np.zeros((len(worlds), self.acting.shape[1], *self.unwrapped.reward_shape))
        return observations, {**infos, UNSHAPED: nothing, **self.on_begin(worlds, seeds, observations)}

    def advance(self, actions: Array) -> Step:
        acted = self.acting.copy()
        step = self.env.advance(actions)
        if UNSHAPED not in step.infos:
            step.infos[UNSHAPED] = step.rewards.copy()
        rewards = self.shaped(actions, acted, step)
        if np.count_nonzero(acted) < acted.size:
            rewards[~(acted | self.acting | step.terminated | step.truncated)] = 0
        return Step(step.observations, rewards, step.terminated, step.truncated, step.infos)

    def on_begin(self, worlds: Array, seeds: Sequence[int] | None, observations: Array) -> Infos:
        """Take note that `worlds` have started again, and return any infos to add."""
        return {}

    def shaped(self, actions: Array, acted: Array, step: Step) -> Array:
        """The rewards to pay for `step`. This may add to its infos."""
        return step.rewards

    def finished(self) -> Array:
        return self.env.finished()

    def checked(self, actions: ArrayLike) -> Array:
        return self.env.checked(actions)

    def fresh(self, worlds: int) -> Batch:
        return self.env.fresh(worlds)

    def state(self) -> Array:
        return self.env.state()

    def render(self) -> Array | str | None:
        return self.env.render()

    def close(self) -> None:
        if self.twins:
            self.twins.close()
        self.env.close()
