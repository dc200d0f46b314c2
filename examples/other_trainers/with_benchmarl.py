"""BenchMARL's IPPO on Switch2 with counterfactual sharing. It needs a virtual environment of its own."""

import tempfile

import pettingzoo
from benchmarl.algorithms import IppoConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from rubi_wrappers import Redistribute
from torchrl.envs import PettingZooWrapper

import rubi_envs  # noqa: F401  (registers the IDs)


class RubiTask(PettingZooClass):
    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        def make():
            env = Redistribute(pettingzoo.make("parallel", f"rubi/{self.name}", **self.config), rule="counterfactual")
            return PettingZooWrapper(env, categorical_actions=True, return_state=True, seed=seed, device=device)

        return make

    def supports_discrete_actions(self):
        return True


config = ExperimentConfig.get_from_yaml()
config.max_n_frames, config.on_policy_collected_frames_per_batch, config.on_policy_n_envs_per_worker = 600, 200, 2
config.on_policy_minibatch_size, config.on_policy_n_minibatch_iters = 100, 2
config.evaluation, config.loggers, config.create_json = False, [], False
with tempfile.TemporaryDirectory() as config.save_folder:
    task = RubiTask("Switch2-v0", {"max_cycles": 50})  # The name goes into a folder name, so it has no slash.
    experiment = Experiment(task, IppoConfig.get_from_yaml(), MlpConfig.get_from_yaml(), 0, config)
    experiment.run()
print("trained for", experiment.total_frames, "steps")
