"""The methods by which an environment answers counterfactual questions itself. docs/twins.md describes them."""

from collections.abc import Callable
from typing import Any

from rubi_envs.batch import Batch
from rubi_envs.lifted import Lifted


def has_hook(env: object, name: str) -> bool:
    """Only the outermost class counts: a wrapper that merely forwards a hook may have changed the rewards."""
    return callable(getattr(type(env.envs[0] if isinstance(env, Lifted) else env), name, None))


def call_hook(base: Batch, name: str, world: int, *arguments: Any) -> Any:
    """A batch's hook takes the world's number first. A ParallelEnv is one world, so its hook does not."""
    if isinstance(base, Lifted):
        return getattr(base.envs[world], name)(*arguments)
    hook: Callable[..., Any] = getattr(base, name)
    return hook(world, *arguments)
