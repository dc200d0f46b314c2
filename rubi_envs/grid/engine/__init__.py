"""The rules of all grid tasks. docs/grid-tasks.md states them in words."""

from rubi_envs.grid.engine.records import (
    AGENT,
    CELL,
    DOWN,
    LEFT,
    LOADS,
    MOVES,
    NO_ONE,
    NOWHERE,
    OPPOSITE,
    PASS,
    RIGHT,
    STAY,
    UP,
    WORLD,
    Record,
    copy_world,
    state_code,
)
from rubi_envs.grid.engine.rules import play, running

__all__ = [
    "AGENT",
    "CELL",
    "DOWN",
    "LEFT",
    "LOADS",
    "MOVES",
    "NOWHERE",
    "NO_ONE",
    "OPPOSITE",
    "PASS",
    "RIGHT",
    "STAY",
    "UP",
    "WORLD",
    "Record",
    "copy_world",
    "play",
    "running",
    "state_code",
]
