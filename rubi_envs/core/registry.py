"""The IDs, and how each interface makes them."""

from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

import gymnasium
import pettingzoo

from rubi_envs.adapters.aec import AECAdapter
from rubi_envs.adapters.parallel import ParallelAdapter
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_envs.grid.layout import SWITCH2, SWITCH3, TRANSPORT


class Entry(NamedTuple):
    """A task's class, named in text so that it is imported only when made, and the ID's arguments to it."""

    task: str
    arguments: dict[str, Any]
    summary: str


AIR_TRAFFIC = "rubi_envs.atfmp.task:AirTraffic"
CONTROLLER = "rubi_envs.adapters.gymnasium:Controller"
GRID = "rubi_envs.grid.task:Grid"

TASKS = {
    "rubi/ATFMP-v0": Entry(AIR_TRAFFIC, {"default_flights": 35_000}, "35,000 aircraft choose ground delays"),
    "rubi/ATFMPMedium-v0": Entry(AIR_TRAFFIC, {"default_flights": 1_000}, "1,000 aircraft in one busy region"),
    "rubi/ATFMPSmall-v0": Entry(AIR_TRAFFIC, {"default_flights": 50}, "50 aircraft in one busy hour"),
    "rubi/Switch2-v0": Entry(GRID, {"layout": SWITCH2}, "2 agents; one must open a door for the other"),
    "rubi/Switch3-v0": Entry(GRID, {"layout": SWITCH3}, "3 agents and two doors, one behind the other"),
    "rubi/Transport-v0": Entry(GRID, {"layout": TRANSPORT}, "2 agents carry five loads, fastest as a relay"),
}


def entry_for(id: str) -> Entry:
    if id not in TASKS:
        raise InputError(f"there is no task {id!r}; the IDs are {', '.join(TASKS)}")
    return TASKS[id]


def make_batch(id: str, worlds: int = 1, **arguments: Any) -> Batch:
    """Make `worlds` worlds of the task `id`, which step together as arrays of worlds × agents."""
    entry = entry_for(id)
    return resolve_name(entry.task)(worlds=worlds, **{**entry.arguments, **arguments})


def make_parallel(id: str, **arguments: Any) -> ParallelAdapter:
    return ParallelAdapter(make_batch(id, 1, **arguments))


def make_aec(id: str, **arguments: Any) -> AECAdapter:
    return AECAdapter(make_parallel(id, **arguments))


def register_all() -> None:
    for id in TASKS:
        pettingzoo.register("parallel", id, partial(make_parallel, id))
        pettingzoo.register("aec", id, partial(make_aec, id))
        gymnasium.register(id, f"{CONTROLLER}Env", vector_entry_point=f"{CONTROLLER}VectorEnv", kwargs={"task": id})
