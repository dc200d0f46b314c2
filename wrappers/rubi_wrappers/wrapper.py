"""What all wrappers share."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from rubi_envs.adapters import as_batch, as_parallel
from rubi_envs.core.batch import Batch, Options, Seeds, Step
from rubi_envs.core.infos import UNSHAPED, Infos
from rubi_envs.core.shortcuts import RESTARTS, STEPS, has_shortcut
from rubi_envs.core.twins import Twins, TwinSettings
from rubi_envs.jit.decorators import Array

COPIED = ["worlds", "possible_agents", "observation_spaces", "action_spaces", "metadata", "acting"]
COPIED += ["default_action", "can_signal", "keeps_final_state", "reusable"]
SHARED = frozenset({"state_space", "render_mode", "action_count"})
NOT_GIVEN: Any = object()
ByAgent = dict[str, Any]


class Wrapper(Batch):
    """Pays other rewards than `env`, and keeps the environment's own in the info `unshaped_reward`.

    A subclass is written for a batch, and overrides `shaped`. Given a PettingZoo environment, it wraps that as a batch
    of one world, and the caller gets a ParallelEnv.

    A task's arguments, such as `scenario`, are read and written through the wrapper. For its other attributes, use
    `unwrapped`, or `get_wrapper_attr` and `set_wrapper_attr`.

    Args:
        env: A batch or a PettingZoo environment.
    """

    takes_tensors: ClassVar[bool] = False
    """Whether it works on a batch that is on a GPU."""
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
        if not self.takes_tensors:
            env.require_cpu(type(self).__name__)
        self.env: Batch = env
        self.executor = env.executor.another(env.worlds, len(env.possible_agents))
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

    def shaped_by_agent(self, actions: bytes, rewards: ByAgent, infos: ByAgent, paid: bool) -> Array | None:
        """An optional shortcut: `shaped` for a lone world of a grid, or None if the `rewards` stay as they are.

        Args:
            actions: One for each agent.
            rewards: What `env` paid.
            infos: What `env` returned, with `unshaped_reward`. This method may add to them.
            paid: Whether any of these rewards is not 0.
        """
        return None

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
        nothing = self.executor.zeros((len(worlds), self.acting.shape[1], *self.env.reward_shape))
        return observations, {**infos, UNSHAPED: nothing, **self.on_begin(worlds, seeds, observations)}

    def restart_finished(self, observations: Array, infos: Infos) -> None:
        if has_shortcut(type(self), RESTARTS) and (not self.twins or self.twins.compiled):
            self.env.restart_finished(observations, infos)
        else:
            super().restart_finished(observations, infos)

    @property
    def steps_by_agent(self) -> bool:
        return self.env.steps_by_agent and has_shortcut(type(self), STEPS) and (not self.twins or self.twins.compiled)

    def advance_by_agent(self, actions: bytes) -> tuple[ByAgent, ...]:
        """`advance` for the checked `actions` of a lone world, straight to dicts. It needs `steps_by_agent`."""
        result = self.env.advance_by_agent(actions)  # type: ignore[attr-defined]
        rewards, infos, paid = result[1], result[4], False
        for agent, reward in rewards.items():
            if infos[agent].setdefault(UNSHAPED, reward) or reward:
                paid = True
        shaped = self.shaped_by_agent(actions, rewards, infos, paid)
        if shaped is not None:
            rewards.update(zip(infos, shaped.tolist()[0], strict=True))
        return result

    def advance(self, actions: Array) -> Step:
        executor = self.executor
        acted = executor.copy(self.acting)
        if self.twins:
            self.twins.before_step()
        step = self.env.advance(actions)
        if UNSHAPED not in step.infos:
            step.infos[UNSHAPED] = executor.copy(step.rewards)
        rewards = self.shaped(actions, acted, step)
        # On a GPU, counting would mean waiting. There a finished world pays 0 anyway.
        if executor.on_cpu and np.count_nonzero(acted) < acted.size:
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

    def require_running(self) -> None:
        self.env.require_running()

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


def info_row(infos: ByAgent, key: str, dtype: Any = np.float64) -> Array:
    """The info `key` of a lone world's `infos`, as 1 × agents."""
    return np.array([[info[key] for info in infos.values()]], dtype)
