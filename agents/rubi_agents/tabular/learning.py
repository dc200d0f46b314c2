"""How the two tabular learners choose and learn. Every agent has rows of its own in one table of action values."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from rubi_envs.jit.decorators import Array, inlined
from rubi_envs.jit.rng import random_state

LEARNERS = ("profit-sharing", "q-learning")
PROFIT_SHARING, Q_LEARNING = range(2)
COLDEST = 1e-4


class Settings(NamedTuple):
    """A tabular learner's settings. Profit Sharing reads only the first.

    Attributes:
        initial: What every value starts at.
        rate: The learning rate α.
        discount: γ.
        temperature: That of Boltzmann choice at first. It falls in a line to nearly 0.
        trace: λ of Peng's Q(λ). At 0 the update is the ordinary one, which can credit only what an agent sees the
            effects of. Nearer 1, it learns from the rewards that really followed.
    """

    initial: float
    rate: float = 0.0
    discount: float = 0.0
    temperature: float = 0.0
    trace: float = 0.0


class Counts(NamedTuple):
    """An amount of training, as `steps` and as `trials`, which are episodes."""

    steps: int
    trials: int


def learners_stream(seed: int) -> Array:
    """The state of the learners' random stream for `seed`. It is apart from that of a wrapper with the same seed."""
    return np.array([random_state(seed)]) ^ np.uint64(1 << 63)


@register_jitable
def fraction_spent(steps: int, trials: int, budget: Counts) -> float:
    """How much of `budget` is gone after so many `steps` and `trials`."""
    return max(steps / budget.steps, trials / budget.trials)


@register_jitable
def cooled(first: float, fraction: float) -> float:
    """The temperature, which was `first`, once this `fraction` of training is over. It is never 0."""
    # Where rewards are tiny, COLDEST would be hot.
    return max(first * (1 - fraction), min(COLDEST, first / 100), 1e-300)


@inlined
def decay(distance: float) -> float:
    """exp(-distance) to within 1e-6. It has no branch and no library call, so it is quick and the same everywhere."""
    x = min(distance, 256.0) * (-1 / 256)
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6)))
    for _ in range(8):
        power *= power
    return power


@inlined
def choose(learner: int, temperature: float, values: Array, uniform: float, odds: Array) -> int:
    """Roulette choice (equation 5), or Boltzmann's (6) at `temperature`.

    Args:
        learner: PROFIT_SHARING or Q_LEARNING.
        temperature: The present one, which is above 0.
        values: One state's.
        uniform: A random number from 0 up to 1.
        odds: Scratch space, as long as `values`.
    """
    best = values[0]
    for value in values:
        best = max(best, value)
    coldness = 1 / temperature
    total = 0.0
    for action, value in enumerate(values):
        total += value if learner == PROFIT_SHARING else decay((best - value) * coldness)
        odds[action] = total
    action = 0
    for below in range(len(values) - 1):
        action += odds[below] <= uniform * total
    return action


@inlined
def learn(
    learner: int, settings: Settings, table: Array, rows: Array, actions: Array, rewards: Array, cut_off: bool
) -> None:
    """Learn from one agent's episode, last step first, so that a reward reaches the start at once.

    `rows` ends with the state after the last step, whose value counts if the episode was `cut_off` there.
    """
    credit = 0.0
    for step in range(len(actions) - 1, -1, -1):
        row, action = rows[step], actions[step]
        if learner == PROFIT_SHARING:
            # Equations 22 and 23. Odds must stay positive, and a denormal credit would only cost time.
            credit = rewards[step] + (credit / table.shape[1] if abs(credit) > 1e-200 else 0.0)
            table[row, action] = max(table[row, action] + credit, settings.initial)
        else:
            later = 0.0
            if cut_off or step < len(actions) - 1:
                later = table[rows[step + 1], 0]
                for value in table[rows[step + 1]]:
                    later = max(later, value)
            if settings.trace and step < len(actions) - 1:
                later += settings.trace * (credit - later)
            credit = rewards[step] + settings.discount * later
            table[row, action] += settings.rate * (credit - table[row, action])
