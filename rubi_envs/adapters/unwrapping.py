"""Finding the ParallelEnv in what a user hands over, and the environments inside that."""

from typing import Any

import gymnasium
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import aec_to_parallel

from rubi_envs.adapters.aec import AECAdapter
from rubi_envs.core.errors import InputError

ADAPTERS = {"vmas": "FromVMAS", "jaxmarl": "FromJaxMARL"}


def library_of(env: object) -> str:
    """The name in ADAPTERS of the package that the class of `env`, or a base of it, is from, if any."""
    packages = (base.__module__.partition(".")[0] for base in type(env).__mro__)
    return next((package for package in packages if package in ADAPTERS), "")


def parallel_env(env: Any) -> ParallelEnv:
    """`env` if it is a ParallelEnv, or the parallel form of an AEC environment. Anything else is refused."""
    if isinstance(env, ParallelEnv):
        return env
    if isinstance(env, AECAdapter):
        return env.env
    if not isinstance(env, AECEnv):
        adapter = "FromGymnasium" if isinstance(env, gymnasium.Env) else ADAPTERS.get(library_of(env))
        advice = f"; put it in rubi_envs.{adapter} first" if adapter else ""
        raise InputError(f"expected a PettingZoo environment or a batch, not {type(env).__name__}{advice}")
    if not env.metadata.get("is_parallelizable"):
        raise InputError(
            f"the agents of {env} take turns, and this needs them to act at once: "
            "an AEC environment is converted only if its metadata has is_parallelizable"
        )
    return aec_to_parallel(env)


def inner_env(env: object) -> Any:
    """The environment that `env` wraps, or None."""
    parts = (vars(env).get(name) for name in ("env", "aec_env"))
    return next((it for it in parts if hasattr(it, "step") and hasattr(it, "reset")), None)
