"""Vaults and DeepVaults."""

import numpy as np

from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.grid import layout
from rubi_envs.grid.counterfactuals.vaults import VaultTracker
from rubi_envs.grid.engine import NO_ONE, NOWHERE
from rubi_envs.grid.generators.vaults import WALL, empty_floors, generate, site_for
from rubi_envs.grid.kernels.vaults import describe, find_tiles, play_all
from rubi_envs.grid.ladder import MAX_VIEW, LadderTask, checked_team
from rubi_envs.grid.observers.offsets import Offsets
from rubi_envs.grid.observers.window import Window
from rubi_envs.grid.outcomes import for_one_world
from rubi_envs.grid.viewer.scene import Figure, Scene
from rubi_envs.jit.decorators import Array

MAX_DEPTH = 4


class Vaults(LadderTask):
    """An open floor with vaults, whose doors are open only while someone stands on their plates.

    docs/ladder.md has the rules.

    Args:
        worlds: How many worlds step together.
        agents: How many agents there are: a multiple of `depth + 1`, which is how many it takes to claim a vault.
        depth: How many doors each vault has, one behind another.
        view: How many cells an agent sees in each direction.
        offsets: Whether agents are told the way to a vault and to their teammates. If not, they have only the view.
        split: "train" or "test". The two have no vault in common.
        max_cycles: The horizon. By default, 16 steps for each agent that a vault takes.
        render_mode: None, "human", "ansi" or "rgb_array".
    """

    play_all, play_alone = staticmethod(play_all), staticmethod(for_one_world(play_all))

    def __init__(
        self,
        worlds: int = 1,
        *,
        agents: int = 4,
        depth: int = 1,
        view: int = 2,
        offsets: bool = True,
        split: str = "train",
        max_cycles: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.depth, self.view = whole_number("depth", depth, 1, MAX_DEPTH), whole_number("view", view, 1, MAX_VIEW)
        if not isinstance(offsets, bool | np.bool_):
            raise InputError(f"offsets must be True or False, not {offsets!r}")
        self.offsets, crew = bool(offsets), self.depth + 1
        self.vaults = checked_team(agents, crew, "vault" if depth == 1 else f"vault of depth {depth}")
        self.site = site_for(self.vaults, self.depth, self.view)
        self._observer = Offsets(self.depth, self.view) if offsets else Window(self.view)
        super().__init__(
            name="rubi_vaults_v0",
            worlds=worlds,
            agents=self.vaults * crew,
            actions=5,
            observation_space=self._observer.space,
            state_size=2 * self.vaults * crew + self.vaults * (5 * self.depth + 3) + 1,
            split=split,
            max_cycles=16 * crew if max_cycles is None else max_cycles,
            render_mode=render_mode,
        )

    def allocate(self, worlds: int) -> None:
        super().allocate(worlds)
        self._site = self.executor.put(self.site)
        self.maps = self.floors = self.executor.put(empty_floors(self.site, worlds, self.depth))

    @property
    def clocks(self) -> Array:
        return self.floors.worlds

    def generate(self, worlds: Array) -> None:
        draws = self.rng_states, self.split == "test"
        self.executor.run(generate, len(worlds), self._site, self.floors, worlds, *draws, self.absent)

    def look(self, worlds: Array, seen: Array) -> None:
        self._observer.look(self.executor, self._site, self.floors, worlds, self._max_cycles, seen)

    def make_tracker(self) -> VaultTracker:
        return VaultTracker(self.executor, self.floors)

    def count_sites(self) -> int:
        """The hook that `SitesHook` describes: each tile is a site."""
        return self.vaults

    def sites(self) -> Array:
        """The tile that each agent is in, as worlds × agents."""
        tiles = self.executor.empty(self.absent.shape, np.int64)
        self.executor.run(find_tiles, self.worlds, self._site.places, self.floors.agents, tiles)
        return tiles

    def deeds(self, world: int) -> list[list[str]]:
        """For each agent, what it did in the last step of `world`, in words."""
        agents = self.floors.agents[world][["caused_change", "reward"]].tolist()
        return [["presses a plate"] * pressed + ["claims a vault"] * int(reward) for pressed, reward in agents]

    def state(self) -> Array:
        state = self.executor.empty((self.worlds, self.state_size), np.float32)
        ground = self._site.places, self.site.tiles.shape
        self.executor.run(describe, self.worlds, *ground, self.floors, self._max_cycles, state)
        return state

    def scene(self, world: int = 0) -> Scene:
        floors, border = self.floors, self.view
        landmarks, held = floors.landmarks[world], floors.occupants[world] != NO_ONE
        marks, active = np.where(floors.scenery[world] == WALL, layout.WALL, layout.FLOOR), np.zeros_like(held)
        for number in range(self.depth):
            doors, plates = landmarks[:, 2 * number], landmarks[:, 2 * number + 1]
            marks[doors], marks[plates] = layout.DOORS[number], layout.PLATES[number]
            active[doors] = active[plates] = held[plates]
        goals = landmarks[:, -1]
        marks[goals], active[goals] = layout.GOAL, ~floors.cells[world]["goal"][goals]
        figures = [
            Figure(self.site.places[cell].tolist()[:2], False, "@", str(number), 0)
            for number, cell in enumerate(floors.agents[world]["cell"].tolist())
            if cell != NOWHERE
        ]
        caption = f"claimed {active[goals].sum()} of {self.vaults}, steps left {self.steps_left[world, 0]}"
        marks, active = (
            it.reshape(-1, self.site.width)[border:-border, border:-border].copy() for it in (marks, active)
        )
        return Scene(marks, active, np.zeros(marks.shape, int), figures, caption)
