"""Redistribution of reward between agents (Nakahara and Osana, 2009), and a counterfactual rule of our own."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.adapters.instances import Factory
from rubi_envs.core.agents import default_actions
from rubi_envs.core.batch import Seeds, Step
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.core.hooks import RewardChangesHook, SitesHook
from rubi_envs.core.infos import UNSHAPED, Infos
from rubi_envs.core.policy import Policy
from rubi_envs.core.twins import TwinSettings
from rubi_envs.jit.decorators import Array, lean_kernel
from rubi_envs.jit.rng import random_state
from rubi_wrappers.hooks import reward_changes, usable_hook
from rubi_wrappers.sharing.changes import Changes, Detector
from rubi_wrappers.sharing.ledger import DEPTH, Ledger, empty_ledger, note_step, note_step_by_site
from rubi_wrappers.sharing.moving_back import LAGS, SHARES
from rubi_wrappers.sharing.rules import (
    COUNTERFACTUAL,
    DESIGNER,
    HISTORY,
    ROUNDING,
    RULES,
    Earnings,
    Payout,
    begin_episode,
    list_helpers,
    redistribute,
    redistribute_by_site,
)
from rubi_wrappers.teams import Teams, team_labels
from rubi_wrappers.wrapper import Wrapper


class Redistribute(Wrapper):
    """An agent that earns a reward passes part of it to the teammates who helped. Each step's total stays the same.

    Args:
        env: A batch or a PettingZoo environment.
        rule: Who counts as having helped: "history", "designer" or "counterfactual". See docs/redistribution.md.
        teams: Who works together: "all", "kind", or lists of names. Needed if there are several kinds of agent.
        detect_change: `detect_change(before, after, infos)` says who changed the environment in a step, given the
            observations around it and its infos. The first two rules need it, unless the infos have `caused_change`.
        default_action: For the counterfactual rule, as in DifferenceRewards.
        policy: The same.
        factory: The same.
        new_instances: The same.
    """

    def __init__(
        self,
        env: Any,
        rule: str = "history",
        *,
        teams: Teams = None,
        detect_change: Detector | None = None,
        default_action: Any = None,
        policy: Policy | str | None = None,
        factory: Factory | None = None,
        new_instances: bool = False,
    ) -> None:
        super().__init__(env)
        if rule not in RULES:
            raise InputError(f"rule must be one of {', '.join(RULES)}, not {rule!r}")
        agents = self.possible_agents
        self.rule, self._rule = rule, RULES.index(rule)
        self._teams = team_labels(agents, teams)
        if detect_change is None and self._rule != COUNTERFACTUAL and not env.reports_changes:
            raise InputError(
                f"the {rule} rule needs detect_change=, a function that says when this environment has changed; "
                "rule='counterfactual' needs none"
            )
        self._changes = Changes(env, detect_change, self._rule == DESIGNER)
        self._first_action, most_actions = _action_range(env.action_spaces) if self._rule == HISTORY else (0, 1)
        self._sites = env.hook(SitesHook)
        self._site_count = whole_number("count_sites()", self._sites.count_sites(), 1) if self._sites else 1
        self._ledger = empty_ledger(self.worlds, len(agents), most_actions, self._site_count if self._sites else 0)
        self._ledger.rng_states[:] = np.random.SeedSequence().generate_state(len(self._ledger.clocks), np.uint64)
        self._no_sites = np.zeros((self.worlds, 0), np.int64)
        self._no_helpers = np.zeros(self.acting.size + 1, np.int64), np.zeros(0, np.int64)
        self._hook = None
        if self._rule != COUNTERFACTUAL:
            if default_action is not None:
                default_actions(env, default_action)
            if policy is not None:
                raise InputError(f"policy= is for the counterfactual rule: the {rule} rule has no twins")
        elif not (hook := usable_hook(env, RewardChangesHook, default_action, policy)):
            self.twins = env.make_twins(
                TwinSettings(np.arange(len(agents)), self._teams, default_action, policy, factory, new_instances)
            )
        else:
            self._hook = hook

    def on_begin(self, worlds: Array, seeds: Seeds, observations: Array) -> Infos:
        if seeds is not None:
            for part in self._ledger:
                part.reshape(self.worlds, part.size // self.worlds)[worlds] = 0
            first_states = np.array([[random_state(seed)] for seed in seeds], np.uint64).reshape(-1, 1)
            offsets = np.arange(self._site_count, dtype=np.uint64)
            self._ledger.rng_states.reshape(self.worlds, -1)[worlds] = first_states + offsets
        _begin_all(self._ledger, worlds, self._site_count, self._rule)
        self._changes.begin(worlds, observations)
        return self._no_shares(len(worlds))

    def shaped(self, actions: Array, acted: Array, step: Step) -> Array:
        if step.rewards.ndim > 2:
            raise InputError("Redistribute needs one reward for each agent, and these are vectors")
        numbered = self._numbered(actions, acted)
        earnings = Earnings(step.rewards, acted, self._teams, *self._helpers(actions, step))
        step.infos.update(self._no_shares(self.worlds))
        payout = Payout(step.rewards.copy(), step.infos[SHARES], step.infos[LAGS])
        changes = self._changes.read(step, acted)
        _share_all(self._ledger, self._rule, self._where(), numbered, *changes, earnings, payout)
        return payout.rewards

    def _where(self) -> Array:
        """Each agent's site, as worlds × agents; or worlds × 0 if the environment has none."""
        if not self._sites:
            return self._no_sites
        sites = np.array(self._sites.sites(), np.int64, order="C")
        if sites.shape != self.acting.shape or sites.view(np.uint64).max() >= self._site_count:
            raise InputError(f"the hook sites must give each agent a number from 0 to {self._site_count - 1}")
        return sites

    def _no_shares(self, worlds: int) -> Infos:
        shape = worlds, len(self._teams), DEPTH
        return {SHARES: np.zeros(shape), LAGS: np.zeros(shape, np.int64)}

    def _numbered(self, actions: Array, acted: Array) -> Array:
        """The actions as the history counts them. The other rules read none."""
        if self._rule != HISTORY:
            return np.zeros(acted.shape, np.int64)
        if actions.dtype != object:
            return actions
        numbered = np.zeros(acted.shape, np.int64)
        given = [-1 if action is None else int(action) - self._first_action for action in actions[acted]]
        if not all(0 <= number < self._ledger.counts.shape[2] for number in given):
            raise InputError("the history rule needs an action, inside its space, from every agent")
        numbered[acted] = given
        return numbered

    def _helpers(self, actions: Array, step: Step) -> tuple[Array, Array]:
        """The `starts` and `helpers` of `Earnings`, for all worlds' agents in one row."""
        own = step.infos[UNSHAPED]
        if self.twins:
            in_twins = self.twins.follow(actions, step)
            listed = np.zeros(own.size + 1, np.int64), np.empty(in_twins.size, np.int64)
            _list_all(step.rewards, own, in_twins, *listed)
            return listed
        if not self._hook or not (step.rewards > 0).any():
            return self._no_helpers
        changes = reward_changes(self._hook, *own.shape).tocoo()
        changes.sum_duplicates()
        world, helper = np.divmod(changes.row.astype(np.int64), own.shape[1])
        needed = changes.data > ROUNDING * np.abs(own[world, changes.col])
        earners = (world * own.shape[1] + changes.col)[needed]
        starts = np.r_[0, np.bincount(earners, minlength=own.size).cumsum()]
        return starts, helper[needed][np.argsort(earners, kind="stable")]


def _action_range(by_agent: dict[str, spaces.Space]) -> tuple[int, int]:
    """The lowest action, and how many there are from it up to the highest."""
    discrete = [space for space in by_agent.values() if isinstance(space, spaces.Discrete)]
    if len(discrete) < len(by_agent):
        raise InputError("the history rule counts actions, so it needs Discrete ones; the other rules do not")
    first = min(int(space.start) for space in discrete)
    return first, max(int(space.start + space.n) for space in discrete) - first


@lean_kernel
def _begin_all(ledger: Ledger, worlds: Array, sites: int, rule: int) -> None:
    for world in worlds:
        for site in range(world * sites, (world + 1) * sites):
            begin_episode(ledger, site, rule)


@lean_kernel
def _list_all(rewards: Array, own: Array, in_twins: Array, starts: Array, helpers: Array) -> None:
    agents = own.shape[1]
    for world in range(len(own)):
        first, earned = world * agents, False
        for agent in range(agents):
            starts[first + agent + 1] = starts[first]
            earned |= rewards[world, agent] > 0
        if earned:
            list_helpers(own[world], in_twins[world], starts[first:], helpers)


@lean_kernel
def _share_all(
    ledger: Ledger,
    rule: int,
    sites: Array,
    actions: Array,
    changed: Array,
    caused: Array,
    earnings: Earnings,
    payout: Payout,
) -> None:
    """`earnings` and `payout` have a first axis of worlds here."""
    count = len(ledger.clocks) // len(actions)
    for world in range(len(actions)):
        acted = earnings.acted[world]
        here = Earnings(
            earnings.rewards[world], acted, earnings.teams, earnings.starts[world * len(acted) :], earnings.helpers
        )
        paid = Payout(payout.rewards[world], payout.shares[world], payout.lags[world])
        if sites.shape[1]:
            rows = range(world * count, (world + 1) * count)
            note_step_by_site(ledger, rows, sites[world], changed[world], actions[world], acted, caused[world])
            redistribute_by_site(ledger, rows.start, sites[world], rule, here, paid)
        else:
            anything = changed[world]
            for cause in caused[world]:
                anything |= cause != 0
            note_step(ledger, world, anything, actions[world], acted, caused[world])
            redistribute(ledger, world, rule, here, paid)
