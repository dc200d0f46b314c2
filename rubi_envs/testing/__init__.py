"""The contract that every task meets, as checks that anyone can run. docs/interfaces.md states it in words.

Call `check_task`, or give each of `CHECKS` a `Subject` in a test of its own. A failure is an AssertionError.
"""

from collections.abc import Callable
from typing import Any

from rubi_envs.testing import batch_checks, parallel_checks
from rubi_envs.testing.subject import Subject

__all__ = ["CHECKS", "Subject", "check_task"]

CHECKS: tuple[Callable[[Subject], None], ...] = (
    parallel_checks.names_spaces_and_infos,
    parallel_checks.an_episode_ends_once_for_all,
    parallel_checks.a_seed_decides_the_episode,
    parallel_checks.returned_values_are_the_callers_own,
    batch_checks.batch_worlds_equal_lone_environments,
    batch_checks.a_finished_world_pays_nothing,
    parallel_checks.a_copy_goes_on_identically_and_independently,
    parallel_checks.bad_steps_are_refused_and_change_nothing,
    batch_checks.bad_batch_actions_are_refused,
    parallel_checks.rendering_and_stepping_disturb_nothing,
    parallel_checks.pettingzoo_accepts_it,
)


def check_task(id: str, wrap: Callable[[Any], Any] | None = None, **kwargs: Any) -> None:
    """Hold a registered task to the whole contract. The arguments are those of `Subject`."""
    for check in CHECKS:
        check(Subject(id, wrap, **kwargs))
