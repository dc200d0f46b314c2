"""Spreading work over processes."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from rubi_envs.core.errors import whole_number

Result = TypeVar("Result")


def map_in_processes(function: Callable[..., Result], calls: Iterable[tuple[Any, ...]], jobs: int) -> Iterator[Result]:
    """The results of calling `function` with each tuple of arguments, in order, from `jobs` processes."""
    if whole_number("jobs", jobs, 1) == 1:
        return (function(*arguments) for arguments in calls)
    from joblib import Parallel, delayed

    # Memory-mapped arguments would be read-only, which is another type to compiled code.
    return Parallel(jobs, return_as="generator", max_nbytes=None)(delayed(function)(*arguments) for arguments in calls)
