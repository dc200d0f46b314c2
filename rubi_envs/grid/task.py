"""The grid tasks."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.core.batch import Seeds
from rubi_envs.core.errors import whole_number
from rubi_envs.core.twins import Twins, TwinSettings, reacts
from rubi_envs.grid.base import GridTask
from rubi_envs.grid.counterfactuals.layouts import LayoutTwins
from rubi_envs.grid.engine import NOWHERE, PASS
from rubi_envs.grid.engine.moves import FEW
from rubi_envs.grid.kernels.layouts import direct_step, restart, step_all
from rubi_envs.grid.layout import PLATES, SWITCH2, Layout
from rubi_envs.grid.observers.whole_map import observe_all, sizes
from rubi_envs.grid.outcomes import Results
from rubi_envs.grid.viewer.scene import Scene, layout_scene
from rubi_envs.jit.decorators import Array
from rubi_envs.jit.executor import Executor


class Grid(GridTask):
    """Agents walk a `layout`, and either reach its goal or carry its loads there. docs/grid-tasks.md has the rules."""

    deterministic = True
    most_cycles = 2**62
    tabular_loop = "rubi_agents.tabular.grid_loop:GridLoop"

    def __init__(
        self, worlds: int = 1, *, layout: str = SWITCH2, max_cycles: int = 500, render_mode: str | None = None
    ) -> None:
        worlds = whole_number("worlds", worlds, 1)
        self.set_time_limit(max_cycles)
        self.layout = Layout(layout)
        count, self._doors = len(self.layout.letters), len(self.layout.doors)
        each, self._state_size = sizes(count, self._doors, self.layout.has_depot)
        self._seen_shape = count, self._state_size + each + count
        self._first_observation = np.empty((1, *self._seen_shape), np.float32)
        first = self.layout.cells[None], *self.layout.start(1, 1)
        Executor().run(observe_all, 1, *first, self.layout.parts, self._first_observation)
        super().__init__(
            name="rubi_transport_v0" if self.layout.has_depot else "rubi_switch_v0",
            worlds=worlds,
            agents=[f"agent_{number}" for number in range(count)],
            actions=self.layout.actions,
            observation_space=spaces.Box(0, 1, self._seen_shape[1:]),
            state_space=spaces.Box(0, 1, (self._state_size,)),
            render_mode=render_mode,
        )

    @property
    def steps_left(self) -> Array:
        return self.world_records["steps_left"]

    def allocate(self, worlds: int) -> None:
        super().allocate(worlds)
        # The engine writes to the map only for a team of more than a few.
        copies = self.executor.spans(worlds) if len(self.possible_agents) > FEW else 1
        self.maps = self.executor.put(np.tile(self.layout.cells, (copies, 1)))
        world, agents = self.layout.start(worlds, self._max_cycles)
        self._first = self.executor.put((world[:1].copy(), agents.copy(), self._first_observation[0]))
        self.world_records, self.agent_records = self.executor.put((world, agents))

    def remove_agents(self, absent: Array) -> None:
        """The hook for twins: from the next episode on, leave out the agents marked in worlds × agents."""
        self._first[1]["cell"][absent] = NOWHERE

    def make_twins(self, settings: TwinSettings) -> Twins:
        if type(self) is Grid and not reacts(settings.policy):  # A subclass may have other rules than the engine's.
            return LayoutTwins(self, settings)
        return super().make_twins(settings)

    def start(self, worlds: Array, seeds: Seeds, seen: Array) -> None:
        records = self.world_records, self.agent_records
        self.executor.run(restart, len(worlds), worlds, self._first, self._max_cycles, *records, self.acting, seen)

    def play(self, actions: Array, results: Results, seen: Array) -> None:
        records = self.world_records, self.agent_records
        self.executor.run(step_all, self.worlds, self.maps, *records, actions, self.layout.parts, results, seen)

    def advance_by_agent(self, actions: bytes) -> tuple[dict[str, Any], ...]:
        """`advance` for a lone world, straight to dicts."""
        seen, outcomes = np.empty(self._seen_shape, np.float32), self._outcomes
        ending = direct_step()(
            self.maps, self.world_records, self.agent_records, actions, self._doors, seen, outcomes.numbers
        )
        if ending:
            self.acting[0] = False
        return outcomes.by_agent(seen, ending)

    def observe(self, worlds: Array, agents: Array) -> Array:
        """What the agents would see in the worlds with these records."""
        seen = self.executor.empty((len(worlds), *self._seen_shape), np.float32)
        self.executor.run(observe_all, len(worlds), self.maps, worlds, agents, self.layout.parts, seen)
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
        return self.executor.copy(self.observe(self.world_records, self.agent_records)[:, 0, : self._state_size])

    def scene(self, world: int = 0) -> Scene:
        return layout_scene(self.layout, self.world_records[world], self.agent_records[world])
