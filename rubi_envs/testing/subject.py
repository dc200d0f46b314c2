"""The task under test, and how the checks play it and compare what it returns."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pettingzoo
from gymnasium.utils.env_checker import data_equivalence

from rubi_envs.core.infos import ACTION_MASK
from rubi_envs.core.registry import make_batch, spec_for
from rubi_envs.jit.decorators import Array

MOST_STEPS = 2000
SHORT_EPISODE = 3


class Subject:
    """A task under test. If it takes `max_cycles`, its episodes are kept short.

    Args:
        id: Its ID.
        wrap: A function from an environment to a wrapped one, such as `DifferenceRewards`.
        kwargs: Its arguments.
    """

    def __init__(self, id: str, wrap: Callable[[Any], Any] | None = None, **kwargs: Any) -> None:
        self.id, self._wrap = id, wrap or (lambda env: env)
        short = {"max_cycles": SHORT_EPISODE} if "max_cycles" in spec_for(id).parameters else {}
        self._kwargs = {**short, **kwargs}

    def parallel(self, **kwargs: Any) -> Any:
        """A ParallelEnv, with further `kwargs`."""
        return self._wrap(pettingzoo.make("parallel", self.id, **self._kwargs, **kwargs))

    def batch(self, worlds: int) -> Any:
        """A batch of `worlds`."""
        return self._wrap(make_batch(self.id, worlds, **self._kwargs))


def require(holds: object, message: str) -> None:
    """Fail with `message` unless `holds`."""
    if not holds:
        raise AssertionError(message)


@contextmanager
def refused(kind: type[Exception], cause: str) -> Iterator[None]:
    """Fail unless the block raises an error of this `kind` that mentions `cause`."""
    try:
        yield
    except kind as error:
        require(cause in str(error), f"the error should mention {cause!r}, and says: {error}")
    else:
        raise AssertionError(f"a step was accepted that should raise {kind.__name__} ({cause})")


def random_actions(env: Any, seed: int, infos: dict[str, Any]) -> dict[str, int]:
    """Actions for `env`, drawn from `seed`, that the masks in `infos` allow."""
    agents = env.possible_agents
    odds = np.random.default_rng(seed).random((len(agents), env.action_space(agents[0]).n))
    if ACTION_MASK in infos[agents[0]]:
        odds *= [infos[agent][ACTION_MASK] for agent in agents]
    return dict(zip(agents, odds.argmax(axis=1).tolist(), strict=True))


def random_episode(
    env: Any, seed: int, look: Callable[[], Any] = lambda: None, actions_seed: int | None = None
) -> list[Any]:
    """The results of a reset and of all its steps. `look` is called after each."""
    results = [env.reset(seed=seed)]
    look()
    while env.agents:
        require(len(results) <= MOST_STEPS, f"an episode has more than {MOST_STEPS:,} steps: pass arguments to cut it")
        first = MOST_STEPS * (seed if actions_seed is None else actions_seed)
        results.append(env.step(random_actions(env, first + len(results), results[-1][-1])))
        look()
    return results


def as_arrays(result: tuple[Any, ...]) -> list[Array]:
    """The dicts of a reset or step as arrays, which compare quickly."""
    *parts, infos = result
    columns = [[info[key] for info in infos.values()] for key in next(iter(infos.values()))]
    return [np.array(it) for it in (*(list(part.values()) for part in parts), *columns)]


def same_results(first: list[Any], second: list[Any]) -> bool:
    """Whether the lists `first` and `second`, of results of resets and steps, are exactly equal."""
    return data_equivalence(list(map(as_arrays, first)), list(map(as_arrays, second)), exact=True)
