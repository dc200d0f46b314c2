"""The grid tasks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.core.batch import Step
from rubi_envs.core.errors import whole_number
from rubi_envs.core.infos import CAUSED_CHANGE, EFFECTIVE_ACTION, Infos
from rubi_envs.core.task import Task
from rubi_envs.grid.engine import NOWHERE, PASS
from rubi_envs.grid.layout import PLATES, SWITCH2, Layout
from rubi_envs.grid.observers.whole_map import observe_all, sizes
from rubi_envs.grid.outcomes import Outcomes
from rubi_envs.grid.stepping import direct_step, restart, step_all
from rubi_envs.grid.viewer.scene import layout_scene
from rubi_envs.jit.decorators import Array


class Grid(Task):
    """Agents walk a `layout`, and either reach its goal or carry its loads there. docs/grid-tasks.md has the rules."""

    deterministic = fixed_arguments = True
    idling_pays = can_signal = False
    tabular_loop = "rubi_agents.tabular.grid_loop:GridLoop"

    def __init__(
        self, worlds: int = 1, *, layout: str = SWITCH2, max_cycles: int = 500, render_mode: str | None = None
    ) -> None:
        worlds = whole_number("worlds", worlds, 1)
        self._max_cycles = whole_number("max_cycles", max_cycles, 1, 2**62)
        self.layout = Layout(layout)
        count, self._doors = len(self.layout.letters), len(self.layout.doors)
        each, self._state_size = sizes(count, self._doors, self.layout.has_depot)
        self._seen_shape = count, self._state_size + each + count
        super().__init__(
            name="rubi_transport_v0" if self.layout.has_depot else "rubi_switch_v0",
            worlds=worlds,
            agents=[f"agent_{number}" for number in range(count)],
            actions=self.layout.actions,
            observation_space=spaces.Box(0, 1, self._seen_shape[1:]),
            state_space=spaces.Box(0, 1, (self._state_size,)),
            render_mode=render_mode,
        )
        self._first_observation = self.observe(*self.layout.start(1, self.max_cycles))

    @property
    def max_cycles(self) -> int:
        """The time limit. A new one holds for the episodes in hand too."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        more = whole_number("max_cycles", steps, 1, 2**62) - self._max_cycles
        self._max_cycles += more
        self._start[0]["steps_left"] += more
        left, running = self.world_records["steps_left"], self.acting[:, 0]
        left[running] = np.maximum(left[running] + more, 1)

    def allocate(self, worlds: int) -> None:
        super().allocate(worlds)
        self._cells = self.layout.cells.copy()
        self.world_records, self.agent_records = self.layout.start(worlds, self.max_cycles)
        self._start = self.world_records[:1].copy(), self.agent_records.copy()
        self._outcomes = Outcomes(self.possible_agents)

    def remove_agents(self, absent: Array) -> None:
        """The hook for twins: from the next episode on, leave out the agents marked in worlds × agents."""
        self._start[1]["cell"][absent] = NOWHERE

    def begin(self, worlds: Array, seeds: Sequence[int] | None, options: dict[str, Any] | None) -> tuple[Array, Infos]:
        restart(worlds, *self._start, self.world_records, self.agent_records, self.acting)
        nothing = np.zeros((len(worlds), self._seen_shape[0]), np.int64)
        return self._first_observation.repeat(len(worlds), 0), {
            EFFECTIVE_ACTION: nothing,
            CAUSED_CHANGE: nothing.copy(),
        }

    def advance(self, actions: Array) -> Step:
        seen = np.empty((self.worlds, *self._seen_shape), np.float32)
        rewards, terminated, truncated, effective, caused = step_all(
            self._cells, self.world_records, self.agent_records, actions, self.layout.parts, seen, self.acting
        )
        return Step(seen, rewards, terminated, truncated, {EFFECTIVE_ACTION: effective, CAUSED_CHANGE: caused})

    def advance_by_agent(self, actions: bytes) -> tuple[dict[str, Any], ...]:
        """`advance` for a lone world, straight to dicts."""
        seen, outcomes = np.empty(self._seen_shape, np.float32), self._outcomes
        ending = direct_step()(
            self._cells, self.world_records, self.agent_records, actions, self._doors, seen, outcomes.numbers
        )
        if ending:
            self.acting[0] = False
        return outcomes.by_agent(seen, ending)

    def observe(self, worlds: Array, agents: Array) -> Array:
        """What the agents would see in the worlds with these records."""
        seen = np.empty((len(worlds), *self._seen_shape), np.float32)
        observe_all(self.layout.cells, worlds, agents, self.layout.parts, seen)
        return seen

    def deeds(self, world: int) -> list[list[str]]:
        """For each agent, what it did in the last step of `world`, in words."""
        scoring = "delivers a load" if self.layout.has_depot else "reaches the goal"
        deeds = []
        for agent in self.agent_records[world]:
            mark = self.layout.marks[agent["cell"]]
            pressing = f"presses {'plate' if mark in PLATES else 'switch'} {mark}"
            helping = "passes a load" if agent["effective_action"] == PASS else pressing
            deeds.append([helping] * bool(agent["caused_change"]) + [scoring] * bool(agent["reward"]))
        return deeds

    def state(self) -> Array:
        return self.observe(self.world_records, self.agent_records)[:, 0, : self._state_size].copy()

    def text(self, world: int = 0) -> str:
        return layout_scene(self.layout, self.world_records[world], self.agent_records[world]).text()

    def picture(self, world: int = 0) -> Array:
        from rubi_envs.grid.viewer.picture import draw

        return draw(layout_scene(self.layout, self.world_records[world], self.agent_records[world]))
