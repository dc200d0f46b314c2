"""The engine over many floors of vaults."""

import numpy as np

from rubi_envs.grid.engine import NO_ONE, NOWHERE, play, running
from rubi_envs.grid.generators.vaults import Floors
from rubi_envs.grid.outcomes import Results, report
from rubi_envs.jit.decorators import Array, lean_kernel
from rubi_envs.jit.executor import Span


@lean_kernel
def play_all(span: Span, floors: Floors, actions: Array, results: Results) -> None:
    """Step the worlds of `span`, and fill in their `results`."""
    for world in range(span.first, span.last):
        agents, occupants, clock = floors.agents[world], floors.occupants[world], floors.worlds[world, 0]
        for agent in agents:
            occupants[agent.cell] = NO_ONE  # For an absent agent this is the last cell, which is wall.
        play(floors.cells[world], clock, agents, actions[world])
        ends = results.acting[world, 0] and not running(clock), False, running(clock)
        for number, agent in enumerate(agents):
            if agent.cell != NOWHERE:
                occupants[agent.cell] = number
            report(results, world, number, agent, ends)


@lean_kernel
def find_tiles(span: Span, places: Array, agents: Array, tiles: Array) -> None:
    """Fill in the tile that each of the `agents` is in, and 0 for one that is absent."""
    for world in range(span.first, span.last):
        for number, agent in enumerate(agents[world]):
            tiles[world, number] = 0 if agent.cell == NOWHERE else places[agent.cell].tile


@lean_kernel
def describe(span: Span, places: Array, shape: tuple[int, int], floors: Floors, max_cycles: int, state: Array) -> None:
    """Fill in `state`: each agent's place; each vault's landmarks, open doors and claim; and the time left."""
    down, across = np.float32(1 / shape[0]), np.float32(1 / shape[1])
    for world in range(span.first, span.last):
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
        numbers[next] = floors.worlds[world, 0].steps_left / max_cycles
