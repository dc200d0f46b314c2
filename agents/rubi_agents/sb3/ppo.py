"""PPO with one policy for all agents."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CallbackList
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from rubi_agents.make_env import MakeEnv
from rubi_agents.sb3.adapter import vec_env
from rubi_agents.sb3.networks import NETWORKS
from rubi_agents.sb3.policy import SharedPolicy
from rubi_envs import Batch, InputError
from rubi_envs.atfmp.task import AirTraffic
from rubi_envs.core.errors import whole_number
from rubi_envs.grid.task import Grid


class Recipe(NamedTuple):
    """`steps` is the default budget, and `rollout` is in steps of every world. `rate` and `entropy` fall to 0."""

    network: str
    steps: int
    worlds: int
    rollout: int
    minibatch: int
    epochs: int
    rate: float
    discount: float
    entropy: float
    normalise: bool


SAMPLES_AT_LEAST = 4000
RECIPES = {
    "air traffic": Recipe("delays", 512, 1, 4, 8192, 2, 3e-2, 0.0, 0.0, True),
    "switch": Recipe("plain", 300_000, 64, 32, 1024, 3, 3e-3, 0.85, 0.03, False),
    # It takes more exploring to get past carrying the loads alone.
    "transport": Recipe("plain", 300_000, 64, 32, 1024, 3, 3e-3, 0.9, 0.3, False),
    "other": Recipe("plain", 100_000, 8, 100, 800, 6, 2e-3, 0.9, 0.0, True),
}


def recipe_for(env: Batch) -> Recipe:
    if isinstance(env.unwrapped, AirTraffic):
        # Small days make up the samples of one update with more worlds.
        worlds = max(SAMPLES_AT_LEAST // len(env.possible_agents), 1)
        return RECIPES["air traffic"]._replace(worlds=worlds, steps=worlds * RECIPES["air traffic"].steps)
    if isinstance(env.unwrapped, Grid):
        return RECIPES["transport" if env.unwrapped.layout.has_depot else "switch"]
    return RECIPES["other"]


def ppo(env: Batch, steps: int, seed: int, recipe: Recipe) -> Iterator[tuple[float, SharedPolicy]]:
    """Train for at most `steps` steps of a world. After each update, yield the fraction done and the policy."""
    rollout = min(recipe.rollout, whole_number("steps", steps, env.worlds) // env.worlds)
    updates = steps // (rollout * env.worlds)
    air_traffic = recipe.network == "delays"
    slots: VecEnv = vec_env(env, bootstrap=not air_traffic)
    if not all(
        isinstance(space, spaces.Box | spaces.Discrete) for space in (slots.observation_space, slots.action_space)
    ):
        raise InputError("this learner takes Box and Discrete spaces; for others, give vec_env to SB3 yourself")
    if slots.num_envs * rollout < 2:
        raise InputError("PPO needs at least two steps")
    if recipe.normalise:
        slots = VecNormalize(slots, norm_obs=False, gamma=recipe.discount)
    left = 1.0
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # The order of a sum, and so the result, would depend on the number of threads.
    try:
        samples = rollout * slots.num_envs
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")
            model = PPO(
                NETWORKS[recipe.network],
                slots,
                learning_rate=lambda _: recipe.rate * left,
                n_steps=rollout,
                batch_size=-(-samples // max(round(samples / recipe.minibatch), 1)),
                n_epochs=recipe.epochs,
                gamma=recipe.discount,
                seed=seed,
                device="cpu",
            )
        model.set_logger(Logger(None, []))
        game = {name: getattr(env, name) for name in ("max_delay", "max_cycles")} if air_traffic else {}
        # One for all updates: each callback holds its last rollout in a reference cycle, which is slow to be freed.
        callback = CallbackList([])
        for update in range(updates):
            left = 1 - update / updates
            model.ent_coef = recipe.entropy * left
            model.learn(samples, callback, reset_num_timesteps=update == 0)
            yield (update + 1) / updates, SharedPolicy(model.policy, game, seed)
    finally:
        torch.set_num_threads(threads)


def shared_ppo(make_env: MakeEnv, seed: int, steps: int) -> Iterator[SharedPolicy]:
    recipe = recipe_for(make_env.unshaped().layers()[-1])
    worlds = min(max(steps // (recipe.rollout * 128), 1), recipe.worlds)
    for _, policy in ppo(make_env(worlds=worlds), steps, seed, recipe):
        yield policy
