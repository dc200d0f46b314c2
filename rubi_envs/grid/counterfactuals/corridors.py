"""Relay's twins. A move that succeeded also succeeds with one agent fewer, so a twin differs only in its loads."""

import numpy as np

from rubi_envs.grid.counterfactuals.tracker import CHANGE, Tracker, note_change
from rubi_envs.grid.engine import AGENT, NOWHERE
from rubi_envs.grid.engine.rules import carry
from rubi_envs.grid.generators.corridors import CREW, Corridors
from rubi_envs.jit.decorators import Array, lean_kernel


class CorridorTracker(Tracker):
    """Keeps, for each agent's twin, who in that agent's corridor has a load.

    Args:
        corridors: The real worlds.
        crews: Corridors × 3 numbers of agents.
    """

    def __init__(self, corridors: Corridors, crews: Array) -> None:
        super().__init__(len(corridors.worlds), crews.size)
        self._corridors, self._crews = corridors, crews
        self._loads = np.zeros((*corridors.agents.shape, CREW), bool)
        self._room = np.zeros(self._loads.size, CHANGE)
        self._scratch = np.zeros(CREW, AGENT), np.zeros(CREW, np.int64)

    def forget(self, worlds: Array) -> None:
        self._loads[worlds] = False

    def follow(self) -> None:
        self.changes = self._room[: _follow(self._corridors, self._crews, self._loads, *self._scratch, self._room)]


@lean_kernel
def _follow(corridors: Corridors, crews: Array, loads: Array, twin: Array, actions: Array, changes: Array) -> int:
    """Play the loads' part of the step in every twin. Return how many `changes` there are."""
    count = 0
    if len(twin) != CREW:  # From here on, the compiler knows the length of the engine's loops.
        return count
    for world in range(len(loads)):
        for tile in range(len(crews)):
            real = corridors.agents[world, tile]
            for member in range(CREW):
                actions[member] = real[member].effective_action
            for absent in range(CREW):
                for member, agent in enumerate(twin):
                    agent.cell = NOWHERE if member == absent else real[member].cell
                    agent.loaded, agent.reward = loads[world, tile, absent, member], 0.0
                carry(corridors.cells[world, tile], corridors.worlds[world, tile], twin, actions)
                for member, agent in enumerate(twin):
                    loads[world, tile, absent, member] = agent.loaded
                    loss = real[member].reward - agent.reward
                    count = note_change(changes, count, world, crews[tile, absent], crews[tile, member], loss)
    return count
