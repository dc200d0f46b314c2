"""Relay."""

import numpy as np

from rubi_envs.core.errors import whole_number
from rubi_envs.grid import layout
from rubi_envs.grid.counterfactuals.corridors import CorridorTracker
from rubi_envs.grid.engine import LOADS, NOWHERE, play, running
from rubi_envs.grid.generators.corridors import CREW, LONGEST, SIDE, Corridors, draw_crews, empty_corridors, generate
from rubi_envs.grid.generators.tiles import arrange
from rubi_envs.grid.ladder import MAX_VIEW, LadderTask, checked_team
from rubi_envs.grid.observers.corridor import AlongCorridor
from rubi_envs.grid.outcomes import as_row, note_outcomes
from rubi_envs.grid.planners.optimum import most_deliveries
from rubi_envs.grid.viewer.scene import Figure, Scene
from rubi_envs.jit.decorators import Array, DirectCall, kernel, lean_kernel

AGENT_NUMBERS, CORRIDOR_NUMBERS = 3, 2 + 2 * LONGEST
"""How many numbers of the state describe one agent, and one corridor."""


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
        self._observer = AlongCorridor(self.crews, self.view)
        self._play_alone = DirectCall(_play_alone)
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
        self.corridors = empty_corridors(worlds, len(self.crews))

    @property
    def steps_left(self) -> Array:
        return self.corridors.worlds["steps_left"]

    def generate(self, worlds: Array) -> None:
        generate(self._tiles, self.crews, self.corridors, worlds, self.rng_states, self.split == "test", self.absent)

    def play(self, actions: Array) -> tuple[Array, Array, Array, Array]:
        return _play_all(self.corridors, self.crews, actions, self.acting)

    def play_alone(self, actions: bytes, outcomes: bytearray) -> int:
        return self._play_alone.run(self.corridors, self.crews, actions, self.acting, outcomes)

    def observe(self, worlds: Array) -> Array:
        return self._observer(self.corridors, worlds, self._max_cycles)

    def make_tracker(self) -> CorridorTracker:
        return CorridorTracker(self.corridors, self.crews)

    def count_sites(self) -> int:
        """The hook that `SitesHook` describes: each corridor is a site."""
        return len(self.crews)

    def sites(self) -> Array:
        """The corridor that each agent is in, as worlds × agents."""
        return np.broadcast_to(self._seats // CREW, self.acting.shape)

    def deeds(self, world: int) -> list[list[str]]:
        """For each agent, what it did in the last step of `world`, in words."""
        agents = self.corridors.agents[world].ravel()[self._seats][["caused_change", "reward"]]
        return [["passes a load"] * passed + ["delivers a load"] * int(reward) for passed, reward in agents.tolist()]

    def state(self) -> Array:
        state = np.zeros((self.worlds, self.state_size), np.float32)
        _describe(self.corridors, self.crews, self._tiles.shape, self._max_cycles, state)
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


@kernel
def _play_all(corridors: Corridors, crews: Array, actions: Array, acting: Array) -> tuple[Array, Array, Array, Array]:
    results = np.empty(actions.shape), np.empty_like(acting), np.empty_like(actions), np.empty_like(actions)
    _play_each(corridors, crews, actions, acting, *results)
    return results


@kernel
def _play_alone(corridors: Corridors, crews: Array, actions: bytes, acting: Array, outcomes: bytearray) -> int:
    return note_outcomes(_play_all(corridors, crews, as_row(actions), acting), outcomes)


@lean_kernel
def _play_each(
    corridors: Corridors,
    crews: Array,
    actions: Array,
    acting: Array,
    rewards: Array,
    terminated: Array,
    effective: Array,
    caused: Array,
) -> None:
    if corridors.agents.shape[2] != CREW:  # From here on, the compiler knows the length of the engine's loops.
        return
    for world in range(len(actions)):
        for tile, crew in enumerate(crews):
            agents, clock = corridors.agents[world, tile], corridors.worlds[world, tile]
            chosen = actions[world, crew[0]], actions[world, crew[1]], actions[world, crew[2]]
            play(corridors.cells[world, tile], clock, agents, chosen)  # type: ignore[arg-type]
            for member, agent in enumerate(agents):
                number = np.uint64(crew[member])
                corridors.delivered[world, tile] += agent.reward > 0
                rewards[world, number] = agent.reward
                effective[world, number], caused[world, number] = agent.effective_action, agent.caused_change
        goes_on = running(corridors.worlds[world, 0])
        terminated[world, :] = acting[world, 0] and not goes_on
        acting[world, :] = goes_on


@lean_kernel
def _describe(corridors: Corridors, crews: Array, shape: tuple[int, int], max_cycles: int, state: Array) -> None:
    """Fill in `state`: each agent's place and load; each corridor's length, deliveries and cells; the time left."""
    down, across = np.float32(1 / shape[0]), np.float32(1 / shape[1])
    for world in range(len(state)):
        numbers = state[world]
        for tile, crew in enumerate(crews):
            spots, length = corridors.spots[world, tile], corridors.lengths[world, tile]
            for member in range(CREW):
                agent, first = corridors.agents[world, tile, member], np.uint64(AGENT_NUMBERS * crew[member])
                if agent.cell != NOWHERE:
                    own = numbers[first:]
                    own[0], own[1], own[2] = (
                        spots[agent.cell].row * down,
                        spots[agent.cell].column * across,
                        agent.loaded,
                    )
            own = numbers[AGENT_NUMBERS * crews.size + CORRIDOR_NUMBERS * tile :]
            own[0], own[1] = length / LONGEST, min(corridors.delivered[world, tile] / max_cycles, 1)
            for cell in range(LONGEST):
                spot = spots[max(min(cell, length - 1), 0)]
                own[2 + 2 * cell], own[3 + 2 * cell] = spot.row * down, spot.column * across
        numbers[-1] = corridors.worlds[world, 0].steps_left / max_cycles
