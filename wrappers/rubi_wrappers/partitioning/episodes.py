"""One episode of a probe: play it, and see how each absence changes each reward."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rubi_envs.adapters.instances import discard, unseen
from rubi_envs.adapters.parallel import THE_WORLD
from rubi_envs.core.agents import default_actions
from rubi_envs.core.batch import MAX_EPISODE_STEPS, Batch, Step
from rubi_envs.core.errors import InputError
from rubi_envs.core.hooks import RewardChangesHook
from rubi_envs.core.twins import REPLAY, Twins, TwinSettings
from rubi_envs.core.values import own_copy
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import undisturbed
from rubi_envs.twins.informers import Informers
from rubi_wrappers.hooks import reward_changes, usable_hook
from rubi_wrappers.partitioning.cues import Chooser, Cue, blank_recording

MOST_DENSE = 10_000
"""A step with up to this many changes keeps them dense, which is quicker."""


class Episode(NamedTuple):
    """Row t × twins + r of `changes` is L(real) − L(twin r) in step t, and `shifted` if that twin drew otherwise.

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

    def rounding(self) -> float:
        """How far apart two equal differences of these rewards may come out."""
        single = (self.rewards == self.rewards.astype(np.float32)).all() and (self.rewards % 1).any()
        return float(np.abs(self.rewards).max() * (1e-6 if single else 1e-12))


class Prober:
    """Plays episodes on new copies of an environment, here or in another process.

    Args:
        env: The environment, which stays as it is.
        default_action: As the wrappers take it.
        policy: The same.
    """

    def __init__(self, env: Batch, default_action: Any, policy: Any) -> None:
        self.base, self.default_action, self.policy = env.fresh(1), default_action, policy
        self.agents = len(env.possible_agents)
        self.hooked = bool(usable_hook(self.base, RewardChangesHook, default_action, policy))
        self.knows_default = default_action is not None or env.default_action is not None

    def play(self, cue: Cue, pools: Array | None = None, sights: bool = False) -> Episode:
        """Play one episode.

        Args:
            cue: Which.
            pools: Twins × agents: who is absent from each twin. By default, twin r lacks agent r.
            sights: With pools, report not the changes in rewards, but 1 for each agent that sees something else.
        """
        with self._world(cue) as world:
            if self.hooked:
                return self._episode(world, None, cue)
            everyone = np.arange(self.agents)
            policy = REPLAY if pools is not None and self.policy is None and not sights else self.policy
            settings = TwinSettings(everyone, np.zeros_like(everyone), self.default_action, policy, pools=pools)
            with closing(world.make_twins(settings)) as twins:
                if sights and pools is not None:
                    twins.informers = Sightings(world.possible_agents, len(pools))
                elif twins.informers:
                    twins.informers.thorough = True
                return self._episode(world, twins, cue)

    def repeatable(self, cue: Cue) -> Cue:
        """`cue`, such that it gives the same episode however often it is played. A policy may not, unrecorded."""
        if cue.recording or not callable(cue.actions):
            return cue
        recording = blank_recording(cue.actions)
        with self._world(cue) as world:
            recording.joint_actions.extend(joint for joint, *_ in self._steps(world, None, cue, keep_joint=True))
        return cue._replace(recording=recording)

    @contextmanager
    def _world(self, cue: Cue) -> Iterator[Batch]:
        with undisturbed(cue.seed):
            if self.base.reusable:
                yield self.base
                return
            world = self.base.fresh(1)
            try:
                unseen(world.layers()[0])
                yield world
            finally:
                discard(world)

    def _steps(
        self, world: Batch, twins: Twins | None, cue: Cue, keep_joint: bool = False
    ) -> Iterator[tuple[Any, Array, Array, Step]]:
        """For each real step: a copy of what was chosen, if asked for; the checked actions; who acted; the result."""
        choose = Chooser(cue, world, self._defaults if self.knows_default else None)
        observations, infos = world.reset_worlds(THE_WORLD, [cue.seed], None)
        if not world.acting.any():
            raise InputError("the environment has no agents after a reset")
        if twins:
            twins.begin(THE_WORLD, observations, infos, None)
        if twins and cue.own_draws:
            twins.reseed(cue.seed)
        for number in range(MAX_EPISODE_STEPS + 1):
            if not world.acting.any() or (joint := choose(observations[0], infos, number)) is None:
                return
            kept, acted = keep_joint and own_copy(joint), world.acting[0].copy()
            actions = world.checked(joint[None] if cue.actions is None and type(joint) is np.ndarray else [joint])
            step = world.advance(actions)
            _check_rewards(step.rewards)
            yield kept, actions, acted, step
            observations, infos = step.observations, step.infos
        raise InputError(f"an episode is still running after {MAX_EPISODE_STEPS:,} steps: give it a time limit")

    def _episode(self, world: Batch, twins: Twins | None, cue: Cue) -> Episode:
        hook: Any = None if twins else world.hook(RewardChangesHook)
        informers = twins.informers if twins else None
        shifted: Any = False if twins else np.zeros(self.agents, bool)
        steps: list[tuple[Any, ...]] = []
        for _, actions, acted, step in self._steps(world, twins, cue):
            if twins:
                changes, shifted = step.rewards - twins.follow(actions, step)[0], shifted | twins.shifted()
                changes = informers.taken() if isinstance(informers, Sightings) else changes
                changes = sparse.csr_array(changes) if changes.size > MOST_DENSE else changes
            else:
                changes = reward_changes(hook, 1, self.agents)
            steps.append((changes, shifted, actions[0], acted, step.rewards[0]))
        by_step, shifts, *rest = zip(*steps, strict=True)
        dense = isinstance(by_step[0], np.ndarray)
        stacked = sparse.csr_array(np.concatenate(by_step)) if dense else sparse.vstack(by_step, format="csr")
        stacked.sum_duplicates()
        played, present, rewards = map(np.array, rest)
        seen_by, removed = informers.seen_by if informers else {}, twins.removes if twins else True
        return Episode(stacked, np.concatenate(shifts), played, present, rewards, seen_by, removed)

    def _defaults(self) -> list[Any]:
        return list(default_actions(self.base, self.default_action).values())


class Sightings(Informers):
    """Takes the place of the watch for informers, and notes all who see something else in each of `twins` twins."""

    def __init__(self, agents: list[str], twins: int) -> None:
        super().__init__(agents, 1, np.zeros(len(agents), int), np.zeros(len(agents), int))
        self._seen = np.zeros((twins, len(agents)))

    def twins_to_compare(self, world: int) -> set[int]:
        return set(range(len(self._seen)))

    def note_observations(self, world: int, twin: int, differing: Array) -> None:
        self._seen[twin, differing] = 1

    def note_all_worlds(self, differing_in: Callable[[int], Array]) -> None:
        for twin, seen in enumerate(self._seen):
            seen[differing_in(twin)[0]] = 1

    def note_rewards(self, rewards: Array, in_twins: Array, present: Array) -> None:
        """Rewards end no one's watch here."""

    def taken(self) -> Array:
        """Twins × agents: 1 for those who have seen something else since the last call."""
        seen, self._seen = self._seen, np.zeros_like(self._seen)
        return seen


def _check_rewards(rewards: Array) -> None:
    if rewards.ndim > 2:
        raise InputError("RUBI needs one reward for each agent, and these are vectors: weight them into one first")
    if not np.isfinite(rewards).all():
        raise InputError("the environment paid a reward that is not a finite number")
