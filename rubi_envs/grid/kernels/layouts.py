"""The engine over many worlds of one layout. `maps` has one copy of its cells, or one for each span to write to."""

from collections.abc import Callable
from functools import cache

import numpy as np

from rubi_envs.grid.engine import AGENT, CELL, WORLD, copy_world, play, running
from rubi_envs.grid.layout import Parts
from rubi_envs.grid.observers.whole_map import observe
from rubi_envs.grid.outcomes import GOES_ON, TERMINATED, TRUNCATED, Results, outcome, report
from rubi_envs.jit.decorators import Array, direct, inlined, is_size, lean_kernel
from rubi_envs.jit.executor import SKIP, Span


@inlined
def map_for(span: Span, maps: Array) -> int:
    """Which of `maps` this `span` plays on."""
    return min(span.number, len(maps) - 1)


@lean_kernel
def step_all(
    span: Span, maps: Array, worlds: Array, agents: Array, actions: Array, parts: Parts, results: Results, seen: Array
) -> None:
    """Step the worlds of `span`, and fill in their `results` and what is `seen`."""
    if not is_size(agents.shape[1], parts.agents):
        return
    cells = maps[map_for(span, maps)]
    for number in range(span.first, span.last):
        row = np.uint64(number)
        world = worlds[row]
        play(cells, world, agents[row], actions[row])
        observe(cells, world, agents[row], len(parts.doors), len(parts.depot) > 0, seen[row])
        ends = world.solved, not (world.solved or world.steps_left), running(world)
        for place, agent in enumerate(agents[row]):
            report(results, number, place, agent, ends)


@lean_kernel
def step_one(
    maps: Array, worlds: Array, agents: Array, actions: bytes, doors: int, seen: Array, outcomes: bytearray
) -> int:
    """Step a lone world, and note each agent's `outcome`. Return GOES_ON, TERMINATED or TRUNCATED."""
    play(maps[0], worlds[0], agents[0], actions)  # type: ignore[arg-type]
    observe(maps[0], worlds[0], agents[0], doors, worlds[0].has_depot, seen)
    for number, agent in enumerate(agents[0]):
        outcomes[number] = outcome(agent.reward, agent.effective_action, agent.caused_change)
    return GOES_ON if running(worlds[0]) else TERMINATED if worlds[0].solved else TRUNCATED


@cache
def direct_step() -> Callable[..., int]:
    """`step_one`, compiled for the arrays that a Grid holds."""
    records = np.zeros((1, 1), CELL), np.zeros(1, WORLD), np.zeros((1, 1), AGENT)
    return direct(step_one, *records, b"", 0, np.zeros((1, 1), np.float32), bytearray(1))


@lean_kernel
def restart(
    span: Span,
    numbers: Array,
    first: tuple[Array, Array, Array],
    steps: int,
    worlds: Array,
    agents: Array,
    acting: Array,
    seen: Array,
) -> None:
    """Start the worlds with these `numbers`, for so many `steps`, from the `first` world, agents and observation."""
    first_world, first_agents, first_seen = first
    for place in range(span.first, span.last):
        number = numbers[place]
        if number == SKIP:
            continue
        copy_world(first_world[0], first_agents[number], worlds[number], agents[number])
        worlds[number].steps_left = steps
        for agent in range(len(first_seen)):
            acting[number, agent] = True
            for column in range(first_seen.shape[1]):
                seen[place, agent, column] = first_seen[agent, column]
