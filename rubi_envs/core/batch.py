"""The array core: many worlds of one task, stepped together."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rubi_envs.core.errors import InputError, NotRunning, whole_number
from rubi_envs.jit.decorators import Array

Infos = dict[str, Array]
RENDERING: dict[str, Any] = {"render_modes": ["human", "ansi", "rgb_array"], "render_fps": 4}


class Step(NamedTuple):
    """What a step returns. Every array, in the infos too, starts with the axes worlds × agents."""

    observations: Array
    rewards: Array
    terminated: Array
    truncated: Array
    infos: Infos


class Batch(ABC):
    """Worlds that share their agents and spaces.

    Users call `reset` and `step`. Faces and wrappers call `begin` and `advance`, which never start an episode unasked.
    """

    worlds: int
    possible_agents: list[str]
    observation_spaces: dict[str, spaces.Space]
    action_spaces: dict[str, spaces.Space]
    state_space: spaces.Space
    metadata: dict[str, Any]
    render_mode: str | None
    reward_shape: tuple[int, ...] = ()
    default_action: Any = None
    """What an agent does when it takes no part, if the environment itself knows."""
    acting: Array
    """Worlds × agents: who must act in the next step. No one, before the first reset or in a finished world."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, Infos]:
        """Start every world, world k with `seed + k`."""
        observations, infos = self.begin(np.arange(self.worlds), self.seeds_from(seed), options)
        return observations, {**infos, "final_obs": observations.copy()}

    def step(self, actions: ArrayLike) -> Step:
        """Play worlds × agents `actions`. A world that finishes starts again at once.

        `infos["final_obs"]` holds the observations from before any such restart.
        """
        self.require_running()
        last, rewards, terminated, truncated, infos = self.advance(self.checked(actions))
        observations = last.copy()
        finished = self.finished()
        if len(finished):
            observations[finished] = self.begin(finished, None, None)[0]
        return Step(observations, rewards, terminated, truncated, {**infos, "final_obs": last})

    def seeds_from(self, seed: int | None) -> Sequence[int] | None:
        """One seed for each world."""
        if seed is None:
            return None
        first = whole_number("seed", seed, 0)
        return range(first, first + self.worlds)

    def finished(self) -> Array:
        """The numbers of the worlds in which no one acts."""
        return np.flatnonzero(~self.acting.any(axis=1))

    def require_running(self) -> None:
        # Counting is the quicker test, and nearly always enough.
        if np.count_nonzero(self.acting) < self.acting.size and len(self.finished()):
            raise NotRunning

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    @property
    def unwrapped(self) -> "Batch":
        return self

    @abstractmethod
    def begin(self, worlds: Array, seeds: Sequence[int] | None, options: dict[str, Any] | None) -> tuple[Array, Infos]:
        """Start a new episode in the numbered `worlds`, and return their observations and infos alone."""

    @abstractmethod
    def fresh(self, worlds: int) -> "Batch":
        """Another batch of the same environment, without wrappers and not yet reset."""

    @abstractmethod
    def checked(self, actions: ArrayLike) -> Array:
        """Return `actions` as `advance` takes them, or raise an InputError that names the wrong one."""

    @abstractmethod
    def advance(self, actions: Array) -> Step:
        """Play checked `actions`. The arrays returned are the caller's own."""

    @abstractmethod
    def state(self) -> Array:
        """Each world's global state."""

    @abstractmethod
    def render(self) -> Array | str | None:
        """Show the first world, as `render_mode` says."""

    def close(self) -> None:  # noqa: B027
        """Release what the worlds hold."""


class Task(Batch):
    """A batch whose rules are ours: like agents with numbered actions, who all stay until the episode ends."""

    default_action = 0

    def __init__(
        self,
        *,
        name: str,
        worlds: int,
        agents: list[str],
        actions: int,
        observation_space: spaces.Box,
        state_space: spaces.Box,
        render_mode: str | None,
    ) -> None:
        modes = RENDERING["render_modes"]
        if render_mode is not None and render_mode not in modes:
            raise InputError(f"render_mode must be None or one of {', '.join(modes)}, not {render_mode!r}")
        self.metadata = {"name": name, "is_parallelizable": True, **copy.deepcopy(RENDERING)}
        self.render_mode = render_mode
        self.possible_agents = agents
        self.action_count = actions
        self.observation_spaces = dict.fromkeys(agents, observation_space)
        self.action_spaces = dict.fromkeys(agents, spaces.Discrete(actions))
        self.state_space = state_space
        self.allocate(worlds)

    def allocate(self, worlds: int) -> None:
        """Make the arrays that hold the worlds' state. All else about a task is shared with its fresh copies."""
        self.worlds = worlds
        self.acting = np.zeros((worlds, len(self.possible_agents)), bool)

    def fresh(self, worlds: int) -> Self:
        other = copy.copy(self)
        other.allocate(worlds)
        return other

    def finished(self) -> Array:
        return np.flatnonzero(~self.acting[:, 0])

    def checked(self, actions: ArrayLike) -> Array:
        try:
            given = np.asarray(actions)
        except ValueError:
            raise InputError(
                f"actions must have the shape worlds × agents, {self.acting.shape}, not ragged rows"
            ) from None
        if given.shape != self.acting.shape:
            raise InputError(f"actions must have the shape worlds × agents, {self.acting.shape}, not {given.shape}")
        if given.dtype.kind not in "iu":
            raise InputError(f"actions must be integers from 0 to {self.action_count - 1}, not {given.dtype}")
        # A copy, so that the caller cannot change what was checked. Unsigned, a negative action is a huge one.
        whole = np.array(given, np.int64, order="C")
        unsigned = whole.view(np.uint64)
        if unsigned.max() >= self.action_count:
            world, agent = np.argwhere(unsigned >= self.action_count)[0]
            raise self.invalid_action(given[world, agent].item(), agent, world)
        return whole

    def invalid_action(self, action: object, agent: int, world: int = 0) -> InputError:
        where = f" in world {world}" if self.worlds > 1 else ""
        return InputError(
            f"the action {action!r} of {self.possible_agents[agent]}{where} is out of range: "
            f"actions are integers from 0 to {self.action_count - 1}"
        )

    def render(self) -> Array | str | None:
        if self.render_mode == "rgb_array":
            return self.picture()
        if self.render_mode == "ansi":
            return self.text()
        if self.render_mode == "human":
            print(self.text())
        return None

    @abstractmethod
    def text(self) -> str:
        """The first world in characters."""

    @abstractmethod
    def picture(self) -> Array:
        """The first world as height × width × 3 bytes."""
