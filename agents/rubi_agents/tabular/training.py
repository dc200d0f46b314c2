"""Running a tabular learner."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np
from pettingzoo import ParallelEnv

from rubi_agents.evaluation import checkpoints
from rubi_agents.make_env import MakeEnv
from rubi_agents.meter import NO_BUDGET, Meter, metered
from rubi_agents.rewards import reward_name, shaped, shaping_for
from rubi_agents.tabular.any_loop import AnyLoop
from rubi_agents.tabular.learning import LEARNERS, Counts, Settings, fraction_spent
from rubi_agents.tabular.policy import TabularPolicy
from rubi_agents.tabular.tuned import GENERAL, TUNED
from rubi_envs.adapters import as_batch
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError, real_number, whole_number
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.progress import Progress, silent

MAX_TRIALS = 100_000_000
LAST_TRIALS = 100
LONGEST_CALL = Counts(steps=1_000_000, trials=1_000)
"""A loop comes back this often, so that progress shows and an interruption is heard."""
MOST_CALIBRATION = 2_000
"""Where no settings were tuned, a twentieth of the budget, up to so many steps, measures the size of the returns."""
RANGES = {"initial": (-1e300, 1e300), "rate": (0, 1), "discount": (0, 1), "temperature": (0, 1e300), "trace": (0, 1)}
COMPILED_LOOP = "tabular_loop"
"""A task's class may name a faster Loop in this attribute, as "module:name". Subclasses do not inherit it."""


class Loop(Protocol):
    """Plays episodes and learns from them. AnyLoop describes the members."""

    counts: Counts

    def run(self, until: Counts) -> None: ...

    def policy(self) -> TabularPolicy: ...


@dataclass
class Training:
    """The policy, and each trial's length and total of the environment's own rewards."""

    policy: TabularPolicy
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
    """Train independent learners, each with a table of its own.

    Args:
        env: The environment. A bare grid task is trained in compiled code, with the same result.
        learner: "q-learning" or "profit-sharing".
        reward: What they are paid, as `rubi train --reward` takes it.
        trials: How many episodes.
        seed: The same one gives the same result.
        settings: By default, those that were tuned for this learner and reward.
        progress: Is told the fraction that is done.
        options: For the reward's wrapper, such as `default_action`.
    """
    budget = Counts(NO_BUDGET, whole_number("trials", trials, 1, MAX_TRIALS))
    meter, given = Meter(keep_episodes=True), Settings(*settings)._asdict() if settings else {}
    loop = _make_loop(metered(as_batch(env), meter), meter, learner, reward_name(reward), options, given, seed, budget)
    for _ in _calls(loop, budget):
        progress("Training", loop.counts.trials / trials)
    return Training(loop.policy(), np.array(meter.lengths, np.int64), np.array(meter.returns))


def q_learning(
    make_env: MakeEnv,
    seed: int,
    steps: int,
    trials: int | None = None,
    initial: float | None = None,
    rate: float | None = None,
    discount: float | None = None,
    temperature: float | None = None,
    trace: float | None = None,
) -> Iterator[TabularPolicy]:
    """The learner `q-learning`. It yields its policy at each tenth of `steps`.

    Args:
        make_env: Makes the environment.
        seed: The same one gives the same result.
        steps: The budget.
        trials: A budget in episodes. Training ends with whichever is spent first.
        initial: As in Settings. By default, this and the rest suit the task and the reward.
        rate: The same.
        discount: The same.
        temperature: The same.
        trace: The same.
    """
    given = {"initial": initial, "rate": rate, "discount": discount, "temperature": temperature, "trace": trace}
    return _policies("q-learning", make_env, seed, steps, trials, given)


def profit_sharing(
    make_env: MakeEnv, seed: int, steps: int, trials: int | None = None, initial: float | None = None
) -> Iterator[TabularPolicy]:
    """The learner `profit-sharing`. Its arguments are those of `q_learning`."""
    return _policies("profit-sharing", make_env, seed, steps, trials, {"initial": initial})


def _policies(
    learner: str, make_env: MakeEnv, seed: int, steps: int, trials: int | None, given: Mapping[str, Any]
) -> Iterator[TabularPolicy]:
    budget = Counts(steps, NO_BUDGET if trials is None else whole_number("trials", trials, 1, MAX_TRIALS))
    with closing(make_env.unshaped()) as env:
        loop = _make_loop(env, make_env.meter, learner, make_env.reward, make_env.options, given, seed, budget)
        for _ in _calls(loop, budget):
            if loop.counts.steps in checkpoints(steps) or loop.counts.trials == trials:
                yield loop.policy()


def _calls(loop: Loop, budget: Counts) -> Iterator[None]:
    """Spend `budget`, pausing at each tenth of its steps, among other places."""
    while fraction_spent(*loop.counts, budget) < 1:
        steps, trials = loop.counts
        checkpoint = min(count for count in checkpoints(budget.steps) if count > steps)
        loop.run(Counts(min(steps + LONGEST_CALL.steps, checkpoint), min(trials + LONGEST_CALL.trials, budget.trials)))
        yield


def _make_loop(
    env: Batch,
    meter: Meter,
    learner: str,
    reward: str,
    options: Mapping[str, Any],
    given: Mapping[str, Any],
    seed: int,
    budget: Counts,
) -> Loop:
    """A loop for `env`, which is one unshaped world with `meter` on it. `given` are the user's settings."""
    if learner not in LEARNERS:
        raise InputError(f"there is no tabular learner {learner!r}; they are {', '.join(LEARNERS)}")
    _, task, *inner = env.layers()
    chosen = {name: real_number(name, value, *RANGES[name]) for name, value in given.items() if value is not None}
    is_tuned = learner == "profit-sharing" or hasattr(type(task), COMPILED_LOOP)
    settings = (TUNED.get((learner, reward), TUNED[learner, "team"]) if is_tuned else GENERAL)._replace(**chosen)
    if learner == "profit-sharing" and settings.initial <= 0:
        raise InputError("Profit Sharing chooses in proportion to its values, so initial must be above 0")
    arguments = LEARNERS.index(learner), settings, whole_number("seed", seed, 0), budget
    has_options = any(value is not None and value is not False for value in options.values())
    name = None if inner or has_options else vars(type(task)).get(COMPILED_LOOP)
    if name and (compiled := resolve_name(name)).implements(shaping_for(reward)):
        return compiled(task, shaping_for(reward), meter, *arguments)
    loop = AnyLoop(lambda policy: shaped(env, reward, reacting=policy, **options), *arguments)
    if not (is_tuned or {"initial", "temperature"} <= set(chosen)):
        loop.calibrate(Counts(*(min(count // 20, MOST_CALIBRATION) for count in budget)), chosen)
    return loop
