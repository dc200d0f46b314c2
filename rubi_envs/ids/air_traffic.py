"""The IDs of air traffic."""

from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from rubi_envs.core.registry import Episode, register

PPO_AIRCRAFT, PPO_ROUNDS = 4_000, 512
"""PPO plays as many worlds as make up so many aircraft, for so many rounds each."""
_scales: WeakKeyDictionary[Any, tuple[float, float]] = WeakKeyDictionary()


def delay_saved(flights: int, greedy: int, bound: int, task: Any, episode: Episode) -> float | None:
    """The score of the last choices, made feasible: 0 at greedy's delay, and 1 at the lower bound.

    `greedy` and `bound` are pinned for the ID's own day of so many `flights`. Those of any other day are computed.
    """
    from rubi_envs.atfmp import lower_bound
    from rubi_envs.atfmp.score import scaled

    if task.airspace not in _scales:
        own = task.airspace.total(task.airspace.greedy())
        is_pinned = (len(task.possible_agents), own) == (flights, greedy)
        _scales[task.airspace] = own, bound if is_pinned else lower_bound(task.scenario)
    worst, best = _scales[task.airspace]
    return scaled(task.airspace, task.choices[episode.world], worst, best) if worst > best else None


def ppo_steps(task: Any) -> int:
    """PPO's default budget on the day of `task`."""
    return PPO_ROUNDS * max(PPO_AIRCRAFT // len(task.possible_agents), 1)


PPO: dict[str, Any] = {
    # One round teaches a shared policy nothing, so `rubi train` gives it rounds in which to get out of others' way.
    "env_kwargs": {"scheduler": False, "max_cycles": 32, "congestion_weight": 4},
    "steps": ppo_steps,
    "network": "delays",
    "identify": False,
    "rollout": 4,
    "samples": 4 * PPO_AIRCRAFT,
    "epochs": 2,
    "minibatches": 2,
    "rate": 3e-2,
    "discount": 0.0,
    "entropy": 0.0,
}

for name, flights, greedy, bound, steps, summary in (
    ("ATFMP", 35_000, 12_583, 3_668, 500, "35,000 aircraft choose ground delays"),
    ("ATFMPMedium", 1_000, 2_258, 914, 1_000, "1,000 aircraft in one busy region"),
    ("ATFMPSmall", 50, 108, 57, 1_000, "50 aircraft in one busy hour"),
):
    register(
        f"rubi/{name}-v0",
        "rubi_envs.atfmp.task:AirTraffic",
        kwargs={"default_flights": flights},
        summary=summary,
        score=partial(delay_saved, flights, greedy, bound),
        reward="difference",
        steps=steps,
        learner="epsilon-greedy",
        learner_settings={"ppo": PPO},
    )

ROUNDS_AGENT_STEPS, ROUNDS_FEWEST_STEPS = 4_000_000, 512


def rounds_steps(task: Any) -> int:
    """PPO's default budget on the days of `task`. However large they are, it gets 16 episodes."""
    return max(ROUNDS_AGENT_STEPS // len(task.possible_agents), ROUNDS_FEWEST_STEPS)


ROUNDS_PPO: dict[str, Any] = {
    "steps": rounds_steps,
    "network": "prices",
    "width": 32,
    "rollout": 8,
    "samples": 16_000,
    "epochs": 2,
    "minibatches": 2,
    "rate": 1e-2,
    "discount": 0.0,
    "entropy": 0.0,
}

for flights in (200, 2000):
    register(
        f"rubi/ATFMPRounds{flights}-v0",
        "rubi_envs.atfmp.rounds:AirTrafficRounds",
        kwargs={"default_flights": flights},
        summary=f"{flights:,} aircraft revise their delays for 32 rounds, on a new day each time",
        score="rubi_envs.atfmp.score:gap_closed",
        test_kwargs={"split": "test"},
        scripted="rubi_envs.atfmp.scripted:CheapestDelay",
        family="ATFMPRounds",
        reward="difference",
        steps=ROUNDS_AGENT_STEPS // flights,
        learner="ppo",
        learner_settings={"ppo": ROUNDS_PPO},
    )
