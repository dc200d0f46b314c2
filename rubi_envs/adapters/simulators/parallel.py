"""PettingZoo's parallel interface on one world of a vectorised simulator."""

from typing import Any

from rubi_envs.adapters.parallel import THE_WORLD, ByAgent, ParallelView
from rubi_envs.core.agents import require_agents
from rubi_envs.core.infos import ACTION_MASK, Infos
from rubi_envs.core.masks import mask_size


class SimulatedParallelAdapter(ParallelView):
    """A `Simulated` batch of one world, bare or under our wrappers, as a ParallelEnv."""

    @property
    def agents(self) -> list[str]:
        return list(self.possible_agents) if self.batch.acting.item(0) else []

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        observations, infos = self.batch.reset_worlds(THE_WORLD, self.batch.seeds_from(seed), options)
        return self._by_agent(observations[0]), self._infos_by_agent(infos)

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        self.batch.require_running()
        require_agents(actions, self.action_spaces)
        step = self.batch.advance(self.batch.checked([[actions[agent] for agent in self.possible_agents]]))
        numbers = (self._by_agent(self.values(it)) for it in (step.rewards, step.terminated, step.truncated))
        return self._by_agent(step.observations[0]), *numbers, self._infos_by_agent(step.infos)

    def state(self) -> Any:
        return self.batch.state()[0]

    def _by_agent(self, values: Any) -> ByAgent:
        return dict(zip(self.possible_agents, values, strict=True))

    def _infos_by_agent(self, infos: Infos) -> ByAgent:
        by_agent = self.batch.infos_by_agent(infos, 0)
        for agent, info in by_agent.items() if ACTION_MASK in infos else ():
            info[ACTION_MASK] = info[ACTION_MASK][: mask_size(self.action_spaces[agent])].astype("int8")
        return by_agent
