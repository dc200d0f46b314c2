"""The IDs of the paper's three grid tasks."""

from functools import partial

from rubi_envs.core.batch import Batch
from rubi_envs.core.registry import Episode, register
from rubi_envs.grid.layout import SWITCH2, SWITCH3, TRANSPORT


def speed(optimum: int, task: Batch, episode: Episode) -> float:
    """The score of a fixed map: the `optimum` ÷ the steps taken, and 0 if unfinished."""
    return optimum / episode.length if episode.terminated else 0.0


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
        score=partial(speed, optimum),
        reward="counterfactual",
        learner="q-learning",
    )
