"""Whether twins work on an environment, what they cost, and what they need to be told."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rubi_envs.adapters import as_batch
from rubi_envs.adapters.instances import Factory
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError, some
from rubi_wrappers.default_actions import default_actions
from rubi_wrappers.difference_rewards import DifferenceRewards
from rubi_wrappers.hooks import has_hook
from rubi_wrappers.partitioning.episodes import at_random
from rubi_wrappers.teams import Teams, kind_of, team_labels
from rubi_wrappers.twins import MAX_TWINS

EPISODES, STEPS, TIMED_STEPS = 4, 150, 25


@dataclass
class Checkup:
    """If twins do not work, `failure` says why. `needs` are arguments to pass, and `remarks` are worth knowing."""

    agents: int
    failure: str = ""
    needs: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    twins: int = 0
    bare_seconds: float = 0.0
    wrapped_seconds: float = 0.0


def check(make: Factory, default_action: Any = None, teams: Teams = None) -> Checkup:
    """Try DifferenceRewards on a few short episodes of random play."""
    bare = as_batch(make())
    agents = bare.possible_agents
    result = Checkup(len(agents))
    kinds = list(dict.fromkeys(map(kind_of, agents)))
    if teams is None and len(kinds) > 1:
        result.needs.append(f"teams='all' or teams='kind', since there are several kinds of agent: {some(kinds)}")
    team_labels(agents, teams or "all")
    hooked = has_hook(bare.unwrapped, "difference_rewards")
    if default_action is not None:
        default_actions(bare.unwrapped, default_action)
    elif bare.default_action is None and not hooked:
        result.needs.append(f"default_action=, the action in {bare.action_space(agents[0])} that means doing nothing")
        default_action = dict(zip(agents, at_random(bare, 0)(bare, np.zeros(0), 0), strict=True))

    result.bare_seconds, rewards = _play(bare, EPISODES, STEPS)
    if bare.reward_shape:
        result.remarks.append("The rewards are vectors: D is a vector too, and RUBI needs them weighted into one.")
    elif len(agents) > 1 and not np.ptp(rewards, axis=1).any():
        result.remarks.append("All agents got the same reward in every step tried; RUBI needs local rewards.")

    def wrapped(**options: Any) -> Batch:
        return DifferenceRewards(as_batch(make()), default_action=default_action, teams="all", **options)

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
            # It is the control twin that is on trial, so one more twin is enough.
            _play(wrapped(partition=[[agent] for agent in agents], share_twins=True, **options), EPISODES, STEPS)
        except InputError as error:
            result.failure = result.failure or str(error)
            continue
        result.failure = ""
        result.needs += [need] if need else []
        if len(agents) > MAX_TWINS and not hooked:
            result.needs.append(f"partition=, into independent groups of at most {MAX_TWINS:,}, the limit on twins")
        else:
            env: Any = wrapped(**options)
            result.twins = env.twins.count if env.twins else 0
            result.wrapped_seconds = _play(env, 2, TIMED_STEPS)[0]
        break
    return result


def _play(env: Batch, episodes: int, most_steps: int) -> tuple[float, np.ndarray]:
    """The median seconds of a step, and the rewards as steps × agents."""
    seconds, rewards = [], []
    for episode in range(episodes):
        choose = at_random(env.unwrapped, episode)
        env.begin(np.arange(1), [episode], None)
        # Episodes of unlike lengths, so that a counter that survives a reset does not happen to come round.
        for step in range(most_steps - episode):
            if not env.acting.any():
                break
            actions = env.checked([choose(env, np.zeros(0), step)])
            start = time.perf_counter()
            rewards.append(env.advance(actions).rewards[0])
            seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), np.array(rewards)
