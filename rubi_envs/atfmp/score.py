"""The score of air traffic over many rounds: 0 at greedy, and 1 at the day's lower bound."""

import hashlib

from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.atfmp.model.bound import lower_bound
from rubi_envs.atfmp.rounds import AirTrafficRounds
from rubi_envs.core.registry import Episode

MOST_REMEMBERED = 10_000
_SCALES: dict[bytes, tuple[int, int]] = {}


def gap_closed(task: AirTrafficRounds, episode: Episode) -> float:
    """The score of an `episode` that has just ended in `task`: that of the last choices, made feasible."""
    # An airspace of its own, since scheduling may lengthen one's horizon and so slow its later episodes.
    airspace = Airspace(task.days[episode.world].airspace.scenario)
    greedy, bound = _scale(airspace)
    return (greedy - int(airspace.schedule(task.choices[episode.world]).sum())) / max(greedy - bound, 1)


def _scale(airspace: Airspace) -> tuple[int, int]:
    """Greedy's delay and the bound. A learning curve is scored on the same days again and again, so they are kept."""
    scenario = airspace.scenario
    columns = (*scenario.crossings, scenario.capacity, *scenario.windows)
    day = hashlib.sha256(b"".join(it.tobytes() + str(len(it)).encode() for it in columns)).digest()
    if day not in _SCALES:
        if len(_SCALES) == MOST_REMEMBERED:
            _SCALES.clear()
        _SCALES[day] = int(airspace.greedy().sum()), lower_bound(scenario)
    return _SCALES[day]
