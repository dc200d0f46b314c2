"""What the vector interfaces share: making a batch, resetting some of its worlds, and stacking their observations."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from rubi_envs.adapters import as_batch
from rubi_envs.adapters.lifted import lift
from rubi_envs.core.batch import Batch, Options
from rubi_envs.core.errors import InputError, some, whole_number
from rubi_envs.core.infos import Infos
from rubi_envs.core.registry import make_batch
from rubi_envs.core.task import Task
from rubi_envs.jit.decorators import Array


def batch_of(env: Any, worlds: int | None = None, **kwargs: Any) -> Batch:
    """Make a batch of whatever a user gives to a trainer's interface.

    Args:
        env: A task's ID, a batch, a PettingZoo environment, or a function that makes one.
        worlds: How many worlds. By default a batch's own number, and otherwise 1.
        kwargs: With an ID, the task's arguments.
    """
    count = 1 if worlds is None else whole_number("worlds", worlds, 1)
    if isinstance(env, str):
        return make_batch(env, count, **kwargs)
    if kwargs:
        raise InputError(f"there is no argument {some(kwargs)}: a task's arguments go only with its ID")
    if isinstance(env, Batch):
        if worlds not in (None, env.worlds):
            raise InputError(f"this batch has {env.worlds} worlds; worlds= is for an ID or a PettingZoo environment")
        return env
    if callable(env):
        return lift(env, count)
    return as_batch(env) if count == 1 else as_batch(env).resized(count)


def is_task(batch: Batch) -> bool:
    """Whether `batch` is a Task under any wrappers, so that all its agents come and go together."""
    return isinstance(batch.layers()[-1], Task)  # A learner's batch is its own `unwrapped`.


def reset_each(
    batch: Batch, worlds: Array, seeds: Sequence[int | None], options: Sequence[Options]
) -> tuple[Array, Infos]:
    """Like `Batch.reset_worlds`, but each of `worlds` has its own entry in `seeds` and `options`, which may be None."""
    places: dict[tuple[bool, int], list[int]] = {}
    for place, (seed, option) in enumerate(zip(seeds, options, strict=True)):
        places.setdefault((seed is None, id(option)), []).append(place)
    calls = [
        (worlds[alike], None if unseeded else [whole_number("seed", seeds[it], 0) for it in alike], options[alike[0]])
        for (unseeded, _), alike in places.items()
    ]
    observations, infos = zip(*(batch.reset_worlds(*call) for call in calls), strict=True)
    if len(calls) == 1:
        return observations[0], infos[0]
    order = np.argsort(np.concatenate(list(places.values())))
    joined = {key: np.concatenate([part[key] for part in infos])[order] for key in infos[-1] if key in infos[0]}
    return np.concatenate(observations)[order], joined


def with_rows(infos: Infos, worlds: Array, rows: Infos, copy: Callable[[Array], Array] = np.copy) -> Infos:
    """A `copy` of a batch's `infos` in which some `worlds` have the `rows` that their reset gave."""
    joined = dict(infos)
    for key in rows.keys() & infos.keys():
        joined[key] = copy(infos[key])
        joined[key][worlds] = rows[key]
    return joined


def show_if_human(batch: Batch, worlds: Iterable[int] | None = None) -> None:
    """In the mode "human", show some `worlds` of a task, or all. Anyone else's environment shows itself."""
    if batch.render_mode == "human" and is_task(batch):
        for world in range(batch.worlds) if worlds is None else worlds:
            batch.render(int(world))


def stack(space: spaces.Space, observations: Array) -> Any:
    """Stack a row of an environment's own `observations` of `space`, as Gymnasium's vectors do.

    A batch has the number 0 in the place of an agent that is away, which becomes zeros of the right form.
    """
    (zeros,) = iterate(batch_space(space, 1), create_empty_array(space, 1))
    seen = [zeros if type(it) is int and it == 0 else it for it in observations]
    empty: Any = create_empty_array(space, len(seen))
    return concatenate(space, seen, empty)
