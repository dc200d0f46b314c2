"""The engine over many worlds of one layout."""

from collections.abc import Callable
from functools import cache

import numba
import numpy as np

from rubi_envs.core.infos import CAUSED_CHANGE, EFFECTIVE_ACTION
from rubi_envs.grid.engine import AGENT, CELL, PASS, WORLD, copy_world, play, running
from rubi_envs.grid.layout import Parts
from rubi_envs.grid.observers.whole_map import observe
from rubi_envs.jit.decorators import Array, inlined, is_size, kernel, lean_kernel

GOES_ON, SOLVED, OUT_OF_TIME = range(3)
OUTCOMES = [
    (reward, {EFFECTIVE_ACTION: action, CAUSED_CHANGE: caused})
    for action in range(PASS + 1)
    for caused in (0, 1)
    for reward in (0.0, 1.0)
]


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
    cells: Array, worlds: Array, agents: Array, actions: bytes, doors: int, seen: Array, outcomes: Array
) -> int:
    """Step a lone world, and number each agent's outcome as in OUTCOMES. Return GOES_ON, SOLVED or OUT_OF_TIME."""
    play(cells, worlds[0], agents[0], actions)  # type: ignore[arg-type]
    observe(cells, worlds[0], agents[0], doors, worlds[0].has_depot, seen)
    for number, agent in enumerate(agents[0]):
        outcomes[number] = 4 * agent.effective_action + 2 * agent.caused_change + (agent.reward > 0)
    return GOES_ON if running(worlds[0]) else SOLVED if worlds[0].solved else OUT_OF_TIME


@cache
def direct_step() -> Callable[..., int]:
    """`step_one`, compiled for the arrays that a Grid holds. Matching argument types anew takes as long as the step."""
    records = np.zeros(1, CELL), np.zeros(1, WORLD), np.zeros((1, 1), AGENT)
    arguments = *records, b"", 0, np.zeros((1, 1), np.float32), np.zeros(1, np.uint8)
    return step_one.compile(tuple(map(numba.typeof, arguments)))  # type: ignore[attr-defined]


@lean_kernel
def restart(
    numbers: Array, first_world: Array, first_agents: Array, worlds: Array, agents: Array, acting: Array
) -> None:
    for number in numbers:
        copy_world(first_world[0], first_agents[number], worlds[number], agents[number])
        acting[number, :] = True
