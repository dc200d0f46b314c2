"""Training on any environment with discrete actions and few enough states."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from rubi_wrappers.sharing.moving_back import LAGS, SHARES, moved_arrays

from rubi_agents.limits import require_finite, require_scalar
from rubi_agents.spaces import DiscreteActions
from rubi_agents.tabular.keys import keys_of, with_masks
from rubi_agents.tabular.learning import (
    PROFIT_SHARING,
    Counts,
    Settings,
    choose,
    fraction_spent,
    learn,
    learners_stream,
)
from rubi_agents.tabular.policy import Table, TabularPolicy, informative
from rubi_envs.adapters.parallel import THE_WORLD
from rubi_envs.core.batch import Batch, Step
from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import ACTION_MASK, Infos
from rubi_envs.jit.decorators import Array, kernel
from rubi_envs.jit.rng import uniform

MAX_ROWS = 1_000_000
NO_ROW = -1


class Move(NamedTuple):
    """One step of an episode. Each array is by agent, and `rows` are those of the states before the step."""

    rows: Array
    choices: Array
    acted: Array
    result: Step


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
        self.env, self._learner, self._settings, self._budget = make(self), learner, settings, budget
        self.counts = Counts(0, 0)
        self._actions = DiscreteActions.of(self.env)
        self._known: list[dict[int, int]] = [{} for _ in self.env.possible_agents]
        """For each agent, the table's row for each key."""
        self._table, self._size = np.empty((1024, self._actions.own.shape[1])), 0
        self._seeds: list[int] | None = [seed]
        self._rng_states, self._twins_rng = learners_stream(seed), np.random.default_rng([seed, 2])
        self._draws = np.zeros(len(self._known))
        self._episode: list[Move] = []
        self._rows, self._progress = np.zeros(0, np.int64), 0.0

    def run(self, until: Counts) -> None:
        """Train until either count is reached. An episode in hand goes on in the next call."""
        env, (steps, trials) = self.env, self.counts
        while steps < until.steps and trials < until.trials:
            if not self._episode:
                self._progress = fraction_spent(steps, trials, self._budget)
                observations, infos = env.reset_worlds(THE_WORLD, self._seeds, None)
                self._seeds, self._rows = None, self._visit(observations, infos, env.acting[0])
            self._step()
            steps, finished = steps + 1, not env.acting.any()
            trials += finished
            if finished or steps == self._budget.steps:
                self._learn()
        self.counts = Counts(steps, trials)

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
        return self._actions.starts + _choose_all(self._learner, self._settings, self._progress, values, draws)

    def _step(self) -> None:
        env, acted = self.env, self.env.acting[0].copy()
        choices = _draw_and_choose(
            self._learner, self._settings, self._progress, self._table, self._rows, self._rng_states, self._draws
        )
        result = env.advance(env.checked((self._actions.starts + choices)[None].tolist()))
        require_scalar(result.rewards)
        require_finite(result.rewards, env.possible_agents)
        self._episode.append(Move(self._rows, choices, acted, result._replace(observations=np.zeros(0))))
        # An agent that a time limit cuts off needs a row for what it saw last, whose value it learns from.
        wanted = env.acting[0] | (acted & (result.truncated[0] > result.terminated[0]))
        self._rows = self._visit(result.observations, result.infos, wanted)

    def _learn(self) -> None:
        rows, choices, acted, results = zip(*self._episode, strict=True)
        rewards = np.array([result.rewards[0] for result in results], np.float64)
        if SHARES in results[0].infos:
            rewards = moved_arrays(rewards, *([result.infos[key][0] for result in results] for key in (SHARES, LAGS)))
        episode = np.array([*rows, self._rows]), np.array(choices), rewards, np.array(acted)
        _learn_all(self._learner, self._settings, self._table, *episode)
        self._episode = []

    def _keys(self, observations: Array, masks: Array | None) -> tuple[Array, Array]:
        """Worlds × agents keys, and the actions that are legal. A state under another mask is another state."""
        if masks is None:
            return keys_of(observations), self._actions.own[None]
        legal = self._actions.legal(masks, len(observations))
        return with_masks(keys_of(observations), self._actions.own & ~legal), legal

    def _first_values(self, legal: Array) -> Array:
        return np.where(legal, self._settings.initial, 0.0 if self._learner == PROFIT_SHARING else -np.inf)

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
    learner: int, settings: Settings, fraction: float, table: Array, rows: Array, rng_states: Array, draws: Array
) -> Array:
    """Give every agent a new number in `draws`, and choose with it for those that have one of `rows`."""
    choices, odds = np.zeros_like(rows), np.empty(table.shape[1])
    for agent, row in enumerate(rows):
        draws[agent] = uniform(rng_states, 0)
        if row != NO_ROW:
            choices[agent] = choose(learner, settings, fraction, table[row], draws[agent], odds)
    return choices


@kernel
def _choose_all(learner: int, settings: Settings, fraction: float, values: Array, draws: Array) -> Array:
    choices, odds = np.empty(draws.shape, np.int64), np.empty(values.shape[2])
    for twin in range(len(draws)):
        for agent, draw in enumerate(draws[twin]):
            choices[twin, agent] = choose(learner, settings, fraction, values[twin, agent], draw, odds)
    return choices


@kernel
def _learn_all(
    learner: int, settings: Settings, table: Array, rows: Array, choices: Array, rewards: Array, acted: Array
) -> None:
    """Learn from each unbroken stay of each agent. The arrays are steps × agents, and `rows` has one step more."""
    for agent in range(acted.shape[1]):
        first = 0
        for end in range(1, len(rows)):
            if not acted[end - 1, agent]:
                first = end
            elif end == len(acted) or not acted[end, agent]:
                stay = rows[first : end + 1, agent], choices[first:end, agent], rewards[first:end, agent]
                learn(learner, settings, table, stay[0], stay[1], stay[2], rows[end, agent] != NO_ROW)
