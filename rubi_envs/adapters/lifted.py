"""Anyone's ParallelEnv as a batch."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain, repeat
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import aec_to_parallel

from rubi_envs.adapters import attributes
from rubi_envs.adapters.aec import AECAdapter
from rubi_envs.adapters.instances import Factory, Instances, discard
from rubi_envs.adapters.stacked_hooks import StackedHooks
from rubi_envs.core.agents import valid_action
from rubi_envs.core.batch import Batch, Options, Seeds, Step
from rubi_envs.core.errors import InputError, some, whole_number
from rubi_envs.core.hooks import implements
from rubi_envs.core.infos import ACTION_MASK, Infos
from rubi_envs.core.masks import find_mask, mask_size
from rubi_envs.core.twins import Twins, TwinSettings
from rubi_envs.core.values import own_copy
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import GlobalGenerators
from rubi_envs.twins.instance_twins import InstanceTwins


class Turn(NamedTuple):
    """A world's latest reset or step: its arguments and its result, and the global generators around it."""

    arguments: tuple[Any, ...]
    result: tuple[Any, ...]
    before: GlobalGenerators | None = None
    after: GlobalGenerators | None = None


NO_TURN = Turn((), ({}, {}, {}, {}, {}))


class Lifted(Batch):
    """One instance for each world. An agent that is not in its world gets zeros, and its actions are ignored.

    Args:
        envs: The instances.
        instances: What makes more of them. By default, they are copies of the first.
        stack: Whether to stack the observations if all agents have one Box or Discrete shape. Otherwise the array
            holds the environment's own objects.
    """

    reusable = False

    def __init__(self, envs: Sequence[ParallelEnv], instances: Instances | None = None, stack: bool = True) -> None:
        env = envs[0]
        if not getattr(env, "possible_agents", None):
            raise InputError(f"{type(env).__name__} must list its agents in possible_agents")
        self.envs, self.worlds = list(envs), len(envs)
        self.instances = [instances.for_another(it) for it in envs] if instances else []
        self.possible_agents = list(env.possible_agents)
        self.numbers = {agent: number for number, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: env.observation_space(agent) for agent in self.possible_agents}
        self.action_spaces = {agent: env.action_space(agent) for agent in self.possible_agents}
        self._action_ranges = tuple(np.array(list(map(_range_of, self.action_spaces.values()))).T)
        self.can_signal = getattr(env, "can_signal", True)
        self.metadata = getattr(env, "metadata", {})
        self.render_mode = getattr(env, "render_mode", None)
        if hasattr(env, "state_space"):
            self.state_space = env.state_space
        if hasattr(type(env), "reward_space"):
            self.reward_shape = env.reward_space(self.possible_agents[0]).shape
        self.acting = np.zeros((self.worlds, len(self.numbers)), bool)
        self.turns = [NO_TURN] * self.worlds
        self.new_instances = False
        self.has_masks = any(
            isinstance(space, spaces.Dict) and ACTION_MASK in space.spaces for space in self.observation_spaces.values()
        )
        self._layout = common_layout(self.observation_spaces) if stack else None
        self._seeds: list[np.random.Generator] | None = None
        self._retired: dict[int, tuple[ParallelEnv, dict[attributes.Path, Any]]] = {}

    def layers(self, world: int = 0) -> list[Any]:
        layers = [self.envs[world]]
        while inner := inner_env(layers[-1]):
            layers.append(inner)
        return layers

    def hook(self, hook: type) -> Any:
        return StackedHooks(self.envs) if implements(self.envs[0], hook) else None

    def keep_factory(self, factory: Factory | None = None) -> None:
        if not self.instances or factory not in (None, self.instances[0].factory):
            first = Instances(self.envs[0], factory)
            self.instances = [first.for_another(env) for env in self.envs]

    def make_twins(self, settings: TwinSettings) -> Twins:
        twins = InstanceTwins(self, settings)
        self.keep_factory(settings.factory)
        self.new_instances |= settings.new_instances
        # From now on every episode has a seed, so that a new instance can repeat it.
        self._seeds = self._seeds or [np.random.default_rng() for _ in self.envs]
        return twins

    def fresh(self, worlds: int) -> "Lifted":
        self.keep_factory()
        instances = self.instances[0].copy()
        envs = [instances.like(self.envs[0]), *(instances() for _ in range(1, worlds))]
        other = Lifted(envs, instances, self._layout is not None)
        other.default_action = self.default_action
        return other

    def reset_worlds(self, worlds: Array, seeds: Seeds, options: Options) -> tuple[Array, Infos]:
        for place, world in enumerate(worlds.tolist()):
            seed = None if seeds is None else seeds[place]
            if self._seeds and seed is None:
                seed = int(self._seeds[world].integers(2**31))
            elif self._seeds:
                self._seeds[world] = np.random.default_rng(seed)
            if self.new_instances and self.turns[world] is not NO_TURN:
                self._replace(world)
            self._take_turn(world, partial(_reset, self.envs[world]), seed, options)
        results = [self.turns[world].result for world in worlds]
        return self.stacked([result[0] for result in results]), self._mask_infos(results)

    def checked(self, actions: ArrayLike) -> Array:
        rows: Any = actions
        if type(rows) is np.ndarray and rows.dtype.kind == "i" and rows.shape == self.acting.shape:
            first, last = self._action_ranges
            if not np.count_nonzero((rows < first) | (rows > last)):  # Asking each space takes ten times as long.
                return np.where(self.acting, rows, np.array(None))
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
            if self.worlds > 1 and not self.acting[world].any():
                self.turns[world] = NO_TURN._replace()
                continue
            chosen = zip(self.possible_agents, actions[world].tolist(), strict=True)
            self._take_turn(world, env.step, {agent: action for agent, action in chosen if action is not None})
        results = [turn.result for turn in self.turns]
        observations, rewards, terminated, truncated, _ = zip(*results, strict=True)
        paid = [self.by_number(it, np.float64) for it in rewards]
        self.reward_shape = max(map(np.shape, paid))[1:] if self.worlds > 1 else paid[0].shape[1:]
        if self.reward_shape:
            paid = [it if it.ndim > 1 else np.zeros((len(it), *self.reward_shape)) for it in paid]
        ended, cut_off = (np.array([self.by_number(it, bool) for it in flags]) for flags in (terminated, truncated))
        self.acting &= ~(ended | cut_off)
        return Step(self.stacked(observations), np.array(paid), ended, cut_off, self._mask_infos(results))

    def infos_by_agent(self, infos: Infos, world: int) -> dict[str, dict[str, Any]]:
        added = super().infos_by_agent({key: it for key, it in infos.items() if key != ACTION_MASK}, world)
        own = self.turns[world].result[-1]
        return own | {agent: own.get(agent, {}) | info for agent, info in added.items()}

    def numbered(self, agents: Any) -> list[int]:
        """The places of `agents` in `possible_agents`."""
        try:
            return [self.numbers[agent] for agent in agents]
        except KeyError:
            unknown = [repr(agent) for agent in agents if agent not in self.numbers]
            raise InputError(f"{some(unknown)} is an unknown agent: it is not in possible_agents") from None

    def by_number(self, values: Mapping[str, Any], dtype: type[np.generic] | type[bool]) -> Array:
        """The numbers in `values`, by agent, as an array of `dtype`, with zeros for the agents that are left out."""
        if list(values) == self.possible_agents:
            array: Array = np.array(list(values.values()), dtype)
        else:
            known = [agent for agent in values if agent in self.numbers]
            given = np.array([values[agent] for agent in known], dtype)
            array = np.zeros((len(self.numbers), *given.shape[1:]), dtype)
            array[self.numbered(known)] = given
        return array[:, 0] if array.shape[1:] == (1,) else array

    def stacked(self, by_world: Sequence[Mapping[str, Any]]) -> Array:
        """Dicts of observations, one for each world in `by_world`, as an array of worlds × agents."""
        shape, dtype = self._layout or ((), object)
        observations = np.zeros((len(by_world), len(self.numbers), *shape), dtype)
        for world, seen in enumerate(by_world):
            for agent, observation in seen.items():
                if agent in self.numbers:
                    observations[world, self.numbers[agent]] = observation
        return observations

    def masks(self, results: Sequence[tuple[Any, ...]]) -> Array | None:
        """The action masks in the `results` of some instances' resets or steps, as instances × agents × flags."""
        if not self.has_masks:
            return None
        sizes = np.array([mask_size(space) for space in self.action_spaces.values()])
        masks = np.tile(np.arange(sizes.max()) < sizes[:, None], (len(results), 1, 1))
        for row, (observations, *_, infos) in enumerate(results):
            for number, (agent, space) in enumerate(self.action_spaces.items()):
                mask = find_mask(space, observations.get(agent), infos.get(agent)) if sizes[number] else None
                if mask is not None and mask.any():
                    masks[row, number, : len(mask)] = mask
        return masks

    def state(self) -> Array:
        return np.array([env.state() for env in self.envs])

    def render(self, world: int = 0) -> Any:
        return self.envs[world].render()

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _mask_infos(self, results: Sequence[tuple[Any, ...]]) -> Infos:
        if not self.has_masks:
            infos = (map(result[-1].get, self.possible_agents, repeat(())) for result in results)
            self.has_masks = ACTION_MASK in chain.from_iterable(chain.from_iterable(infos))
        masks = self.masks(results) if self.has_masks else None
        return {} if masks is None else {ACTION_MASK: masks}

    def _replace(self, world: int) -> None:
        """Put a new instance in the place of a used one, which the user may still hold and change."""
        instances = self.instances[world]
        discard(self.envs[world])
        first, before = self._retired.get(world, (self.envs[world], None))
        now = attributes.snapshot(first)
        if before is not None:
            instances.changes |= {
                path: it for path, it in now.items() if not attributes.equal(it, before.get(path, attributes.MISSING))
            }
        self._retired[world], self.envs[world] = (first, now), instances()

    def _take_turn(self, world: int, call: Callable[..., tuple[Any, ...]], *arguments: Any) -> None:
        if self._seeds:
            # An environment may change its arguments in place, and twins need them as they were.
            kept, before = tuple(map(own_copy, arguments)), GlobalGenerators.now()
            self.turns[world] = Turn(kept, call(*arguments), before, GlobalGenerators.now())
        else:
            self.turns[world] = Turn(arguments, call(*arguments))
        agents = self.envs[world].agents
        self.acting[world] = everyone = agents == self.possible_agents
        if not everyone:
            self.acting[world, self.numbered(agents)] = True


def lift(env: ParallelEnv | Factory, worlds: int = 1) -> Lifted:
    """Make a batch of anyone's environment.

    Args:
        env: A ParallelEnv, which becomes the first world while the others are copies of it; or a function that makes
            one. An AEC environment is converted, if it is parallelizable.
        worlds: How many instances step together.
    """
    worlds = whole_number("worlds", worlds, 1)
    factory = None if isinstance(env, ParallelEnv | AECEnv) else partial(_made_parallel, env)
    first = factory() if factory else parallel_env(env)
    if factory:
        return Lifted([first, *(factory() for _ in range(1, worlds))], Instances(first, factory))
    if worlds == 1:
        return Lifted([first])
    instances = Instances(first)
    return Lifted([first, *(instances() for _ in range(1, worlds))], instances)


def parallel_env(env: Any) -> ParallelEnv:
    """`env` if it is a ParallelEnv, or the parallel form of an AEC environment. Anything else is refused."""
    if isinstance(env, ParallelEnv):
        return env
    if isinstance(env, AECAdapter):
        return env.env
    if not isinstance(env, AECEnv):
        advice = "; put it in rubi_envs.FromGymnasium first" if isinstance(env, gymnasium.Env) else ""
        raise InputError(f"expected a PettingZoo environment or a batch, not {type(env).__name__}{advice}")
    if not env.metadata.get("is_parallelizable"):
        raise InputError(
            f"the agents of {env} take turns, and this needs them to act at once: "
            "an AEC environment is converted only if its metadata has is_parallelizable"
        )
    return aec_to_parallel(env)


def inner_env(env: object) -> Any:
    """The environment that `env` wraps, or None."""
    parts = (vars(env).get(name) for name in ("env", "aec_env"))
    return next((it for it in parts if hasattr(it, "step") and hasattr(it, "reset")), None)


def common_layout(by_agent: Mapping[str, spaces.Space]) -> tuple[tuple[int, ...], Any] | None:
    """The shape and dtype of all the spaces in `by_agent`, if they are plain arrays that agree."""
    layouts = {(space.shape, space.dtype) for space in by_agent.values()}
    shape, dtype = layouts.pop()
    return None if layouts or shape is None else (shape, dtype)


def _range_of(space: spaces.Space) -> tuple[int, int]:
    """The first and last action of a Discrete `space`. For any other, the range is empty."""
    return (int(space.start), int(space.start + space.n) - 1) if type(space) is spaces.Discrete else (1, 0)


def _made_parallel(factory: Callable[[], Any]) -> ParallelEnv:
    return parallel_env(factory())


def _reset(env: ParallelEnv, seed: int | None, options: Options) -> tuple[Any, ...]:
    return env.reset(seed=seed, options=options)


def _length(values: Any) -> int | None:
    try:
        return len(values)
    except TypeError:
        return None
