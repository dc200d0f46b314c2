"""Anyone's ParallelEnv as a batch."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pettingzoo import AECEnv, ParallelEnv

from rubi_envs.adapters import attributes
from rubi_envs.adapters.agent_arrays import AgentArrays
from rubi_envs.adapters.instances import Factory, Instances, discard
from rubi_envs.adapters.stacked_hooks import StackedHooks
from rubi_envs.adapters.unwrapping import inner_env, parallel_env
from rubi_envs.core.batch import Batch, Options, Seeds, Step
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.core.hooks import implements
from rubi_envs.core.infos import ACTION_MASK, Infos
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
        self.observation_spaces = {agent: env.observation_space(agent) for agent in self.possible_agents}
        self.action_spaces = {agent: env.action_space(agent) for agent in self.possible_agents}
        self.arrays = AgentArrays(self.observation_spaces, self.action_spaces, stack)
        self.can_signal = getattr(env, "can_signal", True)
        self.metadata = getattr(env, "metadata", {})
        self.render_mode = getattr(env, "render_mode", None)
        if hasattr(env, "state_space"):
            self.state_space = env.state_space
        if hasattr(type(env), "reward_space"):
            self.reward_shape = env.reward_space(self.possible_agents[0]).shape
        self.acting = np.zeros((self.worlds, len(self.possible_agents)), bool)
        self.turns = [NO_TURN] * self.worlds
        self.new_instances = False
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
        other = Lifted(envs, instances, self.arrays.layout is not None)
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
        return self.arrays.stacked([result[0] for result in results]), self.arrays.mask_infos(results)

    def checked(self, actions: ArrayLike) -> Array:
        return self.arrays.checked(actions, self.acting)

    def advance(self, actions: Array) -> Step:
        for world, env in enumerate(self.envs):
            if self.worlds > 1 and not self.acting[world].any():
                self.turns[world] = NO_TURN._replace()
                continue
            chosen = zip(self.possible_agents, actions[world].tolist(), strict=True)
            self._take_turn(world, env.step, {agent: action for agent, action in chosen if action is not None})
        results = [turn.result for turn in self.turns]
        observations, rewards, terminated, truncated, _ = zip(*results, strict=True)
        paid = [self.arrays.by_number(it, np.float64) for it in rewards]
        self.reward_shape = max(map(np.shape, paid))[1:] if self.worlds > 1 else paid[0].shape[1:]
        if self.reward_shape:
            paid = [it if it.ndim > 1 else np.zeros((len(it), *self.reward_shape)) for it in paid]
        ended, cut_off = (
            np.array([self.arrays.by_number(it, bool) for it in flags]) for flags in (terminated, truncated)
        )
        self.acting &= ~(ended | cut_off)
        return Step(self.arrays.stacked(observations), np.array(paid), ended, cut_off, self.arrays.mask_infos(results))

    def infos_by_agent(self, infos: Infos, world: int) -> dict[str, dict[str, Any]]:
        added = super().infos_by_agent({key: it for key, it in infos.items() if key != ACTION_MASK}, world)
        own = self.turns[world].result[-1]
        return own | {agent: own.get(agent, {}) | info for agent, info in added.items()}

    def state(self) -> Array:
        return np.array([env.state() for env in self.envs])

    def render(self, world: int = 0) -> Any:
        return self.envs[world].render()

    def close(self) -> None:
        for env in self.envs:
            env.close()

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
            self.acting[world, self.arrays.numbered(agents)] = True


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


def _made_parallel(factory: Callable[[], Any]) -> ParallelEnv:
    return parallel_env(factory())


def _reset(env: ParallelEnv, seed: int | None, options: Options) -> tuple[Any, ...]:
    return env.reset(seed=seed, options=options)
