"""What all grid tasks share: every part of a step is a kernel, so that it runs on any threads or on a GPU."""

from abc import abstractmethod

import numpy as np

from rubi_envs.core.batch import Options, Seeds, Step
from rubi_envs.core.episodes import TimeLimited
from rubi_envs.core.errors import NotRunning
from rubi_envs.core.infos import CAUSED_CHANGE, EFFECTIVE_ACTION, Infos
from rubi_envs.core.shortcuts import RESTARTS, has_shortcut
from rubi_envs.core.twins import Twins, TwinSettings
from rubi_envs.grid.outcomes import Outcomes, Results
from rubi_envs.grid.viewer.scene import Scene
from rubi_envs.jit.decorators import Array, lean_kernel
from rubi_envs.jit.executor import SKIP, Span


class GridTask(TimeLimited):
    """A subclass writes `start`, `play`, `advance_by_agent`, `state` and `scene`."""

    fixed_arguments = True
    idling_pays = can_signal = False
    reports_changes = True
    devices = ("cpu", "cuda")

    @abstractmethod
    def start(self, worlds: Array, seeds: Seeds, seen: Array) -> None:
        """Start an episode in each of `worlds` that is not SKIP, and fill in the row of `seen` in the same place."""

    @abstractmethod
    def play(self, actions: Array, results: Results, seen: Array) -> None:
        """Step every world, and fill in the `results` and what is `seen`."""

    @abstractmethod
    def scene(self, world: int = 0) -> Scene:
        """What is where in one `world`."""

    def allocate(self, worlds: int) -> None:
        super().allocate(worlds)
        agents = self.possible_agents
        self._seen_shape = len(agents), *self.observation_spaces[agents[0]].shape  # type: ignore[misc]
        self._outcomes, self._finished = Outcomes(agents), self.executor.put(np.zeros(worlds, np.int64))
        self._was_reset = False

    def reset_worlds(self, worlds: Array, seeds: Seeds, options: Options) -> tuple[Array, Infos]:
        if not self._was_reset:
            self._was_reset = True
        return self.begin(self.executor.numbers(worlds), seeds, options)

    def begin(self, worlds: Array, seeds: Seeds, options: Options) -> tuple[Array, Infos]:
        executor, shape = self.executor, (len(worlds), self._seen_shape[0])
        seen = executor.empty((len(worlds), *self._seen_shape), np.float32)
        self.start(worlds, seeds, seen)
        return seen, {EFFECTIVE_ACTION: executor.zeros(shape, np.int64), CAUSED_CHANGE: executor.zeros(shape, np.int64)}

    def restart_finished(self, observations: Array, infos: Infos) -> None:
        if not has_shortcut(type(self), RESTARTS):
            super().restart_finished(observations, infos)
        elif self.executor.run(_list_finished, self.worlds, self.acting, self._finished):
            self.start(self._finished, None, observations)

    def require_running(self) -> None:
        if self.executor.on_cpu:
            super().require_running()
        elif not self._was_reset:  # To ask more, we would have to wait for the GPU.
            raise NotRunning

    def advance(self, actions: Array) -> Step:
        empty, shape = self.executor.empty, (self.worlds, self._seen_shape[0])
        rewards, terminated, truncated = empty(shape), empty(shape, bool), empty(shape, bool)
        effective, caused = empty(shape, np.int64), empty(shape, np.int64)
        seen = empty((self.worlds, *self._seen_shape), np.float32)
        results = Results(rewards, terminated, truncated, effective, caused, self.acting)
        self.play(self.executor.numbers(actions), results, seen)
        return Step(seen, rewards, terminated, truncated, {EFFECTIVE_ACTION: effective, CAUSED_CHANGE: caused})

    def make_twins(self, settings: TwinSettings) -> Twins:
        self.require_cpu("policy=, by which teammates react in twins,")
        return super().make_twins(settings)

    def text(self, world: int = 0) -> str:
        return self.scene(world).text()

    def picture(self, world: int = 0) -> Array:
        from rubi_envs.grid.viewer.picture import draw

        return draw(self.scene(world))


@lean_kernel
def _list_finished(span: Span, acting: Array, finished: Array) -> int:
    count = 0
    for world in range(span.first, span.last):
        finished[world] = SKIP if acting[world, 0] else world
        count += not acting[world, 0]
    return count
