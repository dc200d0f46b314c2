"""The engine over many worlds of one layout."""

from collections.abc import Callable
from functools import cache

import numpy as np

from rubi_envs.grid.engine import AGENT, CELL, WORLD, copy_world, play, running
from rubi_envs.grid.layout import Parts
from rubi_envs.grid.observers.whole_map import observe
from rubi_envs.grid.outcomes import GOES_ON, TERMINATED, TRUNCATED, outcome
from rubi_envs.jit.decorators import Array, direct, inlined, is_size, kernel, lean_kernel


@kernel
def step_all(
    cells: Array, worlds: Array, agents: Array, actions: Array, parts: Parts, seen: Array, acting: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Step every world. Return the rewards, terminations, truncations, effective actions and who caused a change."""
    results = (
        np.empty(actions.shape),
        np.empty_like(acting),
        np.empty_like(acting),
        np.empty_like(actions),
        np.empty_like(actions),
    )
    if is_size(agents.shape[1], parts.agents):
        _step_each(cells, worlds, agents, actions, parts, seen, acting, results)
    return results


@inlined
def _step_each(
    cells: Array,
    worlds: Array,
    agents: Array,
    actions: Array,
    parts: Parts,
    seen: Array,
    acting: Array,
    results: tuple[Array, ...],
) -> None:
    rewards, terminated, truncated, effective, caused = results
    for number in range(len(worlds)):
        world = worlds[number]
        play(cells, world, agents[number], actions[number])
        observe(cells, world, agents[number], len(parts.doors), len(parts.depot) > 0, seen[number])
        for place, agent in enumerate(agents[number]):
            rewards[number, place] = agent.reward
            effective[number, place], caused[number, place] = agent.effective_action, agent.caused_change
            acting[number, place], terminated[number, place] = running(world), world.solved
            truncated[number, place] = not (world.solved or world.steps_left)


@lean_kernel
def step_one(
    cells: Array, worlds: Array, agents: Array, actions: bytes, doors: int, seen: Array, outcomes: bytearray
) -> int:
    """Step a lone world, and note each agent's `outcome`. Return GOES_ON, TERMINATED or TRUNCATED."""
    play(cells, worlds[0], agents[0], actions)  # type: ignore[arg-type]
    observe(cells, worlds[0], agents[0], doors, worlds[0].has_depot, seen)
    for number, agent in enumerate(agents[0]):
        outcomes[number] = outcome(agent.reward, agent.effective_action, agent.caused_change)
    return GOES_ON if running(worlds[0]) else TERMINATED if worlds[0].solved else TRUNCATED


@cache
def direct_step() -> Callable[..., int]:
    """`step_one`, compiled for the arrays that a Grid holds."""
    records = np.zeros(1, CELL), np.zeros(1, WORLD), np.zeros((1, 1), AGENT)
    return direct(step_one, *records, b"", 0, np.zeros((1, 1), np.float32), bytearray(1))


@lean_kernel
def restart(
    numbers: Array, first_world: Array, first_agents: Array, worlds: Array, agents: Array, acting: Array
) -> None:
    for number in numbers:
        copy_world(first_world[0], first_agents[number], worlds[number], agents[number])
        acting[number, :] = True
