"""The learners, ours and anyone's, under one contract.

A learner is `function(make_env, seed, steps, **settings)`. It returns a policy, or yields policies as it learns.
"""

import inspect
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import asdict
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

from rubi_envs.core.errors import InputError, some
from rubi_envs.core.loading import load_function
from rubi_envs.core.policy import BatchPolicy
from rubi_envs.core.registry import TaskSpec
from rubi_envs.runtime.extras import require_extra


class BuiltIn(NamedTuple):
    """One of our learners, named in text so that it is imported only when it is used.

    Attributes:
        function: As "module:name".
        settings: If it takes `**settings`, the dataclass that lists them with their defaults.
        extra: The extra that it needs, and a module from that.
        reward: What `rubi train` pays it by default, whatever the task's own default is.
    """

    function: str
    settings: str | None = None
    extra: tuple[str, str] | None = None
    reward: str | None = None


CENTRALISED, SB3, TORCHRL = "rubi_agents.centralised", ("sb3", "stable_baselines3"), ("baselines", "torchrl")
BUILT_IN = {
    "random": BuiltIn("rubi_agents.baselines:random"),
    "idle": BuiltIn("rubi_agents.baselines:idle"),
    "scripted": BuiltIn("rubi_agents.baselines:scripted"),
    "profit-sharing": BuiltIn("rubi_agents.tabular.training:profit_sharing"),
    "q-learning": BuiltIn("rubi_agents.tabular.training:q_learning"),
    "epsilon-greedy": BuiltIn("rubi_agents.epsilon_greedy:stateless"),
    "ppo": BuiltIn("rubi_agents.sb3.ppo:ppo", "rubi_agents.sb3.settings:PPOSettings", SB3),
    "mappo": BuiltIn(f"{CENTRALISED}.mappo:mappo", f"{CENTRALISED}.settings:MAPPOSettings", SB3, "local"),
    "coma": BuiltIn(f"{CENTRALISED}.coma:coma", f"{CENTRALISED}.settings:COMASettings", SB3, "local"),
    "vdn": BuiltIn(f"{CENTRALISED}.q_learning:vdn", f"{CENTRALISED}.settings:VDNSettings", TORCHRL, "local"),
    "qmix": BuiltIn(f"{CENTRALISED}.q_learning:qmix", f"{CENTRALISED}.settings:QMIXSettings", TORCHRL, "local"),
}
FOR_TRAIN_ONLY = ("steps", "trials", "env_kwargs")
"""Entries of a task's `learner_settings` that only `rubi train` reads: a default budget, and arguments of the task."""


class Learner(NamedTuple):
    """A learner that has been loaded.

    Attributes:
        name: What a task's `learner_settings` call it.
        function: It follows the contract.
        defaults: Its settings. One that has no default has `inspect.Parameter.empty`.
        takes_any: Whether it takes other settings too.
        reward: As `BuiltIn` has it.
    """

    name: str
    function: Callable[..., Any]
    defaults: Mapping[str, Any]
    takes_any: bool
    reward: str | None = None

    def settings(self, spec: TaskSpec | None, given: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Every setting: the defaults, then what the task's `spec` says, then those `given` by the user."""
        for_task = spec.learner_settings.get(self.name, {}) if spec else {}
        chosen = {name: value for name, value in for_task.items() if name not in FOR_TRAIN_ONLY} | dict(given or {})
        if not self.takes_any and (unknown := [name for name in chosen if name not in self.defaults]):
            known = ", ".join(self.defaults) or "none"
            raise InputError(f"{self.name} has no setting {some(unknown)}; it takes {known}")
        settings = {**self.defaults, **chosen}
        if missing := [name for name, value in settings.items() if value is inspect.Parameter.empty]:
            raise InputError(f"{self.name} needs the setting {some(missing)}")
        return settings

    def policies(self, make_env: Any, seed: int, steps: int, given: Mapping[str, Any] | None = None) -> Iterator[Any]:
        """Train, and yield each policy that the learner yields or returns. There is at least one.

        Args:
            make_env: A `MakeEnv`.
            seed: The run's.
            steps: The budget.
            given: The user's settings.
        """
        settings, count = self.settings(make_env.spec, given), 0
        for policy in _yielded_and_returned(self.function(make_env, seed, steps, **settings)):
            if not (callable(policy) or isinstance(policy, BatchPolicy)):
                raise InputError(
                    f"the algorithm must give a policy, a function from observations to actions, not {policy!r:.80}"
                )
            count += 1
            yield policy
        if not count:
            raise InputError("the algorithm yielded no policy")


def load_learner(learner: str | Callable[..., Any]) -> Learner:
    """Load a `learner`: a name in BUILT_IN, `file.py:name`, `module:name`, or the function itself."""
    if callable(learner):
        return _described(getattr(learner, "__name__", type(learner).__name__), learner)
    if learner not in BUILT_IN:
        if ":" not in str(learner):
            raise InputError(
                f"there is no learner {learner!r}; give one of {', '.join(BUILT_IN)}, file.py:name or module:name"
            )
        return _described(learner, load_function(learner))
    function, settings, extra, reward = BUILT_IN[learner]
    if extra:
        require_extra(*extra)
    if settings:
        return Learner(learner, resolve_name(function), asdict(resolve_name(settings)()), False, reward)
    return _described(learner, resolve_name(function))


def _described(name: str, function: Callable[..., Any]) -> Learner:
    """A learner whose settings are the parameters of its `function` after the first three."""
    # A partial that was named by `update_wrapper` would otherwise show the defaults that it has replaced.
    parameters = list(inspect.signature(function, follow_wrapped=not isinstance(function, partial)).parameters.values())
    positional = [it for it in parameters if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD)]
    named = [*positional[3:], *(it for it in parameters if it.kind is it.KEYWORD_ONLY)]
    takes_any = any(it.kind is it.VAR_KEYWORD for it in parameters)
    return Learner(name, function, {it.name: it.default for it in named}, takes_any)


def _yielded_and_returned(result: Any) -> Iterator[Any]:
    if isinstance(result, Generator):
        result = yield from result
        if result is None:
            return
    yield result
