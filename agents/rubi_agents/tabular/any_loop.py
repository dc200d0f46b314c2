"""Training on anyone's ParallelEnv with discrete actions and few enough states."""

from collections import defaultdict
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv
from rubi_wrappers import move_shares_back
from rubi_wrappers.sharing.moving_back import SHARES

from rubi_agents.spaces import action_count
from rubi_agents.tabular.learning import PROFIT_SHARING, Settings, choose, learn
from rubi_agents.tabular.policy import Key, TabularPolicy, key_of
from rubi_envs.adapters import as_batch
from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import UNSHAPED
from rubi_envs.jit.decorators import Array, kernel
from rubi_envs.jit.rng import random_state, uniform

MAX_ROWS = 1_000_000


class AnyLoop:
    def __init__(self, env: ParallelEnv, learner: int, settings: Settings, seed: int) -> None:
        self.env, self._learner, self._settings = env, learner, settings
        self._table = np.empty((MAX_ROWS, action_count(as_batch(env))))
        self._rows: dict[tuple[str, Key], int] = {}
        self._seed: int | None = seed
        self._rng_states = np.array([random_state(seed)]) ^ np.uint64(1 << 63)

    def run(self, lengths: Array, returns: Array, done: Array, budget: int) -> int:
        """Play a trial for each entry of `done`, or until `budget` steps are spent. Return how many were begun."""
        for trial in range(len(done)):
            if not budget:
                return trial
            lengths[trial], returns[trial] = self._trial(done[trial], budget)
            budget -= int(lengths[trial])
        return len(done)

    def policy(self) -> TabularPolicy:
        values: dict[str, dict[Key, list[float]]] = {agent: {} for agent in self.env.possible_agents}
        for (agent, key), row in self._rows.items():
            values[agent][key] = self._table[row].tolist()
        return TabularPolicy(values, self._learner == PROFIT_SHARING)

    def _row(self, agent: str, observation: Any) -> int:
        known = len(self._rows)
        row = self._rows.setdefault((agent, key_of(observation)), known)
        if row == MAX_ROWS:
            raise InputError(f"the agents have met more than {MAX_ROWS:,} observations, too many for a table")
        if row == known:
            self._table[row] = self._settings.initial
        return row

    def _trial(self, done: float, budget: int) -> tuple[int, float]:
        env = self.env
        observations, _ = env.reset(seed=self._seed)
        self._seed = None
        rows: dict[str, list[int]] = defaultdict(list)
        actions: dict[str, list[int]] = defaultdict(list)
        rewards: list[dict[str, float]] = []
        infos, ended, total = [], {}, 0.0
        while env.agents and len(rewards) < budget:
            acting = list(env.agents)
            for agent in acting:
                if not rows[agent]:
                    rows[agent].append(self._row(agent, observations[agent]))
            here = np.array([rows[agent][-1] for agent in acting])
            chosen = _choose_all(self._learner, self._settings, done, self._table, here, self._rng_states).tolist()
            observations, paid, terminated, _, info = env.step(dict(zip(acting, chosen, strict=True)))
            if np.ndim(paid[acting[0]]):
                raise InputError("this learner needs one reward for each agent, and these are vectors")
            for agent, action in zip(acting, chosen, strict=True):
                actions[agent].append(action)
                rows[agent].append(self._row(agent, observations[agent]) if agent in observations else rows[agent][-1])
                total += info.get(agent, {}).get(UNSHAPED, paid[agent])
                ended[agent] = terminated[agent]
            rewards.append({agent: paid[agent] for agent in acting})
            infos.append(info)
        if infos and SHARES in infos[0].get(next(iter(ended)), {}):
            rewards = move_shares_back(rewards, infos)
        for agent, taken in actions.items():
            earned = np.array([step[agent] for step in rewards if agent in step], np.float64)
            _learn(
                self._learner,
                self._settings,
                self._table,
                np.array(rows[agent]),
                np.array(taken),
                earned,
                not ended[agent],
            )
        return len(rewards), total


@kernel
def _choose_all(learner: int, settings: Settings, done: float, table: Array, rows: Array, rng_states: Array) -> Array:
    actions, odds = np.empty_like(rows), np.empty(table.shape[1])
    for agent in range(len(rows)):
        actions[agent] = choose(learner, settings, done, table[rows[agent]], uniform(rng_states, 0), odds)
    return actions


@kernel
def _learn(
    learner: int, settings: Settings, table: Array, rows: Array, actions: Array, rewards: Array, cut_off: bool
) -> None:
    learn(learner, settings, table, rows, actions, rewards, cut_off)
