"""Stable-Baselines3: one PPO policy for both agents of 64 worlds, with each share at the step that earned it."""

from rubi_agents.sb3 import MoveSharesBack, vec_env
from rubi_wrappers import Redistribute
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

import rubi_envs

batch = Redistribute(rubi_envs.make_batch("rubi/Switch2-v0", worlds=64), rule="counterfactual")
model = PPO(
    "MlpPolicy", vec_env(batch), n_steps=64, batch_size=1024, n_epochs=4, learning_rate=3e-3, gamma=0.95, seed=0
)
trial = VecMonitor(vec_env("rubi/Switch2-v0", worlds=16))
for stage in ("before", "after"):
    if stage == "after":
        model.learn(300_000, callback=MoveSharesBack())
    _, lengths = evaluate_policy(model, trial, 32, deterministic=False, return_episode_rewards=True)
    print(f"steps to the goal {stage} training: {sum(lengths) / len(lengths):.0f}")
