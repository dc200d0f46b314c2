"""The score of air traffic over many rounds: 0 at greedy, and 1 at the day's lower bound."""

import hashlib

from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.atfmp.model.bound import lower_bound
from rubi_envs.atfmp.rounds import AirTrafficRounds
from rubi_envs.core.registry import Episode
from rubi_envs.jit.decorators import Array

MOST_REMEMBERED = 10_000
_SCALES: dict[bytes, tuple[float, float]] = {}


def gap_closed(task: AirTrafficRounds, episode: Episode) -> float:
    """The score of an `episode` that has just ended in `task`: that of the last choices, made feasible."""
    # An airspace of its own, since scheduling may lengthen one's horizon and so slow its later episodes.
    airspace = Airspace(task.days[episode.world].airspace.scenario)
    return scaled(airspace, task.choices[episode.world], *_scale(airspace))


def scaled(airspace: Airspace, choices: Array, greedy: float, bound: float) -> float:
    """The total delay of the `choices` in `airspace`, once scheduled, from 0 at `greedy` to 1 at the `bound`."""
    delays = airspace.schedule(choices)
    score = (greedy - airspace.total(delays)) / max(greedy - bound, 1)
    # Only flights with a longest delay can be left without room. Delay that is saved by overloading earns nothing.
    return min(score, 0) if len(airspace.scenario.limits.flight) and not airspace.is_feasible(delays) else score


def _scale(airspace: Airspace) -> tuple[float, float]:
    """Greedy's delay and the bound. A learning curve is scored on the same days again and again, so they are kept."""
    scenario = airspace.scenario
    columns = (
        *scenario.crossings,
        scenario.capacity,
        *scenario.windows,
        scenario.per,
        *scenario.connections,
        *scenario.limits,
    )
    day = hashlib.sha256(b"".join(it.tobytes() + str(len(it)).encode() for it in columns)).digest()
    if day not in _SCALES:
        if len(_SCALES) == MOST_REMEMBERED:
            _SCALES.clear()
        _SCALES[day] = airspace.total(airspace.greedy()), lower_bound(scenario)
    return _SCALES[day]
