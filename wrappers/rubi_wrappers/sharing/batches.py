"""The rules over many worlds, as an executor runs them."""

from typing import NamedTuple

import numpy as np

from rubi_envs.core.hooks import ListedChanges
from rubi_envs.jit.decorators import Array, clear, inlined, lean_kernel
from rubi_envs.jit.executor import Span
from rubi_wrappers.sharing.ledger import Ledger, note_step, note_step_by_site
from rubi_wrappers.sharing.rules import (
    ROUNDING,
    Earnings,
    Payout,
    begin_episode,
    list_helpers,
    redistribute,
    redistribute_by_site,
)


class Events(NamedTuple):
    """What happened in a step, for the ledger.

    Attributes:
        sites: Worlds × agents: where each is. Worlds × 0, if the environment has no sites.
        actions: Worlds × agents, as the history counts them.
        changed: By world, whether there was a change, apart from any that has a cause.
        caused: Worlds × agents: not 0 for one that caused a change.
    """

    sites: Array
    actions: Array
    changed: Array
    caused: Array


@lean_kernel
def begin_all(span: Span, ledger: Ledger, worlds: Array, sites: int, rule: int) -> None:
    """Start an episode at all the `sites` of the numbered `worlds`."""
    for world in worlds[span.first : span.last]:
        for site in range(world * sites, (world + 1) * sites):
            begin_episode(ledger, site, rule)


@lean_kernel
def helpers_from_twins(span: Span, rewards: Array, own: Array, in_twins: Array, starts: Array, helpers: Array) -> None:
    """Fill in `starts`, a row for each world, and `helpers`, in which each world has an equal share of the room."""
    for world in range(span.first, span.last):
        if _anyone_earned(rewards[world]):
            starts[world, 0] = world * (len(helpers) // len(starts))
            list_helpers(own[world], in_twins[world], starts[world], helpers)


@lean_kernel
def helpers_from_lists(
    span: Span, rewards: Array, own: Array, listed: ListedChanges, starts: Array, helpers: Array
) -> None:
    """The same, from the `listed` changes, by a counting sort."""
    for world in range(span.first, span.last):
        if not _anyone_earned(rewards[world]):
            continue
        changes, ends = listed.changes[world, : listed.counts[world]], starts[world]
        clear(ends)
        ends[0] = world * (len(helpers) // len(starts))
        for change in changes:
            ends[change.agent] += change.loss > ROUNDING * abs(own[world, change.agent])
        for agent in range(1, len(ends)):
            ends[agent] += ends[agent - 1]
        for change in changes:  # Each earner's list is filled from its end, which leaves its start.
            if change.loss > ROUNDING * abs(own[world, change.agent]):
                ends[change.agent] -= 1
                helpers[ends[change.agent]] = change.absent


@lean_kernel
def share_all(span: Span, ledger: Ledger, rule: int, events: Events, earnings: Earnings, payout: Payout) -> None:
    """Fill in `payout`, whose shares start at 0. It has a first axis of worlds, as has `earnings` where it can."""
    count = len(ledger.clocks) // len(events.changed)
    for number in range(span.first, span.last):
        world = np.uint64(number)
        acted, actions, caused = earnings.acted[world], events.actions[world], events.caused[world]
        here = Earnings(earnings.rewards[world], acted, earnings.teams, earnings.starts[world], earnings.helpers)
        paid = Payout(payout.rewards[world], payout.shares[world], payout.lags[world])
        for agent, reward in enumerate(here.rewards):
            paid.rewards[agent] = reward
        if events.sites.shape[1]:
            rows = range(number * count, (number + 1) * count)
            note_step_by_site(ledger, rows, events.sites[world], events.changed[world], actions, acted, caused)
            redistribute_by_site(ledger, rows.start, events.sites[world], rule, here, paid)
        else:
            anything = events.changed[world]
            for cause in caused:
                anything |= cause != 0
            note_step(ledger, number, anything, actions, acted, caused)
            redistribute(ledger, number, rule, here, paid)


@inlined
def _anyone_earned(rewards: Array) -> bool:
    earned = False
    for reward in rewards:
        earned |= reward > 0
    return earned
