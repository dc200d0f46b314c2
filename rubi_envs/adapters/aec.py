"""PettingZoo's turn-by-turn interface, at a constant cost for each turn.

PettingZoo's own conversion clears every agent's reward in each agent's last turn, which is quadratic.
"""

from typing import TYPE_CHECKING, Any

from gymnasium import spaces
from pettingzoo import AECEnv

from rubi_envs.core.errors import InputError, NotRunning
from rubi_envs.jit.decorators import Array

if TYPE_CHECKING:
    from rubi_envs.adapters.parallel import ParallelAdapter


class AECAdapter(AECEnv):
    """Collects one action in each turn, and steps the parallel `env` when the last agent has chosen."""

    def __init__(self, env: "ParallelAdapter") -> None:
        self.env = env
        self.metadata = env.metadata
        self.possible_agents = env.possible_agents
        self.observation_spaces = env.observation_spaces
        self.action_spaces = env.action_spaces
        self.agents: list[str] = []
        self.agent_selection: str

    @property
    def unwrapped(self) -> Any:
        """The parallel environment, through which the task's attributes are read and written."""
        return self.env.unwrapped

    @property
    def state_space(self) -> spaces.Space:
        return self.env.state_space

    @property
    def render_mode(self) -> str | None:
        return self.env.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self.env.render_mode = mode

    @property
    def max_cycles(self) -> int:
        return self.env.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self.env.max_cycles = steps

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._observations, self.infos = self.env.reset(seed, options)
        self.agents = list(self.env.agents)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._start_round(dict.fromkeys(self.agents, 0.0))

    def observe(self, agent: str) -> Array:
        return self._observations[agent].copy()

    def step(self, action: Any) -> None:
        if not self.agents:
            raise NotRunning
        if self.env.agents:
            self._choose(action)
        else:
            self._leave(action)

    def state(self) -> Array:
        return self.env.state()

    def render(self) -> Array | str | None:
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def _choose(self, action: Any) -> None:
        actions = self._actions
        actions[self.agent_selection] = self.env.whole_action(self.agent_selection, action)
        if len(actions) < len(self.agents):
            self._clear_shown_rewards()
            self._cumulative_rewards[self.agent_selection] = 0.0
            self.agent_selection = self.agents[len(actions)]
        else:
            self._observations, rewards, self.terminations, self.truncations, self.infos = self.env.step(actions)
            self._start_round(rewards)

    def _leave(self, action: Any) -> None:
        if action is not None:
            raise InputError(f"the episode has ended for {self.agent_selection}, so its only valid action is None")
        self._clear_shown_rewards()
        agent = self.agents.pop(0)
        for by_agent in (self.rewards, self._cumulative_rewards, self.terminations, self.truncations, self.infos):
            del by_agent[agent]
        if self.agents:
            self.agent_selection = self.agents[0]

    def _start_round(self, rewards: dict[str, float]) -> None:
        self.rewards = rewards
        self._cumulative_rewards = dict(rewards)
        self._rewards_shown = True
        self._actions: dict[str, int] = {}
        self.agent_selection = self.agents[0]

    def _clear_shown_rewards(self) -> None:
        if self._rewards_shown:
            self.rewards = dict.fromkeys(self.agents, 0.0)
            self._rewards_shown = False
