"""Whether twins work on an environment, what they cost, and what they need to be told."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import numpy as np

from rubi_envs.adapters import as_batch
from rubi_envs.adapters.instances import Factory, discard
from rubi_envs.adapters.parallel import THE_WORLD
from rubi_envs.core.agents import default_actions, kind_of
from rubi_envs.core.batch import Batch, Step
from rubi_envs.core.errors import InputError, some
from rubi_envs.core.hooks import DifferenceRewardsHook
from rubi_envs.core.infos import ACTION_MASK, UNSHAPED
from rubi_envs.core.masks import RandomActions
from rubi_envs.core.twins import MAX_TWINS, Irreproducible
from rubi_envs.jit.decorators import Array
from rubi_envs.twins.informers import NeedsPolicy
from rubi_wrappers.difference_rewards import DifferenceRewards
from rubi_wrappers.signals import signallers
from rubi_wrappers.teams import Teams, team_labels

MOST_NAMED, TIMED_STEPS = 50, 25
EPISODES, STEPS, RESETS = 4, 150, 300
"""The control twin is tried on this many episodes of at most this many steps, then on many short ones."""
FEWEST_EPISODES, MOST_EPISODES, SECONDS = 30, 1000, 10
"""All the twins are then played until every agent's absence has been felt, within these limits."""


@dataclass
class Checkup:
    """What `check` found.

    Attributes:
        agents: How many there are.
        failure: If twins do not work, why.
        needs: Arguments without which difference rewards would be refused or wrong.
        remarks: What else is worth knowing.
        doubts: Why the check could not show that every agent is paid what it is owed.
        twins: How many each world takes; 0 if a hook answers.
        bare_seconds: The median time of a step.
        wrapped_seconds: The same under DifferenceRewards.
    """

    agents: int
    failure: str = ""
    needs: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    twins: int = 0
    bare_seconds: float = 0.0
    wrapped_seconds: float = 0.0


def check(make: Factory, default_action: Any = None, teams: Teams = None) -> Checkup:
    """Try DifferenceRewards on episodes of random play.

    Args:
        make: A function that makes the environment.
        default_action: As DifferenceRewards takes it. If it is missing, a random one stands in.
        teams: The same.
    """
    bare = _one_world(make)
    agents = bare.possible_agents
    result = Checkup(len(agents))
    kinds = list(dict.fromkeys(map(kind_of, agents)))
    if teams is None and len(kinds) > 1:
        result.needs.append(f"teams='all' or teams='kind', since there are several kinds of agent: {some(kinds)}")
    labels = team_labels(agents, teams or "kind")
    hooked = bool(bare.hook(DifferenceRewardsHook))
    if default_action is not None:
        default_actions(bare, default_action)
    elif bare.default_action is None and not hooked:
        result.needs.append(f"default_action=, the action in {bare.action_space(agents[0])} that means doing nothing")
        default_action = dict(zip(agents, RandomActions(bare.action_spaces, 0)(), strict=True))

    seconds, steps = zip(*(it for episode in range(EPISODES) for it in _play(bare, episode, STEPS)), strict=True)
    result.bare_seconds = float(np.median(seconds))
    if bare.reward_shape:
        result.remarks.append("The rewards are vectors: D is a vector too, and RUBI needs them weighted into one.")
    elif len(agents) > 1 and not any(np.ptp(step.rewards) for step in steps):
        result.remarks.append("All agents got the same reward in every step tried; RUBI needs local rewards.")
    discard(bare)

    def wrapped(**options: Any) -> Any:
        env = bare.resized(1) if bare.reusable else _one_world(make)  # A new one might be compiled again.
        return DifferenceRewards(env, default_action=default_action, teams=teams or "all", **options)

    remedies: dict[str, dict[str, Any]] = {
        "": {},
        "factory=, a function that makes the environment, since its copies fail": {"factory": make},
        "new_instances=True, since the environment keeps something through a reset": {"new_instances": True},
        "factory= and new_instances=True, since neither a copy nor a used instance repeats an episode": {
            "factory": make,
            "new_instances": True,
        },
    }
    for need, options in remedies.items():
        try:
            # It is the control twin that is on trial first, so one more twin is enough.
            env = wrapped(partition=[[agent] for agent in agents], share_twins=True, **options)
            for episode in range(EPISODES):
                # Episodes of unlike lengths, so that a counter that survives a reset does not happen to come round.
                list(_play(env, episode, STEPS - episode))
            deadline = time.monotonic() + SECONDS / 5
            for episode in takewhile(lambda _: time.monotonic() < deadline, range(EPISODES, RESETS)):  # noqa: B023
                list(_play(env, episode, 2))
            discard(env)
            if len(agents) > MAX_TWINS and not hooked:
                result.needs.append(f"partition=, into independent groups of at most {MAX_TWINS:,}, the limit on twins")
            else:
                _try_all_twins(wrapped(**options), default_action, labels, result)
        except InputError as error:
            result.failure = result.failure or str(error)
            if isinstance(error, Irreproducible) or "factory=" in str(error):
                continue
        else:
            result.failure = ""
            result.needs += [need] if need else []
        break
    return result


def _one_world(make: Factory) -> Batch:
    env = as_batch(make())
    return env if env.worlds == 1 else env.resized(1)


def _try_all_twins(env: Any, default_action: Any, teams: Array, result: Checkup) -> None:
    """Time `env`, a DifferenceRewards, and see whom replay pays."""
    twins, agents = env.twins, np.array(env.possible_agents, object)
    informers = twins.informers if twins else None
    seconds, paid, left_early = [], np.zeros(len(agents), bool), np.zeros(len(agents), bool)
    deadline, refused = time.monotonic() + SECONDS, False
    try:
        for episode in range(MOST_EPISODES if informers else 2):
            for taken, step in _play(env, episode, None if informers else TIMED_STEPS):
                seconds.append(taken)
                paid |= step.rewards[0].reshape(len(agents), -1).any(axis=1)
                left_early |= step.terminated[0] & env.acting.any()
                if time.monotonic() > deadline:
                    break
            if time.monotonic() > deadline or (episode >= FEWEST_EPISODES and paid.all()):
                break
    except NeedsPolicy:
        refused = True
    result.twins, result.wrapped_seconds = twins.count if twins else 0, float(np.median(seconds))
    if twins:
        absence = "is removed from its twin" if twins.removes else "stays in its twin and plays the default action"
        result.remarks.append(f"An absent agent {absence}. Its teammates repeat their real actions there.")
    if informers:
        informing = np.isin(agents, signallers(env, default_actions(env, default_action), teams))
        informing |= np.isin(np.arange(len(agents)), list(informers.seen_by)) & ~paid & ~informers.felt_late & refused
        if informing.any():
            result.needs.append(
                f"policy=, since teammates see what is done by {some(agents[informing], MOST_NAMED)} where no reward "
                'feels it, and replay pays 0 for that; or policy="replay", for the direct effect alone'
            )
        if left_early.any():
            result.doubts.append(
                f"Some agents leave early ({some(agents[left_early], MOST_NAMED)}). They are paid for what they change "
                "after that only if the wrapper is given a policy to play it out with."
            )
        if len(unpaid := agents[~paid & ~informing & ~informers.felt_late]):
            result.doubts.append(
                f"In random play no reward felt the absence of {some(unpaid, MOST_NAMED)}, so their difference "
                "rewards were always 0."
            )
    discard(env)


def _play(env: Batch, seed: int, most_steps: int | None) -> Iterator[tuple[float, Step]]:
    """The seconds and the result of each step of one episode of random play."""
    choose = RandomActions(env.action_spaces, seed)
    _, infos = env.reset_worlds(THE_WORLD, [seed], None)
    steps = 0
    while env.acting.any() and steps != most_steps:
        masks: Array | None = infos[ACTION_MASK][0] if ACTION_MASK in infos else None
        actions, start = env.checked([choose(masks)]), time.perf_counter()
        step = env.advance(actions)
        seconds, infos, steps = time.perf_counter() - start, step.infos, steps + 1
        if not np.isfinite(infos.get(UNSHAPED, step.rewards)).all():
            raise InputError("the environment paid a reward that is not a finite number")
        yield seconds, step
