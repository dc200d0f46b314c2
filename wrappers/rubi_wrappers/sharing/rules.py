"""The three rules. docs/redistribution.md states them in words."""

from typing import NamedTuple

from rubi_envs.jit.decorators import Array, inlined
from rubi_envs.jit.rng import uniform
from rubi_wrappers.sharing.ledger import (
    DEPTH,
    DID_NOT_ACT,
    NO_ONE,
    Ledger,
    count_actions,
    note_reward,
    place,
    was_caused_by,
    witness,
)

RULES = ("history", "designer", "counterfactual")
HISTORY, DESIGNER, COUNTERFACTUAL = range(3)
ROUNDING = 1e-9
"""A reward that falls by less than this share of itself has not fallen."""


class Earnings(NamedTuple):
    """One step of one world, by agent.

    For the counterfactual rule, `helpers[starts[i] : starts[i + 1]]` are those without whom agent i earns less.
    """

    rewards: Array
    acted: Array
    teams: Array
    starts: Array
    helpers: Array


class Payout(NamedTuple):
    """`rewards` by agent, of which `shares[agent, k]` is for the step `lags[agent, k]` before this one."""

    rewards: Array
    shares: Array
    lags: Array


@inlined
def begin_episode(ledger: Ledger, site: int, rule: int) -> None:
    """Only the history's chains run on across episodes, and only where the same agents witness every change."""
    if rule != HISTORY or ledger.witnesses.shape[2]:
        ledger.clocks[site].unpaid = 0


@inlined
def redistribute(ledger: Ledger, site: int, rule: int, earnings: Earnings, payout: Payout) -> bool:
    """Change `payout`, which starts as the rewards with no shares. Return whether there was anything to share."""
    rewarded = False
    for earner in range(len(earnings.rewards)):
        if earnings.rewards[earner] > 0:
            rewarded = True
            _share(ledger, site, rule, earnings, payout, earner)
    if rewarded:
        note_reward(ledger, site)
    return rewarded


@inlined
def redistribute_by_site(
    ledger: Ledger, first: int, sites: Array, rule: int, earnings: Earnings, payout: Payout
) -> None:
    """The same for a world whose sites start at row `first`. Each earner goes by the site that it is at in `sites`."""
    for earner, reward in enumerate(earnings.rewards):
        if reward > 0:
            _share(ledger, first + sites[earner], rule, earnings, payout, earner)
    for earner, reward in enumerate(earnings.rewards):
        if reward > 0:
            note_reward(ledger, first + sites[earner])  # A second time in one step changes nothing.


@inlined
def _share(ledger: Ledger, site: int, rule: int, earnings: Earnings, payout: Payout, earner: int) -> None:
    if rule == HISTORY:
        _by_history(ledger, site, earnings, payout, earner)
    elif rule == DESIGNER:
        _by_design(ledger, site, earnings, payout, earner)
    else:
        _by_counterfactual(ledger, site, earnings, payout, earner)


@inlined
def _reach(ledger: Ledger, site: int) -> int:
    return min(ledger.clocks[site].unpaid, DEPTH)


@inlined
def _book(ledger: Ledger, site: int, payout: Payout, agent: int, back: int, amount: float) -> None:
    """Pay `agent`, for the change `back` changes before the last or, if `back` is negative, for this step."""
    payout.rewards[agent] += amount
    if back >= 0:
        payout.shares[agent, back] += amount
        payout.lags[agent, back] = ledger.clocks[site].now - ledger.times[site, place(ledger, site, back)]


@inlined
def _by_history(ledger: Ledger, site: int, earnings: Earnings, payout: Payout, earner: int) -> None:
    """Equations 11 to 19."""
    clock = ledger.clocks[site]
    giver, gift, back = earner, earnings.rewards[earner], 0
    while back < _reach(ledger, site) and clock.earlier:
        partner, most, ties = NO_ONE, -1.0, 0
        for slot, action in enumerate(ledger.actions[site, place(ledger, site, back)]):
            agent = witness(ledger, site, back, slot)
            if action != DID_NOT_ACT and earnings.teams[agent] == earnings.teams[earner]:
                score = float(ledger.counts[site, 0, action]) * ledger.counts[site, 1, action]
                ties = 1 if score > most else ties + (score == most)
                if score > most or (score == most and uniform(ledger.rng_states, site) * ties < 1):
                    partner, most = agent, score
        if partner in (NO_ONE, giver) or not earnings.acted[partner]:
            break
        gift *= 0.5 * min(most / clock.earlier / (clock.changes - back - clock.earlier), 1.0)
        _book(ledger, site, payout, giver, back - 1, -gift)
        _book(ledger, site, payout, partner, back, gift)
        count_actions(ledger, site, back, 1, -1)  # The next link is judged by the history up to its own change.
        giver, back = partner, back + 1
    for link in range(back):
        count_actions(ledger, site, link, 1, 1)


@inlined
def _by_design(ledger: Ledger, site: int, earnings: Earnings, payout: Payout, earner: int) -> None:
    giver, given_for, gift = earner, -1, earnings.rewards[earner]
    for back in range(_reach(ledger, site)):
        cause, ties, in_chain = NO_ONE, 0, False
        for slot, caused in enumerate(ledger.caused[site, place(ledger, site, back)]):
            agent = witness(ledger, site, back, slot)
            if caused and earnings.teams[agent] == earnings.teams[earner]:
                ties += 1
                if ties == 1 or uniform(ledger.rng_states, site) * ties < 1:
                    cause = agent
        if cause == NO_ONE:
            continue
        for later in range(back):
            in_chain |= was_caused_by(ledger, site, later, cause)
        if in_chain or cause == earner or not earnings.acted[cause]:
            break
        gift /= 2
        _book(ledger, site, payout, giver, given_for, -gift)
        _book(ledger, site, payout, cause, back, gift)
        giver, given_for = cause, back


@inlined
def list_helpers(own: Array, in_twins: Array, starts: Array, helpers: Array) -> None:
    """Fill in `starts`, from its first entry on, and `helpers`, for the rewards `own` and those `in_twins[helper]`."""
    end = starts[0]
    for earner in range(len(own)):
        for helper in range(len(own)):
            if own[earner] - in_twins[helper, earner] > ROUNDING * abs(own[earner]):
                helpers[end] = helper
                end += 1
        starts[earner + 1] = end


@inlined
def _may_share(earnings: Earnings, helper: int, earner: int) -> bool:
    return helper != earner and earnings.teams[helper] == earnings.teams[earner] and earnings.acted[helper]


@inlined
def _by_counterfactual(ledger: Ledger, site: int, earnings: Earnings, payout: Payout, earner: int) -> None:
    listed = range(earnings.starts[earner], earnings.starts[earner + 1])
    count = 0
    for entry in listed:
        count += _may_share(earnings, earnings.helpers[entry], earner)
    gift = earnings.rewards[earner] / (count + 1)
    for entry in listed:
        agent = earnings.helpers[entry]
        if _may_share(earnings, agent, earner):
            # The share is for the helper's last change, where one is known.
            back = 0
            while back < _reach(ledger, site) and not was_caused_by(ledger, site, back, agent):
                back += 1
            _book(ledger, site, payout, earner, -1, -gift)
            _book(ledger, site, payout, agent, back if back < _reach(ledger, site) else -1, gift)
