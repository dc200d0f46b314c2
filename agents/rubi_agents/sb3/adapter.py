"""A batch as a VecEnv with one slot for each agent of each world, for a shared policy."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from rubi_wrappers.sharing.moving_back import LAGS, SHARES

from rubi_agents.sb3.slots import Slots
from rubi_envs import Batch, InputError
from rubi_envs.adapters.worlds import batch_of, is_task, reset_each, show_if_human, stack, with_rows
from rubi_envs.core.infos import ACTION_MASK, Infos
from rubi_envs.core.masks import mask_size
from rubi_envs.jit.decorators import Array

MOST_EPISODES_AWAY = 100
SlotInfos = list[dict[str, Any]]


def vec_env(env: Any, worlds: int | None = None, *, bootstrap: bool = True, **kwargs: Any) -> "AgentSlots":
    """Make a Stable-Baselines3 VecEnv with one slot for each agent of each world. All agents need the same spaces.

    Args:
        env: A task's ID, a batch (bare or wrapped), a PettingZoo environment, or a function that makes one.
        worlds: How many worlds, unless `env` is a batch. By default, 1.
        bootstrap: If False, a time limit is an end like any other, and the value after it counts as 0.
        kwargs: With an ID, the task's arguments.
    """
    return AgentSlots(batch_of(env, worlds, **kwargs), bootstrap)


class AgentSlots(Slots):
    """What `vec_env` returns. Slot `world * agents + agent` is one agent of one world.

    A slot is done when its agent leaves, alone or with the end of its world. While the agent is away, before it
    arrives or after it has left, the slot sees zeros and has `info["idle"]`, and its actions are ignored.

    Args:
        batch: The worlds.
        bootstrap: As for `vec_env`.

    Attributes:
        batch_infos: The latest infos as the batch gave them, in arrays of worlds × agents.
    """

    def __init__(self, batch: Batch, bootstrap: bool = True) -> None:
        batch.require_cpu("Stable-Baselines3")
        super().__init__(batch)
        self.batch_infos: Infos = {}
        self._bootstrap, self._is_task = bootstrap, is_task(batch)
        self._masks: Array | None = None
        self._episodes_away = np.zeros(batch.acting.shape, np.int64)
        self._first_infos: Infos = {}
        self._own_first_infos = [
            batch.infos_by_agent({}, world) for world in range(0 if self._is_task else batch.worlds)
        ]

    @property
    def reset_infos(self) -> SlotInfos:
        """Each slot's info from the latest reset of its world. Few callers ask, so the dicts are made only here."""
        return self._by_slot(self._first_infos, self._own_first_infos)

    @reset_infos.setter
    def reset_infos(self, infos: SlotInfos) -> None:
        """VecEnv's constructor sets empty ones, which is what there is until a reset."""

    def action_masks(self) -> Array:
        """Slots × actions: which are legal in the next step. MaskablePPO asks for these."""
        shape = self.num_envs, mask_size(self.action_space)
        if self._masks is None:
            return np.ones(shape, bool)
        masks = self._masks.reshape(shape).astype(bool)
        return masks | ~masks.any(axis=1, keepdims=True)

    def reset(self) -> Any:
        worlds = np.arange(self.batch.worlds)
        observations, self.batch_infos = reset_each(self.batch, worlds, *self.take_seeds_and_options())
        self._first_infos = {key: values.copy() for key, values in self.batch_infos.items()}
        self._masks = self._first_infos.get(ACTION_MASK)
        self._started(worlds)
        return self._observed(observations, self.batch.acting)

    def step_async(self, actions: Array) -> None:
        self._actions = np.reshape(actions, (*self.batch.acting.shape, *np.shape(actions)[1:]))

    def step_wait(self) -> tuple[Any, Array, Array, SlotInfos]:
        batch = self.batch
        batch.require_running()
        acted = batch.acting.copy()
        observations, rewards, terminated, truncated, self.batch_infos = batch.advance(batch.checked(self._actions))
        if rewards.ndim > 2:
            raise InputError("Stable-Baselines3 needs one reward for each agent, and these are vectors")
        show_if_human(batch)
        own = [batch.infos_by_agent({}, world) for world in range(len(self._own_first_infos))]
        infos, self._masks = self._by_slot(self.batch_infos, own), self.batch_infos.get(ACTION_MASK)
        done = acted > batch.acting
        if not self._is_task:
            done |= self._given_up_on(acted)
            for slot in np.flatnonzero(~acted).tolist():
                infos[slot]["idle"] = True
        if len(ended := np.flatnonzero(done)):
            last = _rows(self._observed(observations, acted), ended)
            cut_off = (truncated & ~terminated & self._bootstrap).ravel()
            for slot, seen, limit in zip(ended.tolist(), last, cut_off[ended].tolist(), strict=True):
                infos[slot]["terminal_observation"], infos[slot]["TimeLimit.truncated"] = seen, limit
            self._restart(observations)
        return self._observed(observations, batch.acting), rewards.astype(np.float32).ravel(), done.ravel(), infos

    def _restart(self, observations: Array) -> None:
        """Start a new episode in the finished worlds, and put what they see in `observations`."""
        if len(worlds := self.batch.finished()):
            observations[worlds], infos = self.batch.reset_worlds(worlds, None, None)
            for key in infos.keys() & self._first_infos.keys():
                self._first_infos[key][worlds] = infos[key]
            if self._masks is not None:
                self._masks = with_rows({ACTION_MASK: self._masks}, worlds, infos)[ACTION_MASK]
            self._started(worlds)

    def _started(self, worlds: Array) -> None:
        show_if_human(self.batch, worlds)
        if not self._is_task:
            self._episodes_away[worlds] += 1
            for world in worlds.tolist():
                self._own_first_infos[world] = self.batch.infos_by_agent({}, world)

    def _given_up_on(self, acted: Array) -> Array:
        """Slots whose agents never come. Unless they end with their worlds, `evaluate_policy` never returns."""
        self._episodes_away[acted] = 0
        given_up = (self._episodes_away > MOST_EPISODES_AWAY) & ~self.batch.acting.any(axis=1, keepdims=True)
        if given_up.any():
            agent = self.batch.possible_agents[given_up.any(axis=0).argmax()]
            warnings.warn(
                f"{agent} has missed {MOST_EPISODES_AWAY} episodes in a row, so its slot now reports empty episodes, "
                "with a return of 0; leave it out of possible_agents if it never plays",
                stacklevel=1,
            )
        return given_up

    def _by_slot(self, infos: Infos, own: list[dict[str, dict[str, Any]]]) -> SlotInfos:
        """A batch's `infos` as one dict for each slot, on top of those that a lifted environment gave as its `own`."""
        agents = self.batch.possible_agents
        by_slot = [dict(it.get(agent, ())) for it in own for agent in agents] or [{} for _ in range(self.num_envs)]
        for key, values in infos.items():
            # MoveSharesBack reads shares from `batch_infos`, at a fraction of the cost.
            if key not in (SHARES, LAGS) and not (own and key == ACTION_MASK):
                column = values.ravel().tolist() if values.ndim == 2 else np.concatenate(values)
                for info, value in zip(by_slot, column, strict=True):
                    info[key] = value
        return by_slot

    def _observed(self, observations: Array, present: Array) -> Any:
        """Worlds × agents `observations` by slot, with zeros for those who are not `present`."""
        if not self._is_task:
            observations = observations.copy()
            observations[~present] = 0
        if observations.dtype == object:
            return stack(self.observation_space, observations.ravel())
        return observations.reshape(self.num_envs, *observations.shape[2:])


def _rows(observations: Any, slots: Array) -> Iterable[Any]:
    """Copies of the stacked `observations` of some `slots`, one by one."""
    if isinstance(observations, dict):
        return (dict(zip(observations, row, strict=True)) for row in _rows(tuple(observations.values()), slots))
    if isinstance(observations, tuple):
        return zip(*(_rows(part, slots) for part in observations), strict=True)
    return observations[slots]
