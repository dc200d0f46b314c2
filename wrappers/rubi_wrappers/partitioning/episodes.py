"""One episode of a probe: play it, and see how each agent's absence changes each reward."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rubi_envs.adapters.instances import discard, unseen
from rubi_envs.adapters.parallel import THE_WORLD
from rubi_envs.core.agents import default_actions, require_agents
from rubi_envs.core.batch import MAX_EPISODE_STEPS, Batch
from rubi_envs.core.errors import InputError
from rubi_envs.core.hooks import RewardChangesHook
from rubi_envs.core.infos import ACTION_MASK, Infos
from rubi_envs.core.masks import RandomActions, is_legal, made_legal
from rubi_envs.core.policy import Policy, has_memory, takes_infos
from rubi_envs.core.twins import Twins, TwinSettings
from rubi_envs.core.values import own_copy
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import undisturbed
from rubi_wrappers.hooks import reward_changes, usable_hook

Actions = Policy | Sequence[Any] | Array | None
Chooser = Callable[[Batch, Array, Infos, int], Any]
"""From a lone world, its observations, its infos and the step's number to a joint action, or None to stop."""


class Episode(NamedTuple):
    """Row t × agents + r of `changes` is L(real) − L(r absent) in step t, and `shifted` if that twin drew otherwise.

    `actions`, `acted` and `rewards` are steps × agents. `seen_by` has, for each agent that no reward felt, the agents
    that saw its absence. `removed` is False if absent agents only played the default action.
    """

    changes: sparse.csr_array
    shifted: Array
    actions: Array
    acted: Array
    rewards: Array
    seen_by: dict[int, set[int]]
    removed: bool


class Prober:
    """Plays episodes on new copies of an environment, here or in another process.

    Args:
        env: The environment, which stays as it is.
        default_action: As the wrappers take it.
        policy: The same.
    """

    def __init__(self, env: Batch, default_action: Any, policy: Any) -> None:
        self.base, self.default_action, self.policy = env.fresh(1), default_action, policy
        self.hooked = bool(usable_hook(self.base, RewardChangesHook, default_action, policy))
        self.knows_default = default_action is not None or env.default_action is not None

    def play(self, seed: int, choose: Chooser, idle: Collection[int] = ()) -> Episode:
        """One episode from `seed`, in which the agents numbered in `idle` play the default whatever is chosen."""
        with undisturbed(seed):
            if self.base.reusable:
                return self._play(self.base, seed, choose, idle)
            world = self.base.fresh(1)
            try:
                unseen(world.layers()[0])
                return self._play(world, seed, choose, idle)
            finally:
                discard(world)

    def chooser(self, actions: Actions, iteration: int, seed: int) -> Chooser:
        """What chooses in the episode numbered `iteration`, for the `actions` that `RUBI.probe` takes."""
        if actions is None:
            at_random = RandomActions(self.base.action_spaces, seed)
            return lambda world, observations, infos, step: at_random(_masks(infos))
        if callable(actions):
            return _by_policy(actions)
        joint = actions[iteration]
        return lambda world, observations, infos, step: self._legal(
            _in_order(joint, world) if isinstance(joint, Mapping) else joint, infos
        )

    def replayer(self, episode: Episode) -> Chooser:
        """The actions of `episode` again. An agent that had left by then plays the default."""
        defaults = self._defaults()

        def choose(world: Batch, observations: Array, infos: Infos, step: int) -> Any:
            if step == len(episode.actions):
                return None
            played = zip(episode.actions[step], episode.acted[step], defaults, strict=True)
            return self._legal([action if acted else default for action, acted, default in played], infos)

        return choose

    def _play(self, world: Batch, seed: int, choose: Chooser, idle: Collection[int]) -> Episode:
        if self.hooked:
            return self._steps(world, None, world.hook(RewardChangesHook), seed, choose, idle)
        everyone = np.arange(world.acting.size)
        twins = world.make_twins(TwinSettings(everyone, np.zeros_like(everyone), self.default_action, self.policy))
        try:
            return self._steps(world, twins, None, seed, choose, idle)
        finally:
            twins.close()

    def _steps(
        self, world: Batch, twins: Twins | None, hook: Any, seed: int, choose: Chooser, idle: Collection[int]
    ) -> Episode:
        observations, infos = world.reset_worlds(THE_WORLD, [seed], None)
        informers = twins.informers if twins else None
        if twins:
            twins.begin(THE_WORLD, observations, infos, None)
        if informers:
            informers.thorough = True
        shifted = np.zeros(world.acting.size, bool)
        defaults = self._defaults() if idle else []
        steps: list[tuple[Any, ...]] = []
        while world.acting.any() and (joint := choose(world, observations[0], infos, len(steps))) is not None:
            if len(steps) == MAX_EPISODE_STEPS:
                raise InputError(f"an episode is still running after {MAX_EPISODE_STEPS:,} steps: give it a time limit")
            if idle:
                joint = self._legal([defaults[k] if k in idle else it for k, it in enumerate(joint)], infos)
            acted, actions = world.acting[0].copy(), world.checked([joint])
            step = world.advance(actions)
            _check_rewards(step.rewards)
            if twins:
                changes, shifted = step.rewards - twins.follow(actions, step)[0], shifted | twins.shifted()
            else:
                changes = reward_changes(hook, 1, len(acted))
            observations, infos = step.observations, step.infos
            steps.append((changes, shifted, actions[0], acted, step.rewards[0]))
        if not steps:
            raise InputError("the environment has no agents after a reset")
        by_step, shifts, *rest = zip(*steps, strict=True)
        stacked = sparse.csr_array(np.concatenate(by_step)) if twins else sparse.vstack(by_step, format="csr")
        stacked.sum_duplicates()
        played, present, rewards = map(np.array, rest)
        seen_by, removed = informers.seen_by if informers else {}, twins.removes if twins else True
        return Episode(stacked, np.concatenate(shifts), played, present, rewards, seen_by, removed)

    def _defaults(self) -> list[Any]:
        return list(default_actions(self.base, self.default_action).values())

    def _legal(self, joint: Any, infos: Infos) -> Any:
        """`joint`, with the default in the place of each action that a mask rules out."""
        if (masks := _masks(infos)) is None:
            return joint
        defaults = self._defaults() if self.knows_default else joint
        return [
            action if action is None or is_legal(space, mask, action) else made_legal(space, mask, default)
            for space, mask, action, default in zip(
                self.base.action_spaces.values(), masks, joint, defaults, strict=True
            )
        ]


def _masks(infos: Infos) -> Array | None:
    return infos[ACTION_MASK][0] if ACTION_MASK in infos else None


def _check_rewards(rewards: Array) -> None:
    if rewards.ndim > 2:
        raise InputError("RUBI needs one reward for each agent, and these are vectors: weight them into one first")
    if not np.isfinite(rewards).all():
        raise InputError("the environment paid a reward that is not a finite number")


def _by_policy(policy: Any) -> Chooser:
    wants_infos = takes_infos(policy)

    def choose(world: Batch, observations: Array, infos: Infos, step: int) -> Any:
        if step == 0 and has_memory(policy):
            policy.reset()
        present = zip(world.possible_agents, observations, world.acting[0], strict=True)
        seen = {agent: observation for agent, observation, acts in present if acts}
        return _in_order(policy(seen, infos=world.infos_by_agent(infos, 0)) if wants_infos else policy(seen), world)

    return choose


def _in_order(actions: Mapping[str, Any], world: Batch) -> list[Any]:
    acting = {agent: None for agent, acts in zip(world.possible_agents, world.acting[0], strict=True) if acts}
    require_agents({agent: None for agent in actions if agent in acting or agent not in world.action_spaces}, acting)
    return [own_copy(actions.get(agent)) for agent in world.possible_agents]
