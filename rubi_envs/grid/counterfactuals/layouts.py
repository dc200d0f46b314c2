"""The twins of a layout, as the engine's records alone: no one in them reacts, so no one needs to see."""

from typing import TYPE_CHECKING

import numpy as np

from rubi_envs.core.agents import default_actions
from rubi_envs.core.batch import Options, Step
from rubi_envs.core.infos import Infos
from rubi_envs.core.twins import Twins, TwinSettings, count_twins
from rubi_envs.grid.engine import NOWHERE, copy_world, play
from rubi_envs.grid.kernels.layouts import map_for
from rubi_envs.jit.decorators import Array, Sized, inlined, is_size, lean_kernel
from rubi_envs.jit.executor import Span

if TYPE_CHECKING:
    from rubi_envs.grid.task import Grid


class LayoutTwins(Twins):
    """Twins of the worlds of `task`, as `settings` describe them, which repeat the real effective actions.

    Their records are worlds × twins, with one more row at the end for the start of an episode.
    """

    removes = compiled = True

    def __init__(self, task: "Grid", settings: TwinSettings) -> None:
        default_actions(task, settings.default_action)
        self._task, self.count = task, count_twins(settings.twin_of)
        worlds, agents = task.layout.start(self.count, 1)
        agents["cell"][settings.twin_of == np.arange(self.count)[:, None]] = NOWHERE
        self._records = task.executor.put(tuple(it[None].repeat(task.worlds + 1, 0) for it in (worlds, agents)))
        self._lone_rewards = np.zeros((1, *agents.shape))

    def begin(self, worlds: Array, observations: Array, infos: Infos, options: Options) -> None:
        executor = self._task.executor
        executor.run(_begin, len(worlds), executor.numbers(worlds), *self._records)

    def follow(self, actions: Array, step: Step) -> Array:
        rewards = self._task.executor.empty((self._task.worlds, *self._lone_rewards.shape[1:]))
        self._follow(rewards)
        return rewards

    def follow_alone(self) -> tuple[bool, Array]:
        return self._follow(self._lone_rewards) > 0, self._lone_rewards

    def shifted(self) -> Array:
        return np.zeros(self.count, bool)

    def _follow(self, rewards: Array) -> int:
        task, (worlds, agents) = self._task, self._records
        self.steps += task.worlds * self.count
        real, team = task.agent_records, task.layout.parts.agents
        return task.executor.run(_follow, task.worlds, task.maps, real, task.acting, team, worlds, agents, rewards)


@lean_kernel
def _begin(span: Span, numbers: Array, worlds: Array, agents: Array) -> None:
    for place in range(span.first, span.last):
        _restart(numbers[place], worlds, agents)


@lean_kernel
def _follow(
    span: Span, maps: Array, real: Array, acting: Array, team: Sized, worlds: Array, agents: Array, rewards: Array
) -> int:
    """Fill in `rewards`, and return how many are not 0. The twins of a world that has ended get ready for its next."""
    earners = 0
    if not is_size(agents.shape[2], team):
        return earners
    cells = maps[map_for(span, maps)]
    for number in range(span.first, span.last):
        world = np.uint64(number)
        for twin in range(worlds.shape[1]):
            worlds[world, twin].steps_left = 1  # It has as long as the real world has.
            play(cells, worlds[world, twin], agents[world, twin], real[world]["effective_action"])
            for place, agent in enumerate(agents[world, twin]):
                rewards[world, twin, place] = agent.reward
                earners += agent.reward != 0
        if not acting[world, 0]:
            _restart(number, worlds, agents)
    return earners


@inlined
def _restart(world: int, worlds: Array, agents: Array) -> None:
    for twin in range(worlds.shape[1]):
        copy_world(worlds[-1, twin], agents[-1, twin], worlds[world, twin], agents[world, twin])
