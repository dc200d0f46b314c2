"""The three rules. docs/redistribution.md states them in words."""

from typing import NamedTuple

from rubi_envs.jit.decorators import Array, inlined
from rubi_envs.jit.rng import uniform
from rubi_wrappers.sharing.ledger import DEPTH, DID_NOT_ACT, Ledger, count_actions, note_reward, place

RULES = ("history", "designer", "counterfactual")
HISTORY, DESIGNER, COUNTERFACTUAL = range(3)
NO_ONE = -1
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
def begin_episode(ledger: Ledger, world: int, rule: int) -> None:
    """Only the history runs on across episodes."""
    if rule != HISTORY:
        ledger.clocks[world].unpaid = 0


@inlined
def redistribute(ledger: Ledger, world: int, rule: int, earnings: Earnings, payout: Payout) -> bool:
    """Change `payout`, which starts as the rewards with no shares. Return whether there was anything to share."""
    rewarded = False
    for earner in range(len(earnings.rewards)):
        if earnings.rewards[earner] > 0:
            rewarded = True
            if rule == HISTORY:
                _by_history(ledger, world, earnings, payout, earner)
            elif rule == DESIGNER:
                _by_design(ledger, world, earnings, payout, earner)
            else:
                _by_counterfactual(ledger, world, earnings, payout, earner)
    if rewarded:
        note_reward(ledger, world)
    return rewarded


@inlined
def _reach(ledger: Ledger, world: int) -> int:
    return min(ledger.clocks[world].unpaid, DEPTH)


@inlined
def _book(ledger: Ledger, world: int, payout: Payout, agent: int, back: int, amount: float) -> None:
    """Pay `agent`, for the change `back` changes before the last or, if `back` is negative, for this step."""
    payout.rewards[agent] += amount
    if back >= 0:
        payout.shares[agent, back] += amount
        payout.lags[agent, back] = ledger.clocks[world].now - ledger.times[world, place(ledger, world, back)]


@inlined
def _by_history(ledger: Ledger, world: int, earnings: Earnings, payout: Payout, earner: int) -> None:
    """Equations 11 to 19."""
    clock = ledger.clocks[world]
    giver, gift, back = earner, earnings.rewards[earner], 0
    while back < _reach(ledger, world) and clock.earlier:
        partner, most, ties = NO_ONE, -1.0, 0
        for agent, action in enumerate(ledger.actions[world, place(ledger, world, back)]):
            if action != DID_NOT_ACT and earnings.teams[agent] == earnings.teams[earner]:
                score = float(ledger.counts[world, 0, action]) * ledger.counts[world, 1, action]
                ties = 1 if score > most else ties + (score == most)
                if score > most or (score == most and uniform(ledger.rng_states, world) * ties < 1):
                    partner, most = agent, score
        if partner in (NO_ONE, giver) or not earnings.acted[partner]:
            break
        gift *= 0.5 * min(most / clock.earlier / (clock.changes - back - clock.earlier), 1.0)
        _book(ledger, world, payout, giver, back - 1, -gift)
        _book(ledger, world, payout, partner, back, gift)
        count_actions(ledger, world, back, 1, -1)  # The next link is judged by the history up to its own change.
        giver, back = partner, back + 1
    for link in range(back):
        count_actions(ledger, world, link, 1, 1)


@inlined
def _by_design(ledger: Ledger, world: int, earnings: Earnings, payout: Payout, earner: int) -> None:
    giver, given_for, gift = earner, -1, earnings.rewards[earner]
    for back in range(_reach(ledger, world)):
        cause, ties, in_chain = NO_ONE, 0, False
        for agent, caused in enumerate(ledger.caused[world, place(ledger, world, back)]):
            if caused and earnings.teams[agent] == earnings.teams[earner]:
                ties += 1
                if ties == 1 or uniform(ledger.rng_states, world) * ties < 1:
                    cause = agent
        if cause == NO_ONE:
            continue
        for later in range(back):
            in_chain |= ledger.caused[world, place(ledger, world, later), cause]
        if in_chain or cause == earner or not earnings.acted[cause]:
            break
        gift /= 2
        _book(ledger, world, payout, giver, given_for, -gift)
        _book(ledger, world, payout, cause, back, gift)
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
def _by_counterfactual(ledger: Ledger, world: int, earnings: Earnings, payout: Payout, earner: int) -> None:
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
            while back < _reach(ledger, world) and not ledger.caused[world, place(ledger, world, back), agent]:
                back += 1
            _book(ledger, world, payout, earner, -1, -gift)
            _book(ledger, world, payout, agent, back if back < _reach(ledger, world) else -1, gift)
