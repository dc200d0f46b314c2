"""Relay."""

import numpy as np

from rubi_envs.core.errors import whole_number
from rubi_envs.grid import layout
from rubi_envs.grid.counterfactuals.corridors import CorridorTracker
from rubi_envs.grid.engine import LOADS, NOWHERE
from rubi_envs.grid.generators.corridors import CREW, SIDE, draw_crews, empty_corridors, generate
from rubi_envs.grid.generators.tiles import arrange
from rubi_envs.grid.kernels.corridors import AGENT_NUMBERS, CORRIDOR_NUMBERS, describe, play_all
from rubi_envs.grid.ladder import MAX_VIEW, LadderTask, checked_team
from rubi_envs.grid.observers.corridor import AlongCorridor
from rubi_envs.grid.outcomes import for_one_world
from rubi_envs.grid.planners.optimum import most_deliveries
from rubi_envs.grid.viewer.scene import Figure, Scene
from rubi_envs.jit.decorators import Array


class Relay(LadderTask):
    """Corridors one cell wide, along each of which three agents must pass loads. docs/ladder.md has the rules.

    Args:
        worlds: How many worlds step together.
        agents: How many agents there are: a multiple of 3.
        view: How many cells an agent sees along its corridor, in each direction.
        split: "train" or "test". The two have no corridor in common.
        max_cycles: The horizon.
        render_mode: None, "human", "ansi" or "rgb_array".
    """

    play_all, play_alone = staticmethod(play_all), staticmethod(for_one_world(play_all))

    def __init__(
        self,
        worlds: int = 1,
        *,
        agents: int = 6,
        view: int = 2,
        split: str = "train",
        max_cycles: int = 48,
        render_mode: str | None = None,
    ) -> None:
        self.view, count = whole_number("view", view, 1, MAX_VIEW), checked_team(agents, CREW, "corridor")
        self._tiles, self.crews = arrange(count, SIDE), draw_crews(count)
        self._seats = self.crews.argsort(axis=None)
        self._observer = AlongCorridor(self.view)
        super().__init__(
            name="rubi_relay_v0",
            worlds=worlds,
            agents=count * CREW,
            actions=6,
            observation_space=self._observer.space,
            state_size=count * (CREW * AGENT_NUMBERS + CORRIDOR_NUMBERS) + 1,
            split=split,
            max_cycles=max_cycles,
            render_mode=render_mode,
        )

    @property
    def groups(self) -> list[list[str]]:
        """The names of the agents in each corridor, which are the same in every episode."""
        return [[self.possible_agents[number] for number in sorted(crew)] for crew in self.crews.tolist()]

    def optimum(self, world: int = 0) -> int:
        """The most loads that any play can deliver in the present episode of one `world`, from its start."""
        lengths, starts = self.corridors.lengths[world].tolist(), np.sort(self.corridors.starts[world]).tolist()
        return sum(
            int(most_deliveries(it, self._max_cycles)[*cells]) for it, cells in zip(lengths, starts, strict=True)
        )

    def allocate(self, worlds: int) -> None:
        super().allocate(worlds)
        self.maps = self.executor.put((empty_corridors(worlds, len(self.crews)), self.crews))
        self.corridors, self._crews = self.maps
        self._sites = self.executor.numbers(np.tile(self._seats // CREW, (worlds, 1)))

    @property
    def clocks(self) -> Array:
        return self.corridors.worlds

    def generate(self, worlds: Array) -> None:
        draws = self.rng_states, self.split == "test"
        self.executor.run(generate, len(worlds), self._tiles, *self.maps, worlds, *draws, self.absent)

    def look(self, worlds: Array, seen: Array) -> None:
        self._observer.look(self.executor, self.corridors, self._crews, worlds, self._max_cycles, seen)

    def make_tracker(self) -> CorridorTracker:
        return CorridorTracker(self.executor, *self.maps)

    def count_sites(self) -> int:
        """The hook that `SitesHook` describes: each corridor is a site."""
        return len(self.crews)

    def sites(self) -> Array:
        """The corridor that each agent is in, as worlds × agents."""
        return self.executor.copy(self._sites)

    def deeds(self, world: int) -> list[list[str]]:
        """For each agent, what it did in the last step of `world`, in words."""
        agents = self.corridors.agents[world].ravel()[self._seats][["caused_change", "reward"]]
        return [["passes a load"] * passed + ["delivers a load"] * int(reward) for passed, reward in agents.tolist()]

    def state(self) -> Array:
        state = self.executor.empty((self.worlds, self.state_size), np.float32)
        self.executor.run(describe, self.worlds, self.maps, self._tiles.shape, self._max_cycles, state)
        return state

    def scene(self, world: int = 0) -> Scene:
        corridors, shape = self.corridors, np.subtract(self._tiles.shape, 1)
        marks, loads, figures = np.full(shape, layout.WALL), np.zeros(shape, int), []
        for tile, crew in enumerate(self.crews.tolist()):
            places = [spot[:2] for spot in corridors.spots[world, tile, : corridors.lengths[world, tile]].tolist()]
            if not places:  # Before the first reset.
                continue
            marks[*zip(*places, strict=True)] = layout.FLOOR
            marks[places[0]], marks[places[-1]] = layout.DEPOT, layout.GOAL
            loads[places[0]], loads[places[-1]] = LOADS, corridors.delivered[world, tile]
            figures += [
                Figure(places[cell], loaded, "&" if loaded else "@", str(number), 0)
                for number, (cell, loaded) in zip(
                    crew, corridors.agents[world, tile][["cell", "loaded"]].tolist(), strict=True
                )
                if cell != NOWHERE
            ]
        caption = f"delivered {corridors.delivered[world].sum()}, steps left {self.steps_left[world, 0]}"
        return Scene(marks, np.zeros(shape, bool), loads, figures, caption)
