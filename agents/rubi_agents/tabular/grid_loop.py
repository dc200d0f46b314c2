"""Training on a grid task, compiled from the engine to the update. It equals `AnyLoop` on the wrapped task."""

from typing import Any

import numpy as np
from rubi_wrappers import DifferenceRewards, Redistribute, TeamReward
from rubi_wrappers.sharing.ledger import empty_ledger
from rubi_wrappers.sharing.rules import (
    COUNTERFACTUAL,
    DESIGNER,
    HISTORY,
)

from rubi_agents.meter import Meter
from rubi_agents.spaces import DiscreteActions
from rubi_agents.tabular.grid_kernel import (
    DIFFERENCE,
    LOCAL,
    STEP,
    TEAM,
    States,
    Trail,
    Worlds,
    empty_scratch,
    has_twins,
    train,
)
from rubi_agents.tabular.keys import keys_of
from rubi_agents.tabular.learning import (
    PROFIT_SHARING,
    Counts,
    Settings,
    learners_stream,
)
from rubi_agents.tabular.policy import Table, TabularPolicy, informative
from rubi_envs.core.errors import InputError
from rubi_envs.grid.engine import NOWHERE
from rubi_envs.jit.rng import random_state

MAX_STATES = 1_000_000
MAX_CYCLES = 1_000_000
STATES_AT_ONCE = 10_000
IMPLEMENTED = {
    (Redistribute, ("rule", "history")): HISTORY,
    (Redistribute, ("rule", "designer")): DESIGNER,
    (Redistribute, ("rule", "counterfactual")): COUNTERFACTUAL,
    (DifferenceRewards,): DIFFERENCE,
    (TeamReward,): TEAM,
    (None,): LOCAL,
}
"""By a wrapper and its arguments, and not by a name, which may be given to another."""


class GridLoop:
    """The compiled loop. Its members are those of AnyLoop.

    Args:
        task: A Grid.
        shaping: What would pay the reward, as `rubi_agents.rewards` has it. The loop must implement it.
        meter: Is charged for the steps, since the loop plays the engine itself.
        learner: PROFIT_SHARING or Q_LEARNING.
        settings: The learner's.
        seed: Of the learner's draws.
        budget: The steps and trials over which the temperature falls.
    """

    def __init__(
        self, task: Any, shaping: Any, meter: Meter, learner: int, settings: Settings, seed: int, budget: Counts
    ) -> None:
        layout, count = task.layout, len(task.possible_agents)
        if layout.states >= 2**63 or task.max_cycles > MAX_CYCLES:
            raise InputError(f"this layout has too many states for a table, or max_cycles is above {MAX_CYCLES:,}")
        self._task, self._meter, self._reward = task, meter, _code_of(shaping)
        self._learner, self._settings, self._budget = learner, settings, budget
        self.counts, self._counters = Counts(0, 0), np.zeros(3, np.int64)
        worlds, agents = layout.start(1 + count, task.max_cycles)
        np.fill_diagonal(agents["cell"][1:], NOWHERE)
        self._worlds = Worlds(layout.cells.copy(), worlds.copy(), agents.copy(), worlds, agents, layout.parts.agents)
        # The system lends memory that has not been written to for nothing, so these grow with the states that are met.
        room = min(layout.states, MAX_STATES)
        slots = 1 << (2 * room).bit_length()
        records = np.zeros(room, worlds.dtype), np.zeros((room, count), agents.dtype)
        self._states = States(np.zeros(1, np.int64), np.zeros(slots, np.int32), np.zeros(slots, np.int64), *records)
        self._table = np.empty((room * count, layout.actions))
        shape = task.max_cycles + 1, count
        self._trail = Trail(np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.zeros(shape), np.zeros(1))
        self._ledger = empty_ledger(1, count, layout.actions)
        self._ledger.rng_states[0] = random_state(seed)
        self._rng_states = learners_stream(seed)
        self._scratch = empty_scratch(count, layout.actions)

    @staticmethod
    def implements(shaping: Any) -> bool:
        """Whether the loop can pay what `shaping`, a value of `rubi_agents.rewards.WRAPPERS`, would."""
        return _code_of(shaping) is not None

    def run(self, until: Counts) -> None:
        before, episodes = self.counts, np.zeros((2, until.trials - self.counts.trials))
        state = self._worlds, self._states, self._table, self._trail, self._ledger, self._rng_states, self._scratch
        learning = self._reward, self._learner, self._settings
        if not train(*state, *learning, self._budget, until, self._counters, episodes):
            raise InputError(f"the agents have met more than {MAX_STATES:,} states, too many for a table")
        self.counts = Counts(*self._counters[:STEP].tolist())
        steps = self.counts.steps - before.steps
        self._meter.add_episodes(*episodes[:, : self.counts.trials - before.trials])
        self._meter.spend(steps)
        self._meter.twin_steps += steps * len(self._worlds.team) * has_twins(self._reward)

    def policy(self) -> TabularPolicy:
        task, met, roulette = self._task, int(self._states.met[0]), self._learner == PROFIT_SHARING
        keys = np.empty((met, len(task.possible_agents)), np.uint64)
        for first in range(0, met, STATES_AT_ONCE):
            part = slice(first, min(first + STATES_AT_ONCE, met))
            keys[part] = keys_of(task.observe(self._states.worlds[part], self._states.agents[part]))
        tables = {}
        for number, agent in enumerate(task.possible_agents):
            values = self._table[number : keys.size : keys.shape[1]]
            kept = informative(values, roulette)
            tables[agent] = Table.of(keys[kept, number], values[kept])
        return TabularPolicy(tables, DiscreteActions.of(task), roulette)


def _code_of(shaping: Any) -> Any:
    described = getattr(shaping, "func", shaping), *getattr(shaping, "keywords", {}).items()
    return next((code for known, code in IMPLEMENTED.items() if known == described), None)
