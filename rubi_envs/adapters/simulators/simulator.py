"""What a batch and its twins need from another library's simulator."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces

from rubi_envs.adapters.simulators.columns import Columns, mapped, picked, where
from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import ACTION_MASK, Infos
from rubi_envs.core.masks import mask_size
from rubi_envs.jit.decorators import Array


class View(NamedTuple):
    """What the agents go by: their observations, and any action masks as worlds × agents × flags."""

    observations: Columns
    masks: Array | None


class Outcome(NamedTuple):
    """Of a step: the rewards as worlds × agents, and by world whether it came to its own end or to a time limit."""

    rewards: Array
    terminated: Array
    truncated: Array


class Simulator(ABC):
    """Many worlds that step in one call. All the agents of a world stay until it ends.

    A finished world is still stepped with the others, but it pays nothing, and its results mean nothing.

    Attributes:
        env: The library's own object.
        name: The scenario's.
        time_limit: About how many steps an episode takes at most, if that is known.
        running: By world, whether it is in an episode.
        view: The latest.
    """

    env: Any
    name: str
    time_limit: int | None
    observation_spaces: dict[str, spaces.Space]
    action_spaces: dict[str, spaces.Space]
    running: Array
    view: View
    reusable = True
    """False if a world may keep something through a reset."""

    @property
    def worlds(self) -> int:
        return len(self.running)

    @cached_property
    def spare(self) -> Self:
        """Another simulator, of another size, for `gather` to fill."""
        return self._make_spare()

    def reset(self, worlds: Array, seeds: Array) -> None:
        """Start a new episode in the numbered `worlds`, each with its entry in `seeds`."""
        self._start(worlds, self._reset(worlds, seeds))

    def reset_as(self, other: Self, worlds: Array, seeds: Array) -> None:
        """Start `worlds` exactly as `other`, which is of the same size and has just been reset with those `seeds`."""
        self._reset_as(other, worlds, seeds)
        self._start(worlds, other.view)

    def gather(self, sources: Sequence[Self], slots: Array) -> bool:
        """Make each world a copy of the one that its row of `slots` names, by the number of a source and a world there.

        Returns False if the scenario's state cannot be moved.
        """
        observations, masks = zip(*(source.view for source in sources), strict=True)
        pick = partial(picked, slots)
        self.view = View(mapped(pick, *observations), None if masks[0] is None else pick(*masks))
        return self._gather(sources, slots)

    def step(self, actions: Columns) -> Outcome:
        """Play `actions` in every world."""
        self.view, (rewards, terminated, truncated) = self._step(actions)
        running = self.running
        self.running = running > (terminated | truncated)
        rewards = rewards if running.all() else where(running, rewards, 0)
        return Outcome(rewards, running & terminated, running & (truncated > terminated))

    @contextmanager
    def rewinding(self) -> Iterator[None]:
        """Whatever is played inside, the worlds are afterwards as they were before."""
        before = dict(vars(self))
        try:
            with self._rewinding_env():
                yield
        finally:
            vars(self).update(before)

    def masks_from(self, found: Sequence[Any]) -> Array | None:
        """Worlds × agents × flags, from each agent's mask or None. An agent with no legal action may take any."""
        if all(mask is None for mask in found):
            return None
        choices = list(self.action_spaces.values())
        if not all(isinstance(space, spaces.Discrete) for space in choices):
            raise InputError("a vectorised simulator can have action masks only if all actions are Discrete")
        sizes = np.array([mask_size(space) for space in choices])
        own = np.arange(sizes.max()) < sizes[:, None]
        masks = np.zeros((self.worlds, *own.shape), bool)
        for agent, mask in enumerate(found):
            if mask is not None:
                if mask.shape[1:] != (sizes[agent],):
                    raise InputError(f"an action_mask of the shape {mask.shape[1:]} does not fit {choices[agent]}")
                masks[:, agent, : sizes[agent]] = mask
        return masks | (own & ~masks.any(axis=2, keepdims=True))

    def twin(self) -> Self:
        """Another of the same size, which the user will never touch."""
        return self.another(self.worlds)

    def hand_on_changes(self, others: Sequence[Self]) -> None:  # noqa: B027
        """Set on the environments of `others` what the user has set on this one."""

    def draws(self) -> Any:
        """Where the random streams stand, for `same` to compare; None if what happens cannot shift them."""
        return None

    @abstractmethod
    def another(self, worlds: int) -> Self:
        """The same scenario in so many `worlds`, not yet reset."""

    @abstractmethod
    def infos(self) -> Infos:
        """What the environment told in the latest reset or step, as arrays of worlds × agents."""

    def _start(self, worlds: Array, view: View) -> None:
        starting = np.zeros_like(self.running)
        starting[worlds] = True
        if (self.running > starting).any():  # The other worlds keep what they saw, noise included.
            masks = None if view.masks is None else where(starting, view.masks, self.view.masks)
            view = View(mapped(partial(where, starting), view.observations, self.view.observations), masks)
        self.view, self.running = view, self.running | starting

    @abstractmethod
    def _reset(self, worlds: Array, seeds: Array) -> View:
        """Reset those worlds. The view is of all, but only theirs is used."""

    @abstractmethod
    def _reset_as(self, other: Self, worlds: Array, seeds: Array) -> None:
        """The part of `reset_as` that is the library's."""

    @abstractmethod
    def _gather(self, sources: Sequence[Self], slots: Array) -> bool:
        """The part of `gather` that is the library's."""

    @abstractmethod
    def _make_spare(self) -> Self:
        """Make `spare`."""

    @abstractmethod
    def _step(self, actions: Columns) -> tuple[View, Outcome]:
        """Step all worlds. The arrays returned must never change afterwards."""

    @abstractmethod
    def _rewinding_env(self) -> AbstractContextManager[None]:
        """Put back afterwards whatever a step changes in place."""


def mask_in(*holders: Any) -> Any:
    """The `action_mask` in one agent's observations or infos, or None."""
    return next((it[ACTION_MASK] for it in holders if isinstance(it, Mapping) and ACTION_MASK in it), None)
