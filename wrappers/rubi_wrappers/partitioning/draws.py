"""Telling whether a twin has drawn other random numbers than the real world."""

import random
from collections import deque
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_wrappers.twins.replayed import Twin

MOST_OBJECTS = 5_000
NOT_SEARCHED = (int, float, str, bytes, np.ndarray, np.generic, type, ModuleType, FunctionType, spaces.Space)


def generators_in(env: object) -> list[Any]:
    """The random generators that an environment holds, nearest first. One in compiled code is not seen."""
    found, pending = [], deque([env])
    seen: set[int] = set()
    while pending and len(seen) < MOST_OBJECTS:
        thing = pending.popleft()
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        if isinstance(thing, np.random.Generator | np.random.RandomState | random.Random):
            found.append(thing)
            continue
        parts = (
            thing
            if isinstance(thing, list | tuple)
            else (thing if isinstance(thing, dict) else getattr(thing, "__dict__", {})).values()
        )
        pending.extend(part for part in parts if part is not None and not isinstance(part, NOT_SEARCHED))
    return found


class Draws:
    """Watches one episode of one world's twins, the control last. A twin stays `shifted` once it has been."""

    def __init__(self, twins: list[Twin]) -> None:
        self._twins = twins
        self._generators = [generators_in(twin.env) for twin in twins]
        self._running = [True] * len(twins)
        self.shifted = np.zeros(len(twins) - 1, bool)

    def update(self) -> None:
        control = self._state(-1)
        for number, twin in enumerate(self._twins[:-1]):
            if self._running[number] and not self.shifted[number]:
                self.shifted[number] = self._state(number) != control
                self._running[number] = bool(twin.env.agents)

    def _state(self, number: int) -> list[object]:
        return [self._twins[number].generators, *map(_position, self._generators[number])]


def _position(generator: Any) -> object:
    if isinstance(generator, random.Random):
        return None if isinstance(generator, random.SystemRandom) else generator.getstate()
    state: Any = (
        generator.bit_generator.state if isinstance(generator, np.random.Generator) else generator.get_state(False)
    )
    return [np.asarray(part).tolist() for part in state.pop("state").values()], state
