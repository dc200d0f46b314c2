"""Finding out whether a step changed the environment, and who did it."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from rubi_envs.core.batch import Batch, Step
from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import CAUSED_CHANGE
from rubi_envs.core.values import own_copy
from rubi_envs.jit.decorators import Array

Detector = Callable[[dict[str, Any], dict[str, Any], dict[str, Any]], bool | Iterable[str] | None]
"""From the observations before a step, those after it and its infos, to the agents who caused a change, or True."""


class Changes:
    """Asks `detect` if there is one, and otherwise reads the infos."""

    def __init__(self, base: Batch, detect: Detector | None, needs_causes: bool) -> None:
        self._base, self._detect, self._needs_causes = base, detect, needs_causes
        self._before: list[dict[str, Any]] = [{}] * base.worlds

    def begin(self, worlds: Array, observations: Array) -> None:
        if self._detect:
            for world, seen in zip(worlds, observations, strict=True):
                self._before[world] = self._by_agent(seen, self._base.acting[world])

    def read(self, step: Step, acted: Array) -> tuple[Array, Array]:
        """By world, whether there was a change, apart from any that has a cause; and by world and agent, the causes."""
        changed = np.zeros(len(acted), bool)
        if not self._detect:
            caused = step.infos[CAUSED_CHANGE] if CAUSED_CHANGE in step.infos else np.zeros(acted.shape, np.int64)
            whole = np.ascontiguousarray(caused if caused.dtype == np.int64 else caused != 0, np.int64)
            return changed, whole.reshape(acted.shape)
        caused = np.zeros(acted.shape, np.int64)
        for world, present in enumerate(acted):
            after = self._by_agent(step.observations[world], present)
            found = self._detect(self._before[world], after, self._base.infos_by_agent(step.infos, world))
            self._before[world] = after
            if isinstance(found, Iterable):
                names = [found] if isinstance(found, str) else list(found)
                if not set(names) <= self._base.action_spaces.keys():
                    raise InputError(f"detect_change must return True, False or agents' names, not {found!r}")
                caused[world] = [agent in names for agent in self._base.possible_agents]
            elif found and self._needs_causes:
                raise InputError("for the designer's rule, detect_change must return who caused the change, not True")
            else:
                changed[world] = bool(found)
        return changed, caused

    def _by_agent(self, observations: Array, present: Array) -> dict[str, Any]:
        return own_copy({self._base.possible_agents[agent]: observations[agent] for agent in np.flatnonzero(present)})
