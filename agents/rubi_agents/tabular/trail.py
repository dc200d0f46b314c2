"""One episode of one world, kept until it is learned from."""

import numpy as np
from rubi_wrappers.sharing.moving_back import LAGS, SHARES, move_step_back

from rubi_agents.tabular.learning import Settings, learn
from rubi_envs.core.batch import Step
from rubi_envs.jit.decorators import Array, kernel

NO_ROW = -1
"""In the place of a row of the table, for an agent that is not there."""


class Trail:
    """The rows, choices and rewards of so many `agents`, as steps × agents. It grows with the episode."""

    def __init__(self, agents: int) -> None:
        self.length = 0
        self._rows, self._choices = np.zeros((2, 64, agents), np.int64)
        self._rewards = np.zeros((64, agents))

    def add(self, rows: Array, choices: Array, step: Step) -> None:
        """Note a `step` of a batch of one world, in which the agents made these `choices` in the states at `rows`."""
        now = self.length
        if now + 1 == len(self._rows):
            parts: tuple[Array, ...] = self._rows, self._choices, self._rewards
            self._rows, self._choices, self._rewards = (np.concatenate([it, it]) for it in parts)
        self._rows[now], self._choices[now], self._rewards[now] = rows, choices, step.rewards[0]
        if SHARES in step.infos:
            move_step_back(self._rewards, now, step.infos[SHARES][0], step.infos[LAGS][0])
        self.length += 1

    def teach(self, learner: int, settings: Settings, table: Array, last_rows: Array) -> None:
        """Update `table` by the rule of `learner`. `last_rows` are those of the states after the last step."""
        self._rows[self.length] = last_rows
        _learn_all(learner, tuple(settings), table, self._rows, self._choices, self._rewards, self.length)

    def returns(self, discount: float) -> Array:
        """For each choice that was made, the rewards from then on, summed with this `discount`."""
        summed = self._rewards[: self.length].copy()
        for step in range(self.length - 2, -1, -1):
            summed[step] += discount * summed[step + 1]
        return summed[self._choices[: self.length] != NO_ROW]


@kernel
def _learn_all(
    learner: int, settings: tuple[float, ...], table: Array, rows: Array, choices: Array, rewards: Array, length: int
) -> None:
    """Learn from each unbroken stay of each agent. One that ends with a row was cut off there."""
    for agent in range(rows.shape[1]):
        first = 0
        for end in range(1, length + 1):
            if choices[end - 1, agent] == NO_ROW:
                first = end
            elif end == length or choices[end, agent] == NO_ROW:
                stay = rows[first : end + 1, agent], choices[first:end, agent], rewards[first:end, agent]
                learn(learner, Settings(*settings), table, stay[0], stay[1], stay[2], rows[end, agent] != NO_ROW)
