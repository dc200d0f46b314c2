"""PettingZoo's parallel interface on a batch of one world."""

from array import array
from functools import partial
from operator import index, itemgetter
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv
from pettingzoo.utils.conversions import aec_to_parallel_wrapper

from rubi_envs.adapters.aec import AECAdapter
from rubi_envs.adapters.forwarding import Forwarding
from rubi_envs.core.agents import require_agents
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError, NotRunning
from rubi_envs.core.infos import Infos
from rubi_envs.core.task import Task
from rubi_envs.jit.decorators import Array

ByAgent = dict[str, Any]
THE_WORLD = np.zeros(1, np.intp)


class ParallelView(Forwarding, ParallelEnv):
    """A `batch` of one world as a ParallelEnv. The environment's own attributes, such as `scenario`, show through."""

    observation_spaces: Any = None
    action_spaces: Any = None

    def __init__(self, batch: Batch) -> None:
        batch.require_cpu("a PettingZoo environment")
        if batch.worlds != 1:
            raise InputError(f"a ParallelEnv is one world, and this batch has {batch.worlds}")
        self.possible_agents = list(batch.possible_agents)
        self.observation_spaces = batch.observation_spaces
        self.action_spaces = batch.action_spaces
        self.metadata = batch.metadata
        self.batch = batch

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def render(self) -> Array | str | None:
        return self.batch.render()

    def close(self) -> None:
        self.batch.close()

    @staticmethod
    def values(array: Array) -> Any:
        """The world's entries, one for each agent: Python numbers where they are scalars."""
        return array[0].tolist() if array.ndim == 2 else array[0]


class ParallelAdapter(ParallelView):
    """A task as a ParallelEnv."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self._task: Task = batch.layers()[-1]
        self._direct = batch.steps_by_agent
        self._seed: int | None = None
        self._np_random: np.random.Generator | None = None
        self._pack: Any = bytes if self._direct else partial(array, "q")
        self._pick: Any = (
            itemgetter(*batch.possible_agents)
            if len(batch.possible_agents) > 1
            else partial(_only, batch.possible_agents[0])
        )
        self._valid = frozenset(range(self._task.action_count))
        self._agents = list(batch.possible_agents)
        self._names = dict.fromkeys(batch.possible_agents)
        self._flags = [dict.fromkeys(self._names, flag) for flag in (False, True)]

    @property
    def agents(self) -> list[str]:
        return self._agents if self.batch.acting.item(0) else []

    @property
    def np_random(self) -> np.random.Generator:
        """A generator that `reset` seeds, for wrappers such as SuperSuit's. The task itself does not draw from it."""
        self._np_random = self._np_random or np.random.default_rng(self._seed)
        return self._np_random

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        observations, infos = self.batch.reset_worlds(THE_WORLD, self.batch.seeds_from(seed), options)
        if seed is not None:
            bare = self.unwrapped
            bare._seed, bare._np_random = seed, None
        self._agents = list(self._names)
        if self._task.render_mode == "human":
            self._direct, self._pack = False, partial(array, "q")  # So that direct steps need not ask.
            self.render()
        return self._by_agent(observations[0]), self._infos_by_agent(infos)

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        batch = self.batch
        if not batch.acting.item(0):
            raise NotRunning
        ordered = self._in_order(actions)
        if self._direct:
            return batch.advance_by_agent(ordered)  # type: ignore[attr-defined]
        step = batch.advance(np.frombuffer(ordered, np.int64)[None])
        if self._task.render_mode == "human":
            self.render()
        return (
            self._by_agent(step.observations[0]),
            self._by_agent(step.rewards[0].tolist()),
            # A task's agents all end together.
            self._flags[step.terminated.item(0)].copy(),
            self._flags[step.truncated.item(0)].copy(),
            self._infos_by_agent(step.infos),
        )

    def state(self) -> Array:
        return self.batch.state()[0]

    def whole_action(self, agent: str, action: Any) -> int:
        """Return one agent's `action` as an int, or refuse it."""
        task = self._task
        try:
            if 0 <= index(action) < task.action_count:
                return index(action)
        except TypeError:
            pass
        raise task.invalid_action(action, task.possible_agents.index(agent))

    def _in_order(self, actions: ByAgent) -> Any:
        """The checked actions, packed as bytes for a direct step and otherwise as an `array`."""
        if type(actions) is not dict or len(actions) != len(self._names):
            require_agents(actions, self._names)
        try:
            # Unlike numpy, both kinds of packing refuse 1.5 and "1" instead of converting them.
            ordered = self._pack(self._pick(actions))
            if self._valid.issuperset(ordered):
                return ordered
        except (KeyError, TypeError, ValueError, OverflowError):
            require_agents(actions, self._names)
        return self._pack([self.whole_action(agent, actions[agent]) for agent in self._names])

    def _by_agent(self, values: Any) -> ByAgent:
        by_agent = self._names.copy()  # Already at full size, so filling it never rehashes.
        by_agent.update(zip(self._names, values, strict=True))
        return by_agent

    def _infos_by_agent(self, infos: Infos) -> ByAgent:
        rows: list[dict[str, Any]] = []
        for key, values in infos.items():
            column = self.values(values)
            if not rows:
                rows = [{key: value} for value in column]
                continue
            for row, value in zip(rows, column, strict=True):
                row[key] = value
        return self._by_agent(rows or [{} for _ in self._names])


class WrappedParallelAdapter(ParallelAdapter, aec_to_parallel_wrapper):
    """A task under our wrappers as a ParallelEnv.

    PettingZoo's `parallel_to_aec` returns the `aec_env` of an `aec_to_parallel_wrapper`. Being one is how this class
    offers our turn-by-turn form in the place of PettingZoo's, whose cost is quadratic in the agents.
    """

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self._bare = ParallelAdapter(batch.unwrapped)

    @property
    def unwrapped(self) -> ParallelEnv:
        return self._bare

    @property
    def aec_env(self) -> AECAdapter:
        return AECAdapter(self)

    @property
    def np_random(self) -> np.random.Generator:
        return self._bare.np_random


def _only(agent: str, actions: ByAgent) -> list[Any]:
    return [actions[agent]]
