"""The twins of vaults, each kept as a short list of its differences from the real world.

A twin is the real world less one agent, until that agent holds a door for another or claims a goal. From then on it has
**strays**, which stand elsewhere than they really do, and goals that are claimed in only one of the two worlds. In each
step the engine moves just the twin's **cast**: its strays, and whoever they could stop or be stopped by.
"""

from typing import NamedTuple

import numpy as np

from rubi_envs.grid.counterfactuals.tracker import CHANGE, Tracker, note_change
from rubi_envs.grid.engine import AGENT, NO_ONE, NOWHERE, OPPOSITE, RIGHT, Record
from rubi_envs.grid.engine.moves import move
from rubi_envs.grid.generators.vaults import GOAL, Floors
from rubi_envs.jit.decorators import Array, inlined, lean_kernel

SPAN = np.dtype([("start", np.int64), ("strays", np.int32), ("goals", np.int32)])
ENTRY = np.dtype([("cell", np.int32), ("value", np.int32)])
OUT_OF_ROOM = -1


class Differences(NamedTuple):
    """A twin's entries start at `spans[world, absent].start`.

    First come its strays, each with the agent's number as its value; then its goals, with 1 if unclaimed in the twin.
    """

    spans: Array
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
    """Reads each step's differences from one list and writes them to another, so that it can repeat a step.

    Args:
        floors: The real worlds.
    """

    def __init__(self, floors: Floors) -> None:
        super().__init__(*floors.agents.shape)
        self._floors, agents = floors, self.shape[1]
        room = floors.agents.size + 4 * agents
        self._last, self._next = (Differences(np.zeros(self.shape, SPAN), np.zeros(room, ENTRY)) for _ in range(2))
        self._room = np.zeros(room, CHANGE)
        numbers, actions, taken_by, let_in = (np.zeros(agents, np.int64) for _ in range(4))
        self._cast = Cast(numbers, np.zeros(agents, AGENT), actions, taken_by, let_in)

    def forget(self, worlds: Array) -> None:
        self._last.spans[worlds] = 0

    def follow(self) -> None:
        while (count := _follow(self._floors, self._last, self._next, self._cast, self._room)) == OUT_OF_ROOM:
            room = 2 * len(self._next.entries)
            self._next, self._room = self._next._replace(entries=np.zeros(room, ENTRY)), np.zeros(room, CHANGE)
        self._last, self._next, self.changes = self._next, self._last, self._room[:count]


@lean_kernel
def _follow(floors: Floors, last: Differences, new: Differences, cast: Cast, changes: Array) -> int:
    """Write the `new` differences of every twin. Return how many `changes` there are, or OUT_OF_ROOM."""
    count = used = 0
    most_for_one_twin = floors.agents.shape[1] + floors.landmarks.shape[1]
    for world in range(len(floors.worlds)):
        real, cells, occupants = floors.agents[world], floors.cells[world], floors.occupants[world]
        _note_entrances(cells, occupants, real, cast)
        for absent in range(len(real)):
            span, new_span = last.spans[world, absent], new.spans[world, absent]
            new_span.start, new_span.strays, new_span.goals = used, 0, 0
            if not (span.strays or span.goals or real[absent].reward or cast.let_in[absent] != NO_ONE):
                continue
            if used + most_for_one_twin > len(new.entries) or count + most_for_one_twin > len(changes):
                return OUT_OF_ROOM
            strays = last.entries[span.start : span.start + span.strays]
            goals = last.entries[span.start + span.strays : span.start + span.strays + span.goals]
            size = _gather(cells, occupants, real, absent, strays, goals, cast)
            move(cells, floors.worlds[world], cast.records[:size], cast.actions)
            for member in range(size):
                if cast.records[member].cell != real[cast.numbers[member]].cell:
                    used = _add(new.entries, used, cast.records[member].cell, cast.numbers[member])
            new_span.strays = used - new_span.start
            new_span.goals = _claim(cells, floors.scenery[world], real, absent, goals, cast, size, new.entries[used:])
            used += new_span.goals
            count = note_change(changes, count, world, absent, absent, real[absent].reward)
            for member in range(size):
                agent = cast.numbers[member]
                count = note_change(
                    changes, count, world, absent, agent, real[agent].reward - cast.records[member].reward
                )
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
