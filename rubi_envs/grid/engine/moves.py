"""Moves: doors, plates, and who gives way to whom.

A few agents are compared pair by pair. More leave their numbers in the `mark` of cells, so that a move costs the same
in a team of any size. A mark is checked against the agent that it names, so marks need no clearing.
"""

from rubi_envs.grid.engine.records import NO_ONE, NOWHERE, Record
from rubi_envs.jit.decorators import Array, inlined

FEW = 4


@inlined
def move(cells: Array, world: Record, agents: Array, actions: Array) -> None:
    """Move all agents at once. Set their `effective_action` and `caused_change`, and open the doors of switches."""
    for number, agent in enumerate(agents):
        agent.target = agent.cell
        if agent.cell != NOWHERE:
            wanted = cells[agent.cell].leads_to[actions[number]]
            agent.target += (cells[wanted].door & ~world.open_doors == 0) * (wanted - agent.cell)
    if world.has_plates:
        _stop_at_doors_not_held(cells, agents, actions)
    if len(agents) <= FEW:
        _give_way_in_pairs(agents)
    else:
        _give_way_by_marks(cells, agents)
    was_open = world.open_doors
    for number, agent in enumerate(agents):
        if agent.cell != NOWHERE:
            agent.effective_action = actions[number] * (agent.target != agent.cell)
            agent.cell = agent.target
            agent.caused_change = (cells[agent.cell].switch & ~was_open) != 0
            world.open_doors |= cells[agent.cell].switch
    if world.has_plates:
        for agent in agents:
            if agent.cell != NOWHERE:
                agent.caused_change |= (agent.effective_action != 0) & (cells[agent.cell].holds != 0)


@inlined
def mark_places(cells: Array, agents: Array) -> None:
    """Get `agent_on` ready for where the agents stand now."""
    if len(agents) > FEW:
        for number, agent in enumerate(agents):
            if agent.cell != NOWHERE:
                cells[agent.cell].mark = number


@inlined
def agent_on(cells: Array, agents: Array, cell: int) -> int:
    """The number of the agent on `cell`, or NO_ONE. `mark_places` comes first."""
    if len(agents) > FEW:
        marked = int(cells[cell].mark)
        return marked if marked < len(agents) and agents[marked].cell == cell else NO_ONE
    found = NO_ONE
    for number, agent in enumerate(agents):
        found = number if agent.cell == cell else found
    return found


@inlined
def _stop_at_doors_not_held(cells: Array, agents: Array, actions: Array) -> None:
    mark_places(cells, agents)
    for number, agent in enumerate(agents):
        if agent.cell != NOWHERE and (cells[agent.target].guarded >> actions[number]) & 1:
            plate = cells[agent.target].plate
            while plate != NOWHERE and agent_on(cells, agents, plate) == NO_ONE:
                plate = cells[plate].plate
            if plate == NOWHERE:
                agent.target = agent.cell


@inlined
def _give_way_in_pairs(agents: Array) -> None:
    while _flag_clashes(agents):
        for agent in agents:
            agent.target += agent.blocked * (agent.cell - agent.target)  # A branch here would often be mispredicted.


@inlined
def _flag_clashes(agents: Array) -> bool:
    """Flag all movers that clash before any gives way, so that their order does not matter. Return whether any do."""
    clash = False
    for agent in agents:
        wanted_by, swapping = 0, False
        for other in agents:
            wanted_by += other.target == agent.target
            swapping |= (other.target == agent.cell) & (other.cell == agent.target)
        agent.blocked = (agent.target != agent.cell) & ((wanted_by > 1) | swapping)
        clash |= agent.blocked
    return clash


@inlined
def _give_way_by_marks(cells: Array, agents: Array) -> None:
    for number, agent in enumerate(agents):
        agent.blocked = False
        if agent.cell != NOWHERE:
            cells[agent.target].mark = number
    for number, agent in enumerate(agents):
        if agent.cell != NOWHERE:
            rival = int(cells[agent.target].mark)
            if rival != number:
                agent.blocked = agents[rival].blocked = True
            # Whoever last marked this agent's cell, if it wants to swap. With several of them, all are rivals.
            other = agents[min(int(cells[agent.cell].mark), len(agents) - 1)]
            agent.blocked |= (other.target == agent.cell) & (other.cell == agent.target) & (agent.target != agent.cell)
    for agent in agents:
        if agent.blocked:
            _stop_queue(cells, agents, agent)


@inlined
def _stop_queue(cells: Array, agents: Array, agent: Record) -> None:
    """Stop `agent`, then whoever wanted its cell, and so on back."""
    while agent.target != agent.cell:
        agent.target = agent.cell
        follower = agents[min(int(cells[agent.cell].mark), len(agents) - 1)]
        if follower.target == agent.cell:
            agent = follower
