"""What the generated tasks share. docs/ladder.md describes them."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from scipy import sparse

from rubi_envs.core.batch import Seeds
from rubi_envs.core.episodes import checked_split
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.core.hooks import DifferenceRewardsHook, ListedChanges, ListedChangesHook, RewardChangesHook
from rubi_envs.grid.base import GridTask
from rubi_envs.grid.counterfactuals.tracker import Tracker
from rubi_envs.grid.outcomes import Results
from rubi_envs.jit.decorators import Array, lean_kernel
from rubi_envs.jit.executor import SKIP, Span

MAX_AGENTS, MAX_VIEW = 1024, 8


def checked_team(agents: int, crew: int, place: str) -> int:
    """How many crews of `crew` there are in a team of `agents`. `place` says what one of them works at."""
    agents = whole_number("agents", agents, crew, MAX_AGENTS)
    if agents % crew:
        rule = "even" if crew == 2 else f"a multiple of {crew}"
        raise InputError(f"agents must be {rule}, not {agents}: each {place} takes {crew}")
    return agents // crew


class LadderTask(GridTask):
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

    keeps_final_state = True
    most_cycles = 1_000_000
    play_all: ClassVar[Any]
    """The kernel `play_all(span, maps, actions, results)`."""
    play_alone: ClassVar[Any]
    """What `for_one_world` makes of it."""
    maps: Any
    """Everything that those need to know of the worlds."""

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
        self.state_size, self.split = state_size, checked_split(split)
        self.set_time_limit(max_cycles)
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
    def clocks(self) -> Array:
        """The engine's WORLD records, as worlds × however many each has."""

    @abstractmethod
    def generate(self, worlds: Array) -> None:
        """Give new maps, from their `rng_states`, to those of `worlds` that are not SKIP."""

    @abstractmethod
    def look(self, worlds: Array, seen: Array) -> None:
        """For each of `worlds` that is not SKIP, write what its agents see to the row of `seen` in the same place."""

    @abstractmethod
    def make_tracker(self) -> Tracker:
        """What follows the twins of this batch."""

    @property
    def steps_left(self) -> Array:
        return self.clocks["steps_left"]

    def allocate(self, worlds: int) -> None:
        super().allocate(worlds)
        self.absent, self._all_worlds = self.executor.put((np.zeros(self.acting.shape, bool), np.arange(worlds)))
        self._tracker: Tracker | None = None

    def start(self, worlds: Array, seeds: Seeds, seen: Array) -> None:
        self.seed_episodes(worlds, seeds)
        self.generate(worlds)
        self.executor.run(_wind_up, len(worlds), worlds, self._max_cycles, self.clocks, self.acting)
        if self._tracker:
            self._tracker.begin(worlds)
        self.look(worlds, seen)

    def play(self, actions: Array, results: Results, seen: Array) -> None:
        self.executor.run(self.play_all, self.worlds, self.maps, actions, results)
        if self._tracker:
            self._tracker.follow()
        self.look(self._all_worlds, seen)

    def advance_by_agent(self, actions: bytes) -> tuple[dict[str, Any], ...]:
        """`advance` for a lone world, straight to dicts."""
        seen, outcomes = np.empty((1, *self._seen_shape), np.float32), self._outcomes
        ending = self.executor.run(self.play_alone, 1, self.maps, actions, self.acting, outcomes.numbers)
        if self._tracker:
            self._tracker.follow()
        self.look(self._all_worlds, seen)
        return outcomes.by_agent(seen[0], ending)

    def observe(self, worlds: Array) -> Array:
        """What the agents of the numbered `worlds` see, as worlds × agents × numbers."""
        seen = self.executor.empty((len(worlds), *self._seen_shape), np.float32)
        self.look(self.executor.numbers(worlds), seen)
        return seen

    def hook(self, hook: type) -> Any:
        """As `Task.hook`. Twins are followed from the first episode that starts after someone has asked for them."""
        if hook in (DifferenceRewardsHook, RewardChangesHook, ListedChangesHook) and not self._tracker:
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

    def listed_changes(self) -> ListedChanges:
        """The hook that `ListedChangesHook` describes."""
        return self._followed().listed

    def _followed(self) -> Tracker:
        if not (self._tracker and self._tracker.ready):
            raise RuntimeError("twins are followed from the start of an episode: wrap the task, and then call reset()")
        return self._tracker


@lean_kernel
def _wind_up(span: Span, worlds: Array, steps: int, clocks: Array, acting: Array) -> None:
    for world in worlds[span.first : span.last]:
        if world != SKIP:
            acting[world, :] = True
            for clock in clocks[world]:
                clock.steps_left = steps
