"""A batch as a VecEnv with one slot for each agent of each world, for a shared policy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate
from pettingzoo import ParallelEnv
from stable_baselines3.common.vec_env import VecEnv

from rubi_envs import Batch, InputError, lift
from rubi_envs.adapters import as_batch
from rubi_envs.adapters.instances import Factory
from rubi_envs.adapters.lifted import Lifted
from rubi_envs.core.errors import whole_number
from rubi_envs.core.infos import Infos
from rubi_envs.jit.decorators import Array


def vec_env(env: Batch | ParallelEnv | Factory, worlds: int | None = None, *, bootstrap: bool = True) -> "AgentSlots":
    """One slot for each agent of `env`, or of `worlds` copies of it.

    With `bootstrap=False`, a time limit is an end like any other, as it is when agents see the time that is left.
    """
    if isinstance(env, Batch):
        if worlds not in (None, env.worlds):
            raise InputError(f"this batch has {env.worlds} worlds; worlds= is for making copies of a ParallelEnv")
        return AgentSlots(env, bootstrap)
    if isinstance(env, ParallelEnv) and worlds in (None, 1):
        return AgentSlots(as_batch(env), bootstrap)
    count = whole_number("worlds", 1 if worlds is None else worlds, 1)
    return AgentSlots(as_batch(env).resized(count) if isinstance(env, ParallelEnv) else lift(env, count), bootstrap)


class AgentSlots(VecEnv):
    """Slot `world * agents + agent`.

    An agent that leaves is done. Its slot then sees zeros, is paid 0 and has `info["idle"]`, until it is done again
    with the end of its world.
    """

    def __init__(self, batch: Batch, bootstrap: bool) -> None:
        self.batch, self._bootstrap = batch, bootstrap
        first = batch.possible_agents[0]
        for by_agent in (batch.observation_spaces, batch.action_spaces):
            for agent, space in by_agent.items():
                if space is not by_agent[first] and space != by_agent[first]:
                    raise InputError(
                        f"a shared policy needs the same spaces, but {first} has {by_agent[first]} and {agent} {space}"
                    )
        self.batch_infos: Infos = {}
        super().__init__(batch.acting.size, batch.observation_space(first), batch.action_space(first))
        self.metadata = batch.metadata

    def reset(self) -> Any:
        observations, self.batch_infos = self.batch.reset(self._seeds[0], self._options[0] or None)
        self._reset_seeds()
        self._reset_options()
        return self._slots(observations, self.batch.acting)

    def step_async(self, actions: Array) -> None:
        self._actions = np.reshape(actions, (*self.batch.acting.shape, *np.shape(actions)[1:]))

    def step_wait(self) -> tuple[Any, Array, Array, list[dict[str, Any]]]:
        batch = self.batch
        batch.require_running()
        acted = batch.acting.copy()
        last, rewards, terminated, truncated, self.batch_infos = batch.advance(batch.checked(self._actions))
        if rewards.ndim > 2:
            raise InputError("Stable-Baselines3 needs one reward for each agent, and these are vectors")
        infos = self._infos()
        done, finished = acted != batch.acting, batch.finished()
        done[finished] = True
        ended = np.flatnonzero(done)
        if len(ended):
            final = self._slots(last, acted)
            cut_off = (truncated & ~terminated & self._bootstrap).ravel()
            for slot, limit in zip(ended.tolist(), cut_off[ended].tolist(), strict=True):
                seen = {key: it[slot] for key, it in final.items()} if isinstance(final, dict) else final[slot]
                infos[slot].update({"terminal_observation": seen, "TimeLimit.truncated": limit})
            last = last.copy()
            if len(finished):
                last[finished] = batch.reset_worlds(finished, None, None)[0]
        for slot in np.flatnonzero(~acted).tolist():
            infos[slot]["idle"] = True
        return self._slots(last, batch.acting), rewards.astype(np.float32).ravel(), done.ravel(), infos

    def _infos(self) -> list[dict[str, Any]]:
        base = self.batch.unwrapped
        if isinstance(base, Lifted):
            infos = [dict(turn.result[-1].get(agent, {})) for turn in base.turns for agent in base.possible_agents]
        else:
            infos = [{} for _ in range(self.num_envs)]
        for key, values in self.batch_infos.items():
            if values.ndim == 2:
                for info, value in zip(infos, values.ravel().tolist(), strict=True):
                    info[key] = value
        return infos

    def _slots(self, observations: Array, present: Array) -> Any:
        if observations.dtype != object:
            if not present.all():
                observations = observations * present.reshape(*present.shape, *[1] * (observations.ndim - 2))
            return observations.reshape(self.num_envs, *observations.shape[2:])
        space = self.observation_space
        (nothing,) = iterate(batch_space(space, 1), create_empty_array(space, 1))
        seen = [it if there else nothing for it, there in zip(observations.ravel(), present.ravel(), strict=True)]
        stacked: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, seen, stacked)

    def close(self) -> None:
        self.batch.close()

    def render(self, mode: str | None = None) -> Any:
        """The first world."""
        return self.batch.render()

    def get_images(self) -> Sequence[Any]:
        return [self.batch.render()]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.batch, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.batch, attr_name, value)

    def env_method(self, method_name: str, *method_args: Any, indices: Any = None, **method_kwargs: Any) -> list[Any]:
        return [getattr(self.batch, method_name)(*method_args, **method_kwargs)] * len(list(self._get_indices(indices)))

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * len(list(self._get_indices(indices)))
