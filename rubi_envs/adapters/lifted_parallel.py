"""PettingZoo's parallel interface on a wrapper around someone else's environment."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from rubi_envs.adapters.lifted import Lifted
from rubi_envs.adapters.parallel import THE_WORLD, ByAgent, ParallelView
from rubi_envs.core.errors import NotRunning
from rubi_envs.core.infos import ACTION_MASK, Infos


class LiftedParallelAdapter(ParallelView):
    """Hands on the environment's own observations, ends and infos, with the wrappers' rewards and further infos."""

    @property
    def lifted(self) -> Lifted:
        return self.batch.unwrapped  # type: ignore[return-value]

    @property
    def agents(self) -> list[str]:
        return getattr(self.lifted.envs[0], "agents", [])

    @property
    def unwrapped(self) -> ParallelEnv:
        bare = self.batch.unwrapped
        if isinstance(bare, Lifted):
            return bare.envs[0].unwrapped
        # A wrapper that is its own `unwrapped`, such as a meter, is not to be got around.
        return self if bare is self.batch else LiftedParallelAdapter(bare)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        _, added = self.batch.reset_worlds(THE_WORLD, self.batch.seeds_from(seed), options)
        observations, infos = self.lifted.turns[0].result
        return observations, self._joined(infos, added, self.agents)

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        lifted = self.lifted
        if not np.count_nonzero(self.batch.acting):
            if self.agents or actions or not lifted.turns[0].arguments:
                raise NotRunning
            # SuperSuit's black_death takes empty steps after the end. Whether it may is the environment's to say.
            return lifted.envs[0].step(actions)
        step = self.batch.advance(lifted.arrays.in_order(actions))
        observations, rewards, terminated, truncated, infos = lifted.turns[0].result
        paid = self.values(step.rewards)
        rewards = {agent: paid[lifted.arrays.numbers[agent]] for agent in rewards if agent in lifted.arrays.numbers}
        return observations, rewards, terminated, truncated, self._joined(infos, step.infos, rewards)

    def state(self) -> Any:
        return self.lifted.envs[0].state()

    def _joined(self, infos: ByAgent, added: Infos, agents: Iterable[str]) -> ByAgent:
        numbers = self.lifted.arrays.numbers
        columns = {key: self.values(values) for key, values in added.items() if key != ACTION_MASK}
        return infos | {
            agent: infos.get(agent, {}) | {key: column[numbers[agent]] for key, column in columns.items()}
            for agent in agents
        }
