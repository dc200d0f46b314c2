"""Redistribution of reward between agents (Nakahara and Osana, 2009), and a counterfactual rule of our own."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.adapters.instances import Factory
from rubi_envs.core.agents import default_actions
from rubi_envs.core.batch import Seeds, Step
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.core.hooks import ListedChangesHook, RewardChangesHook, SitesHook, implements
from rubi_envs.core.infos import CAUSED_CHANGE, UNSHAPED, Infos
from rubi_envs.core.policy import Policy
from rubi_envs.core.twins import TwinSettings
from rubi_envs.jit.decorators import Array
from rubi_envs.jit.rng import random_state
from rubi_wrappers.hooks import reward_changes, usable_hook
from rubi_wrappers.sharing.batches import Events, begin_all, helpers_from_lists, helpers_from_twins, share_all
from rubi_wrappers.sharing.changes import Changes, Detector
from rubi_wrappers.sharing.ledger import DEPTH, empty_ledger
from rubi_wrappers.sharing.moving_back import LAGS, SHARES
from rubi_wrappers.sharing.rules import COUNTERFACTUAL, DESIGNER, HISTORY, ROUNDING, RULES, Earnings, Payout
from rubi_wrappers.teams import Teams, team_labels
from rubi_wrappers.wrapper import ByAgent, Wrapper, info_row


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
        self._no_actions = np.zeros(self.acting.shape, np.int64)
        self._no_helpers = np.zeros((self.worlds, len(agents) + 1), np.int64), np.zeros(0, np.int64)
        self._detects = detect_change is not None
        self._everyone, self._unchanged = np.ones((1, len(agents)), bool), np.zeros(1, bool)
        self._quiet_steps = [0]
        """How far a lone world's ledger is behind. It is in a list since setting a wrapper's attribute is slow."""
        self._hook: Any = None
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
        self._lists = implements(self._hook, ListedChangesHook)

    def on_begin(self, worlds: Array, seeds: Seeds, observations: Array) -> Infos:
        self._catch_up()
        if seeds is not None:
            for part in self._ledger:
                part.reshape(self.worlds, part.size // self.worlds)[worlds] = 0
            first_states = np.array([[random_state(seed)] for seed in seeds], np.uint64).reshape(-1, 1)
            offsets = np.arange(self._site_count, dtype=np.uint64)
            self._ledger.rng_states.reshape(self.worlds, -1)[worlds] = first_states + offsets
        self.executor.run(
            begin_all, len(worlds), self._ledger, self.executor.numbers(worlds), self._site_count, self._rule
        )
        self._changes.begin(worlds, observations)
        shape = len(worlds), len(self._teams), DEPTH
        return {SHARES: np.zeros(shape), LAGS: np.zeros(shape, np.int64)}

    def shaped(self, actions: Array, acted: Array, step: Step) -> Array:
        if step.rewards.ndim > 2:
            raise InputError("Redistribute needs one reward for each agent, and these are vectors")
        numbered, rewards = self._numbered(actions, acted), self.executor.floats(step.rewards)
        in_twins = self.twins.follow(actions, step) if self.twins else None
        earnings = Earnings(rewards, acted, self._teams, *self._helpers(rewards, step.infos[UNSHAPED], in_twins))
        payout = self._share(Events(self._where(), numbered, *self._changes.read(step, acted)), earnings)
        step.infos[SHARES], step.infos[LAGS] = payout.shares, payout.lags
        return payout.rewards

    @property
    def steps_by_agent(self) -> bool:
        return super().steps_by_agent and not self._detects and self.reports_changes

    def shaped_by_agent(self, actions: bytes, rewards: ByAgent, infos: ByAgent, paid: bool) -> Array | None:
        caused = [info[CAUSED_CHANGE] for info in infos.values()]
        in_twins = self.twins.follow_alone()[1] if self.twins else None
        if paid or any(caused):
            row = np.array([list(rewards.values())])
            has_helpers = paid and self._rule == COUNTERFACTUAL
            helpers = self._helpers(row, info_row(infos, UNSHAPED), in_twins) if has_helpers else self._no_helpers
            numbered = self._numbered(np.array([list(actions)]), self._everyone)
            events = Events(self._where(), numbered, self._unchanged, np.array([caused]))
            shaped, shares, lags = self._share(events, Earnings(row, self._everyone, self._teams, *helpers))
            shares, lags = shares[0], lags[0]
        else:
            self._quiet_steps[0] += 1
            shares, lags = np.zeros((len(infos), DEPTH)), np.zeros((len(infos), DEPTH), np.int64)
        for number, info in enumerate(infos.values()):
            info[SHARES], info[LAGS] = shares[number], lags[number]
        return shaped if paid else None

    def _share(self, events: Events, earnings: Earnings) -> Payout:
        self._catch_up()
        executor, shape = self.executor, (*earnings.acted.shape, DEPTH)
        payout = Payout(executor.empty(shape[:2]), executor.zeros(shape), executor.zeros(shape, np.int64))
        executor.run(share_all, self.worlds, self._ledger, self._rule, events, earnings, payout)
        return payout

    def _catch_up(self) -> None:
        """A step with no change and no reward only moves the ledger's clocks."""
        if self._quiet_steps[0]:
            self._ledger.clocks["now"] += self._quiet_steps[0]
            self._quiet_steps[0] = 0

    def _where(self) -> Array:
        """Each agent's site, as worlds × agents; or worlds × 0 if the environment has none."""
        if not self._sites:
            return self._no_sites
        sites = self.executor.copy_below(np.asarray(self._sites.sites(), np.int64), self._site_count)
        if sites is None or sites.shape != self.acting.shape:
            raise InputError(f"the hook sites must give each agent a number from 0 to {self._site_count - 1}")
        return sites

    def _numbered(self, actions: Array, acted: Array) -> Array:
        """The actions as the history counts them. The other rules read none."""
        if self._rule != HISTORY:
            return self._no_actions
        if actions.dtype != object:
            return self.executor.numbers(actions)
        numbered = np.zeros(acted.shape, np.int64)
        given = [-1 if action is None else int(action) - self._first_action for action in actions[acted]]
        if not all(0 <= number < self._ledger.counts.shape[2] for number in given):
            raise InputError("the history rule needs an action, inside its space, from every agent")
        numbered[acted] = given
        return numbered

    def _helpers(self, rewards: Array, own: Array, in_twins: Array | None) -> tuple[Array, Array]:
        """The `starts` of `Earnings`, with a row for each world, and the `helpers` of all worlds in one row."""
        executor, own = self.executor, self.executor.floats(own)
        kernel: Any
        if in_twins is not None:
            kernel, source = helpers_from_twins, executor.floats(in_twins)
            room = source[0].size
        elif self._lists:
            kernel, source = helpers_from_lists, self._hook.listed_changes()
            room = source.changes.shape[1]
        else:
            return self._helpers_by_hook(own) if self._hook and (rewards > 0).any() else self._no_helpers
        starts = executor.empty(self._no_helpers[0].shape, np.int64)
        helpers = executor.empty((self.worlds, room), np.int64).ravel()
        executor.run(kernel, self.worlds, rewards, own, source, starts, helpers)
        return starts, helpers

    def _helpers_by_hook(self, own: Array) -> tuple[Array, Array]:
        changes = reward_changes(self._hook, *own.shape).tocoo()
        changes.sum_duplicates()
        world, helper = np.divmod(changes.row.astype(np.int64), own.shape[1])
        needed = changes.data > ROUNDING * np.abs(own[world, changes.col])
        earners = (world * own.shape[1] + changes.col)[needed]
        starts = np.r_[0, np.bincount(earners, minlength=own.size).cumsum()]
        by_world = np.column_stack([starts[:-1].reshape(own.shape), starts[own.shape[1] :: own.shape[1]]])
        return by_world, helper[needed][np.argsort(earners, kind="stable")]


def _action_range(by_agent: dict[str, spaces.Space]) -> tuple[int, int]:
    """The lowest action, and how many there are from it up to the highest."""
    discrete = [space for space in by_agent.values() if isinstance(space, spaces.Discrete)]
    if len(discrete) < len(by_agent):
        raise InputError("the history rule counts actions, so it needs Discrete ones; the other rules do not")
    first = min(int(space.start) for space in discrete)
    return first, max(int(space.start + space.n) for space in discrete) - first
