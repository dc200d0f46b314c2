"""Training on a grid task, compiled from the engine to the update. It equals `AnyLoop` on the wrapped task."""

from typing import NamedTuple

import numpy as np
from rubi_wrappers.sharing.ledger import DEPTH, Ledger, empty_ledger, note_step
from rubi_wrappers.sharing.moving_back import move_back
from rubi_wrappers.sharing.rules import COUNTERFACTUAL, Earnings, Payout, begin_episode, list_helpers, redistribute

from rubi_agents.rewards import REWARDS
from rubi_agents.tabular.learning import PROFIT_SHARING, Settings, choose, learn
from rubi_agents.tabular.policy import TabularPolicy
from rubi_envs.core.errors import InputError
from rubi_envs.grid.engine import NOWHERE, copy_world, play, running, state_code
from rubi_envs.grid.task import Grid
from rubi_envs.jit.decorators import Array, Sized, inlined, is_size, lean_kernel
from rubi_envs.jit.rng import random_state, uniform

MAX_STATES = 1_000_000
MAX_CYCLES = 1_000_000
FULL = -1
DIFFERENCE, TEAM = REWARDS.index("difference"), REWARDS.index("team")


class Worlds(NamedTuple):
    """The real world first, then each agent's twin; and the same at the start of an episode."""

    cells: Array
    worlds: Array
    agents: Array
    first_worlds: Array
    first_agents: Array
    team: Sized


class States(NamedTuple):
    """The states met so far, numbered in that order: a hash table of their codes, and their records."""

    met: Array
    numbers: Array
    codes: Array
    worlds: Array
    agents: Array


class Trail(NamedTuple):
    """An episode as steps × agents."""

    rows: Array
    actions: Array
    rewards: Array


class Scratch(NamedTuple):
    """What one step needs, by agent; `odds` is by action."""

    earnings: Earnings
    in_twins: Array
    effective: Array
    caused: Array
    shares: Array
    lags: Array
    odds: Array


class GridLoop:
    def __init__(self, task: Grid, reward: str, learner: int, settings: Settings, seed: int) -> None:
        layout, count = task.layout, len(task.possible_agents)
        if layout.states >= 2**63 or task.max_cycles > MAX_CYCLES:
            raise InputError(f"this layout has too many states for a table, or max_cycles is above {MAX_CYCLES:,}")
        self.task, self._reward, self._learner, self._settings = task, REWARDS.index(reward), learner, settings
        first_worlds, first_agents = layout.start(1 + count, task.max_cycles)
        np.fill_diagonal(first_agents["cell"][1:], NOWHERE)
        self._worlds = Worlds(
            layout.cells, first_worlds.copy(), first_agents.copy(), first_worlds, first_agents, layout.parts.agents
        )
        room = min(layout.states, MAX_STATES)
        slots = 1 << (2 * room).bit_length()
        self._states = States(
            np.zeros(1, np.int64), np.zeros(slots, np.int32), np.zeros(slots, np.int64), *layout.start(room, 1)
        )
        self._table = np.empty((room * count, layout.actions))
        shape = task.max_cycles + 1, count
        self._trail = Trail(np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.zeros(shape))
        self._ledger = empty_ledger(1, count, layout.actions)
        self._ledger.rng_states[0] = random_state(seed)
        self._rng_states = np.array([random_state(seed)]) ^ np.uint64(1 << 63)
        own, (teams, effective, caused) = np.zeros(count), np.zeros((3, count), np.int64)
        earnings = Earnings(
            own, np.ones(count, bool), teams, np.zeros(count + 1, np.int64), np.zeros(count**2, np.int64)
        )
        shares = np.zeros((count, DEPTH))
        self._scratch = Scratch(
            earnings,
            np.zeros((count, count)),
            effective,
            caused,
            shares,
            shares.astype(np.int64),
            np.zeros(layout.actions),
        )

    def run(self, lengths: Array, returns: Array, done: Array, budget: int) -> int:
        """Play a trial for each entry of `done`, or until `budget` steps are spent. Return how many were begun."""
        state = self._worlds, self._states, self._table, self._trail, self._ledger, self._rng_states, self._scratch
        trials = _train(*state, self._reward, self._learner, self._settings, lengths, returns, done, budget)
        if trials == FULL:
            raise InputError(f"the agents have met more than {MAX_STATES:,} states, too many for a table")
        return trials

    def policy(self) -> TabularPolicy:
        met, agents = self._states.met[0], self.task.possible_agents
        seen = self.task.observe(self._states.worlds[:met], self._states.agents[:met])
        values = self._table[: met * len(agents)].reshape(met, len(agents), self.task.action_count)
        return TabularPolicy(
            {
                agent: dict(zip(map(tuple, seen[:, number].tolist()), values[:, number].tolist(), strict=True))
                for number, agent in enumerate(agents)
            },
            self._learner == PROFIT_SHARING,
        )


@inlined
def _look_up(grid: Worlds, states: States, table: Array, initial: float, rows: Array) -> bool:
    """Set each agent's row for the real world's state. Return False if there is no room for a new state."""
    code = state_code(grid.cells, grid.worlds[0], grid.agents[0])
    slot = np.int64((np.uint64(code) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & (len(states.codes) - 1)
    while states.numbers[slot] and states.codes[slot] != code:
        slot = (slot + 1) & (len(states.codes) - 1)
    if not states.numbers[slot]:
        new = states.met[0]
        if new == len(states.worlds):
            return False
        states.met[0] = states.numbers[slot] = new + 1
        states.codes[slot] = code
        copy_world(grid.worlds[0], grid.agents[0], states.worlds[new], states.agents[new])
        table[new * len(rows) : (new + 1) * len(rows)] = initial
    for agent in range(len(rows)):
        rows[agent] = (states.numbers[slot] - 1) * len(rows) + agent
    return True


@inlined
def _step(
    grid: Worlds, actions: Array, twins: bool, own: Array, in_twins: Array, effective: Array, caused: Array
) -> bool:
    """Step the real world and any twins, and fill in what they paid. Return whether the environment changed."""
    play(grid.cells, grid.worlds[0], grid.agents[0], actions)
    changed = False
    for number, agent in enumerate(grid.agents[0]):
        own[number], effective[number], caused[number] = (
            agent.reward,
            agent.effective_action,
            agent.caused_change,
        )
        changed |= agent.caused_change != 0
    for twin in range(len(actions) * twins):
        play(grid.cells, grid.worlds[1 + twin], grid.agents[1 + twin], effective)
        for number, agent in enumerate(grid.agents[1 + twin]):
            in_twins[twin, number] = agent.reward
    return changed


@inlined
def _pay(reward: int, own: Array, in_twins: Array, paid: Array) -> float:
    """Set `paid` to the own, team or difference rewards. Return the team's reward."""
    total = 0.0
    for earned in own:
        total += earned
    for agent in range(len(paid)):
        paid[agent] = total if reward in (TEAM, DIFFERENCE) else own[agent]
        if reward == DIFFERENCE:
            for without in in_twins[agent]:
                paid[agent] -= without
    return total


@lean_kernel
def _train(
    grid: Worlds,
    states: States,
    table: Array,
    trail: Trail,
    ledger: Ledger,
    rng_states: Array,
    scratch: Scratch,
    reward: int,
    learner: int,
    settings: Settings,
    lengths: Array,
    returns: Array,
    done: Array,
    budget: int,
) -> int:
    count = len(grid.team)
    if not (is_size(grid.agents.shape[1], grid.team) and is_size(trail.actions.shape[1], grid.team)):
        return 0
    earnings, in_twins, effective, caused, shares, lags, odds = scratch
    twins = reward in (COUNTERFACTUAL, DIFFERENCE)
    for trial in range(len(done)):
        if not budget:
            return trial
        for world in range(1 + count * twins):
            copy_world(grid.first_worlds[world], grid.first_agents[world], grid.worlds[world], grid.agents[world])
        begin_episode(ledger, 0, reward)
        step, returns[trial] = 0, 0
        while True:
            if not _look_up(grid, states, table, settings.initial, trail.rows[step]):
                return FULL
            if not (running(grid.worlds[0]) and budget):
                break
            actions, paid = trail.actions[step], trail.rewards[step]
            for agent in range(count):
                actions[agent] = choose(
                    learner, settings, done[trial], table[trail.rows[step, agent]], uniform(rng_states, 0), odds
                )
            changed = _step(grid, actions, twins, earnings.rewards, in_twins, effective, caused)
            total = _pay(reward, earnings.rewards, in_twins, paid)
            returns[trial] += total
            if reward == COUNTERFACTUAL and total:
                list_helpers(earnings.rewards, in_twins, earnings.starts, earnings.helpers)
            if reward <= COUNTERFACTUAL:
                note_step(ledger, 0, changed, actions, earnings.acted, caused)
                if redistribute(ledger, 0, reward, earnings, Payout(paid, shares, lags)):
                    move_back(trail.rewards, step, shares, lags)
                    shares[:] = 0
            step, budget = step + 1, budget - 1
        lengths[trial] = step
        for agent in range(count):
            rows, taken, paid_back = (
                trail.rows[: step + 1, agent],
                trail.actions[:step, agent],
                trail.rewards[:step, agent],
            )
            learn(learner, settings, table, rows, taken, paid_back, not grid.worlds[0].solved)
    return len(done)
