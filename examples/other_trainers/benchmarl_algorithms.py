"""BenchMARL's MAPPO and QMIX, with its default settings and networks, as algorithms for `rubi bench`.

    rubi bench benchmarl_algorithms.py:mappo benchmarl_algorithms.py:qmix --tasks rubi/Vaults4-v0 \
        --rewards team --steps 60000 --out runs

They need Discrete actions, no action masks, flat observations and one kind of agent. BenchMARL 1.5 needs TorchRL 0.11.
"""

import tempfile

import numpy as np
import torch
from benchmarl.algorithms import MappoConfig, QmixConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from rubi_agents.torchrl import TorchRLEnv
from tensordict import TensorDict
from torchrl.data import Composite
from torchrl.envs import ExplorationType, set_exploration_type

GROUP = "agents"
CURRENT = {}
"""The run's `make_env`. BenchMARL pickles its task, so the task cannot hold it."""


def mappo(make_env, seed, steps, **settings):
    """BenchMARL's MAPPO. `settings` are fields of its ExperimentConfig."""
    return train(MappoConfig.get_from_yaml(), make_env, seed, steps, settings)


def qmix(make_env, seed, steps, **settings):
    """BenchMARL's QMIX. `settings` are fields of its ExperimentConfig."""
    return train(QmixConfig.get_from_yaml(), make_env, seed, steps, settings)


def train(algorithm, make_env, seed, steps, settings):
    config, CURRENT["make_env"] = ExperimentConfig.get_from_yaml(), make_env
    config.evaluation, config.loggers, config.create_json = False, [], False
    for name, value in settings.items():
        getattr(config, name)  # A name that it lacks is an error.
        setattr(config, name, value)
    # BenchMARL would round up to a whole batch, and so overrun the budget.
    config.max_n_frames = steps - steps % config.collected_frames_per_batch(algorithm.on_policy())
    with tempfile.TemporaryDirectory() as config.save_folder:
        experiment = Experiment(BenchTask("task", {}), algorithm, MlpConfig.get_from_yaml(), seed, config)
        experiment.run()
    return Policy(experiment.policy, config.evaluation_deterministic_actions)


class BenchTask(PettingZooClass):
    """Gives BenchMARL all its worlds as one batch, which is faster than its own way with PettingZoo."""

    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        def make():
            batch = CURRENT["make_env"](worlds=num_envs)
            return TorchRLEnv(batch, group_map={GROUP: batch.possible_agents}, seed=seed, device=device)

        return make

    def observation_spec(self, env):
        seen = env.full_observation_spec_unbatched[GROUP]
        return Composite({GROUP: Composite(observation=seen["observation"], shape=seen.shape)})

    def state_spec(self, env):
        spec = env.full_observation_spec_unbatched
        return Composite(state=spec["state"]) if "state" in spec else None

    def action_spec(self, env):
        return env.full_action_spec_unbatched

    def info_spec(self, env):
        return None

    def supports_discrete_actions(self):
        return True

    def max_steps(self, env):
        return 0  # Only BenchMARL's own evaluation reads it.


class Policy:
    """BenchMARL's `network`, on batches. If `deterministic`, it takes the best action, as in its own evaluation."""

    def __init__(self, network, deterministic):
        self.network, self.mode = network, ExplorationType.DETERMINISTIC if deterministic else ExplorationType.RANDOM

    def act_batch(self, observations, masks=None):
        seen = torch.as_tensor(np.array(observations.tolist(), np.float32))
        inputs = TensorDict({GROUP: TensorDict(observation=seen, batch_size=seen.shape[:2])}, len(seen))
        with torch.no_grad(), set_exploration_type(self.mode):
            return self.network(inputs)[GROUP, "action"].numpy()
