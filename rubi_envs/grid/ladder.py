"""What the generated tasks share. docs/ladder.md describes them."""

from abc import abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy import sparse

from rubi_envs.core.batch import Options, Seeds, Step
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.core.hooks import DifferenceRewardsHook, RewardChangesHook
from rubi_envs.core.infos import CAUSED_CHANGE, EFFECTIVE_ACTION, Infos
from rubi_envs.core.task import Task
from rubi_envs.grid.counterfactuals.tracker import Tracker
from rubi_envs.grid.outcomes import Outcomes
from rubi_envs.grid.viewer.scene import Scene
from rubi_envs.jit.decorators import Array

MAX_AGENTS, MAX_VIEW, MAX_CYCLES = 1024, 8, 1_000_000
SPLITS = ("train", "test")


def checked_team(agents: int, crew: int, place: str) -> int:
    """How many crews of `crew` there are in a team of `agents`. `place` says what one of them works at."""
    agents = whole_number("agents", agents, crew, MAX_AGENTS)
    if agents % crew:
        rule = "even" if crew == 2 else f"a multiple of {crew}"
        raise InputError(f"agents must be {rule}, not {agents}: each {place} takes {crew}")
    return agents // crew


class LadderTask(Task):
    """A task with a new map in every episode, which only its horizon ends.

    Args:
        name: The name in `metadata`.
        worlds: How many worlds step together.
        agents: How many agents there are.
        actions: How many actions each has.
        observation_space: What one agent sees.
        state_size: How many numbers `state` gives for one world, each from 0 to 1.
        split: "train" or "test".
        max_cycles: The horizon.
        render_mode: None, "human", "ansi" or "rgb_array".
    """

    fixed_arguments = keeps_final_state = True
    idling_pays = can_signal = False
    reports_changes = True

    def __init__(
        self,
        *,
        name: str,
        worlds: int,
        agents: int,
        actions: int,
        observation_space: spaces.Box,
        state_size: int,
        split: str,
        max_cycles: int,
        render_mode: str | None,
    ) -> None:
        if not isinstance(split, str) or split not in SPLITS:
            raise InputError(f"split must be 'train' or 'test', not {split!r}")
        self.state_size = state_size
        self.split, self._max_cycles = split, whole_number("max_cycles", max_cycles, 1, MAX_CYCLES)
        super().__init__(
            name=name,
            worlds=worlds,
            agents=[f"agent_{number}" for number in range(agents)],
            actions=actions,
            observation_space=observation_space,
            state_space=spaces.Box(0, 1, (state_size,)),
            render_mode=render_mode,
        )

    @property
    @abstractmethod
    def steps_left(self) -> Array:
        """The engine's own clocks, with a first axis of worlds."""

    @abstractmethod
    def generate(self, worlds: Array) -> None:
        """Give the numbered `worlds` new maps, from their `rng_states`."""

    @abstractmethod
    def play(self, actions: Array) -> tuple[Array, Array, Array, Array]:
        """Step every world and update `acting`. Return the rewards, the terminations and the two infos."""

    @abstractmethod
    def play_alone(self, actions: bytes, outcomes: bytearray) -> int:
        """`play` for a lone world, with its results as `note_outcomes` gives them."""

    @abstractmethod
    def observe(self, worlds: Array) -> Array:
        """What the agents of the numbered `worlds` see, as worlds × agents × numbers."""

    @abstractmethod
    def make_tracker(self) -> Tracker:
        """What follows the twins of this batch."""

    @abstractmethod
    def scene(self, world: int = 0) -> Scene:
        """What is where in one `world`."""

    @property
    def max_cycles(self) -> int:
        """The horizon. A new one holds for the episodes in hand too."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        more = whole_number("max_cycles", steps, 1, MAX_CYCLES) - self._max_cycles
        self._max_cycles += more
        left, running = self.steps_left, self.acting[:, 0]
        left[running] = np.maximum(left[running] + more, 1)

    def allocate(self, worlds: int) -> None:
        super().allocate(worlds)
        self.absent = np.zeros_like(self.acting)
        self._all_worlds, self._outcomes = np.arange(worlds), Outcomes(self.possible_agents)
        self._tracker: Tracker | None = None

    def begin(self, worlds: Array, seeds: Seeds, options: Options) -> tuple[Array, Infos]:
        self.generate(worlds)
        self.steps_left[worlds], self.acting[worlds] = self._max_cycles, True
        if self._tracker:
            self._tracker.begin(worlds)
        effective, caused = np.zeros((2, len(worlds), len(self.possible_agents)), np.int64)
        return self.observe(worlds), {EFFECTIVE_ACTION: effective, CAUSED_CHANGE: caused}

    def advance(self, actions: Array) -> Step:
        rewards, terminated, effective, caused = self.play(actions)
        if self._tracker:
            self._tracker.follow()
        infos = {EFFECTIVE_ACTION: effective, CAUSED_CHANGE: caused}
        return Step(self.observe(self._all_worlds), rewards, terminated, np.zeros(actions.shape, bool), infos)

    def advance_by_agent(self, actions: bytes) -> tuple[dict[str, Any], ...]:
        """`advance` for a lone world, straight to dicts."""
        ending = self.play_alone(actions, self._outcomes.numbers)
        if self._tracker:
            self._tracker.follow()
        return self._outcomes.by_agent(self.observe(self._all_worlds)[0], ending)

    def hook(self, hook: type) -> Any:
        """As `Task.hook`. Twins are followed from the first episode that starts after someone has asked for them."""
        if hook in (DifferenceRewardsHook, RewardChangesHook) and not self._tracker:
            self._tracker = self.make_tracker()
        return super().hook(hook)

    def remove_agents(self, absent: Array) -> None:
        """The hook for whole twins: from the next episode on, leave out the agents marked in worlds × agents."""
        self.absent[:] = absent

    def difference_rewards(self, teams: Array, groups: Array) -> Array:
        """The hook that `DifferenceRewardsHook` describes."""
        return self._followed().difference_rewards(teams, groups)

    def reward_changes(self) -> sparse.csr_array:
        """The hook that `RewardChangesHook` describes."""
        return self._followed().reward_changes()

    def text(self, world: int = 0) -> str:
        return self.scene(world).text()

    def picture(self, world: int = 0) -> Array:
        from rubi_envs.grid.viewer.picture import draw

        return draw(self.scene(world))

    def _followed(self) -> Tracker:
        if not (self._tracker and self._tracker.ready):
            raise RuntimeError("twins are followed from the start of an episode: wrap the task, and then call reset()")
        return self._tracker
