"""Multi-agent environments in Gymnasium's style, such as lbforaging and RWARE, as ParallelEnvs."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from rubi_envs.adapters.parallel import ByAgent
from rubi_envs.core.agents import require_agents, valid_action
from rubi_envs.core.errors import InputError, NotRunning


class FromGymnasium(ParallelEnv):
    """For an `env` whose spaces are Tuples, and which pays one reward for each agent. Agents are `agent_0` and so on.

    The episode's end may be one flag, or one for each agent. An agent that has ended gets `default_action`.
    """

    def __init__(self, env: gymnasium.Env, default_action: Any = 0) -> None:
        seen, choices = env.observation_space, env.action_space
        if not (isinstance(seen, spaces.Tuple) and isinstance(choices, spaces.Tuple) and len(seen) == len(choices)):
            raise InputError("FromGymnasium needs Tuple spaces, with one observation and one action for each agent")
        self.env: Any = env
        self._idle = default_action
        self.possible_agents = [f"agent_{number}" for number in range(len(choices))]
        self.observation_spaces = dict(zip(self.possible_agents, seen, strict=True))
        self.action_spaces = dict(zip(self.possible_agents, choices, strict=True))
        self.metadata = {"name": type(env.unwrapped).__name__, **env.metadata}
        self.render_mode = env.render_mode
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        observations, info = self.env.reset(seed=seed, options=options)
        self.agents = list(self.possible_agents)
        return self._by_agent(observations), {agent: dict(info) for agent in self.agents}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        if not self.agents:
            raise NotRunning
        require_agents(actions, dict.fromkeys(self.agents))
        joint = (
            valid_action(space, actions.get(agent, self._idle), f"of {agent}")
            for agent, space in self.action_spaces.items()
        )
        observations, rewards, *ends, info = self.env.step(tuple(joint))
        if np.shape(rewards) != (len(self.possible_agents),):
            raise InputError(f"the environment must pay one reward for each agent, not {rewards!r}")
        terminated, truncated = (
            self._by_agent(list(map(bool, it)) if np.ndim(it) else [bool(it)] * len(self.possible_agents))
            for it in ends
        )
        paid = self._by_agent(np.asarray(rewards, np.float64).tolist())
        result = self._by_agent(observations), paid, terminated, truncated, {agent: dict(info) for agent in self.agents}
        self.agents = [agent for agent in self.agents if not (terminated[agent] or truncated[agent])]
        return result

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def _by_agent(self, values: Any) -> ByAgent:
        by_agent = dict(zip(self.possible_agents, values, strict=True))
        return by_agent if len(self.agents) == len(by_agent) else {agent: by_agent[agent] for agent in self.agents}
