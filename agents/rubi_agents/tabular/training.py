"""Running a tabular learner."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from rubi_agents.rewards import reward_name, shaped
from rubi_agents.tabular.any_loop import AnyLoop
from rubi_agents.tabular.grid_loop import GridLoop
from rubi_agents.tabular.learning import LEARNERS, Settings
from rubi_agents.tabular.tuned import TUNED
from rubi_envs.adapters import as_batch
from rubi_envs.core.errors import InputError, real_number, whole_number
from rubi_envs.grid.task import Grid
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.progress import Progress, silent

MAX_TRIALS = 100_000_000
SPELLS = 100
LAST_TRIALS = 100


@dataclass
class Training:
    """The policy, and each trial's length and total of the environment's own rewards."""

    policy: Any
    lengths: Array
    returns: Array

    @property
    def final_steps(self) -> float:
        """The mean length of the last trials, as they were played."""
        return float(self.lengths[-LAST_TRIALS:].mean())


def train_tabular(
    env: ParallelEnv,
    learner: str = "q-learning",
    reward: str = "local",
    trials: int = 100_000,
    seed: int = 0,
    *,
    settings: Settings | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Training:
    """Train independent learners on `env`, paid `reward`, whose wrapper takes the `options`.

    A bare grid task is trained in compiled code, with the same result as through its wrapper.
    """
    trials = whole_number("trials", trials, 1, MAX_TRIALS)
    loop = make_loop(env, learner, reward, seed, settings, **options)
    lengths, returns, done = np.zeros(trials, np.int64), np.zeros(trials), np.arange(trials) / trials
    for spell in _spells(trials):
        loop.run(lengths[spell], returns[spell], done[spell], 2**62)
        progress("Training", spell.stop / trials)
    return Training(loop.policy(), lengths, returns)


def make_loop(
    env: ParallelEnv,
    learner: str,
    reward: str,
    seed: int,
    settings: Settings | None = None,
    tuned_for: str = "",
    **options: Any,
) -> GridLoop | AnyLoop:
    if learner not in LEARNERS:
        raise InputError(f"there is no tabular learner {learner!r}; they are {', '.join(LEARNERS)}")
    reward, seed = reward_name(reward), whole_number("seed", seed, 0)
    given = settings or TUNED[learner, tuned_for or reward]
    settings = Settings(*(real_number(name, value, 0) for name, value in zip(Settings._fields, given, strict=True)))
    if learner == "profit-sharing" and not settings.initial:
        raise InputError("Profit Sharing chooses in proportion to its values, so initial must be above 0")
    task = as_batch(env)
    if type(task) is Grid and all(
        options.get(name) is None for name in ("teams", "partition", "detect_change", "default_action")
    ):
        return GridLoop(task, reward, LEARNERS.index(learner), settings, seed)
    return AnyLoop(shaped(env, reward, **options), LEARNERS.index(learner), settings, seed)


def _spells(trials: int) -> Iterator[slice]:
    size = min(-(-trials // SPELLS), 10_000)
    return (slice(first, min(first + size, trials)) for first in range(0, trials, size))
