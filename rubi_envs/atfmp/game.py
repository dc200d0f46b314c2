"""What the air traffic tasks share: every aircraft picks a ground delay, in each of some rounds."""

from abc import abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy import sparse

from rubi_envs.atfmp.counterfactuals.moves import Round
from rubi_envs.core.batch import Step
from rubi_envs.core.errors import real_number, whole_number
from rubi_envs.core.infos import Infos
from rubi_envs.core.task import Task, check_observed
from rubi_envs.jit.decorators import Array

MAX_DELAY = 1440
MAX_ROUNDS = 2**24  # The observation counts rounds in a float32.


class DelayGame(Task):
    """The rounds, their end and the hooks. A subclass writes `begin`, `play`, `make_spaces` and `state`.

    Attributes:
        choices: Worlds × flights: the delays that were chosen last.
        delays: Worlds × flights: the delays that came of them.
        rounds_left: By world.
        counterfactuals: By world, what answers for its day.
    """

    fixed_arguments = True
    can_signal = False
    reports_changes = True
    counterfactuals: list[Any]

    def set_rules(self, max_delay: int, max_cycles: int, congestion_weight: float) -> None:
        """Check and keep these arguments of the task. It is quick, so call it before a day is read."""
        self.max_delay = whole_number("max_delay", max_delay, 0, MAX_DELAY)
        self._max_cycles = whole_number("max_cycles", max_cycles, 1, MAX_ROUNDS)
        self.congestion_weight = real_number("congestion_weight", congestion_weight, 0)

    def set_up(self, name: str, worlds: int, flights: int, render_mode: str | None) -> None:
        """Call the constructor of `Task`, with this `name` and `render_mode`, for `worlds` of so many `flights`."""
        observation_space, state_space = self.make_spaces()
        check_observed(whole_number("worlds", worlds, 1), flights, observation_space.shape[0])
        super().__init__(
            name=name,
            worlds=worlds,
            agents=[f"flight_{rank}" for rank in range(flights)],
            actions=self.max_delay + 1,
            observation_space=observation_space,
            state_space=state_space,
            render_mode=render_mode,
        )

    @abstractmethod
    def make_spaces(self) -> tuple[spaces.Box, spaces.Box]:
        """The spaces of an observation and of the state."""

    @abstractmethod
    def play(self, running: Array) -> tuple[Array, Array, Infos]:
        """Set `delays` for the new `choices`, and return the observations, rewards and infos.

        Args:
            running: By world, whether this round is played there. The others have their old choices.
        """

    @property
    def max_cycles(self) -> int:
        """The number of rounds. A new one holds for the episodes in hand too."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, rounds: int) -> None:
        more = whole_number("max_cycles", rounds, 1, MAX_ROUNDS) - self._max_cycles
        self._max_cycles += more
        running = self.acting[:, 0]
        self.rounds_left[running] = np.maximum(self.rounds_left[running] + more, 1)
        self.rounds_left[~running] = np.minimum(self.rounds_left[~running], rounds)
        observation_space, self.state_space = self.make_spaces()
        self.observation_spaces.update(dict.fromkeys(self.possible_agents, observation_space))

    def allocate(self, worlds: int) -> None:
        super().allocate(worlds)
        self.choices = np.zeros(self.acting.shape, np.int64)
        self.delays = np.zeros(self.acting.shape, np.int64)
        self.rounds_left = np.full(worlds, self.max_cycles)

    def start_rounds(self, worlds: Array) -> None:
        """Put the numbered `worlds` before their first round, with every choice 0."""
        self.choices[worlds] = self.delays[worlds] = 0
        self.rounds_left[worlds] = self._max_cycles
        self.acting[worlds] = True

    def advance(self, actions: Array) -> Step:
        acting, rounds_left = self.acting, self.rounds_left
        running = acting[:, 0].copy()
        all_running = np.count_nonzero(running) == len(running)
        self.choices[:] = actions if all_running else np.where(running[:, None], actions, self.choices)
        rounds_left -= running
        acting[rounds_left == 0] = False
        observations, rewards, infos = self.play(running)
        # Aircraft see the rounds left, so the last one is the game's own end, and not a time limit.
        terminated = ~acting
        if not all_running:
            rewards[~running] = terminated[~running] = 0
        return Step(observations, rewards, terminated, np.zeros(acting.shape, bool), infos)

    def difference_rewards(self, teams: Array, groups: Array) -> Array:
        """The hook for DifferenceRewards: the last round, against each flight's choosing 0 throughout."""
        rounds = zip(self.counterfactuals, self.choices, self.delays, strict=True)
        return np.array([day.difference_rewards(Round(*it), teams, groups) for day, *it in rounds])

    def reward_changes(self) -> sparse.csr_array:
        """The hook for RUBI: the last round, against each flight's not flying."""
        rounds = zip(self.counterfactuals, self.choices, self.delays, strict=True)
        changes = [day.reward_changes(Round(*it)) for day, *it in rounds]
        return changes[0] if self.worlds == 1 else sparse.vstack(changes, format="csr")
