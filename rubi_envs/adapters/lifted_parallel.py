"""PettingZoo's parallel interface on a wrapper around someone else's environment."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from rubi_envs.adapters.lifted import Lifted
from rubi_envs.adapters.parallel import THE_WORLD, ByAgent, ParallelView
from rubi_envs.core.batch import Infos
from rubi_envs.core.errors import NotRunning


class LiftedParallelAdapter(ParallelView):
    """Hands on the environment's own observations, ends and infos, with the wrappers' rewards and further infos."""

    @property
    def lifted(self) -> Lifted:
        return self.batch.unwrapped  # type: ignore[return-value]

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name.startswith("_") or "batch" not in vars(self):
                raise
            return getattr(self.lifted.envs[0], name)

    @property
    def agents(self) -> list[str]:
        return getattr(self.lifted.envs[0], "agents", [])

    @property
    def unwrapped(self) -> ParallelEnv:
        return self.lifted.envs[0].unwrapped

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        _, added = self.batch.begin(THE_WORLD, self.batch.seeds_from(seed), options)
        observations, infos = self.lifted.turns[0].result
        return observations, self._joined(infos, added, self.agents)

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not np.count_nonzero(self.batch.acting):
            raise NotRunning
        lifted = self.lifted
        step = self.batch.advance(lifted.in_order(actions))
        observations, rewards, terminated, truncated, infos = lifted.turns[0].result
        paid = self.values(step.rewards)
        rewards = {agent: paid[lifted.numbers[agent]] for agent in rewards if agent in lifted.numbers}
        return observations, rewards, terminated, truncated, self._joined(infos, step.infos, rewards)

    def state(self) -> Any:
        return self.lifted.envs[0].state()

    def _joined(self, infos: ByAgent, added: Infos, agents: Iterable[str]) -> ByAgent:
        numbers = self.lifted.numbers
        columns = {key: self.values(values) for key, values in added.items()}
        return infos | {
            agent: infos.get(agent, {}) | {key: column[numbers[agent]] for key, column in columns.items()}
            for agent in agents
        }
