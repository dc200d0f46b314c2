"""One episode of a probe: play it, and see how each agent's absence changes each reward."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rubi_envs.adapters.instances import Factory, discard, unseen
from rubi_envs.adapters.lifted import Lifted, own_copy
from rubi_envs.adapters.parallel import THE_WORLD, require_agents
from rubi_envs.core.batch import Batch, Task
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import undisturbed
from rubi_wrappers.default_actions import default_actions
from rubi_wrappers.hooks import has_hook, reward_changes
from rubi_wrappers.partitioning.draws import Draws
from rubi_wrappers.twins import check_twin_count, make_twins
from rubi_wrappers.twins.replayed import ReplayedTwins

MAX_STEPS = 100_000
Policy = Callable[[dict[str, Any]], Mapping[str, Any]]
Actions = Policy | Sequence[Any] | Array | None
Chooser = Callable[[Batch, Array, int], Any]
"""From a lone world, its observations and the step's number to a joint action, or None to stop."""


class Episode(NamedTuple):
    """Row t × agents + r of `changes` is L(real) − L(r absent) in step t, and `shifted` if that twin drew otherwise.

    The other three are steps × agents.
    """

    changes: sparse.csr_array
    shifted: Array
    actions: Array
    acted: Array
    rewards: Array


class Prober:
    """Plays episodes on new copies of an environment, here or in another process."""

    def __init__(self, base: Batch, default_action: Any, factory: Factory | None) -> None:
        self.hooked = has_hook(base, "reward_changes")
        if not self.hooked:
            check_twin_count(len(base.possible_agents))
        if not self.hooked or default_action is not None:
            default_actions(base, default_action)
        if isinstance(base, Lifted):
            base.keep_factory(factory)
        self.base, self.default_action = base.fresh(1), default_action
        self._task = self.base.fresh(1) if isinstance(base, Task) else None

    def play(self, seed: int, choose: Chooser) -> Episode:
        with undisturbed(seed):
            world = self._task or self.base.fresh(1)
            if not isinstance(world, Lifted):
                return self._play(world, seed, choose)
            try:
                unseen(world.envs[0])
                return self._play(world, seed, choose)
            finally:
                discard(world.envs[0])

    def _play(self, world: Batch, seed: int, choose: Chooser) -> Episode:
        twins = None if self.hooked else make_twins(world, np.arange(world.acting.size), self.default_action)
        observations, _ = world.begin(THE_WORLD, [seed], None)
        if twins:
            twins.begin(THE_WORLD)
        draws = Draws(twins.twins[0]) if isinstance(twins, ReplayedTwins) else None
        steps: list[tuple[Any, ...]] = []
        while world.acting.any() and (joint := choose(world, observations[0], len(steps))) is not None:
            if len(steps) == MAX_STEPS:
                raise InputError(f"an episode is still running after {MAX_STEPS:,} steps: give it a time limit")
            acted, actions = world.acting[0].copy(), world.checked([joint])
            step = world.advance(actions)
            if step.rewards.ndim > 2:
                raise InputError(
                    "RUBI needs one reward for each agent, and these are vectors: weight them into one first"
                )
            if not np.isfinite(step.rewards).all():
                raise InputError("the environment paid a reward that is not a finite number")
            changes = step.rewards - twins.follow(actions, step)[0] if twins else reward_changes(world, 0)
            if draws:
                draws.update()
            shifted = draws.shifted.copy() if draws else np.zeros_like(acted)
            observations = step.observations
            steps.append((changes, shifted, actions[0], acted, step.rewards[0]))
        if twins:
            twins.close()
        if not steps:
            raise InputError("the environment has no agents after a reset")
        by_step, shifts, *rest = zip(*steps, strict=True)
        stacked = sparse.csr_array(np.concatenate(by_step)) if twins else sparse.vstack(by_step, format="csr")
        stacked.sum_duplicates()
        return Episode(stacked, np.concatenate(shifts), *map(np.array, rest))

    def chooser(self, actions: Actions, iteration: int, seed: int) -> Chooser:
        if actions is None:
            return at_random(self.base, seed)
        if callable(actions):
            return lambda world, observations, _: _by_policy(actions, world, observations)
        joint = actions[iteration]
        return lambda world, *_: _in_order(joint, world) if isinstance(joint, Mapping) else joint

    def replayer(self, episode: Episode) -> Chooser:
        """The actions of `episode` again. An agent that had left by then plays the default."""
        defaults = list(default_actions(self.base, self.default_action).values())

        def choose(world: Batch, observations: Array, step: int) -> Any:
            if step == len(episode.actions):
                return None
            played = zip(episode.actions[step], episode.acted[step], defaults, strict=True)
            return [action if acted else default for action, acted, default in played]

        return choose


def at_random(base: Batch, seed: int) -> Chooser:
    # The actions get a stream apart from the environment's, which is seeded with the same number.
    random = np.random.default_rng([seed, 1])
    if isinstance(base, Task):
        return lambda world, *_: random.integers(base.action_count, size=world.acting.size)
    action_spaces = [copy.deepcopy(space) for space in base.action_spaces.values()]
    for space in action_spaces:
        space.seed(int(random.integers(2**31)))
    return lambda *_: [space.sample() for space in action_spaces]


def _by_policy(policy: Policy, world: Batch, observations: Array) -> list[Any]:
    seen = {
        agent: it for agent, it, acts in zip(world.possible_agents, observations, world.acting[0], strict=True) if acts
    }
    return _in_order(policy(seen), world)


def _in_order(actions: Mapping[str, Any], world: Batch) -> list[Any]:
    acting = {agent: None for agent, acts in zip(world.possible_agents, world.acting[0], strict=True) if acts}
    require_agents({agent: None for agent in actions if agent in acting or agent not in world.action_spaces}, acting)
    return [own_copy(actions.get(agent)) for agent in world.possible_agents]
