"""skrl's IPPO on Switch2 with counterfactual sharing. It needs a virtual environment of its own."""

import pettingzoo
from rubi_wrappers import Redistribute
from skrl.envs.wrappers.torch import wrap_env
from skrl.utils.runner.torch import Runner

import rubi_envs  # noqa: F401  (registers the IDs)

env = Redistribute(pettingzoo.make("parallel", "rubi/Switch2-v0", max_cycles=50), rule="counterfactual")
network = [{"name": "net", "input": "OBSERVATIONS", "layers": [32], "activations": "tanh"}]
# skrl 2.1 refuses its own empty defaults for these.
parts = "learning_rate_scheduler", "observation_preprocessor", "state_preprocessor", "value_preprocessor"
no_options = {f"{part}_kwargs": {agent: {} for agent in env.possible_agents} for part in parts}
runner = Runner(
    wrap_env(env, wrapper="pettingzoo"),
    {
        "seed": 0,
        "models": {
            "separate": True,
            "policy": {"class": "CategoricalMixin", "network": network, "output": "ACTIONS"},
            "value": {"class": "DeterministicMixin", "network": network, "output": "ONE"},
        },
        "memory": {"class": "RandomMemory", "memory_size": -1},
        "agent": {
            **no_options,
            "class": "IPPO",
            "rollouts": 100,
            "experiment": {"write_interval": 0, "checkpoint_interval": 0},
        },
        "trainer": {"class": "SequentialTrainer", "timesteps": 400, "disable_progressbar": True},
    },
)
runner.run()
print("trained for 400 steps")
