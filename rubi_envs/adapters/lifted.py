"""Anyone's ParallelEnv as a batch."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike
from pettingzoo import ParallelEnv

from rubi_envs.adapters.instances import Copies, Factory, discard
from rubi_envs.core.batch import Batch, Infos, Step
from rubi_envs.core.errors import InputError, some, whole_number
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import GlobalGenerators, undisturbed

WHOLE_NUMBERS = frozenset({int, np.int32, np.int64})


class Turn(NamedTuple):
    """A world's latest reset or step: its arguments and its result, and the global generators around it."""

    arguments: tuple[Any, ...]
    result: tuple[Any, ...]
    before: GlobalGenerators | None
    after: GlobalGenerators | None


class Lifted(Batch):
    """One instance for each world.

    An agent that has left gets zeros, and its actions are ignored. Observations are stacked where all agents have one
    Box or Discrete shape and `stack` is set; otherwise the array holds the environment's own objects.
    """

    def __init__(self, envs: Sequence[ParallelEnv], factory: Factory | None = None, stack: bool = True) -> None:
        env = envs[0]
        if not getattr(env, "possible_agents", None):
            raise InputError(f"{type(env).__name__} must list its agents in possible_agents")
        self.envs, self.factory, self.worlds = list(envs), factory, len(envs)
        self.possible_agents = list(env.possible_agents)
        self.numbers = {agent: number for number, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: env.observation_space(agent) for agent in self.possible_agents}
        self.action_spaces = {agent: env.action_space(agent) for agent in self.possible_agents}
        self.metadata = getattr(env, "metadata", {})
        self.render_mode = getattr(env, "render_mode", None)
        if hasattr(env, "state_space"):
            self.state_space = env.state_space
        if hasattr(type(env), "reward_space"):
            self.reward_shape = env.reward_space(self.possible_agents[0]).shape
        self.acting = np.zeros((self.worlds, len(self.numbers)), bool)
        self.turns = [Turn((), (), None, None)] * self.worlds
        self.new_instances = False
        self._layout = common_layout(self.observation_spaces) if stack else None
        self._seeds: list[np.random.Generator] | None = None

    def allow_twins(self, factory: Factory | None, new_instances: bool) -> None:
        """From now on, make every episode one that a new instance can replay."""
        self.keep_factory(factory)
        self.new_instances |= new_instances
        self._seeds = self._seeds or [np.random.default_rng() for _ in self.envs]

    def keep_factory(self, factory: Factory | None = None) -> Factory:
        self.factory = factory or self.factory or Copies(self.envs[0])
        return self.factory

    def fresh(self, worlds: int) -> "Lifted":
        factory = self.keep_factory()
        with undisturbed():
            return Lifted([factory() for _ in range(worlds)], factory, self._layout is not None)

    def begin(self, worlds: Array, seeds: Sequence[int] | None, options: dict[str, Any] | None) -> tuple[Array, Infos]:
        for place, world in enumerate(worlds.tolist()):
            seed = None if seeds is None else seeds[place]
            if self._seeds and seed is None:
                seed = int(self._seeds[world].integers(2**31))
            elif self._seeds:
                self._seeds[world] = np.random.default_rng(seed)
            if self.new_instances and self.turns[world].result:
                with undisturbed():
                    discard(self.envs[world])
                    self.envs[world] = self.keep_factory()()
            self._take_turn(world, partial(_reset, self.envs[world]), seed, options)
        return self._observations([self.turns[world].result[0] for world in worlds]), {}

    def checked(self, actions: ArrayLike) -> Array:
        rows: Any = actions
        if _length(rows) != self.worlds or any(_length(row) != len(self.numbers) for row in rows):
            raise InputError(f"actions must have the shape worlds × agents, {self.acting.shape}")
        chosen = np.empty(self.acting.shape, object)
        for world, number in np.argwhere(self.acting).tolist():
            agent = self.possible_agents[number]
            chosen[world, number] = valid_action(
                self.action_spaces[agent], rows[world][number], f"of {agent} in world {world}"
            )
        return chosen

    def in_order(self, actions: Mapping[str, Any]) -> Array:
        """One world's `actions`, untouched, as `advance` takes them. What is valid is the environment's to say."""
        if not isinstance(actions, Mapping):
            raise InputError(f"actions must be a dict from agent to action, not {type(actions).__name__}")
        chosen = np.empty(self.acting.shape, object)
        for number, action in zip(self.numbered(actions), actions.values(), strict=True):
            chosen[0, number] = action
        return chosen

    def advance(self, actions: Array) -> Step:
        for world, env in enumerate(self.envs):
            chosen = zip(self.possible_agents, actions[world].tolist(), strict=True)
            self._take_turn(world, env.step, {agent: action for agent, action in chosen if action is not None})
        observations, rewards, terminated, truncated = zip(*(turn.result[:4] for turn in self.turns), strict=True)
        paid = [self.by_number(it, np.float64) for it in rewards]
        self.reward_shape = paid[0].shape[1:]
        ended, cut_off = (np.array([self.by_number(it, bool) for it in flags]) for flags in (terminated, truncated))
        self.acting &= ~(ended | cut_off)
        return Step(self._observations(observations), np.array(paid), ended, cut_off, {})

    def numbered(self, agents: Any) -> list[int]:
        try:
            return [self.numbers[agent] for agent in agents]
        except KeyError:
            unknown = [repr(agent) for agent in agents if agent not in self.numbers]
            raise InputError(f"{some(unknown)} is an unknown agent: it is not in possible_agents") from None

    def by_number(self, values: Mapping[str, Any], dtype: type[np.generic] | type[bool]) -> Array:
        """Numbers by agent as an array, with zeros for the agents that are left out."""
        if list(values) == self.possible_agents:
            array: Array = np.array(list(values.values()), dtype)
        else:
            known = [agent for agent in values if agent in self.numbers]
            given = np.array([values[agent] for agent in known], dtype)
            array = np.zeros((len(self.numbers), *given.shape[1:]), dtype)
            array[self.numbered(known)] = given
        return array[:, 0] if array.shape[1:] == (1,) else array

    def state(self) -> Array:
        return np.array([env.state() for env in self.envs])

    def render(self) -> Any:
        return self.envs[0].render()

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _take_turn(self, world: int, call: Callable[..., tuple[Any, ...]], *arguments: Any) -> None:
        if self._seeds:
            # An environment may change its arguments in place, and twins need them as they were.
            kept, before = tuple(map(own_copy, arguments)), GlobalGenerators.now()
            self.turns[world] = Turn(kept, call(*arguments), before, GlobalGenerators.now())
        else:
            self.turns[world] = Turn(arguments, call(*arguments), None, None)
        agents = self.envs[world].agents
        self.acting[world] = everyone = agents == self.possible_agents
        if not everyone:
            self.acting[world, self.numbered(agents)] = True

    def _observations(self, by_world: Sequence[Mapping[str, Any]]) -> Array:
        shape, dtype = self._layout or ((), object)
        observations = np.zeros((len(by_world), len(self.numbers), *shape), dtype)
        for world, seen in enumerate(by_world):
            for agent, observation in seen.items():
                if agent in self.numbers:
                    observations[world, self.numbers[agent]] = observation
        return observations


def lift(env: ParallelEnv | Factory, worlds: int = 1) -> Lifted:
    """A batch of `worlds` instances: of `env` and its copies, or from a function that makes one."""
    worlds = whole_number("worlds", worlds, 1)
    if not isinstance(env, ParallelEnv):
        return Lifted([env() for _ in range(worlds)], env)
    copies = Copies(env) if worlds > 1 else None
    return Lifted([env, *(copies() for _ in range(1, worlds) if copies)], copies)


def common_layout(by_agent: Mapping[str, spaces.Space]) -> tuple[tuple[int, ...], Any] | None:
    """The shape and dtype of all the spaces, if they are plain arrays that agree."""
    layouts = {(space.shape, space.dtype) for space in by_agent.values()}
    shape, dtype = layouts.pop()
    return None if layouts or shape is None else (shape, dtype)


def valid_action(space: spaces.Space, action: Any, whose: str) -> Any:
    """`action` in the form of `space`, which must contain it."""
    try:
        if isinstance(space, spaces.Box):
            action = np.array(np.broadcast_to(action, space.shape), space.dtype)
        if action in space:
            return action
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"the action {action!r} {whose} is out of range: the space is {space}")


def own_copy(arguments: Any) -> Any:
    """A deep copy, made quickly for the usual dict of whole numbers."""
    if type(arguments) is dict:
        if WHOLE_NUMBERS.issuperset(map(type, arguments.values())):
            return arguments.copy()
        return {key: it.copy() if type(it) is np.ndarray else copy.deepcopy(it) for key, it in arguments.items()}
    return copy.deepcopy(arguments)


def _reset(env: ParallelEnv, seed: int | None, options: dict[str, Any] | None) -> tuple[Any, ...]:
    return env.reset(seed=seed, options=options)


def _length(values: Any) -> int | None:
    try:
        return len(values)
    except TypeError:
        return None
