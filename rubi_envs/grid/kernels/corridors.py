"""The engine over many worlds of corridors."""

import numpy as np

from rubi_envs.grid.engine import NOWHERE, play, running
from rubi_envs.grid.generators.corridors import CREW, LONGEST, Corridors
from rubi_envs.grid.outcomes import Results, report
from rubi_envs.jit.decorators import Array, lean_kernel
from rubi_envs.jit.executor import Span

AGENT_NUMBERS, CORRIDOR_NUMBERS = 3, 2 + 2 * LONGEST
"""How many numbers of the state describe one agent, and one corridor."""


@lean_kernel
def play_all(span: Span, maps: tuple[Corridors, Array], actions: Array, results: Results) -> None:
    """Step the worlds of `span`, and fill in their `results`. `maps` has the corridors and their crews."""
    corridors, crews = maps
    if corridors.agents.shape[2] != CREW:  # From here on, the compiler knows the length of the engine's loops.
        return
    for world in range(span.first, span.last):
        was_running = results.acting[world, 0]
        for tile, crew in enumerate(crews):
            agents, clock = corridors.agents[world, tile], corridors.worlds[world, tile]
            chosen = actions[world, crew[0]], actions[world, crew[1]], actions[world, crew[2]]
            play(corridors.cells[world, tile], clock, agents, chosen)  # type: ignore[arg-type]
            ends = was_running and not running(clock), False, running(clock)
            for member, agent in enumerate(agents):
                corridors.delivered[world, tile] += agent.reward > 0
                report(results, world, crew[member], agent, ends)


@lean_kernel
def describe(span: Span, maps: tuple[Corridors, Array], shape: tuple[int, int], max_cycles: int, state: Array) -> None:
    """Fill in `state`: each agent's place and load; each corridor's length, deliveries and cells; the time left."""
    corridors, crews = maps
    down, across = np.float32(1 / shape[0]), np.float32(1 / shape[1])
    for world in range(span.first, span.last):
        numbers = state[world]
        for tile, crew in enumerate(crews):
            spots, length = corridors.spots[world, tile], corridors.lengths[world, tile]
            for member in range(CREW):
                agent, first = corridors.agents[world, tile, member], np.uint64(AGENT_NUMBERS * crew[member])
                own = numbers[first:]
                own[0] = own[1] = own[2] = 0
                if agent.cell != NOWHERE:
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
