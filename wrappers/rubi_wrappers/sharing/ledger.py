"""The record of environment changes: the paper's history lists, reduced to what its rules read.

There is one record for each **site**. A world is one site, unless its task has the hook `sites`.
"""

from typing import NamedTuple

import numpy as np

from rubi_envs.jit.decorators import Array, inlined

DEPTH = 16
"""How many changes back a chain of gifts can reach. It halves at each, so what is cut off is under 0.002%."""
DID_NOT_ACT = NO_ONE = -1
MOST_WITNESSES = 8
"""Where a world has several sites, a change records only so many of the agents at its site, the causes first."""

CLOCK = np.dtype(
    [
        ("now", np.int64),
        ("changes", np.int64),  # The paper's n.
        ("earlier", np.int64),  # Its n′: the changes before the last reward.
        ("unpaid", np.int64),  # The changes after the last reward, which a chain may reach.
        ("witnesses", np.int64),  # How many this step's change has so far, where there are several sites.
    ]
)


class Ledger(NamedTuple):
    """By site. A ring holds the last DEPTH changes: their `times`, their witnesses' `actions`, and who `caused` them.

    `witnesses` has those agents' numbers. Its last axis is empty if every agent witnesses every change.
    `counts[site]` holds the two sums of equation 12, by action: before the last reward, and from it on.
    """

    clocks: Array
    times: Array
    actions: Array
    caused: Array
    witnesses: Array
    counts: Array
    rng_states: Array


def empty_ledger(worlds: int, agents: int, actions: int, sites: int = 0) -> Ledger:
    """A ledger with no changes in it.

    Args:
        worlds: How many worlds there are.
        agents: How many agents each has.
        actions: How many actions are counted.
        sites: How many sites each world has, if its task names any. Site s of world w is then `w * sites + s`.
    """
    rows, width = (worlds * sites, MOST_WITNESSES) if sites else (worlds, agents)
    return Ledger(
        np.zeros(rows, CLOCK),
        np.zeros((rows, DEPTH), np.int64),
        np.zeros((rows, DEPTH, width), np.int32),
        np.zeros((rows, DEPTH, width), bool),
        np.zeros((rows, DEPTH, width if sites else 0), np.int32),
        np.zeros((rows, 2, actions), np.int64),
        np.zeros(rows, np.uint64),
    )


@inlined
def place(ledger: Ledger, site: int, back: int) -> int:
    """Where in the ring the change is that came `back` changes before the last."""
    return (ledger.clocks[site].changes - back) % DEPTH


@inlined
def witness(ledger: Ledger, site: int, back: int, slot: int) -> int:
    """The number of the agent in one `slot` of a change."""
    return ledger.witnesses[site, place(ledger, site, back), slot] if ledger.witnesses.shape[2] else slot


@inlined
def was_caused_by(ledger: Ledger, site: int, back: int, agent: int) -> bool:
    """Whether `agent` was a cause of a change."""
    causes, found = ledger.caused[site, place(ledger, site, back)], False
    if not ledger.witnesses.shape[2]:
        return causes[agent]
    for slot, caused in enumerate(causes):
        found |= caused and witness(ledger, site, back, slot) == agent
    return found


@inlined
def count_actions(ledger: Ledger, site: int, back: int, sum_number: int, weight: int) -> None:
    """Add a change's actions, `weight` times, to one of the two sums."""
    for action in ledger.actions[site, place(ledger, site, back)]:
        if action != DID_NOT_ACT:
            ledger.counts[site, sum_number, action] += weight


@inlined
def note_step(ledger: Ledger, site: int, changed: bool, actions: Array, acted: Array, caused: Array) -> None:
    """Equations 7 to 10, for a world that is one site."""
    ledger.clocks[site].now += 1
    if changed:
        last = _add_change(ledger, site)
        for agent in range(len(actions)):
            ledger.actions[site, last, agent] = actions[agent] if acted[agent] else DID_NOT_ACT
            ledger.caused[site, last, agent] = caused[agent] != 0
        count_actions(ledger, site, 0, 1, 1)


@inlined
def note_step_by_site(
    ledger: Ledger, rows: range, sites: Array, everywhere: bool, actions: Array, acted: Array, caused: Array
) -> None:
    """The same for a world whose sites are `rows` of the ledger, and whose agents are at `sites`, counted from 0.

    A change is where its cause is, or else `everywhere`.
    """
    for row in rows:
        ledger.clocks[row].now += 1
        ledger.clocks[row].witnesses = 0
    for is_cause in (True, False):
        for agent in range(len(sites)):
            row = rows.start + sites[agent]
            clock = ledger.clocks[row]
            if (caused[agent] != 0) != is_cause or not (is_cause or everywhere or clock.witnesses):
                continue
            if not clock.witnesses:
                last = _add_change(ledger, row)
                ledger.actions[row, last], ledger.caused[row, last] = DID_NOT_ACT, False
            if clock.witnesses < MOST_WITNESSES:
                entry = row, place(ledger, row, 0), clock.witnesses
                ledger.witnesses[entry], ledger.caused[entry] = agent, is_cause
                ledger.actions[entry] = actions[agent] if acted[agent] else DID_NOT_ACT
                clock.witnesses += 1
    for row in rows:
        if ledger.clocks[row].witnesses:
            count_actions(ledger, row, 0, 1, 1)


@inlined
def _add_change(ledger: Ledger, site: int) -> int:
    """Count a change in this step, and return its place in the ring."""
    clock = ledger.clocks[site]
    clock.changes += 1
    clock.unpaid += 1
    ledger.times[site, place(ledger, site, 0)] = clock.now
    return place(ledger, site, 0)


@inlined
def note_reward(ledger: Ledger, site: int) -> None:
    """Equation 20. A change in this very step is not before the reward, so it stays in the second sum."""
    clock = ledger.clocks[site]
    for action in range(ledger.counts.shape[2]):
        ledger.counts[site, 0, action] += ledger.counts[site, 1, action]
        ledger.counts[site, 1, action] = 0
    clock.earlier, clock.unpaid = clock.changes, 0
    if ledger.times[site, place(ledger, site, 0)] == clock.now:
        clock.earlier -= 1
        count_actions(ledger, site, 0, 0, -1)
        count_actions(ledger, site, 0, 1, 1)
