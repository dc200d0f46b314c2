"""The registry: what each task knows about itself, and how each interface makes it."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any, NamedTuple

import gymnasium
import pettingzoo
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import parallel_to_aec

from rubi_envs.adapters import as_parallel
from rubi_envs.adapters.aec import AECAdapter
from rubi_envs.adapters.lifted import lift
from rubi_envs.adapters.parallel import ParallelAdapter
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError, some, whole_number
from rubi_envs.core.placement import executor_for

CONTROLLER = "rubi_envs.adapters.gymnasium:Controller"
ENTRY_POINTS = "rubi_envs.tasks"
"""The group under which a package names the module that registers its tasks."""
Function = Callable[..., Any] | str
"""A function or class, or its name as "module:name", which is imported only when it is needed."""


class Episode(NamedTuple):
    """An episode that has just ended, as a task's `score` is told of it."""

    world: int
    length: int
    team_return: float
    terminated: bool
    """False if a time limit cut it off."""


@dataclass(frozen=True)
class TaskSpec:
    """What `register` was told of a task. Its docstring describes the fields."""

    id: str
    entry_point: Function
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    summary: str = ""
    score: Function | None = None
    test_kwargs: Mapping[str, Any] = field(default_factory=dict)
    reward: str | None = None
    steps: int | None = None
    learner: str | None = None
    learner_settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    scripted: Function | None = None
    family: str | None = None
    default_action: Any = None
    teams: Any = None

    @property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        """The arguments that the task takes."""
        return inspect.signature(resolved(self.entry_point)).parameters

    def make_batch(self, worlds: int = 1, **kwargs: Any) -> Batch:
        """Make `worlds` worlds of the task, with `kwargs` in the place of its own."""
        make, kwargs = resolved(self.entry_point), {**self.kwargs, **kwargs}
        parameters = self.parameters
        takes_any = any(it.kind is it.VAR_KEYWORD for it in parameters.values())
        # Someone else's environment may have arguments of these names itself.
        threads = 1 if "threads" in parameters else kwargs.pop("threads", 1)
        device = "cpu" if "device" in parameters or takes_any else kwargs.pop("device", "cpu")
        if unknown := [name for name in kwargs if name not in parameters and not takes_any]:
            known = ", ".join(name for name in parameters if name != "worlds")
            raise UnknownArgument(f"{self.id} has no argument {some(unknown)}; it takes {known or 'none'}")
        if executor := executor_for(self.id, getattr(make, "devices", ()), threads, device):
            return make(worlds=1, **kwargs).moved_to(executor, worlds)
        if "worlds" in parameters or (isinstance(make, type) and issubclass(make, Batch)):
            batch = make(worlds=worlds, **kwargs)
        else:
            batch = lift(partial(make, **kwargs), worlds)
        if batch.default_action is None:
            batch.default_action = self.default_action
        return batch


class UnknownArgument(InputError, TypeError):
    """A task was given an argument that it does not have."""


TASKS: dict[str, TaskSpec] = {}


def register(
    id: str,
    entry_point: Function,
    *,
    kwargs: Mapping[str, Any] | None = None,
    summary: str = "",
    score: Function | None = None,
    test_kwargs: Mapping[str, Any] | None = None,
    reward: str | None = None,
    steps: int | None = None,
    learner: str | None = None,
    learner_settings: Mapping[str, Mapping[str, Any]] | None = None,
    scripted: Function | None = None,
    family: str | None = None,
    default_action: Any = None,
    teams: Any = None,
) -> None:
    """Give a task an ID, and with it every interface, the wrappers, `rubi train` and `rubi bench`.

    Any function or class here may be named as "module:name", and is then imported only when it is needed.

    Args:
        id: Such as "mine/Bar-v0". Registering one again replaces it.
        entry_point: A subclass of `Task`, or a function that takes `worlds` and returns a batch; or else a class
            or function that makes a PettingZoo environment.
        kwargs: Its arguments for this ID.
        summary: One line for `rubi list`.
        score: `score(task, episode)` rates an `Episode` from 0, for doing nothing, to 1, for the best possible. The
            task, without wrappers, still holds the episode's last state. By default, and if it returns None, as for
            arguments that it knows nothing of, there is no known scale, and the team return is reported.
        test_kwargs: The arguments that differ when a policy is scored, such as `{"split": "test"}`.
        reward: What `rubi train` trains on by default.
        steps: The default budget, in steps of a world.
        learner: The default learner of `rubi train`.
        learner_settings: By the name of a learner, the settings that suit this task. For `rubi train` they may also
            hold that learner's own budget, as `steps` or `trials`, and arguments of the task, as `env_kwargs`.
        scripted: `scripted(task)` returns a hand-written policy for the batch `task`, as a baseline.
        family: IDs with the same family are one task at several team sizes.
        default_action: For anything but a Task, the action that means doing nothing.
        teams: Who works together, if there are several kinds of agent, as the wrappers take it.
    """
    if not isinstance(id, str) or not re.fullmatch(r"([\w-]+/)?[\w.-]+-v\d+", id):
        raise InputError(f"an ID is a name and a version, such as 'mine/Bar-v0', not {id!r}")
    for name, function in {"entry_point": entry_point, "score": score, "scripted": scripted}.items():
        named = isinstance(function, str) and ":" in function
        if not (named or callable(function) or (function is None and name != "entry_point")):
            raise InputError(f"{name} must be a function, a class or 'module:name', not {function!r}")
    spec = TaskSpec(
        id,
        entry_point,
        dict(kwargs or {}),
        summary,
        score,
        dict(test_kwargs or {}),
        reward,
        None if steps is None else whole_number("steps", steps, 1),
        learner,
        dict(learner_settings or {}),
        scripted,
        family,
        default_action,
        teams,
    )
    add_spec(spec)


def add_spec(spec: TaskSpec) -> None:
    """Register a task from its `spec`, as a worker process does with one that it was sent."""
    known, TASKS[spec.id] = spec.id in TASKS, spec
    if not known:
        pettingzoo.register("parallel", spec.id, partial(make_parallel, spec.id))
        pettingzoo.register("aec", spec.id, partial(make_aec, spec.id))
        gymnasium.register(
            spec.id, f"{CONTROLLER}Env", vector_entry_point=f"{CONTROLLER}VectorEnv", kwargs={"task": spec.id}
        )


@cache
def load_installed_tasks() -> None:
    """Import the modules in which installed packages register their tasks."""
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            entry.load()
        except Exception as error:
            raise InputError(f"the tasks in {entry.value} cannot be loaded: {type(error).__name__}: {error}") from error


def find_spec(id: str) -> TaskSpec | None:
    """What is known of the task `id`, or None if no one has registered it."""
    if id not in TASKS:
        load_installed_tasks()
    return TASKS.get(id)


def spec_for(id: str) -> TaskSpec:
    """What is known of the task `id`. An unknown one is refused."""
    if (spec := find_spec(id)) is None:
        raise InputError(f"there is no task {id!r}; the IDs are {', '.join(TASKS)}")
    return spec


def resolved(function: Function) -> Callable[..., Any]:
    """`function`, imported if it was given by name."""
    return resolve_name(function) if isinstance(function, str) else function


def make_batch(id: str, worlds: int = 1, **kwargs: Any) -> Batch:
    """Make several worlds of a task, which step together as arrays of worlds × agents.

    Args:
        id: The task's ID.
        worlds: How many.
        kwargs: The task's arguments, and these two, which docs/scaling.md describes: `threads`, how many share the
            work of each step; and `device`, "cuda" to keep a grid on a GPU, with tensors in and out.
    """
    return spec_for(id).make_batch(worlds, **kwargs)


def make_parallel(id: str, **kwargs: Any) -> ParallelEnv:
    """Make the task `id`, with the arguments `kwargs`, as a PettingZoo ParallelEnv."""
    return as_parallel(make_batch(id, 1, **kwargs))


def make_aec(id: str, **kwargs: Any) -> AECEnv:
    """Make the task `id`, with the arguments `kwargs`, as a PettingZoo AEC environment."""
    env = make_parallel(id, **kwargs)
    return AECAdapter(env) if isinstance(env, ParallelAdapter) else parallel_to_aec(env)
