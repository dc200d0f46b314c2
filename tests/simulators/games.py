"""A JaxMARL environment that is quick to compile."""

import jax
import jax.numpy as jnp
from jaxmarl.environments import MultiAgentEnv, spaces


class Haul(MultiAgentEnv):
    """Agents 0 and 1 push a load for 1 a step, until it is at 5. From 2 on, agent 1 may push twice as hard.

    The load also slips forward by chance. Agent 2 is done at once, and is paid its own action.
    """

    max_steps = 9

    def __init__(self):
        super().__init__(3)
        self.action_spaces = dict.fromkeys(self.agents, spaces.Discrete(3))
        self.observation_spaces = dict.fromkeys(self.agents, spaces.Box(0, 20, (1,)))

    def reset(self, key):
        state = {"load": jax.random.randint(key, (), 0, 2), "time": 0}
        return self.get_obs(state), state

    def get_obs(self, state):
        return dict.fromkeys(self.agents, jnp.array([state["load"]], jnp.float32))

    def get_avail_actions(self, state):
        hard = {"agent_0": False, "agent_1": state["load"] >= 2, "agent_2": False}
        return {agent: jnp.array([True, True, hard[agent]]) for agent in self.agents}

    def step_env(self, key, state, actions):
        moved = actions["agent_0"] + actions["agent_1"] + jax.random.bernoulli(key, 0.3)
        state = {"load": state["load"] + moved, "time": state["time"] + 1}
        over = (state["load"] >= 5) | (state["time"] == self.max_steps)
        rewards = {"agent_0": moved - 1.0, "agent_1": -1.0, "agent_2": 1.0 * actions["agent_2"]}
        dones = {"agent_0": over, "agent_1": over, "agent_2": jnp.array(True), "__all__": over}
        return self.get_obs(state), state, rewards, dones, {"moved": moved}
