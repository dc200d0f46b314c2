"""Collecting PPO's samples straight from a batch's arrays."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rubi_agents.limits import require_finite, require_scalar
from rubi_agents.sb3.actor import Arrays, in_parts
from rubi_agents.sb3.networks import FEATURES
from rubi_agents.sb3.policy import RecurrentPolicy, SharedPolicy
from rubi_envs.core.batch import Batch, Step
from rubi_envs.core.infos import ACTION_MASK
from rubi_envs.core.policy import forget_absent
from rubi_envs.jit.decorators import Array


class Transition(NamedTuple):
    """One step of one kind of agent. Every array starts with the axes worlds × agents of that kind.

    Attributes:
        inputs: The network's.
        choices: What it chose, as `Actor.choose` returns it.
        acted: Who was there to act. The others' entries mean nothing.
        rewards: As the batch paid them.
        ended: Who acted, and does not go on in this episode.
        final_values: For those whom a time limit cut off, the value of what they saw last; else 0.
    """

    inputs: Arrays
    choices: Array
    acted: Array
    rewards: Array
    ended: Array
    final_values: Array


class Decision(NamedTuple):
    """How one kind of agent chose in the real worlds."""

    inputs: Arrays
    noise: Array
    choices: Array


class Explorer:
    """The policy as it is trained: it samples, and reacts in twins with the draws of the real step.

    Args:
        policy: Its networks are the ones in training.
        seed: Starts its draws.
    """

    def __init__(self, policy: SharedPolicy, seed: int) -> None:
        self.policy = policy
        self._rng, self._twins_rng = np.random.default_rng(seed).spawn(2)
        self.decisions: list[Decision] = []
        """The latest real ones, by kind."""

    def act(self, observations: Array, masks: Array | None) -> Array:
        """Worlds × agents actions for the real worlds' `observations` and `masks`."""
        self.decisions[:] = self._decide(observations, masks, self._rng)
        return self.policy.joint([it.choices for it in self.decisions])

    def react(self, worlds: Array, observations: Array, masks: Array | None, same_draws: bool) -> Array:
        """As `rubi_envs.core.policy.ReactivePolicy` describes it."""
        if not same_draws:
            return self.policy.joint([it.choices for it in self._decide(observations, masks, self._twins_rng)])
        by_kind = []
        for actor, inputs, real in zip(
            self.policy.actors, self.policy.inputs(observations, masks), self.decisions, strict=True
        ):
            # The same inputs and draws give the same choice, so the network is asked only where something differs.
            choices, differs = real.choices[worlds], np.zeros(inputs[FEATURES].shape[:2], bool)
            for name, values in inputs.items():
                differs |= (values != real.inputs[name][worlds]).any(axis=2) if name in real.inputs else True
            if differs.any():
                asked = {name: values[differs] for name, values in inputs.items()}
                choices[differs] = actor.choose(asked, real.noise[worlds][differs])
            by_kind.append(choices)
        return self.policy.joint(by_kind)

    def _decide(self, observations: Array, masks: Array | None, rng: np.random.Generator) -> Iterator[Decision]:
        for actor, inputs in zip(self.policy.actors, self.policy.inputs(observations, masks), strict=True):
            noise = actor.noise(rng, inputs[FEATURES].shape[:2], self.policy.epsilon)
            yield Decision(inputs, noise, actor.choose(inputs, noise))


class RecurrentExplorer(Explorer):
    """An Explorer for a RecurrentPolicy. Each twin gets a copy, which remembers what was seen in that twin."""

    policy: RecurrentPolicy

    def __deepcopy__(self, memo: dict[int, Any]) -> "RecurrentExplorer":
        other = copy.copy(self)  # It shares the list of the real decisions.
        other.policy = copy.deepcopy(self.policy, memo)
        return other

    def reset(self) -> None:
        """Forget everything."""
        self.policy.reset()

    def forget(self, slots: Array) -> None:
        """As `RecurrentPolicy.forget`."""
        self.policy.forget(slots)

    def act(self, observations: Array, masks: Array | None) -> Array:
        actions = super().act(observations, masks)
        self._remember([it.inputs for it in self.decisions])
        return actions

    def react(self, worlds: Array, observations: Array, masks: Array | None, same_draws: bool) -> Array:
        actions = super().react(worlds, observations, masks, same_draws)
        self._remember(self.policy.inputs(observations, masks))
        return actions

    def _remember(self, by_kind: list[Arrays]) -> None:
        for actor, inputs in zip(self.policy.actors, by_kind, strict=True):
            self.policy.remember(actor, inputs)


class Collector:
    """Plays `explorer` in the batch `env`, whose first episodes start from `seed`, and keeps its worlds running."""

    def __init__(self, env: Batch, explorer: Explorer, seed: int) -> None:
        self.env, self._explorer, self._policy = env, explorer, explorer.policy
        self._observations, infos = env.reset_worlds(np.arange(env.worlds), env.seeds_from(seed), None)
        self._masks = infos.get(ACTION_MASK)

    def step(self) -> list[Transition]:
        """Play one step in every world, and return it for each kind of agent."""
        env, policy, acted = self.env, self._policy, self.env.acting.copy()
        step = self._play()
        ended, cut_off = acted & ~env.acting, acted & step.truncated & ~step.terminated
        final_values = np.zeros(acted.shape, np.float32)
        if cut_off.any():
            for actor, values in zip(policy.actors, self.values(), strict=True):
                final_values[:, actor.kind.numbers] = np.where(policy.columns(actor, cut_off), values, 0)
        self._restart(env.finished())
        by_agent = acted, step.rewards, ended, final_values
        return [
            Transition(decision.inputs, decision.choices, *(policy.columns(actor, it) for it in by_agent))
            for actor, decision in zip(policy.actors, self._explorer.decisions, strict=True)
        ]

    def values(self) -> list[Array]:
        """By kind, the critic's value of what each agent sees now, as worlds × agents."""
        by_kind = zip(self._policy.actors, self._policy.inputs(self._observations, self._masks), strict=True)
        return [
            in_parts(actor.network.predict_values, it, actor.device).reshape(self.env.worlds, -1)
            for actor, it in by_kind
        ]

    def _play(self) -> Step:
        env = self.env
        actions = self._explorer.act(self._observations, self._masks)
        forget_absent(self._explorer, env.acting)
        step = env.advance(env.checked(actions))
        require_scalar(step.rewards)
        require_finite(step.rewards, env.possible_agents)
        self._observations, self._masks = step.observations, step.infos.get(ACTION_MASK)
        return step

    def _restart(self, worlds: Array) -> None:
        forget_absent(self._explorer, self.env.acting)
        if len(worlds):
            self._observations[worlds], infos = self.env.reset_worlds(worlds, None, None)
            if self._masks is not None:
                self._masks[worlds] = infos[ACTION_MASK]
