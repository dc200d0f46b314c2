"""Running a tabular learner."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from rubi_agents.evaluation import checkpoints
from rubi_agents.make_env import MakeEnv
from rubi_agents.rewards import REWARDS, reward_name, shaped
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


def profit_sharing(make_env: MakeEnv, seed: int, steps: int) -> Iterator[Any]:
    return _within_budget("profit-sharing", make_env, seed, steps)


def q_learning(make_env: MakeEnv, seed: int, steps: int) -> Iterator[Any]:
    return _within_budget("q-learning", make_env, seed, steps)


def _within_budget(learner: str, make_env: MakeEnv, seed: int, steps: int) -> Iterator[Any]:
    """The temperature follows the share of the budget that is spent."""
    compiled = type(make_env.unshaped().layers()[-1]) is Grid and make_env.reward in REWARDS and not make_env.options
    env = make_env.env() if compiled else make_env()
    tuned_for = make_env.reward if make_env.reward in REWARDS else "team"
    loop = make_loop(env, learner, make_env.reward if compiled else "local", seed, tuned_for=tuned_for)
    twins = len(env.possible_agents) * (make_env.reward in ("counterfactual", "difference"))
    spent = 0
    for until in (steps * spell // SPELLS for spell in range(SPELLS + 1)):
        if compiled:  # The compiled loop steps the engine itself, so it pays in advance.
            make_env.meter.spend(until - spent)
            make_env.meter.twin_steps += twins * (until - spent)
        done = np.full(min(until - spent, 10_000), spent / steps)
        while spent < until:
            lengths = np.zeros(len(done), np.int64)
            loop.run(lengths, np.zeros(len(done)), done, until - spent)
            spent += int(lengths.sum())
        if until in checkpoints(steps):
            yield loop.policy()
