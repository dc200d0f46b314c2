"""Redistribution of reward between agents (Nakahara and Osana, 2009), and a counterfactual rule of our own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.adapters.instances import Factory
from rubi_envs.adapters.lifted import Lifted
from rubi_envs.core.batch import Infos, Step
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array, lean_kernel
from rubi_envs.jit.rng import random_state
from rubi_wrappers.hooks import has_hook, reward_changes
from rubi_wrappers.sharing.changes import Changes, Detector
from rubi_wrappers.sharing.ledger import DEPTH, Ledger, empty_ledger, note_step
from rubi_wrappers.sharing.moving_back import LAGS, SHARES
from rubi_wrappers.sharing.rules import (
    COUNTERFACTUAL,
    DESIGNER,
    HISTORY,
    RULES,
    Earnings,
    Payout,
    begin_episode,
    redistribute,
)
from rubi_wrappers.teams import Teams, team_labels
from rubi_wrappers.twins import check_twin_count, make_twins
from rubi_wrappers.wrapper import UNSHAPED, Wrapper


class Redistribute(Wrapper):
    """An agent that earns a reward passes part of it to the teammates who helped. Each step's total stays the same."""

    def __init__(
        self,
        env: Any,
        rule: str = "history",
        *,
        teams: Teams = None,
        detect_change: Detector | None = None,
        default_action: Any = None,
        factory: Factory | None = None,
        new_instances: bool = False,
    ) -> None:
        super().__init__(env)
        if rule not in RULES:
            raise InputError(f"rule must be one of {', '.join(RULES)}, not {rule!r}")
        base, agents = self.unwrapped, self.possible_agents
        self.rule, self._rule = rule, RULES.index(rule)
        self._teams = team_labels(agents, teams)
        if isinstance(base, Lifted) and detect_change is None and self._rule != COUNTERFACTUAL:
            raise InputError(
                f"the {rule} rule needs detect_change=, a function that says when this environment has changed; "
                "rule='counterfactual' needs none"
            )
        self._changes = Changes(base, detect_change, self._rule == DESIGNER)
        self._first_action, most_actions = _action_range(base.action_spaces) if self._rule == HISTORY else (0, 1)
        self._ledger = empty_ledger(self.worlds, len(agents), most_actions)
        self._ledger.rng_states[:] = np.random.SeedSequence().generate_state(self.worlds, np.uint64)
        if self._rule == COUNTERFACTUAL and not has_hook(base, "reward_changes"):
            self.twins = make_twins(base, np.arange(len(agents)), default_action, factory, new_instances)

    def on_begin(self, worlds: Array, seeds: Sequence[int] | None, observations: Array) -> Infos:
        if seeds is not None:
            for part in self._ledger:
                part[worlds] = 0
            self._ledger.rng_states[worlds] = [random_state(seed) for seed in seeds]
        _begin_all(self._ledger, worlds, self._rule)
        self._changes.begin(worlds, observations)
        return self._no_shares(len(worlds))

    def shaped(self, actions: Array, acted: Array, step: Step) -> Array:
        if step.rewards.ndim > 2:
            raise InputError("Redistribute needs one reward for each agent, and these are vectors")
        numbered = self._numbered(actions, acted)
        earnings = Earnings(step.rewards, acted, self._teams, step.infos[UNSHAPED], self._in_twins(actions, step))
        step.infos.update(self._no_shares(self.worlds))
        payout = Payout(step.rewards.copy(), step.infos[SHARES], step.infos[LAGS])
        _share_all(self._ledger, self._rule, numbered, *self._changes.read(step, acted), earnings, payout)
        return payout.rewards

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

    def _in_twins(self, actions: Array, step: Step) -> Array:
        if self.twins:
            return self.twins.follow(actions, step)
        if self._rule != COUNTERFACTUAL or not (step.rewards > 0).any():
            return np.zeros((self.worlds, 0, 0))
        check_twin_count(len(self._teams))
        return step.infos[UNSHAPED][:, None] - [
            reward_changes(self.unwrapped, world).toarray() for world in range(self.worlds)
        ]


def _action_range(by_agent: dict[str, spaces.Space]) -> tuple[int, int]:
    """The lowest action, and how many there are from it up to the highest."""
    discrete = [space for space in by_agent.values() if isinstance(space, spaces.Discrete)]
    if len(discrete) < len(by_agent):
        raise InputError("the history rule counts actions, so it needs Discrete ones; the other rules do not")
    first = min(int(space.start) for space in discrete)
    return first, max(int(space.start + space.n) for space in discrete) - first


@lean_kernel
def _begin_all(ledger: Ledger, worlds: Array, rule: int) -> None:
    for world in worlds:
        begin_episode(ledger, world, rule)


@lean_kernel
def _share_all(
    ledger: Ledger, rule: int, actions: Array, changed: Array, caused: Array, earnings: Earnings, payout: Payout
) -> None:
    """`earnings` and `payout` have a first axis of worlds here."""
    for world in range(len(actions)):
        acted = earnings.acted[world]
        anything = changed[world]
        for cause in caused[world]:
            anything |= cause != 0
        note_step(ledger, world, anything, actions[world], acted, caused[world])
        here = Earnings(earnings.rewards[world], acted, earnings.teams, earnings.own[world], earnings.in_twins[world])
        redistribute(ledger, world, rule, here, Payout(payout.rewards[world], payout.shares[world], payout.lags[world]))
