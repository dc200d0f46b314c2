"""The twins of vaults, each kept as a short list of its differences from the real world.

A twin is the real world less one agent, until that agent holds a door for another or claims a goal. From then on it has
**strays**, which stand elsewhere than they really do, and goals that are claimed in only one of the two worlds. In each
step the engine moves just the twin's **cast**: its strays, and whoever they could stop or be stopped by.
"""

from typing import NamedTuple

import numpy as np

from rubi_envs.core.hooks import ListedChanges
from rubi_envs.grid.counterfactuals.tracker import Tracker, note_change
from rubi_envs.grid.engine import AGENT, NO_ONE, NOWHERE, OPPOSITE, RIGHT, Record
from rubi_envs.grid.engine.moves import move
from rubi_envs.grid.generators.vaults import GOAL, Floors
from rubi_envs.jit.decorators import Array, inlined, lean_kernel
from rubi_envs.jit.executor import SKIP, Executor, Span

EXTENT = np.dtype([("start", np.int32), ("strays", np.int32), ("goals", np.int32)])
ENTRY = np.dtype([("cell", np.int32), ("value", np.int32)])
OUT_OF_ROOM = -1


class Differences(NamedTuple):
    """Each world has two sides. A step reads one and writes the other, so that it can be repeated with more room.

    Attributes:
        sides: By world, the side that holds its last step.
        extents: Worlds × 2 × absent agents: where that twin's entries start, and how many strays and goals it has.
        entries: Worlds × 2 × room. First come a twin's strays, each with the agent's number as its value; then its
            goals, with 1 if unclaimed in the twin.
    """

    sides: Array
    extents: Array
    entries: Array


class Cast(NamedTuple):
    """Scratch space. The members' `numbers`, engine `records` and `actions`; and two arrays by agent.

    Attributes:
        taken_by: The last twin that has the agent in its cast, or lacks it.
        let_in: The agent for whom it held a door in the real step, or NO_ONE.
    """

    numbers: Array
    records: Array
    actions: Array
    taken_by: Array
    let_in: Array


class VaultTracker(Tracker):
    """On the CPU its lists grow as needed. On a GPU, which could not ask for that, they have room for the worst case.

    Args:
        executor: The batch's.
        floors: The real worlds.
    """

    def __init__(self, executor: Executor, floors: Floors) -> None:
        (worlds, agents), vaults = floors.agents.shape, floors.landmarks.shape[1]
        room = (2 if executor.on_cpu else agents) * (agents + vaults)
        super().__init__(executor, agents, room)
        sides, extents = np.zeros(worlds, np.int64), np.zeros((worlds, 2, agents), EXTENT)
        self._floors, spans = floors, executor.spans(worlds)
        self._differences = executor.put(Differences(sides, extents, np.zeros((worlds, 2, room), ENTRY)))
        self._scratch = executor.put((np.zeros((spans, agents), AGENT), np.zeros((spans, 4, agents), np.int64)))

    def forget(self, worlds: Array) -> None:
        self._executor.run(_forget, len(worlds), worlds, self._differences)

    def follow(self) -> None:
        executor, again = self._executor, False
        while executor.run(_follow, self.shape[0], self._floors, self._differences, self._scratch, self.listed, again):
            if not executor.on_cpu:
                return
            self._differences = self._differences._replace(entries=_doubled(self._differences.entries))
            self.listed, again = self.listed._replace(changes=_doubled(self.listed.changes)), True


def _doubled(lists: Array) -> Array:
    return np.concatenate([lists, lists], axis=-1)


@lean_kernel
def _forget(span: Span, worlds: Array, differences: Differences) -> None:
    for world in worlds[span.first : span.last]:
        if world != SKIP:
            for extent in differences.extents[world, differences.sides[world]]:
                extent.strays = extent.goals = 0


@lean_kernel
def _follow(
    span: Span,
    floors: Floors,
    differences: Differences,
    scratch: tuple[Array, Array],
    listed: ListedChanges,
    again: bool,
) -> int:
    """Follow all worlds, or `again` those that were OUT_OF_ROOM. Return how many are so now."""
    numbers, cramped = scratch[1][span.number], 0
    cast = Cast(numbers[0], scratch[0][span.number], numbers[1], numbers[2], numbers[3])
    for world in range(span.first, span.last):
        if not again or listed.counts[world] == OUT_OF_ROOM:
            listed.counts[world] = _follow_world(floors, world, differences, cast, listed.changes[world])
            cramped += listed.counts[world] == OUT_OF_ROOM
    return cramped


@inlined
def _follow_world(floors: Floors, world: int, differences: Differences, cast: Cast, changes: Array) -> int:
    """Write the new differences of its twins. Return how many `changes` there are, or OUT_OF_ROOM."""
    real, cells, occupants, side = (
        floors.agents[world],
        floors.cells[world],
        floors.occupants[world],
        differences.sides[world],
    )
    last, new = differences.entries[world, side], differences.entries[world, 1 - side]
    most_for_one_twin = len(real) + floors.landmarks.shape[1]
    count = used = 0
    _note_entrances(cells, occupants, real, cast)
    for absent in range(len(real)):
        old, extent = differences.extents[world, side, absent], differences.extents[world, 1 - side, absent]
        extent.start, extent.strays, extent.goals = used, 0, 0
        if not (old.strays or old.goals or real[absent].reward or cast.let_in[absent] != NO_ONE):
            continue
        if max(used, count) + most_for_one_twin > len(new):
            return OUT_OF_ROOM
        strays = last[old.start : old.start + old.strays]
        goals = last[old.start + old.strays : old.start + old.strays + old.goals]
        size = _gather(cells, occupants, real, absent, strays, goals, cast)
        move(cells, floors.worlds[world, 0], cast.records[:size], cast.actions)
        for member in range(size):
            if cast.records[member].cell != real[cast.numbers[member]].cell:
                used = _add(new, used, cast.records[member].cell, cast.numbers[member])
        extent.strays = used - extent.start
        extent.goals = _claim(cells, floors.scenery[world], real, absent, goals, cast, size, new[used:])
        used += extent.goals
        count = note_change(changes, count, absent, absent, real[absent].reward)
        for member in range(size):
            agent = cast.numbers[member]
            count = note_change(changes, count, absent, agent, real[agent].reward - cast.records[member].reward)
    differences.sides[world] = 1 - side
    return count


@inlined
def _came_from(cells: Array, agent: Record) -> int:
    return cells[agent.cell].leads_to[OPPOSITE[agent.effective_action]]


@inlined
def _holder(cells: Array, occupants: Array, real: Array, cell: int, action: int) -> int:
    """Who really stood, before the step, on the plate that it takes to enter `cell` by `action`; or NO_ONE."""
    if cells[cell].guarded >> action & 1:
        plate = cells[cell].plate
        for way in range(RIGHT + 1):
            agent = occupants[cells[plate].leads_to[way]]
            if agent != NO_ONE and _came_from(cells, real[agent]) == plate:
                return agent
    return NO_ONE


@inlined
def _note_entrances(cells: Array, occupants: Array, real: Array, cast: Cast) -> None:
    for number in range(len(real)):
        cast.let_in[number] = cast.taken_by[number] = NO_ONE
    for number, agent in enumerate(real):
        if agent.cell != NOWHERE:
            holder = _holder(cells, occupants, real, agent.cell, agent.effective_action)
            if holder != NO_ONE:
                cast.let_in[holder] = number


@inlined
def _gather(cells: Array, occupants: Array, real: Array, absent: int, strays: Array, goals: Array, cast: Cast) -> int:
    """Put the twin's cast where it stands before the step, and return its size. All others do as they really did."""
    size, cast.taken_by[absent] = 0, absent
    for stray in strays:
        size = _place(real, absent, cast, size, stray.value, stray.cell)
    size = _join(cells, real, absent, cast, size, cast.let_in[absent])
    for stray in strays:
        size = _join(cells, real, absent, cast, size, cast.let_in[stray.value])
    for goal in goals:
        size = _join(cells, real, absent, cast, size, occupants[goal.cell])
    member = 0
    while member < size:
        cell, action = cast.records[member].cell, cast.actions[member]
        wanted = cells[cell].leads_to[action]
        size = _join(cells, real, absent, cast, size, occupants[cell])
        size = _join(cells, real, absent, cast, size, occupants[wanted])
        size = _join(cells, real, absent, cast, size, _holder(cells, occupants, real, wanted, action))
        member += 1
    return size


@inlined
def _join(cells: Array, real: Array, absent: int, cast: Cast, size: int, agent: int) -> int:
    """Add `agent` from where it really stood, unless it is no one, absent or in the cast. Return the new size."""
    if agent == NO_ONE or cast.taken_by[agent] == absent:
        return size
    return _place(real, absent, cast, size, agent, _came_from(cells, real[agent]))


@inlined
def _place(real: Array, absent: int, cast: Cast, size: int, agent: int, cell: int) -> int:
    cast.numbers[size], cast.actions[size], cast.taken_by[agent] = agent, real[agent].effective_action, absent
    cast.records[size].cell, cast.records[size].reward = cell, 0.0
    return size + 1


@inlined
def _claim(
    cells: Array, scenery: Array, real: Array, absent: int, old: Array, cast: Cast, size: int, goals: Array
) -> int:
    """Pay the cast for the goals that it reaches. List the `goals` that differ after that, and return how many do."""
    count = 0
    for goal in old:
        count = _add(goals, count, goal.cell, goal.value)
    for member in range(-1, size):
        agent = real[cast.numbers[member] if member >= 0 else absent]
        if agent.reward and _find(goals, count, agent.cell) == count:  # It was unclaimed in both worlds until now.
            count = _add(goals, count, agent.cell, True)
    for record in cast.records[:size]:
        if scenery[record.cell] == GOAL:
            found = _find(goals, count, record.cell)
            record.reward = goals[found].value if found < count else cells[record.cell].goal
            count = max(count, _add(goals, found, record.cell, False))
    kept = 0
    for goal in goals[:count]:
        if goal.value != cells[goal.cell].goal:
            kept = _add(goals, kept, goal.cell, goal.value)
    return kept


@inlined
def _add(entries: Array, place: int, cell: int, value: int) -> int:
    entries[place].cell, entries[place].value = cell, value
    return place + 1


@inlined
def _find(entries: Array, count: int, cell: int) -> int:
    """The place of `cell` among the first `count` entries, or `count`."""
    place = 0
    while place < count and entries[place].cell != cell:
        place += 1
    return place
