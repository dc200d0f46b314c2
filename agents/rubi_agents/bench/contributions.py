"""The share of agents that make no difference to the team's return under a policy."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np
from rubi_wrappers import DifferenceRewards
from rubi_wrappers.hooks import usable_hook

from rubi_agents.baselines import Scripted
from rubi_agents.bench.seeding import seeded
from rubi_agents.evaluation import Metrics, play, playing_in
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_envs.core.hooks import DifferenceRewardsHook
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.policy import BatchPolicy, has_memory
from rubi_envs.core.task import Task
from rubi_envs.jit.decorators import Array
from rubi_envs.twins.informers import NeedsPolicy

ENOUGH_AGENTS = 1_000
"""No more episodes are played once they have this many agents between them."""
EPISODES_ONE_BY_ONE = 5
COMPILED_AGENT_STEPS = 20_000_000
"""What the twins of a compiled task may take, which is about a second."""
FEWEST_TWIN_STEPS, BUDGET_FRACTION = 2_000, 0.05
"""Other twins may take this fraction of the run's budget, or this many steps if that is more."""
ROUNDING = 1e-9


def nil_share(
    env: NamedEnv, policy: Any, final: Metrics, seed: int, budget: int, options: Mapping[str, Any]
) -> dict[str, Any]:
    """The share of agents whose difference rewards add up to 0 over an episode, as `nil_share`; or `no_nil_share`, why.

    Args:
        env: The task, as it is scored.
        policy: The final one.
        final: Its scores, which tell how long its episodes are.
        seed: That of the first of those episodes.
        budget: The run's.
        options: For the reward's wrapper. A partition is left out, since the contributions are to be exact.
    """
    options = {name: it for name, it in options.items() if name in ("default_action", "teams", "new_instances")}
    try:
        first = env.batch(1)
        batched = isinstance(playing_in(policy, first), BatchPolicy)
        episodes = _affordable(first, final["episode_length"], budget, options.get("default_action"))
        episodes = episodes if batched else min(episodes, EPISODES_ONE_BY_ONE)
        if not episodes:
            raise InputError("its twins would take too long beside the training")
        shape = (1, episodes) if batched else (episodes, 1)
        totals = _contributions(first, policy, *shape, seed, options)
        if totals is None:
            totals = _with_reactions(first, policy, *shape, seed, options)
    except Exception as error:  # Twins do not work on every environment, and the scores hold without them.
        return {"no_nil_share": " ".join(str(error).split())}
    return {"nil_share": float(np.mean(totals == 0))}


def _affordable(task: Batch, lengths: list[float], budget: int, default_action: Any) -> int:
    """How many episodes to play. It depends on no clock, so that it is the same on every machine."""
    agents = len(task.possible_agents)
    wanted = min(len(lengths), max(ENOUGH_AGENTS // agents, 1))
    if usable_hook(task, DifferenceRewardsHook, default_action, None):
        return wanted
    compiled = isinstance(task, Task)
    allowed = COMPILED_AGENT_STEPS / agents if compiled else max(FEWEST_TWIN_STEPS, BUDGET_FRACTION * budget)
    return min(wanted, int(allowed / (agents * max(float(np.mean(lengths)), 1))))


def _contributions(
    task: Batch, policy: Any, rounds: int, worlds: int, seed: int, options: Mapping[str, Any]
) -> Array | None:
    """Episodes × agents: the sums of the difference rewards. None if replay may have missed what an agent signalled."""
    totals = []
    with closing(DifferenceRewards(task.resized(worlds), **options)) as env:
        try:
            for number in range(rounds):
                paid = np.array(
                    [it.reshape(*env.acting.shape, -1).sum(axis=2) for it, _ in play(env, policy, seed + number)]
                )
                total = paid.sum(axis=0)
                totals.append(np.where(abs(total) > ROUNDING * np.maximum(abs(paid).sum(axis=0), 1), total, 0))
        except NeedsPolicy:
            return None
        informers = env.twins and env.twins.informers
        if informers and any(it in informers.seen_by or informers.felt_late[it] for it in informers.unfelt):
            return None
    return np.concatenate(totals)


def _with_reactions(task: Batch, policy: Any, rounds: int, worlds: int, seed: int, options: Mapping[str, Any]) -> Any:
    """The same, when teammates react by the policy. That is exact only if the policy neither remembers nor draws."""
    if has_memory(policy) or isinstance(policy, Scripted):
        raise InputError("agents may help by signalling, and this policy cannot react in twins")
    results = []
    for draws in (seed, seed + 1):
        with seeded(draws):
            results.append(_contributions(task, policy, rounds, worlds, seed, {**options, "policy": policy}))
    if not np.array_equal(*results):  # type: ignore[arg-type]
        raise InputError("agents may help by signalling, and the reactions of a random policy are not exact")
    return results[0]
