"""The IDs of air traffic."""

from functools import partial

from rubi_envs.core.batch import Batch
from rubi_envs.core.registry import Episode, register


def delay_saved(greedy: int, bound: int, task: Batch, episode: Episode) -> float:
    """The score of a one-round day: 0 at the delay of `greedy`, and 1 at the lower `bound`."""
    return (greedy + episode.team_return) / (greedy - bound)


for name, flights, greedy, bound, summary in (
    ("ATFMP", 35_000, 12_583, 3_668, "35,000 aircraft choose ground delays"),
    ("ATFMPMedium", 1_000, 2_258, 914, "1,000 aircraft in one busy region"),
    ("ATFMPSmall", 50, 108, 57, "50 aircraft in one busy hour"),
):
    register(
        f"rubi/{name}-v0",
        "rubi_envs.atfmp.task:AirTraffic",
        kwargs={"default_flights": flights},
        summary=summary,
        score=partial(delay_saved, greedy, bound),
        reward="difference",
    )
