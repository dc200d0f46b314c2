"""New instances of someone else's environment, and getting rid of them."""

import copy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from pettingzoo import ParallelEnv

from rubi_envs.adapters import attributes
from rubi_envs.adapters.attributes import MISSING, Path
from rubi_envs.core.errors import InputError
from rubi_envs.runtime.global_generators import GlobalGenerators, undisturbed

Factory = Callable[[], ParallelEnv]


class Instances:
    """Makes instances of the same game as `env`, including what the user changes on it later.

    Args:
        env: The user's instance.
        factory: Makes a new one. By default, a copy of `env` as it is now.
    """

    def __init__(self, env: ParallelEnv, factory: Factory | None = None) -> None:
        self.factory = factory
        self.changes: dict[Path, Any] = {}
        self.set_by_user: list[Path] = []
        """Those of the `changes` that were made between episodes."""
        self._may_draw = True
        self._template: Any = None
        self._own_values: dict[Path, Any] = {}
        """What is not carried over while it stays the same, such as a file that only the user's instance writes."""
        if factory is None:
            with undisturbed():
                self._template = _copied(env)
            new = self.like(env)
        else:
            new = self()
            self._own_values = copy.deepcopy(attributes.differences(env, new))
        discard(new, unless=env)

    def __call__(self) -> ParallelEnv:
        if not self._may_draw:
            env = self._new()
        else:
            with undisturbed():
                before, env = GlobalGenerators.now(), self._new()
                self._may_draw = GlobalGenerators.now() != before
        attributes.write(env, self.changes)
        return env

    def like(self, env: ParallelEnv) -> ParallelEnv:
        """A new instance with whatever has been set on `env`, which all later ones have too."""
        new = self()
        self._take(attributes.differences(env, new))
        attributes.write(new, self.changes)
        return new

    def follow(self, env: ParallelEnv, control: ParallelEnv) -> None:
        """Give later instances what `env` has and `control`, which played the same episode, lacks."""
        found = attributes.differences(env, control, used=True)
        self.set_by_user = list(dict.fromkeys([*self.set_by_user, *self._take(found)]))
        # The environment itself may have moved on from a value that the user once set.
        self._take({path: attributes.read(env, path) for path in self.set_by_user})

    def copy(self) -> "Instances":
        """The same, but with changes of its own from now on."""
        other = copy.copy(self)
        other.changes = dict(self.changes)
        return other

    def for_another(self, env: ParallelEnv) -> "Instances":
        """A `copy` that is to follow `env`, which came from here."""
        other = self.copy()
        other._own_values = {path: attributes.read(env, path) for path in self._own_values}
        return other

    def _take(self, values: dict[Path, Any]) -> list[Path]:
        taken = {
            path: copy.deepcopy(value)
            for path, value in values.items()
            if value is not MISSING and not attributes.equal(value, self._own_values.get(path, MISSING))
        }
        self.changes |= taken
        return list(taken)

    def _new(self) -> ParallelEnv:
        return self.factory() if self.factory else _copied(self._template)


def _copied(env: ParallelEnv) -> ParallelEnv:
    try:
        return copy.deepcopy(env)
    except Exception as error:
        raise InputError(
            f"{type(env).__name__} cannot be copied ({type(error).__name__}: {error}); "
            "pass factory=, a function that makes a new one"
        ) from error


def unseen(env: Any) -> Any:
    """Keep an instance that the user did not ask for from opening a window."""
    if getattr(env.unwrapped, "render_mode", None) == "human":
        with suppress(AttributeError):  # It may be a property that cannot be set.
            env.unwrapped.render_mode = None
    return env


@contextmanager
def _pygame_kept_alive() -> Iterator[None]:
    """Many environments shut pygame down as they close, which would break the window and fonts of the real one."""
    pygame = sys.modules["pygame"]
    quits: dict[Any, Any] = {module: module.quit for module in (pygame, pygame.display)}
    try:
        for module in quits:
            module.quit = lambda: None
        yield
    finally:
        for module, quit in quits.items():
            module.quit = quit


def discard(*envs: Any, unless: object = None) -> None:
    """Close spare instances, but not the one given as `unless`."""
    with _pygame_kept_alive() if "pygame" in sys.modules else nullcontext():
        for env in envs:
            if env is not unless:
                env.close()
