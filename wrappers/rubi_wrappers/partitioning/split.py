"""One group of agents as an environment of its own."""

from collections.abc import Mapping, Sequence
from typing import Any

from gymnasium import spaces
from pettingzoo import ParallelEnv

from rubi_envs.adapters import as_parallel
from rubi_envs.adapters.parallel import ByAgent
from rubi_envs.core.agents import default_actions, require_agents
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import NotRunning
from rubi_envs.core.masks import find_mask, made_legal
from rubi_envs.core.policy import Policy, has_memory, takes_infos
from rubi_envs.jit.decorators import Array


class Group(ParallelEnv):
    """The `members` of `env`. The episode ends when they have all left."""

    def __init__(self, env: ParallelEnv, members: list[str], defaults: ByAgent, policy: Policy | None) -> None:
        self.env, self._defaults, self._policy = env, defaults, policy
        self.possible_agents = members
        self.observation_spaces = {agent: env.observation_space(agent) for agent in members}
        self.action_spaces = {agent: env.action_space(agent) for agent in members}
        self.metadata, self.render_mode = env.metadata, getattr(env, "render_mode", None)
        if hasattr(env, "state_space"):
            self.state_space = env.state_space
        self.agents: list[str] = []
        self._observations: ByAgent = {}
        self._infos: ByAgent = {}
        self._takes_infos = policy is not None and takes_infos(policy)

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ...]:
        if has_memory(self._policy):
            self._policy.reset()  # type: ignore[union-attr]
        return self._own(self.env.reset(seed=seed, options=options))

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        if not self.agents:
            raise NotRunning
        require_agents(actions, dict.fromkeys(self.agents))
        others = [agent for agent in self.env.agents if agent not in actions]
        chosen = self._choose(others)
        return self._own(self.env.step({agent: chosen[agent] for agent in others if agent in chosen} | actions))

    def state(self) -> Array:
        return self.env.state()

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def _choose(self, agents: list[str]) -> Mapping[str, Any]:
        if self._policy and agents:
            seen = {agent: self._observations[agent] for agent in agents}
            return self._policy(seen, infos=self._infos) if self._takes_infos else self._policy(seen)
        chosen = {}
        for agent in agents:
            space = self.env.action_space(agent)
            mask = find_mask(space, self._observations.get(agent), self._infos.get(agent))
            chosen[agent] = made_legal(space, mask, self._defaults[agent])
        return chosen

    def _own(self, result: tuple[ByAgent, ...]) -> tuple[ByAgent, ...]:
        self._observations, self._infos = result[0], result[-1]
        self.agents = [agent for agent in self.env.agents if agent in self.action_spaces]
        return tuple({agent: part[agent] for agent in self.possible_agents if agent in part} for part in result)


class Split(Sequence[Group]):
    """The groups' environments, each made when first asked for: a day of air traffic has thousands."""

    def __init__(self, base: Batch, members: list[Array], default_action: Any, policy: Policy | None) -> None:
        self._base, self._members, self._policy = base, members, policy
        self._defaults = {} if policy else default_actions(base, default_action)
        self._made: dict[int, Group] = {}

    def __len__(self) -> int:
        return len(self._members)

    def __getitem__(self, index: Any) -> Any:
        numbers = range(len(self))[index]
        if isinstance(numbers, range):
            return [self[number] for number in numbers]
        if numbers not in self._made:
            world = self._base.fresh(1)
            members = [world.possible_agents[member] for member in self._members[numbers]]
            self._made[numbers] = Group(as_parallel(world), members, self._defaults, self._policy)
        return self._made[numbers]
