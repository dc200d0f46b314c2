"""A VMAS environment as a simulator."""

import inspect
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from vmas.simulator.environment import Environment

from rubi_envs.adapters.simulators.columns import Columns, mapped
from rubi_envs.adapters.simulators.simulator import Outcome, Simulator, View, mask_in
from rubi_envs.adapters.simulators.tensor_state import copy_worlds, restoring
from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import Infos
from rubi_envs.core.values import same
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import undisturbed

SETTINGS = (bool, int, float, str, type(None))
SPARE_WORLDS = 128
"""A step of so few takes little longer than a step of one."""


class VMASWorlds(Simulator):
    """One VMAS environment with random streams of its own. The arguments are those of `FromVMAS`."""

    reusable = False

    def __init__(self, factory: Callable[..., Any], worlds: int | None) -> None:
        if not callable(factory):
            raise InputError(
                "FromVMAS takes a function that makes the environment, such as "
                f'lambda: vmas.make_env("balance", num_envs=32, max_steps=100), not {type(factory).__name__}'
            )
        self._factory, self._hidden = factory, False
        # A scenario may draw while it is built, and its twins must be built alike.
        self._streams: list[Any] = [
            torch.Generator().manual_seed(0).get_state(),
            np.random.RandomState(0).get_state(),
            random.Random(0).getstate(),
        ]
        with undisturbed(0), self._own_streams():
            env = self.env = _made(factory, worlds)
        env.terminated_truncated, env.dict_spaces = True, False
        self.name, self.running = type(env.scenario).__name__, np.zeros(env.num_envs, bool)
        names = [agent.name for agent in env.agents]
        if len(set(names)) < len(names) or not names:
            raise InputError(f"the scenario's agents need names that differ, and they are {names}")
        self.observation_spaces, self.action_spaces = (
            dict(zip(names, map(_space, _by_agent(it.spaces, names)), strict=True))
            for it in (env.observation_space, env.action_space)
        )
        self._infos: list[dict[str, Any]] = []
        self._changes: list[tuple[tuple[int, str], Any]] = []
        self._left = self._settings()

    @property
    def time_limit(self) -> int | None:  # type: ignore[override]
        return self.env.max_steps

    def another(self, worlds: int) -> Self:
        other = type(self)(self._factory, worlds)
        if other.env.scenario is self.env.scenario:
            raise InputError("the factory must make a new environment and a new scenario each time, and it reused one")
        self.hand_on_changes([other])
        return other

    def twin(self) -> Self:
        twin = self.another(self.worlds)
        twin._hidden = True
        return twin

    def hand_on_changes(self, others: Sequence[Self]) -> None:
        self._note_changes()
        for other in others:
            for (holder, name), value in self._changes[len(other._changes) :]:
                setattr(other._holders()[holder], name, value)
                other._changes.append(((holder, name), value))
                other._left[holder, name] = value

    def draws(self) -> Any:
        return self._streams[0].numpy(), *self._streams[1:]

    def infos(self) -> Infos:
        shapes = [{key: it.shape for key, it in info.items() if torch.is_tensor(it)} for info in self._infos]
        common = [key for key, shape in shapes[0].items() if shape and all(it.get(key) == shape for it in shapes)]
        return {key: _array(torch.stack([info[key] for info in self._infos], 1)) for key in common}

    def _reset(self, worlds: Array, seeds: Array) -> View:
        env, small = self.env, (seeds % 2**32).tolist()
        with self._playing():
            if len(worlds) == env.num_envs:
                observations, self._infos = env.reset(seed=small[0], return_info=True)
            else:
                for world, seed in zip(worlds.tolist(), small, strict=True):
                    env.seed(seed)
                    env.reset_at(world, return_observations=False)
                observations, self._infos = env.get_from_scenario(True, False, True, False)
        return self._view(observations)

    def _reset_as(self, other: Self, worlds: Array, seeds: Array) -> None:
        is_used = bool(self._infos)
        self._reset(worlds, seeds)
        if is_used:  # Some scenarios keep something of one episode in the next.
            copy_worlds(other.env, worlds, self.env, worlds, other.spare.env, shared=len(worlds) == self.worlds)

    def _gather(self, sources: Sequence[Self], slots: Array) -> bool:
        self._streams = sources[slots[0, 0]]._streams
        by_source = ((sources[it], np.flatnonzero(slots[:, 0] == it)) for it in np.unique(slots[:, 0]).tolist())
        return all(copy_worlds(it.env, slots[rows, 1], self.env, rows, self.env, shared=True) for it, rows in by_source)

    def _make_spare(self) -> Self:
        worlds = max(self.worlds // 8, SPARE_WORLDS) if self.worlds > SPARE_WORLDS else self.worlds + 1
        spare = self.another(worlds)
        spare._hidden = True
        # A scenario makes some of its tensors only in its first step.
        spare._step([np.zeros((worlds, *(space.shape or ())), space.dtype) for space in self.action_spaces.values()])
        return spare

    def _step(self, actions: Columns) -> tuple[View, Outcome]:
        with self._playing():
            tensors = [torch.as_tensor(column, device=self.env.device) for column in actions]
            observations, rewards, terminated, truncated, self._infos = self.env.step(tensors)
        paid = _array(torch.stack([reward.reshape(len(reward), -1) for reward in rewards], 1))
        if paid.shape[2] != 1:
            raise InputError("the scenario must pay each agent one reward in each world, and these are vectors")
        return self._view(observations), Outcome(paid[..., 0], _array(terminated), _array(truncated))

    def _rewinding_env(self) -> AbstractContextManager[None]:
        return restoring(self.env)

    def _view(self, observations: Columns) -> View:
        columns = mapped(lambda tensor: _array(tensor.float()), observations)
        masks = map(mask_in, observations, self._infos)
        return View(columns, self.masks_from([None if mask is None else _array(mask) for mask in masks]))

    @contextmanager
    def _playing(self) -> Iterator[None]:
        self._note_changes()
        # Inference mode is quicker, but the tensors that it makes can be written only inside it.
        with torch.inference_mode() if self._hidden else torch.no_grad(), self._own_streams():
            yield
        self._left = self._settings()

    @contextmanager
    def _own_streams(self) -> Iterator[None]:
        """VMAS keeps one set of random streams for all its environments, in a list on their class."""
        shared = Environment.vmas_random_state
        others, shared[:] = shared[:], self._streams
        try:
            yield
        finally:
            self._streams, shared[:] = shared[:], others

    def _holders(self) -> tuple[Any, ...]:
        return self.env, self.env.scenario

    def _settings(self) -> dict[tuple[int, str], Any]:
        found = ((place, vars(holder).items()) for place, holder in enumerate(self._holders()))
        return {(place, name): it for place, items in found for name, it in items if isinstance(it, SETTINGS)}

    def _note_changes(self) -> None:
        """Whatever has changed since our last call, the user has set."""
        now = self._settings()
        if now != self._left:
            self._changes += [(key, it) for key, it in now.items() if not same(self._left.get(key, ()), it)]
            self._left = now


def _made(factory: Callable[..., Any], worlds: int | None) -> Any:
    parameters = inspect.signature(factory).parameters.values()
    needed = [it for it in parameters if it.default is it.empty and it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
    if len(needed) > 1:
        raise InputError(f"the factory may need the number of worlds alone, not {', '.join(it.name for it in needed)}")
    if needed:
        by_name = needed[0].kind is needed[0].KEYWORD_ONLY
        env = factory(**{needed[0].name: worlds or 1}) if by_name else factory(worlds or 1)
    else:
        with _sized(worlds):
            env = factory()
    if not isinstance(env, Environment):
        raise InputError(f"the factory must return a VMAS environment with no wrapper=, not {type(env).__name__}")
    if worlds not in (None, env.num_envs):
        raise InputError(f"{worlds:,} worlds were asked for, and the factory made {env.num_envs:,}")
    return env


@contextmanager
def _sized(worlds: int | None) -> Iterator[None]:
    """Environments made inside have so many `worlds`. VMAS keeps no record of its arguments to make one again from."""
    construct = Environment.__init__

    def resized(env: Any, scenario: Any, num_envs: int = 32, *args: Any, **kwargs: Any) -> None:
        construct(env, scenario, worlds or num_envs, *args, **kwargs)

    Environment.__init__ = resized
    try:
        yield
    finally:
        Environment.__init__ = construct


def _by_agent(values: Any, names: list[str]) -> Any:
    return map(values.get, names) if isinstance(values, Mapping) else values


def _space(space: Any) -> spaces.Space:
    """One of the old Gym's spaces as Gymnasium's."""
    if hasattr(space, "spaces"):
        return spaces.Dict({key: _space(part) for key, part in space.spaces.items()})
    if hasattr(space, "low"):
        return spaces.Box(space.low, space.high, dtype=space.dtype)
    return spaces.MultiDiscrete(space.nvec) if hasattr(space, "nvec") else spaces.Discrete(space.n)


def _array(tensor: torch.Tensor) -> Array:
    return tensor.numpy(force=True)
