"""The array core: many worlds of one environment, stepped together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rubi_envs.core.errors import InputError, NotRunning, whole_number
from rubi_envs.core.infos import ACTION_MASK, FINAL_OBS, FINAL_STATE, Infos
from rubi_envs.core.shortcuts import STEPS, has_shortcut
from rubi_envs.jit.decorators import Array
from rubi_envs.jit.executor import Executor

if TYPE_CHECKING:
    from rubi_envs.core.twins import Twins, TwinSettings

MAX_EPISODE_STEPS = 100_000
"""Where we play an episode to its end ourselves, one that is still running after this many steps is refused."""
Seeds = Sequence[int] | None
Options = dict[str, Any] | None


class Step(NamedTuple):
    """What a step returns. Every array, in the infos too, starts with the axes worlds × agents."""

    observations: Array
    rewards: Array
    terminated: Array
    truncated: Array
    infos: Infos


class Batch(ABC):
    """Worlds that share their agents and spaces, and step together as arrays of worlds × agents.

    Users call `reset` and `step`. Adapters and wrappers call `reset_worlds`, `checked` and `advance`, which never
    start an episode unasked.
    """

    worlds: int
    possible_agents: list[str]
    observation_spaces: dict[str, spaces.Space]
    action_spaces: dict[str, spaces.Space]
    state_space: spaces.Space
    metadata: dict[str, Any]
    render_mode: str | None
    acting: Array
    """Worlds × agents: who must act in the next step. No one, before the first reset or in a finished world."""
    reward_shape: tuple[int, ...] = ()
    default_action: Any = None
    """What an agent does when it takes no part, if the environment itself knows."""
    can_signal: bool = True
    """False if no agent helps by what it shows its teammates, so that twins need no policy."""
    reports_changes: bool = False
    """Whether the info `caused_change` tells of every change to the environment."""
    keeps_final_state: bool = False
    """Whether `reset` and `step` add `infos["final_state"]`, which has one row for each world."""
    reusable: bool = True
    """False if a world may keep something through a reset."""

    @cached_property
    def executor(self) -> Executor:
        """What runs this batch's kernels and makes its arrays. By default, one thread of the CPU."""
        return Executor().another(self.worlds, len(self.possible_agents))

    @property
    def steps_by_agent(self) -> bool:
        """Whether `advance_by_agent(actions: bytes)` takes a lone world straight to PettingZoo's dicts."""
        return has_shortcut(type(self), STEPS)

    def reset(self, seed: int | None = None, options: Options = None) -> tuple[Array, Infos]:
        """Start a new episode in every world, and return the observations and infos.

        Args:
            seed: World k gets `seed + k`. With None, each world goes on from its last seed.
            options: Handed on to the environment.
        """
        observations, infos = self.reset_worlds(np.arange(self.worlds), self.seeds_from(seed), options)
        final = {FINAL_STATE: self.state()} if self.keeps_final_state else {}
        return observations, {**infos, FINAL_OBS: self.executor.copy(observations), **final}

    def step(self, actions: ArrayLike) -> Step:
        """Play one step in every world. A world that finishes starts again at once.

        `infos["final_obs"]` holds the observations from before any such restart. Action masks are for the next step,
        so they are those from after it.

        Args:
            actions: Worlds × agents.
        """
        self.require_running()
        last, rewards, terminated, truncated, infos = self.advance(self.checked(actions))
        infos = {**infos, FINAL_OBS: last}
        if self.keeps_final_state:
            infos[FINAL_STATE] = self.state()
        observations = self.executor.copy(last)
        self.restart_finished(observations, infos)
        return Step(observations, rewards, terminated, truncated, infos)

    def restart_finished(self, observations: Array, infos: Infos) -> None:
        """Start a new episode in each finished world, and put its first `observations` and masks in their rows."""
        finished = self.finished()
        if len(finished):
            observations[finished], first_infos = self.reset_worlds(finished, None, None)
            if ACTION_MASK in first_infos:
                infos[ACTION_MASK][finished] = first_infos[ACTION_MASK]

    def seeds_from(self, seed: int | None) -> Seeds:
        """One seed for each world, counting up from `seed`."""
        if seed is None:
            return None
        first = whole_number("seed", seed, 0)
        return range(first, first + self.worlds)

    def finished(self) -> Array:
        """The numbers of the worlds in which no one acts."""
        return np.flatnonzero(~self.acting.any(axis=1))

    def require_running(self) -> None:
        """Raise a RuntimeError unless every world is in an episode."""
        # Counting is the quicker test, and nearly always enough.
        if np.count_nonzero(self.acting) < self.acting.size and len(self.finished()):
            raise NotRunning

    def require_cpu(self, user: str) -> None:
        """Refuse this batch if it is on a GPU. `user` names what cannot take it."""
        if not self.executor.on_cpu:
            raise InputError(f"{user} needs a batch on the CPU, and this one is on {self.executor.device}")

    def observation_space(self, agent: str) -> spaces.Space:
        """The space of what `agent` sees in one world."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        """The space of what `agent` does in one world."""
        return self.action_spaces[agent]

    @property
    def unwrapped(self) -> "Batch":
        """The batch without its wrappers."""
        return self

    def layers(self, world: int = 0) -> list[Any]:
        """The objects that make up `world`, from the outermost wrapper to the environment itself."""
        return [self]

    def get_wrapper_attr(self, name: str, world: int = 0) -> Any:
        """Read the attribute `name` from the outermost layer of `world` that has it."""
        return getattr(self.owner_of(name, world), name)

    def set_wrapper_attr(self, name: str, value: Any, world: int = 0) -> None:
        """Set `name` to `value` where `get_wrapper_attr` reads it in `world`. A task's worlds share attributes."""
        setattr(self.owner_of(name, world), name, value)

    def owner_of(self, name: str, world: int = 0) -> Any:
        """The outermost layer of `world` that has the attribute `name`, or else the innermost."""
        layers = self.layers(world)
        owners = (it for it in layers if name in getattr(it, "__dict__", ()) or hasattr(type(it), name))
        return next(owners, layers[-1])

    def infos_by_agent(self, infos: Infos, world: int) -> dict[str, dict[str, Any]]:
        """One `world` of the latest `infos` as PettingZoo has them, with any that the environment itself gave."""
        agents = enumerate(self.possible_agents)
        return {agent: {key: values[world, number] for key, values in infos.items()} for number, agent in agents}

    def hook(self, hook: type) -> Any:
        """What answers `hook`, a Protocol from `rubi_envs.core.hooks`, for all worlds at once; or None.

        Wrappers ask before the first reset.
        """
        return None

    def keep_factory(self, factory: Any = None) -> None:  # noqa: B027
        """Be ready to make `fresh` batches later, with `factory` if the environment is someone else's."""

    def resized(self, worlds: int) -> "Batch":
        """Another batch of `worlds` worlds, with the same wrappers, and not yet reset."""
        return self.fresh(worlds)

    @abstractmethod
    def fresh(self, worlds: int) -> "Batch":
        """Another batch of `worlds` worlds, without wrappers, and not yet reset."""

    @abstractmethod
    def make_twins(self, settings: "TwinSettings") -> "Twins":
        """Twins of every world, as `settings` describe them."""

    @abstractmethod
    def reset_worlds(self, worlds: Array, seeds: Seeds, options: Options) -> tuple[Array, Infos]:
        """Start a new episode in some worlds, and return their observations and infos alone.

        Args:
            worlds: The worlds' numbers.
            seeds: One for each of them, or None to go on from their last seeds.
            options: Handed on to the environment.
        """

    @abstractmethod
    def checked(self, actions: ArrayLike) -> Array:
        """Return `actions` as `advance` takes them, or raise an InputError that names the wrong one."""

    @abstractmethod
    def advance(self, actions: Array) -> Step:
        """Play checked `actions`, and leave finished worlds as they are. The arrays returned are the caller's own."""

    @abstractmethod
    def state(self) -> Array:
        """Each world's global state."""

    @abstractmethod
    def render(self, world: int = 0) -> Array | str | None:
        """Show one `world`, as `render_mode` says."""

    def close(self) -> None:  # noqa: B027
        """Release what the worlds hold."""
