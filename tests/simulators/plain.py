"""Difference rewards by plain re-simulation, on the libraries' own interfaces."""

from functools import cache

import jax
import numpy as np
import torch

from rubi_envs.core.infos import ACTION_MASK, UNSHAPED
from rubi_envs.core.masks import RandomActions


def random_play(batch, seed):
    """One episode in every world: its actions, and as arrays of steps × worlds the rewards and who was running."""
    choose, script, paid, own, running = RandomActions(batch.action_spaces, seed), [], [], [], []
    _, infos = batch.reset(seed)
    while batch.acting.any():
        masks = infos.get(ACTION_MASK, [None] * batch.worlds)
        script.append([list(choose(mask)) for mask in masks])
        running.append(batch.acting[:, 0].copy())
        _, rewards, _, _, infos = batch.advance(batch.checked(script[-1]))
        paid.append(rewards)
        own.append(infos[UNSHAPED])
    return script, np.array(paid), np.array(own), np.array(running)


def differences(resimulate, script, running, defaults):
    """Steps × worlds × agents. `resimulate(choose)` plays to the end, and yields each step's team reward by world."""
    last = running.sum(axis=0) - 1

    def team_rewards(absent):
        def choose(step, world):
            real = script[step][world] if step <= last[world] else defaults
            return [defaults[agent] if agent == absent else action for agent, action in enumerate(real)]

        totals = np.zeros(running.shape)
        for step, rewards in enumerate(resimulate(choose)):
            totals[np.minimum(step, last), np.arange(len(last))] += rewards
        return totals

    real = team_rewards(None)
    return np.stack([real - team_rewards(agent) for agent in range(len(defaults))], axis=2)


def vmas_episodes(factory, seed):
    def resimulate(choose):
        env = factory()
        env.reset(seed=seed)
        running, step = np.ones(env.num_envs, bool), 0
        while running.any():
            joint = zip(*(choose(step, world) for world in range(env.num_envs)), strict=True)
            _, rewards, done, _ = env.step([torch.tensor(np.array(column)) for column in joint])
            yield running * torch.stack(rewards).double().sum(0).numpy()
            running, step = running & ~done.numpy(), step + 1

    return resimulate


@cache
def compiled(env):
    return jax.jit(env.reset), jax.jit(env.step_env)


def jaxmarl_episodes(env, seeds, masks_of=None, default=0):
    """One world at a time. With `masks_of`, an action that a state's masks rule out gives way to the default."""
    reset, step_env = compiled(env)

    def episode(world, choose):
        key, done, rewards = jax.random.PRNGKey(seeds[world]), False, []
        _, state = reset(key)
        while not done:
            actions = dict(zip(env.agents, choose(len(rewards), world), strict=True))
            if masks_of:
                masks = jax.device_get(masks_of(state))
                actions = {agent: it if masks[agent][it] else default for agent, it in actions.items()}
            actions = {agent: np.asarray(it, env.action_space(agent).dtype) for agent, it in actions.items()}
            _, state, paid, dones, _ = step_env(jax.random.fold_in(key, 2**31 + len(rewards)), state, actions)
            rewards.append(sum(float(paid[agent]) for agent in env.agents))
            done = bool(dones["__all__"])
        return rewards

    def resimulate(choose):
        by_world = [episode(world, choose) for world in range(len(seeds))]
        longest = max(map(len, by_world))
        return np.transpose([np.pad(rewards, (0, longest - len(rewards))) for rewards in by_world])

    return resimulate
