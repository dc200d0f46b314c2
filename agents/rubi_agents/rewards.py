"""The rewards that a learner can be given, by the names that the commands use."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any

from rubi_wrappers import DifferenceRewards, Redistribute, TeamReward
from rubi_wrappers.sharing.rules import RULES

from rubi_envs.core.errors import InputError

WRAPPERS: dict[str, Callable[..., Any] | None] = {
    **{rule: partial(Redistribute, rule=rule) for rule in RULES},
    "difference": DifferenceRewards,
    "team": TeamReward,
    "local": None,
}
REWARDS = tuple(WRAPPERS)
DIFFERENCE, TEAM = REWARDS.index("difference"), REWARDS.index("team")


def reward_name(reward: str) -> str:
    """The name as in REWARDS. No sharing, "none", is the local reward."""
    name = "local" if reward == "none" else reward
    if name not in REWARDS:
        raise InputError(f"there is no reward {reward!r}; the rewards are {', '.join(REWARDS)}")
    return name


def shaped(env: Any, reward: str, **options: Any) -> Any:
    """`env`, a ParallelEnv or a batch, paying `reward`. The wrapper takes those of the `options` that it has."""
    wrap = WRAPPERS[reward_name(reward)]
    if options.get("partition") is not None and reward != "difference":
        raise InputError(f"a partition is for difference rewards, not for the reward {reward!r}")
    if wrap is None:
        return env
    known = signature(getattr(wrap, "func", wrap).__init__).parameters
    return wrap(env, **{name: value for name, value in options.items() if name in known and value is not None})
