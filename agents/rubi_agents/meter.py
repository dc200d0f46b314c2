"""Counting a learner's steps, in one wrapper that sits directly on the environment."""

import math
import os
from array import array
from collections.abc import Callable, Iterator
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

import numpy as np
from rubi_wrappers.wrapper import Wrapper

from rubi_agents.limits import EndlessEpisode, require_finite
from rubi_envs.core.batch import MAX_EPISODE_STEPS, Batch, Options, Seeds, Step
from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import UNSHAPED, Infos
from rubi_envs.core.twins import Twins, TwinSettings
from rubi_envs.jit.decorators import Array, kernel

NO_BUDGET = 2**62
LENGTH, RETURN = range(2)
NOT_RUNNING = REFUSED = -1


class BudgetExceeded(InputError):
    """A learner asked for more steps than it was given."""


class Meter:
    """The account of one run. Copies of its environments, pickled ones too, all charge this same object.

    Args:
        budget: The most steps of a world that may be taken.
        before_spending: Is told what the count of steps is about to become.
        keep_episodes: Whether to keep each episode's length and team return, in `lengths` and `returns`.
    """

    def __init__(
        self,
        budget: int = NO_BUDGET,
        before_spending: Callable[[int], None] | None = None,
        keep_episodes: bool = False,
    ) -> None:
        self.budget, self._before_spending, self.keeps_episodes = budget, before_spending, keep_episodes
        self.steps = self.twin_steps = 0
        self.lengths, self.returns = array("d"), array("d")
        self.logs: list[tuple[int, dict[str, float]]] = []
        """What the learner has logged, each with the count of steps at that time."""
        self.overrun: BudgetExceeded | None = None
        """Kept so that the run fails even if the learner catches it."""
        self._token = uuid4().hex
        _METERS[self._token] = self

    def spend(self, steps: int) -> None:
        """Count `steps` steps of a world, or refuse them if they are past the budget."""
        count = self.steps + steps
        if count > self.budget:
            if self.budget < 0:
                raise InputError("an environment from make_env can only be stepped in the process of its run")
            self.overrun = BudgetExceeded(f"the algorithm overran its budget of {self.budget:,} steps")
            raise self.overrun
        if self._before_spending:
            self._before_spending(count)
        self.steps += steps

    def add_episodes(self, lengths: Any, returns: Any) -> None:
        """Note the `lengths` and team `returns` of episodes that have ended."""
        if self.keeps_episodes:
            self.lengths.frombytes(np.asarray(lengths, np.float64).tobytes())
            self.returns.frombytes(np.asarray(returns, np.float64).tobytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return _meter_with, (self._token,)


_METERS: WeakValueDictionary[str, Meter] = WeakValueDictionary()


def _meter_with(token: str) -> Meter:
    """The meter itself or, in another process, one that refuses every step."""
    return _METERS.get(token) or Meter(budget=-1)


def _disable_meters() -> None:
    for meter in _METERS.values():
        meter.budget = -1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disable_meters)


def metered(env: Batch, meter: Meter) -> "Metered":
    """`env`, with its steps charged to `meter`."""
    return (MeteredByAgent if env.steps_by_agent else Metered)(env, meter)


class Metered(Wrapper):
    """Charges each step to a meter, and refuses rewards that are not finite and episodes that never end.

    It stands in for the environment: it is its own `unwrapped`, and passes every other attribute through.

    Args:
        env: The batch.
        meter: The run's account.
    """

    def __init__(self, env: Batch, meter: Meter) -> None:
        super().__init__(env)
        self.meter = meter
        self._episodes = np.full((env.worlds, 2), NOT_RUNNING, np.float64)
        self._ended = np.zeros((env.worlds, 2))
        self._inner = env.unwrapped

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "_inner" not in vars(self):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return getattr(self._inner, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or "_inner" not in vars(self) or name in vars(self):
            object.__setattr__(self, name, value)
        else:
            setattr(self._inner, name, value)

    @property
    def unwrapped(self) -> Batch:
        return self

    def reset_worlds(self, worlds: Array, seeds: Seeds, options: Options) -> tuple[Array, Infos]:
        self._episodes[worlds] = 0
        return self.env.reset_worlds(worlds, seeds, options)

    def advance(self, actions: Array) -> Step:
        self.meter.spend(self.worlds)
        step = self.env.advance(actions)
        own = step.infos.get(UNSHAPED, step.rewards)
        ended = _count_step(own.reshape(self.worlds, -1), self.acting, self._episodes, self._ended)
        if ended == REFUSED:
            require_finite(own, self.possible_agents)
            raise EndlessEpisode
        if ended and self.meter.keeps_episodes:
            self.meter.add_episodes(*self._ended[:ended].T)
        return step

    def fresh(self, worlds: int) -> Batch:
        return metered(self.env.fresh(worlds), self.meter)

    def make_twins(self, settings: TwinSettings) -> Any:
        return MeteredTwins(self.env.make_twins(settings), self.meter)


class MeteredByAgent(Metered):
    """The same, for a task with a shortcut from a lone world straight to PettingZoo's dicts."""

    def __init__(self, env: Batch, meter: Meter) -> None:
        super().__init__(env, meter)
        # Attributes of a class with __getattr__ are slow to read, and numpy is slow for one number.
        self._parts: Any = meter, env, [0, 0.0]

    def reset_worlds(self, worlds: Array, seeds: Seeds, options: Options) -> tuple[Array, Infos]:
        self._parts[-1][:] = 0, 0.0
        return super().reset_worlds(worlds, seeds, options)

    def advance_by_agent(self, actions: bytes) -> tuple[dict[str, Any], ...]:
        """`advance` for the checked `actions` of a lone world, with the result as a ParallelEnv returns it."""
        meter, env, episode = self._parts
        meter.spend(1)
        result = env.advance_by_agent(actions)
        episode[LENGTH] += 1
        if reward := sum(result[1].values()):
            episode[RETURN] += reward
            if not math.isfinite(reward):
                require_finite(np.array([list(result[1].values())]), self.possible_agents)
        if episode[LENGTH] >= MAX_EPISODE_STEPS and env.acting.item(0):
            raise EndlessEpisode
        if meter.keeps_episodes and not env.acting.item(0):
            meter.add_episodes(*episode)
        return result


class MeteredTwins:
    """Stands in for `twins`, and adds their steps to the `twin_steps` of `meter`."""

    def __init__(self, twins: Twins, meter: Meter) -> None:
        self._twins, self._meter, self._charged = twins, meter, 0

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._twins, name)

    def before_step(self) -> None:
        self._twins.before_step()

    def follow(self, actions: Array, step: Step) -> Array:
        rewards = self._twins.follow(actions, step)
        self._charge()
        return rewards

    def follow_alone(self) -> tuple[bool, Array]:
        result = self._twins.follow_alone()
        self._charge()
        return result

    def after_leaving(self, step: Step) -> Iterator[tuple[int, int, Array]]:
        for forecast in self._twins.after_leaving(step):
            self._charge()
            yield forecast

    def _charge(self) -> None:
        self._meter.twin_steps += self._twins.steps - self._charged
        self._charged = self._twins.steps


@kernel
def _count_step(rewards: Array, acting: Array, episodes: Array, ended: Array) -> int:
    """Add a step to each running world's row of `episodes`, and copy the rows that it ends to `ended`.

    Returns how many those are, or REFUSED if a reward is not finite or an episode too long.
    """
    count = 0
    for world, episode in enumerate(episodes):
        if episode[LENGTH] == NOT_RUNNING:
            continue
        episode[LENGTH] += 1
        for reward in rewards[world]:
            if not math.isfinite(reward):
                return REFUSED
            episode[RETURN] += reward
        if not acting[world].any():
            ended[count, LENGTH], ended[count, RETURN] = episode[LENGTH], episode[RETURN]
            episode[LENGTH], count = NOT_RUNNING, count + 1
        elif episode[LENGTH] >= MAX_EPISODE_STEPS:
            return REFUSED
    return count
