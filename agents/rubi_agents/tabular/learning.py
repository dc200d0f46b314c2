"""How the two tabular learners choose and learn. Every agent has rows of its own in one table of action values."""

from typing import NamedTuple

from rubi_envs.jit.decorators import Array, inlined

LEARNERS = ("profit-sharing", "q-learning")
PROFIT_SHARING, Q_LEARNING = range(2)
COLDEST = 1e-4


class Settings(NamedTuple):
    """Values start at `initial`, all that Profit Sharing reads. The temperature falls in a line to nearly 0."""

    initial: float
    rate: float = 0.0
    discount: float = 0.0
    temperature: float = 0.0


@inlined
def decay(distance: float) -> float:
    """exp(-distance) to within 1e-6. It has no branch and no library call, so it is quick and the same everywhere."""
    x = min(distance, 256.0) * (-1 / 256)
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6)))
    for _ in range(8):
        power *= power
    return power


@inlined
def choose(learner: int, settings: Settings, done: float, values: Array, uniform: float, odds: Array) -> int:
    """Roulette choice (equation 5) or Boltzmann's (6), when the fraction `done` of training is over."""
    best = values[0]
    for value in values:
        best = max(best, value)
    coldness = 1 / max(settings.temperature * (1 - done), COLDEST)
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
            table[row, action] += settings.rate * (rewards[step] + settings.discount * later - table[row, action])
