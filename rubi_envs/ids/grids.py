"""The IDs of the paper's three grid tasks."""

from functools import partial
from typing import Any

from rubi_envs.core.registry import Episode, register
from rubi_envs.grid.layout import SWITCH2, SWITCH3, TRANSPORT


def speed(layout: str, optimum: int, task: Any, episode: Episode) -> float | None:
    """The score of the fixed map `layout`: its `optimum` ÷ the steps taken, and 0 if unfinished. Others have none."""
    if task.layout.rows != layout.split():
        return None
    return optimum / episode.length if episode.terminated else 0.0


TRIALS = {"trials": 100_000}
PPO = {"identify": False, "normalise": False, "rate": 3e-3, "epochs": 3, "minibatch_limit": 1024}
# Each plays 64 worlds. On Transport it takes more exploring to get past carrying the loads alone.
PPO_BY_NAME = {
    "Switch2": {**PPO, "samples": 4096, "discount": 0.85, "entropy": 0.03},
    "Switch3": {**PPO, "samples": 6144, "discount": 0.85, "entropy": 0.03},
    "Transport": {**PPO, "samples": 4096, "discount": 0.9, "entropy": 0.3},
}

for name, layout, optimum, summary in (
    ("Switch2", SWITCH2, 10, "2 agents; one must open a door for the other"),
    ("Switch3", SWITCH3, 10, "3 agents and two doors, one behind the other"),
    ("Transport", TRANSPORT, 19, "2 agents carry five loads, fastest as a relay"),
):
    register(
        f"rubi/{name}-v0",
        "rubi_envs.grid.task:Grid",
        kwargs={"layout": layout},
        summary=summary,
        score=partial(speed, layout, optimum),
        reward="counterfactual",
        steps=300_000,
        learner="q-learning",
        learner_settings={"q-learning": TRIALS, "profit-sharing": TRIALS, "ppo": PPO_BY_NAME[name]},
    )
