"""Relay's twins. A move that succeeded also succeeds with one agent fewer, so a twin differs only in its loads."""

import numpy as np

from rubi_envs.core.hooks import ListedChanges
from rubi_envs.grid.counterfactuals.tracker import Tracker, note_change
from rubi_envs.grid.engine import AGENT, NOWHERE
from rubi_envs.grid.engine.rules import carry
from rubi_envs.grid.generators.corridors import CREW, Corridors
from rubi_envs.jit.decorators import Array, clear, lean_kernel
from rubi_envs.jit.executor import SKIP, Executor, Span


class CorridorTracker(Tracker):
    """Keeps, for each agent's twin, who in that agent's corridor has a load.

    Args:
        executor: The batch's.
        corridors: The real worlds.
        crews: Corridors × 3 numbers of agents.
    """

    def __init__(self, executor: Executor, corridors: Corridors, crews: Array) -> None:
        super().__init__(executor, len(crews) * CREW, len(crews) * CREW**2)
        self._real = corridors, crews
        self._loads = executor.put(np.zeros((*corridors.agents.shape, CREW), bool))
        self._twins = executor.put(np.zeros((executor.spans(executor.worlds), CREW), AGENT))

    def forget(self, worlds: Array) -> None:
        self._executor.run(_forget, len(worlds), worlds, self._loads)

    def follow(self) -> None:
        self._executor.run(_follow, self.shape[0], *self._real, self._loads, self._twins, self.listed)


@lean_kernel
def _forget(span: Span, worlds: Array, loads: Array) -> None:
    for world in worlds[span.first : span.last]:
        if world != SKIP:
            clear(loads[world])


@lean_kernel
def _follow(span: Span, corridors: Corridors, crews: Array, loads: Array, twins: Array, listed: ListedChanges) -> None:
    """Play the loads' part of the step in every twin. `twins` is scratch space."""
    twin = twins[span.number]
    if len(twin) != CREW:  # From here on, the compiler knows the length of the engine's loops.
        return
    for world in range(span.first, span.last):
        changes, count = listed.changes[world], 0
        for tile in range(len(crews)):
            real = corridors.agents[world, tile]
            actions = real[0].effective_action, real[1].effective_action, real[2].effective_action
            for absent in range(CREW):
                for member, agent in enumerate(twin):
                    agent.cell = NOWHERE if member == absent else real[member].cell
                    agent.loaded, agent.reward = loads[world, tile, absent, member], 0.0
                carry(corridors.cells[world, tile], corridors.worlds[world, tile], twin, actions)  # type: ignore[arg-type]
                for member, agent in enumerate(twin):
                    loads[world, tile, absent, member] = agent.loaded
                    loss = real[member].reward - agent.reward
                    count = note_change(changes, count, crews[tile, absent], crews[tile, member], loss)
        listed.counts[world] = count
