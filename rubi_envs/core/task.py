"""The base class of tasks: rules written once, over arrays of worlds × agents."""

import copy
import inspect
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rubi_envs.core.batch import Batch, Options, Seeds, Step
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.core.hooks import implements
from rubi_envs.core.infos import CAUSED_CHANGE, Infos
from rubi_envs.core.twins import Twins, TwinSettings
from rubi_envs.jit.decorators import Array
from rubi_envs.jit.executor import Executor
from rubi_envs.jit.rng import fill_uniform, seed_episodes
from rubi_envs.twins.task_twins import TaskTwins

RENDER_MODES = ("human", "ansi", "rgb_array")
RENDER_FPS = 4
MAX_OBSERVED = 2**29
"""The most numbers that all the agents of a batch may observe in one step."""


class Task(Batch):
    """A batch of like agents with numbered actions, who all stay until the episode ends.

    A subclass takes `worlds` as an argument, and writes `allocate`, `begin`, `advance` and `state`. If it is random,
    it draws from `random`, or from the seeds that `begin` is given. Action 0 means doing nothing.

    Args:
        name: The name in `metadata`.
        worlds: How many worlds step together.
        agents: The agents' names, as `<kind>_<index>`.
        actions: How many actions each agent has.
        observation_space: What one agent sees, as flat float32.
        state_space: What `state` gives for one world.
        render_mode: None, "human", "ansi" or "rgb_array".
    """

    default_action = 0
    deterministic: bool = False
    """True if nothing is random. Worlds then get no seeds, and twins no control."""
    idling_pays: bool = True
    """False if a world in which everyone does nothing pays 0, so that a twin need not play on after the real end."""
    draws_by_world: bool = False
    """True if each world draws from its own seed alone, as it does with `random`, so twins can start in one call."""
    fixed_arguments: ClassVar[bool] = False
    """True if setting a constructor's argument later is refused, unless it is a property with a setter.

    PettingZoo's own tests set `max_cycles`, so that one needs a setter.
    """
    changed_arguments: Mapping[str, Any] = {}
    """With `fixed_arguments`, those that were set later. Each change makes a new dict, which twins notice."""
    argument_names: ClassVar[frozenset[str]] = frozenset()
    devices: ClassVar[tuple[str, ...]] = ()
    """Where its rules run through `executor`. With "cpu" it takes `threads=`, and with "cuda" a GPU."""

    def __init_subclass__(cls) -> None:
        cls.argument_names = frozenset(inspect.signature(cls.__init__).parameters) - {"self", "worlds", "render_mode"}

    def __init__(
        self,
        *,
        name: str,
        worlds: int,
        agents: list[str],
        actions: int,
        observation_space: spaces.Box,
        state_space: spaces.Box,
        render_mode: str | None = None,
    ) -> None:
        if render_mode is not None and render_mode not in RENDER_MODES:
            raise InputError(f"render_mode must be None or one of {', '.join(RENDER_MODES)}, not {render_mode!r}")
        worlds = whole_number("worlds", worlds, 1)
        check_observed(worlds, len(agents), int(np.prod(observation_space.shape)))
        self.metadata = {"name": name, "is_parallelizable": True, **render_metadata()}
        self.render_mode = render_mode
        self.possible_agents = agents
        self.action_count = actions
        self.observation_spaces = dict.fromkeys(agents, observation_space)
        self.action_spaces = dict.fromkeys(agents, spaces.Discrete(actions))
        self.state_space = state_space
        self.executor = Executor()
        self.allocate(worlds)

    def __setattr__(self, name: str, value: Any) -> None:
        is_change = self.fixed_arguments and name in self.argument_names and hasattr(self, "acting")
        if is_change and not isinstance(getattr(type(self), name, None), property):
            raise AttributeError(f"{name} is fixed when the environment is made: make another, with {name}=")
        super().__setattr__(name, value)
        if is_change:
            self.changed_arguments = {**self.changed_arguments, name: value}

    def allocate(self, worlds: int) -> None:
        """Make the arrays that hold the state of `worlds` worlds. Call this method of the base class first.

        Everything else about a task is shared with its fresh copies, such as its twins.
        """
        self.worlds = worlds
        self.executor = executor = self.executor.another(worlds, len(self.possible_agents))
        self.acting = executor.zeros((worlds, len(self.possible_agents)), bool)
        if not self.deterministic:
            self._seed_streams = executor.put(np.random.SeedSequence().generate_state(worlds, np.uint64))
            self.episode_seeds = executor.put(np.zeros(worlds, np.uint64))
            self.rng_states = executor.put(np.zeros(worlds, np.uint64))
            """Each world's random stream, which its episode's seed starts. Compiled code gives it to `uniform`."""

    @abstractmethod
    def begin(self, worlds: Array, seeds: Seeds, options: Options) -> tuple[Array, Infos]:
        """Set up a new episode in some worlds, set their rows of `acting`, and return their observations and infos.

        Args:
            worlds: The worlds' numbers.
            seeds: One for each of them. A `deterministic` task may get None.
            options: What `reset` was given.
        """

    def reset_worlds(self, worlds: Array, seeds: Seeds, options: Options) -> tuple[Array, Infos]:
        if not self.deterministic:
            self.seed_episodes(self.executor.numbers(worlds), seeds)
            seeds = self.episode_seeds[worlds].tolist()
        return self.begin(worlds, seeds, options)

    def seed_episodes(self, worlds: Array, seeds: Seeds) -> None:
        """Give the next episode in each of `worlds` a seed of its own, which is what lets a twin repeat it."""
        given = np.array([seed % 2**64 for seed in seeds] if seeds is not None else [], np.uint64)
        state = self._seed_streams, self.episode_seeds, self.rng_states
        self.executor.run(seed_episodes, len(worlds), worlds, self.executor.put(given), *state)

    def random(self, shape: int | Sequence[int] = (), worlds: Array | None = None) -> Array:
        """Uniform numbers from 0 up to 1, as worlds × `shape`. Each world draws from its own stream.

        Args:
            shape: What to draw for one world.
            worlds: The worlds' numbers; by default, all.
        """
        self.draws_by_world = True
        worlds = np.arange(self.worlds) if worlds is None else np.asarray(worlds, np.intp)
        draws = np.empty((len(worlds), *np.atleast_1d(np.array(shape, int))))
        fill_uniform(self.rng_states, worlds, draws.reshape(len(worlds), int(np.prod(shape))))
        return draws

    def end_step(
        self,
        observations: Array,
        rewards: ArrayLike,
        terminated: ArrayLike = False,
        truncated: ArrayLike = False,
        infos: Infos | None = None,
    ) -> Step:
        """The end of `advance`: update `acting`, pay nothing in worlds that had finished, and pack the result.

        Args:
            observations: Worlds × agents × numbers.
            rewards: Worlds × agents.
            terminated: By world, whether the episode has come to its own end.
            truncated: By world, whether a time limit has cut it off.
            infos: Arrays of worlds × agents.
        """
        paid = np.where(self.acting, np.asarray(rewards, np.float64), 0.0)
        ended, cut_off = (self.acting & np.asarray(it, bool).reshape(-1, 1) for it in (terminated, truncated))
        self.acting &= ~(ended | cut_off)
        return Step(np.array(observations, np.float32), paid, ended, cut_off & ~ended, infos or {})

    def fresh(self, worlds: int) -> Self:
        other = copy.copy(self)
        other.observation_spaces = dict(self.observation_spaces)
        other.allocate(worlds)
        return other

    def moved_to(self, executor: Executor, worlds: int) -> Self:
        """Like `fresh(worlds)`, on the threads or the device of `executor`."""
        worlds, agents = whole_number("worlds", worlds, 1), self.possible_agents
        check_observed(worlds, len(agents), spaces.flatdim(self.observation_spaces[agents[0]]))
        other = copy.copy(self)
        other.executor = executor
        return other.fresh(worlds)

    def finished(self) -> Array:
        return np.flatnonzero(~self.executor.on_host(self.acting[:, 0]))

    def hook(self, hook: type) -> Any:
        return self if implements(self, hook) else None

    def make_twins(self, settings: TwinSettings) -> Twins:
        return TaskTwins(self, settings)

    @property
    def reports_changes(self) -> bool:  # type: ignore[override]
        return CAUSED_CHANGE in self.fresh(1).reset(0)[1]

    def checked(self, actions: ArrayLike) -> Array:
        shape = tuple(self.acting.shape)
        try:
            given = self.executor.as_array(actions)
        except ValueError:
            raise InputError(f"actions must have the shape worlds × agents, {shape}, not ragged rows") from None
        if given.shape != shape:
            raise InputError(f"actions must have the shape worlds × agents, {shape}, not {tuple(given.shape)}")
        if not self.executor.is_whole(given):
            raise InputError(f"actions must be integers from 0 to {self.action_count - 1}, not {given.dtype}")
        whole = self.executor.copy_below(given, self.action_count)  # So that the caller cannot change what was checked.
        if whole is None:
            given = self.executor.on_host(given)
            world, agent = np.argwhere((given < 0) | (given >= self.action_count))[0]
            raise self.invalid_action(given[world, agent].item(), agent, world)
        return whole

    def invalid_action(self, action: object, agent: int, world: int = 0) -> InputError:
        """The error for an `action` that is out of range, from the agent and in the world with these numbers."""
        where = f" in world {world}" if self.worlds > 1 else ""
        return InputError(
            f"the action {action!r} of {self.possible_agents[agent]}{where} is out of range: "
            f"actions are integers from 0 to {self.action_count - 1}"
        )

    def render(self, world: int = 0) -> Array | str | None:
        if self.render_mode == "rgb_array":
            return self.picture(world)
        if self.render_mode == "ansi":
            return self.text(world)
        if self.render_mode == "human":
            print(self.text(world))
        return None

    def text(self, world: int = 0) -> str:
        """One `world` in characters. By default, its state."""
        return np.array2string(self.state()[world], precision=2)

    def picture(self, world: int = 0) -> Array:
        """One `world` as height × width × 3 bytes. By default, a bar for each number of its state."""
        state = np.abs(self.state()[world].ravel()[:512])
        bars = np.linspace(1.1, 0, 96)[:, None] <= state / max(state.max(), 1)
        return np.where(bars.repeat(512 // len(state), 1)[..., None], (34, 116, 217), 238).astype(np.uint8)


def render_metadata() -> dict[str, Any]:
    """The entries on rendering for a `metadata` dict. They are new each time, since other libraries write to them."""
    return {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}


def check_observed(worlds: int, agents: int, numbers: int) -> None:
    """Refuse a batch of `worlds` in each of which `agents` would see `numbers` each, if that is past the limit."""
    if worlds * agents * numbers > MAX_OBSERVED:
        raise InputError(
            f"{worlds:,} worlds × {agents:,} agents × {numbers:,} numbers observed "
            f"are more than the limit of {MAX_OBSERVED:,}"
        )
