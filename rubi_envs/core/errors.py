"""The error that bad input raises, and the checks of plain arguments."""

import math
from collections.abc import Collection
from itertools import islice
from numbers import Integral, Real


class InputError(ValueError):
    """A file, argument or action that cannot be used. The message is one line and names the cause."""


class NotRunning(RuntimeError):
    """A step was asked for outside an episode."""

    def __str__(self) -> str:
        return "step() was called before reset() or after the end of the episode: call reset() first"


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """Return `value` as an int, or refuse it."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    allowed = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
    raise InputError(f"{name} must be a whole number {allowed}, not {value!r}")


def real_number(name: str, value: object, least: float, most: float = math.inf) -> float:
    """Return `value` as a finite float, or refuse it."""
    if isinstance(value, Real) and math.isfinite(value) and least <= float(value) <= most:
        return float(value)
    allowed = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
    raise InputError(f"{name} must be a finite number {allowed}, not {value!r}")


def some(names: Collection[object], most: int = 5) -> str:
    """The first few of `names`, for a message that must stay one line."""
    listed = ", ".join(map(str, islice(names, most)))
    return listed if len(names) <= most else f"{listed} and {len(names) - most:,} more"
