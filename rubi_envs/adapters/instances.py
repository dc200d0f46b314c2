"""New instances of someone else's environment."""

import copy
import sys
from collections.abc import Callable

from pettingzoo import ParallelEnv

from rubi_envs.core.errors import InputError
from rubi_envs.runtime.global_generators import undisturbed

Factory = Callable[[], ParallelEnv]


class Copies:
    """A factory of copies of an environment as it is now, which should be before its first reset."""

    def __init__(self, env: ParallelEnv) -> None:
        with undisturbed():
            self.template = _copied(env)

    def __call__(self) -> ParallelEnv:
        return _copied(self.template)


def _copied(env: ParallelEnv) -> ParallelEnv:
    try:
        return copy.deepcopy(env)
    except Exception as error:
        raise InputError(
            f"{type(env).__name__} cannot be copied ({type(error).__name__}: {error}); "
            "pass factory=, a function that makes a new one"
        ) from error


def unseen(env: ParallelEnv) -> ParallelEnv:
    """Keep an instance that the user did not ask for from opening a window."""
    if vars(env.unwrapped).get("render_mode") == "human":
        env.unwrapped.render_mode = None
    return env


def discard(env: ParallelEnv) -> None:
    """Close a spare instance, unless it might call `pygame.quit()` under the feet of the real one."""
    if "pygame" not in sys.modules:
        env.close()
