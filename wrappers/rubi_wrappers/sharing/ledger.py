"""Each world's record of environment changes: the paper's history lists, reduced to what its rules read."""

from typing import NamedTuple

import numpy as np

from rubi_envs.jit.decorators import Array, inlined

DEPTH = 16
"""How many changes back a chain of gifts can reach. It halves at each, so what is cut off is under 0.002%."""
DID_NOT_ACT = -1

CLOCK = np.dtype(
    [
        ("now", np.int64),
        ("changes", np.int64),  # The paper's n.
        ("earlier", np.int64),  # Its n′: the changes before the last reward.
        ("unpaid", np.int64),  # The changes after the last reward, which a chain may reach.
    ]
)


class Ledger(NamedTuple):
    """By world. A ring holds the last DEPTH changes: `times`, each agent's `actions`, and who `caused` them.

    `counts[world]` holds the two sums of equation 12, by action: before the last reward, and from it on.
    """

    clocks: Array
    times: Array
    actions: Array
    caused: Array
    counts: Array
    rng_states: Array


def empty_ledger(worlds: int, agents: int, actions: int) -> Ledger:
    return Ledger(
        np.zeros(worlds, CLOCK),
        np.zeros((worlds, DEPTH), np.int64),
        np.zeros((worlds, DEPTH, agents), np.int32),
        np.zeros((worlds, DEPTH, agents), bool),
        np.zeros((worlds, 2, actions), np.int64),
        np.zeros(worlds, np.uint64),
    )


@inlined
def place(ledger: Ledger, world: int, back: int) -> int:
    """Where in the ring the change is that came `back` changes before the last."""
    return (ledger.clocks[world].changes - back) % DEPTH


@inlined
def count_actions(ledger: Ledger, world: int, back: int, sum_number: int, weight: int) -> None:
    """Add a change's actions, `weight` times, to one of the two sums."""
    for action in ledger.actions[world, place(ledger, world, back)]:
        if action != DID_NOT_ACT:
            ledger.counts[world, sum_number, action] += weight


@inlined
def note_step(ledger: Ledger, world: int, changed: bool, actions: Array, acted: Array, caused: Array) -> None:
    """Equations 7 to 10."""
    clock = ledger.clocks[world]
    clock.now += 1
    if changed:
        clock.changes += 1
        clock.unpaid += 1
        last = place(ledger, world, 0)
        ledger.times[world, last] = clock.now
        for agent in range(len(actions)):
            ledger.actions[world, last, agent] = actions[agent] if acted[agent] else DID_NOT_ACT
            ledger.caused[world, last, agent] = caused[agent] != 0
        count_actions(ledger, world, 0, 1, 1)


@inlined
def note_reward(ledger: Ledger, world: int) -> None:
    """Equation 20. A change in this very step is not before the reward, so it stays in the second sum."""
    clock = ledger.clocks[world]
    for action in range(ledger.counts.shape[2]):
        ledger.counts[world, 0, action] += ledger.counts[world, 1, action]
        ledger.counts[world, 1, action] = 0
    clock.earlier, clock.unpaid = clock.changes, 0
    if ledger.times[world, place(ledger, world, 0)] == clock.now:
        clock.earlier -= 1
        count_actions(ledger, world, 0, 0, -1)
        count_actions(ledger, world, 0, 1, 1)
