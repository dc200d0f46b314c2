"""The rewards that a learner can be given, by the names that the commands use."""

from collections.abc import Callable
from functools import partial
from inspect import isclass, signature
from typing import Any

from pettingzoo import ParallelEnv
from rubi_wrappers import DifferenceRewards, Redistribute, TeamReward
from rubi_wrappers.sharing.rules import RULES
from rubi_wrappers.wrapper import Wrapper

from rubi_envs.adapters import as_batch, as_parallel
from rubi_envs.adapters.lifted import Lifted
from rubi_envs.adapters.parallel import ParallelView
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError, some
from rubi_envs.core.loading import load_function

Shaping = Callable[..., Any]
"""A wrapper class, or a function from an environment to the same with other rewards."""

WRAPPERS: dict[str, Shaping | None] = {
    **{rule: partial(Redistribute, rule=rule) for rule in RULES},
    "difference": DifferenceRewards,
    "team": TeamReward,
    "local": None,
}
REWARDS = tuple(WRAPPERS)
OPTIONS = ("default_action", "teams", "partition", "share_twins", "detect_change", "policy", "factory", "new_instances")
"""The wrappers' arguments. Each wrapper is given those that it has."""


def reward_name(reward: str) -> str:
    """The checked name of a `reward`: one in WRAPPERS, `file.py:name` or `module:name`. "none" stands for "local"."""
    name = "local" if reward == "none" else reward
    shaping_for(name)
    return name


def shaping_for(reward: str) -> Shaping | None:
    """What pays the reward with the name `reward`, or None for the environment's own."""
    if reward in (*WRAPPERS, "none"):
        return WRAPPERS.get(reward)
    if ":" in str(reward):
        return load_function(reward)
    raise InputError(f"there is no reward {reward!r}; give one of {', '.join(WRAPPERS)}, file.py:name or module:name")


def takes_option(reward: str, option: str) -> bool:
    """Whether the wrapper for `reward` has an argument named `option`."""
    shaping = shaping_for(reward)
    function: Any = getattr(shaping, "func", shaping)
    if function is None or option in getattr(shaping, "keywords", {}):
        return False
    return option in signature(function.__init__ if isclass(function) else function).parameters


def shaped(env: Any, reward: str, *, reacting: Any = None, **options: Any) -> Any:
    """`env`, a ParallelEnv or a batch, paying `reward`. The result is of the same kind.

    Args:
        env: The environment.
        reward: As `reward_name` takes it.
        reacting: The learner's policy. It is passed as `policy=` only where that can matter: if the reward has twins,
            and agents can signal.
        options: Any of OPTIONS.
    """
    if unknown := [name for name in options if name not in OPTIONS]:
        raise InputError(f"no reward has the option {some(unknown)}; the options are {', '.join(OPTIONS)}")
    if options.get("partition") is not None and not takes_option(reward, "partition"):
        raise InputError(f"a partition is for difference rewards, not for the reward {reward!r}")
    given = {name: value for name, value in options.items() if value is not None and takes_option(reward, name)}
    wrapped = _wrapped(env, reward, given)
    may_react = reacting is not None and "policy" not in given and takes_option(reward, "policy")
    if may_react and getattr(env, "can_signal", True) and _has_twins(wrapped):
        return _wrapped(env, reward, {**given, "policy": reacting})
    return wrapped


def _has_twins(env: Any) -> bool:
    return any(getattr(layer, "twins", None) for layer in as_batch(env).layers())


def _wrapped(env: Any, reward: str, options: dict[str, Any]) -> Any:
    shaping = shaping_for(reward)
    if shaping is None:
        return env
    function = getattr(shaping, "func", shaping)
    if isinstance(function, type) and issubclass(function, Wrapper):
        return shaping(env, **options)

    def one_world(parallel: ParallelEnv) -> ParallelEnv:
        made = shaping(parallel, **options)
        if not isinstance(made, ParallelEnv):
            raise InputError(f"the reward {reward} must return the ParallelEnv that pays it, not {made!r:.80}")
        return made

    if not isinstance(env, Batch):
        return one_world(env)
    # Anyone's code knows ParallelEnvs. Where it only puts our wrappers on one, it can put them on a batch too.
    first = one_world(as_parallel(env if env.worlds == 1 else env.resized(1)))
    if isinstance(first, ParallelView):
        return first.batch if env.worlds == 1 else first.batch.resized(env.worlds)
    batch = Lifted([first, *(one_world(as_parallel(env.resized(1))) for _ in range(1, env.worlds))])
    batch.default_action = env.default_action
    return batch
