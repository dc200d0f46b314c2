"""The compiled part of GridLoop: it plays a grid, pays the reward and learns, without coming back to Python."""

from typing import NamedTuple

import numpy as np
from rubi_wrappers.sharing.ledger import DEPTH, Ledger, note_step
from rubi_wrappers.sharing.moving_back import move_back
from rubi_wrappers.sharing.rules import (
    COUNTERFACTUAL,
    Earnings,
    Payout,
    begin_episode,
    list_helpers,
    redistribute,
)

from rubi_agents.tabular.learning import (
    Counts,
    Settings,
    choose,
    cooled,
    fraction_spent,
    learn,
)
from rubi_envs.grid.engine import copy_world, play, running, state_code
from rubi_envs.jit.decorators import Array, Sized, inlined, is_size, lean_kernel
from rubi_envs.jit.rng import uniform

DIFFERENCE, TEAM, LOCAL = range(-3, 0)
"""The codes of the rewards that are no sharing rule."""
STEPS, TRIALS, STEP = range(3)
"""The places in a loop's counters: its steps, its finished trials, and the steps of the trial in hand."""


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
    """An episode as steps × agents, and its team return so far."""

    rows: Array
    actions: Array
    rewards: Array
    team_return: Array


class Scratch(NamedTuple):
    """What one step needs, by agent; `odds` is by action."""

    earnings: Earnings
    in_twins: Array
    effective: Array
    caused: Array
    shares: Array
    lags: Array
    odds: Array


def empty_scratch(agents: int, actions: int) -> Scratch:
    """For so many `agents` and `actions`."""
    teams, effective, caused = np.zeros((3, agents), np.int64)
    helpers = np.zeros(agents + 1, np.int64), np.zeros(agents**2, np.int64)
    earnings = Earnings(np.zeros(agents), np.ones(agents, bool), teams, *helpers)
    shares = np.zeros((agents, DEPTH))
    return Scratch(
        earnings, np.zeros((agents, agents)), effective, caused, shares, shares.astype(np.int64), np.zeros(actions)
    )


@lean_kernel
def has_twins(reward: int) -> bool:
    """Whether the `reward` with this code needs twins."""
    return reward in (COUNTERFACTUAL, DIFFERENCE)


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
def train(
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
    budget: Counts,
    until: Counts,
    counters: Array,
    episodes: Array,
) -> bool:
    """Train up to `until`. Return False if the table is full.

    Args:
        grid: The real world and its twins.
        states: Those met so far.
        table: The values, with a row for each state and agent.
        trail: The episode in hand.
        ledger: The sharing rules' record of that episode.
        rng_states: The learners' random stream.
        scratch: Space for one step.
        reward: A sharing rule's code, or DIFFERENCE, TEAM or LOCAL.
        learner: PROFIT_SHARING or Q_LEARNING.
        settings: The learner's.
        budget: The steps and trials over which the temperature falls.
        until: Where to pause.
        counters: At STEPS, TRIALS and STEP.
        episodes: 2 × trials. It is given the length and the team return of each that ends.
    """
    count = len(grid.team)
    if not (is_size(grid.agents.shape[1], grid.team) and is_size(trail.actions.shape[1], grid.team)):
        return False
    earnings, in_twins, effective, caused, shares, lags, odds = scratch
    twins, steps, step = has_twins(reward), counters[STEPS], counters[STEP]
    for trial in range(episodes.shape[1]):
        if not step:
            for world in range(1 + count * twins):
                copy_world(grid.first_worlds[world], grid.first_agents[world], grid.worlds[world], grid.agents[world])
            begin_episode(ledger, 0, reward)
            trail.team_return[0] = 0
        temperature = cooled(settings.temperature, fraction_spent(steps - step, counters[TRIALS], budget))
        while True:
            if not _look_up(grid, states, table, settings.initial, trail.rows[step]):
                return False
            if not running(grid.worlds[0]) or steps == until.steps:
                break
            actions, paid = trail.actions[step], trail.rewards[step]
            for agent in range(count):
                actions[agent] = choose(
                    learner, temperature, table[trail.rows[step, agent]], uniform(rng_states, 0), odds
                )
            changed = _step(grid, actions, twins, earnings.rewards, in_twins, effective, caused)
            total = _pay(reward, earnings.rewards, in_twins, paid)
            trail.team_return[0] += total
            if reward == COUNTERFACTUAL and total:
                list_helpers(earnings.rewards, in_twins, earnings.starts, earnings.helpers)
            if reward > LOCAL:
                note_step(ledger, 0, changed, actions, earnings.acted, caused)
                if redistribute(ledger, 0, reward, earnings, Payout(paid, shares, lags)):
                    move_back(trail.rewards, step, shares, lags)
                    shares[:] = 0
            step, steps = step + 1, steps + 1
        finished = not running(grid.worlds[0])
        for agent in range(count * (finished or steps == budget.steps)):
            rows, taken = trail.rows[: step + 1, agent], trail.actions[:step, agent]
            learn(learner, settings, table, rows, taken, trail.rewards[:step, agent], not grid.worlds[0].solved)
        if finished:
            episodes[0, trial], episodes[1, trial] = step, trail.team_return[0]
            counters[TRIALS], step = counters[TRIALS] + 1, 0
        if steps == until.steps:
            break
    counters[STEPS], counters[STEP] = steps, step
    return True
