"""What the air traffic tasks share: every aircraft picks a ground delay, in each of some rounds."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy import sparse

from rubi_envs.atfmp.counterfactuals.moves import Round
from rubi_envs.core.batch import Step
from rubi_envs.core.episodes import TimeLimited
from rubi_envs.core.errors import real_number, whole_number
from rubi_envs.core.infos import Infos
from rubi_envs.core.task import check_observed
from rubi_envs.jit.decorators import Array
from rubi_envs.jit.executor import Executor

MAX_DELAY = 1440


class DelayGame(TimeLimited):
    """The rounds, their end and the hooks. A subclass writes `begin`, `play`, `make_spaces` and `state`.

    Attributes:
        choices: Worlds × flights: the delays that were chosen last.
        delays: Worlds × flights: the delays that came of them.
        rounds_left: By world.
        counterfactuals: By world, what answers for its day. Only worlds in one of the `parts` may share that.
        parts: Slices of the worlds, one for each thread.
        within_world: What shares out the flights of one world, if there are threads to spare for that.
    """

    fixed_arguments = True
    can_signal = False
    reports_changes = True
    most_cycles = 2**24  # The observation counts rounds in a float32.
    devices = ("cpu",)
    counterfactuals: list[Any]

    def set_rules(self, max_delay: int, max_cycles: int, congestion_weight: float) -> None:
        """Check and keep these arguments of the task. It is quick, so call it before a day is read."""
        self.max_delay = whole_number("max_delay", max_delay, 0, MAX_DELAY)
        self.set_time_limit(max_cycles)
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
    def steps_left(self) -> Array:
        return self.rounds_left

    def on_new_time_limit(self) -> None:
        np.minimum(self.rounds_left, self._max_cycles, out=self.rounds_left)
        observation_space, self.state_space = self.make_spaces()
        self.observation_spaces.update(dict.fromkeys(self.possible_agents, observation_space))

    def allocate(self, worlds: int) -> None:
        super().allocate(worlds)
        self.choices = np.zeros(self.acting.shape, np.int64)
        self.delays = np.zeros(self.acting.shape, np.int64)
        self.rounds_left = np.full(worlds, self.max_cycles)
        self.parts = self.executor.slices(worlds)
        spare = self.executor if worlds < self.executor.threads else Executor()
        self.within_world = spare.another(len(self.possible_agents), 1)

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
        return np.array(self._ask_each(lambda day, real: day.difference_rewards(real, teams, groups)))

    def reward_changes(self) -> sparse.csr_array:
        """The hook for RUBI: the last round, against each flight's not flying."""
        changes = self._ask_each(lambda day, real: day.reward_changes(real))
        return changes[0] if self.worlds == 1 else sparse.vstack(changes, format="csr")

    def _ask_each(self, question: Callable[[Any, Round], Any]) -> list[Any]:
        """By world, the answer to `question`, which takes its counterfactuals and its last round."""

        def ask(part: slice) -> list[Any]:
            rounds = zip(self.counterfactuals[part], self.choices[part], self.delays[part], strict=True)
            return [question(day, Round(*it)) for day, *it in rounds]

        return [answer for answers in self.executor.map(ask, self.parts) for answer in answers]
