"""Training on any environment with discrete actions and few enough states."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rubi_agents.limits import require_finite, require_scalar
from rubi_agents.spaces import DiscreteActions
from rubi_agents.tabular.keys import keys_of, with_masks
from rubi_agents.tabular.learning import (
    PROFIT_SHARING,
    Counts,
    Settings,
    choose,
    cooled,
    fraction_spent,
    learners_stream,
)
from rubi_agents.tabular.policy import Table, TabularPolicy, informative
from rubi_agents.tabular.trail import NO_ROW, Trail
from rubi_envs.adapters.parallel import THE_WORLD
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import ACTION_MASK, Infos
from rubi_envs.jit.decorators import Array, kernel
from rubi_envs.jit.rng import uniform

MAX_ROWS = 1_000_000


class AnyLoop:
    """Steps one world in Python. It is also the ReactivePolicy of that world's twins.

    Args:
        make: `make(policy)` returns a batch of one world that pays the reward, and whose twins react by `policy`.
        learner: PROFIT_SHARING or Q_LEARNING.
        settings: The learner's.
        seed: Of the first episode, and of the learner's draws.
        budget: The steps and trials over which the temperature falls.
    """

    def __init__(self, make: Callable[[Any], Batch], learner: int, settings: Settings, seed: int, budget: Counts):
        self.env, self._learner, self.settings, self._budget = make(self), learner, settings, budget
        self.counts = Counts(0, 0)
        self._actions = DiscreteActions.of(self.env)
        self._known: list[dict[int, int]] = [{} for _ in self.env.possible_agents]
        """For each agent, the table's row for each key."""
        self._table, self._size = np.empty((1024, self._actions.own.shape[1])), 0
        self._seeds: list[int] | None = [seed]
        self._rng_states, self._twins_rng = learners_stream(seed), np.random.default_rng([seed, 2])
        self._draws, self._trail = np.zeros(len(self._known)), Trail(len(self._known))
        self._rows, self._temperature = np.zeros(0, np.int64), 1.0

    def run(self, until: Counts, on_episode: Callable[[Trail], None] | None = None) -> None:
        """Train until either count is reached. An episode in hand goes on in the next call.

        If `on_episode` is given, it is shown each episode, and nothing is learned.
        """
        env, trail, (steps, trials) = self.env, self._trail, self.counts
        while steps < until.steps and trials < until.trials:
            if not trail.length:
                self._temperature = cooled(self.settings.temperature, fraction_spent(steps, trials, self._budget))
                observations, infos = env.reset_worlds(THE_WORLD, self._seeds, None)
                self._seeds, self._rows = None, self._visit(observations, infos, env.acting[0])
            self._step()
            steps, finished = steps + 1, not np.count_nonzero(env.acting)
            trials += finished
            if on_episode and (finished or steps == until.steps):
                on_episode(trail)
            elif finished or steps == self._budget.steps:
                trail.teach(self._learner, self.settings, self._table, self._rows)
            if finished:
                trail.length = 0
        self.counts = Counts(steps, trials)

    def calibrate(self, until: Counts, given: Mapping[str, float]) -> None:
        """Play at random up to `until`, and fit Q-learning's settings to the size of the returns.

        Values then start at their mean, and the temperature is in units of their standard deviation. The settings
        that the user has `given` stay as they are.
        """
        seen: list[Array] = []
        self.run(until, lambda trail: seen.append(trail.returns(self.settings.discount)))
        returns = np.concatenate([np.zeros(0), *seen])
        if len(returns):
            spread = float(returns.std()) if np.ptp(returns) else abs(float(returns[0])) or 1.0
            fitted = {"initial": float(returns.mean()), "temperature": self.settings.temperature * spread}
            self.settings = self.settings._replace(**{**fitted, **given})
            values = self._table[: self._size]
            values[values > -np.inf] = self.settings.initial

    def policy(self) -> TabularPolicy:
        """What has been learned so far."""
        tables, roulette = {}, self._learner == PROFIT_SHARING
        for agent, known in zip(self.env.possible_agents, self._known, strict=True):
            keys, values = np.fromiter(known, np.uint64), self._table[np.fromiter(known.values(), np.int64)]
            kept = informative(values, roulette)
            tables[agent] = Table.of(keys[kept], values[kept])
        return TabularPolicy(tables, self._actions, roulette)

    def react(self, worlds: Array, observations: Array, masks: Array | None, same_draws: bool) -> Array:
        """As `rubi_envs.core.policy.ReactivePolicy` describes it. What only twins see is not added to the table."""
        keys, legal = self._keys(observations, masks)
        rows = np.array([list(map(dict.get, self._known, it, [NO_ROW] * len(it))) for it in keys.tolist()])
        values = np.where(rows[..., None] == NO_ROW, self._first_values(legal), self._table[rows])
        draws = np.tile(self._draws, (len(rows), 1)) if same_draws else self._twins_rng.random(rows.shape)
        return self._actions.starts + _choose_all(self._learner, self._temperature, values, draws)

    def _step(self) -> None:
        env, rows = self.env, self._rows
        choices, actions = _draw_and_choose(
            self._learner,
            self._temperature,
            self._table,
            rows,
            env.acting,
            self._actions.starts,
            self._rng_states,
            self._draws,
        )
        step = env.advance(env.checked(actions))
        require_scalar(step.rewards)
        wanted, total = _needing_rows(choices, env.acting, step.terminated, step.truncated, step.rewards)
        if not math.isfinite(total):
            require_finite(step.rewards, env.possible_agents)
        self._trail.add(rows, choices, step)
        self._rows = self._visit(step.observations, step.infos, wanted)

    def _keys(self, observations: Array, masks: Array | None) -> tuple[Array, Array]:
        """Worlds × agents keys, and the actions that are legal. A state under another mask is another state."""
        if masks is None:
            return keys_of(observations), self._actions.own[None]
        legal = self._actions.legal(masks, len(observations))
        return with_masks(keys_of(observations), self._actions.own & ~legal), legal

    def _first_values(self, legal: Array) -> Array:
        return np.where(legal, self.settings.initial, 0.0 if self._learner == PROFIT_SHARING else -np.inf)

    def _visit(self, observations: Array, infos: Infos, wanted: Array) -> Array:
        """The row of each `wanted` agent's state, which is added if it is new; NO_ROW for the others."""
        keys, legal = self._keys(observations, infos.get(ACTION_MASK))
        rows = []
        for agent, (known, key, is_wanted) in enumerate(
            zip(self._known, keys[0].tolist(), wanted.tolist(), strict=True)
        ):
            if is_wanted and key not in known:
                known[key] = self._add_row(self._first_values(legal[0, agent]))
            rows.append(known[key] if is_wanted else NO_ROW)
        return np.array(rows)

    def _add_row(self, values: Array) -> int:
        if self._size == MAX_ROWS:
            raise InputError(f"the agents have met more than {MAX_ROWS:,} observations, too many for a table")
        if self._size == len(self._table):
            self._table = np.concatenate([self._table, np.empty_like(self._table)])
        self._table[self._size] = values
        self._size += 1
        return self._size - 1


@kernel
def _draw_and_choose(
    learner: int,
    temperature: float,
    table: Array,
    rows: Array,
    acting: Array,
    starts: Array,
    rng_states: Array,
    draws: Array,
) -> tuple[Array, Array]:
    """Give every agent a new number in `draws`. Return the columns that those `acting` choose, and the actions."""
    choices, odds = np.full_like(rows, NO_ROW), np.empty(table.shape[1])
    for agent, row in enumerate(rows):
        draws[agent] = uniform(rng_states, 0)
        if acting[0, agent]:
            choices[agent] = choose(learner, temperature, table[row], draws[agent], odds)
    return choices, (starts + np.maximum(choices, 0)).reshape(1, -1)


@kernel
def _choose_all(learner: int, temperature: float, values: Array, draws: Array) -> Array:
    choices, odds = np.empty(draws.shape, np.int64), np.empty(values.shape[2])
    for twin in range(len(draws)):
        for agent, draw in enumerate(draws[twin]):
            choices[twin, agent] = choose(learner, temperature, values[twin, agent], draw, odds)
    return choices


@kernel
def _needing_rows(choices: Array, acting: Array, terminated: Array, truncated: Array, rewards: Array) -> Any:
    """Who acts next or has just been cut off, and so learns from the value of what it sees; and the rewards' sum."""
    return acting[0] | ((choices != NO_ROW) & truncated[0] & ~terminated[0]), rewards.sum()
