"""One step of a world: moves, then loads or goals."""

from rubi_envs.grid.engine.moves import agent_on, mark_places, move
from rubi_envs.grid.engine.records import NO_ONE, NOWHERE, PASS, RIGHT, STAY, UP, Record
from rubi_envs.jit.decorators import Array, inlined


@inlined
def running(world: Record) -> bool:
    """Whether the episode goes on."""
    return world.steps_left > 0 and not world.solved


@inlined
def play(cells: Array, world: Record, agents: Array, actions: Array) -> None:
    """One step. A world that has ended stays as it is, and pays nothing.

    Args:
        cells: The map. It is written to, so two threads cannot share one.
        world: Its WORLD record.
        agents: Its AGENT records.
        actions: One for each agent.
    """
    for agent in agents:
        agent.reward, agent.effective_action, agent.caused_change = 0.0, STAY, 0
    if not running(world):
        return
    world.steps_left -= 1
    move(cells, world, agents, actions)
    if world.has_depot:
        carry(cells, world, agents, actions)
    else:
        _reach_goals(cells, world, agents)


@inlined
def carry(cells: Array, world: Record, agents: Array, actions: Array) -> None:
    """The part of a step that comes after the moves, where there is a depot: pass, take and deliver loads."""
    _pass_loads(cells, agents, actions)
    for agent in agents:
        if agent.cell == NOWHERE:
            continue
        if cells[agent.cell].depot & (world.in_depot > 0) & (not agent.loaded):
            agent.loaded = True
            world.in_depot -= not world.open_ended
        elif cells[agent.cell].goal & agent.loaded:
            agent.loaded, agent.reward = False, 1.0
            world.undelivered -= not world.open_ended
    world.solved = world.undelivered == 0


@inlined
def _reach_goals(cells: Array, world: Record, agents: Array) -> None:
    for agent in agents:
        if agent.cell != NOWHERE and cells[agent.cell].goal:
            agent.reward = 1.0
            if world.open_ended:
                cells[agent.cell].goal = False
            else:
                world.solved = True


@inlined
def _pass_loads(cells: Array, agents: Array, actions: Array) -> None:
    anyone = False
    for number, agent in enumerate(agents):
        anyone |= (actions[number] == PASS) & agent.loaded
    if not anyone:
        return
    mark_places(cells, agents)
    for agent in agents:
        agent.offers = 0
    for number, agent in enumerate(agents):
        agent.target = _receiver(cells, agents, agent.cell) if (actions[number] == PASS) & agent.loaded else NO_ONE
        if agent.target != NO_ONE:
            agents[agent.target].offers += 1
    for agent in agents:
        if agent.target != NO_ONE and agents[agent.target].offers == 1:
            agent.loaded, agents[agent.target].loaded = False, True
            agent.effective_action, agent.caused_change = PASS, 1


@inlined
def _receiver(cells: Array, agents: Array, cell: int) -> int:
    for direction in range(UP, RIGHT + 1):
        neighbour = agent_on(cells, agents, cells[cell].leads_to[direction])
        if neighbour != NO_ONE and not agents[neighbour].loaded:
            return neighbour
    return NO_ONE
