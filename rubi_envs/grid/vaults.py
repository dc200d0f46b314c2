"""Vaults and DeepVaults."""

import numpy as np

from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.grid import layout
from rubi_envs.grid.counterfactuals.vaults import VaultTracker
from rubi_envs.grid.engine import NO_ONE, NOWHERE, play, running
from rubi_envs.grid.generators.vaults import WALL, Floors, empty_floors, generate, site_for
from rubi_envs.grid.ladder import MAX_VIEW, LadderTask, checked_team
from rubi_envs.grid.observers.offsets import Offsets
from rubi_envs.grid.observers.window import Window
from rubi_envs.grid.outcomes import as_row, note_outcomes
from rubi_envs.grid.viewer.scene import Figure, Scene
from rubi_envs.jit.decorators import Array, DirectCall, kernel, lean_kernel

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
        self._observer = Offsets(self.site, self.depth, self.view) if offsets else Window(self.site, self.view)
        self._play_alone = DirectCall(_play_alone)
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
        self.floors = empty_floors(self.site, worlds, self.depth)

    @property
    def steps_left(self) -> Array:
        return self.floors.worlds["steps_left"]

    def generate(self, worlds: Array) -> None:
        generate(self.site, self.floors, worlds, self.rng_states, self.split == "test", self.absent)

    def play(self, actions: Array) -> tuple[Array, Array, Array, Array]:
        return _play_all(self.floors, actions, self.acting)

    def play_alone(self, actions: bytes, outcomes: bytearray) -> int:
        return self._play_alone.run(self.floors, actions, self.acting, outcomes)

    def observe(self, worlds: Array) -> Array:
        return self._observer(self.floors, worlds, self._max_cycles)

    def make_tracker(self) -> VaultTracker:
        return VaultTracker(self.floors)

    def count_sites(self) -> int:
        """The hook that `SitesHook` describes: each tile is a site."""
        return self.vaults

    def sites(self) -> Array:
        """The tile that each agent is in, as worlds × agents."""
        return np.where(self.absent, 0, self.site.places["tile"][self.floors.agents["cell"]])

    def deeds(self, world: int) -> list[list[str]]:
        """For each agent, what it did in the last step of `world`, in words."""
        agents = self.floors.agents[world][["caused_change", "reward"]].tolist()
        return [["presses a plate"] * pressed + ["claims a vault"] * int(reward) for pressed, reward in agents]

    def state(self) -> Array:
        state = np.empty((self.worlds, self.state_size), np.float32)
        _describe(self.site.places, self.site.tiles.shape, self.floors, self._max_cycles, state)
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
        marks[goals], active[goals] = layout.GOAL, ~floors.cells["goal"][world, goals]
        figures = [
            Figure(self.site.places[cell].tolist()[:2], False, "@", str(number), 0)
            for number, cell in enumerate(floors.agents["cell"][world].tolist())
            if cell != NOWHERE
        ]
        caption = f"claimed {active[goals].sum()} of {self.vaults}, steps left {self.steps_left[world]}"
        marks, active = (
            it.reshape(-1, self.site.width)[border:-border, border:-border].copy() for it in (marks, active)
        )
        return Scene(marks, active, np.zeros(marks.shape, int), figures, caption)


@kernel
def _play_all(floors: Floors, actions: Array, acting: Array) -> tuple[Array, Array, Array, Array]:
    results = np.empty(actions.shape), np.empty_like(acting), np.empty_like(actions), np.empty_like(actions)
    _play_each(floors, actions, acting, *results)
    return results


@kernel
def _play_alone(floors: Floors, actions: bytes, acting: Array, outcomes: bytearray) -> int:
    return note_outcomes(_play_all(floors, as_row(actions), acting), outcomes)


@lean_kernel
def _play_each(
    floors: Floors, actions: Array, acting: Array, rewards: Array, terminated: Array, effective: Array, caused: Array
) -> None:
    for world in range(len(actions)):
        agents, occupants = floors.agents[world], floors.occupants[world]
        for agent in agents:
            occupants[agent.cell] = NO_ONE  # For an absent agent this is the last cell, which is wall.
        play(floors.cells[world], floors.worlds[world], agents, actions[world])
        goes_on = running(floors.worlds[world])
        for number, agent in enumerate(agents):
            if agent.cell != NOWHERE:
                occupants[agent.cell] = number
            rewards[world, number] = agent.reward
            effective[world, number], caused[world, number] = agent.effective_action, agent.caused_change
            terminated[world, number] = acting[world, number] & (not goes_on)
            acting[world, number] = goes_on


@lean_kernel
def _describe(places: Array, shape: tuple[int, int], floors: Floors, max_cycles: int, state: Array) -> None:
    """Fill in `state`: each agent's place; each vault's landmarks, open doors and claim; and the time left."""
    down, across = np.float32(1 / shape[0]), np.float32(1 / shape[1])
    for world in range(len(state)):
        numbers, next = state[world], 0
        for agent in floors.agents[world]:
            place = places[agent.cell]
            numbers[next], numbers[next + 1] = max(place.row, 0) * down, max(place.column, 0) * across
            next += 2
        for landmarks in floors.landmarks[world]:
            for cell in landmarks:
                numbers[next], numbers[next + 1] = places[cell].row * down, places[cell].column * across
                next += 2
            for plate in range(1, len(landmarks), 2):
                numbers[next] = floors.occupants[world, landmarks[plate]] != NO_ONE
                next += 1
            numbers[next] = not floors.cells[world, landmarks[-1]].goal
            next += 1
        numbers[next] = floors.worlds[world].steps_left / max_cycles
