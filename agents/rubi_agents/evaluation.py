"""Scoring a policy on the unshaped task."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rubi_agents.baselines import Scripted
from rubi_agents.meter import Meter, metered
from rubi_envs.adapters import as_parallel
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.core.infos import ACTION_MASK
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.policy import BatchPolicy, forget_absent, has_memory, takes_infos
from rubi_envs.core.registry import Episode, resolved
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import undisturbed

EVALUATION_SEED = 1_000_000
"""Added to a run's seed, so that its policy is scored on other episodes than it was trained on."""
MOST_SLOTS = 100_000
"""Episodes are played side by side while worlds × agents stays within this."""
Metrics = dict[str, list[float]]


def checkpoints(steps: int) -> list[int]:
    """The counts of steps at which a learning curve is scored, on a budget of `steps`."""
    return [steps * tenth // 10 for tenth in range(11)]


def for_testing(env: NamedEnv) -> NamedEnv:
    """`env` with the arguments that its task is scored under, such as the test maps."""
    spec = env.spec
    return replace(env, arguments={**env.arguments, **spec.test_kwargs}) if spec else env


class Evaluator:
    """Scores policies on the unshaped form of `env`, an environment or its name; with `test`, on its test maps."""

    def __init__(self, env: NamedEnv | str, test: bool = True) -> None:
        env = NamedEnv(env) if isinstance(env, str) else env
        self.env = for_testing(env) if test else env
        spec = self.env.spec
        self._score = resolved(spec.score) if spec and spec.score else None
        self.has_scale = self._score is not None
        """Whether scores run from 0 to 1. If not, a score is the team return. It is final once a policy is scored."""
        with undisturbed():
            self._batches = {1: self.env.batch(1)}

    def evaluate(self, policy: Any, episodes: int, seed: int) -> Metrics:
        """Each episode's `score`, `episode_length` and `team_return`. Training goes on as if this had not happened.

        Args:
            policy: As in `rubi_envs.core.policy`. A BatchPolicy plays many episodes at once.
            episodes: How many.
            seed: Episode k starts from `seed + k`.
        """
        episodes, rows = whole_number("episodes", episodes, 1), {}
        with undisturbed(seed):
            batched = isinstance(playing_in(policy, self._batches[1]), BatchPolicy)
            most = max(MOST_SLOTS // len(self._batches[1].possible_agents), 1) if batched else 1
            for first in range(0, episodes, most):
                task = self.batch(min(most, episodes - first))
                for episode in ended_episodes(task, policy, seed + first):
                    rows[first + episode.world] = self._scored(task, episode), episode.length, episode.team_return
        columns = zip(*(rows[number] for number in range(episodes)), strict=True)
        names = "score", "episode_length", "team_return"
        return {name: list(map(float, column)) for name, column in zip(names, columns, strict=True)}

    def batch(self, worlds: int) -> Batch:
        """The batch of so many `worlds` that policies are scored in."""
        if worlds not in self._batches:
            self._batches[worlds] = self._batches[1].resized(worlds)
        return self._batches[worlds]

    def _scored(self, task: Batch, episode: Episode) -> float:
        score = self._score(task.unwrapped, episode) if self._score else None
        if score is None:
            self.has_scale = False
            return episode.team_return
        if not math.isfinite(score):
            raise InputError(f"{self.env.name} gave an episode the score {score}, and scores must be finite")
        return score


def playing_in(policy: Any, task: Batch) -> Any:
    """`policy`, ready to play in the batch `task`."""
    return policy.playing_in(task) if isinstance(policy, Scripted) else policy


def ended_episodes(task: Batch, policy: Any, seed: int) -> Iterator[Episode]:
    """Play one episode of `policy` in each world of `task`, from `seed` up, and yield each just as it ends."""
    returns = np.zeros(task.worlds)
    running = np.ones(task.worlds, bool)
    for length, (rewards, terminated) in enumerate(play(task, policy, seed)):
        returns += running * rewards.reshape(task.worlds, -1).sum(axis=1)
        for world in task.finished().tolist():
            if running[world]:
                running[world] = False
                yield Episode(world, length, float(returns[world]), bool(terminated[world]))


def play(task: Batch, policy: Any, seed: int) -> Iterator[tuple[Array, Array]]:
    """Play one episode in each world of `task`, pausing after the reset and after each step.

    Args:
        task: A batch. It must have one world unless the policy is a BatchPolicy.
        policy: As in `rubi_envs.core.policy`.
        seed: World k starts from `seed + k`.

    Yields:
        The rewards, as worlds × agents, and by world whether the step terminated agents and cut off none.
    """
    policy, batch = playing_in(policy, task), metered(task, Meter())
    return (_play_batch if isinstance(policy, BatchPolicy) else _play_by_agent)(batch, policy, seed)


def _play_batch(batch: Batch, policy: Any, seed: int) -> Iterator[tuple[Array, Array]]:
    observations, infos = batch.reset_worlds(np.arange(batch.worlds), batch.seeds_from(seed), None)
    if has_memory(policy):
        policy.reset()
    yield np.zeros(batch.acting.shape), np.zeros(batch.worlds, bool)
    while batch.acting.any():
        actions = batch.checked(policy.act_batch(observations, infos.get(ACTION_MASK)))
        forget_absent(policy, batch.acting)
        observations, rewards, terminated, truncated, infos = batch.advance(actions)
        yield rewards, np.asarray(terminated.any(axis=1) & ~(truncated & ~terminated).any(axis=1))


def _play_by_agent(batch: Batch, policy: Any, seed: int) -> Iterator[tuple[Array, Array]]:
    env, wants_infos, agents = as_parallel(batch), takes_infos(policy), batch.possible_agents
    observations, infos = env.reset(seed=seed)
    if has_memory(policy):
        policy.reset()
    yield np.zeros(batch.acting.shape), np.zeros(1, bool)
    while acting := [agent for agent, acts in zip(agents, batch.acting[0].tolist(), strict=True) if acts]:
        seen = {agent: observations[agent] for agent in acting}
        actions = policy(seen, infos={agent: infos.get(agent, {}) for agent in acting}) if wants_infos else policy(seen)
        observations, rewards, terminated, truncated, infos = env.step(
            dict(actions) if isinstance(actions, Mapping) else actions
        )
        cut_off = any(flag and not terminated.get(agent) for agent, flag in truncated.items())
        paid = [rewards.get(agent, 0.0) for agent in agents]
        if not all(type(reward) is float for reward in paid):
            paid = [np.sum(reward) for reward in paid]
        yield np.array([paid], np.float64), np.array([any(terminated.values()) and not cut_off])
