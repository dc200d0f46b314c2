"""A vectorised simulator as a batch."""

import copy
from operator import itemgetter
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rubi_envs.adapters.simulators.columns import Layout, arrays_in, mapped
from rubi_envs.adapters.simulators.simulator import Outcome, Simulator
from rubi_envs.core.batch import Batch, Options, Seeds, Step
from rubi_envs.core.errors import NotRunning, whole_number
from rubi_envs.core.infos import ACTION_MASK, CAUSED_CHANGE, Infos
from rubi_envs.core.twins import Twins, TwinSettings
from rubi_envs.jit.decorators import Array
from rubi_envs.jit.rng import seed_episodes
from rubi_envs.twins.simulator_twins import SimulatorTwins


class Simulated(Batch):
    """The worlds of `simulator`. Observations are stacked if all agents' have one shape, and are otherwise objects.

    Attributes:
        episode_seeds: By world, the seed of its latest episode.
        outcome: That of the latest step, before any wrapper has changed it.
    """

    outcome: Outcome
    render_mode = None

    def __init__(self, simulator: Simulator) -> None:
        self.possible_agents = list(simulator.action_spaces)
        self.observation_spaces, self.action_spaces = simulator.observation_spaces, simulator.action_spaces
        self.observation_layout, self.action_layout = Layout(self.observation_spaces), Layout(self.action_spaces)
        self.metadata = {"name": simulator.name, "is_parallelizable": True, "render_modes": []}
        self.reusable = simulator.reusable
        self._hold(simulator)

    @property
    def env(self) -> Any:
        """The library's own environment."""
        return self.simulator.env

    @property
    def state_space(self) -> spaces.Space:  # type: ignore[override]
        return spaces.Box(-np.inf, np.inf, (sum(map(_size, self.observation_spaces.values())),), np.float32)

    @property
    def reports_changes(self) -> bool:  # type: ignore[override]
        return CAUSED_CHANGE in self.fresh(1).reset(0)[1]

    def layers(self, world: int = 0) -> list[Any]:
        return [self, self.env]

    def fresh(self, worlds: int) -> Self:
        other = copy.copy(self)
        vars(other).pop("executor", None)
        other._hold(self.simulator.another(whole_number("worlds", worlds, 1)))
        return other

    def make_twins(self, settings: TwinSettings) -> Twins:
        return SimulatorTwins(self, settings)

    def reset_worlds(self, worlds: Array, seeds: Seeds, options: Options) -> tuple[Array, Infos]:
        # Every episode gets a seed of its own, which is what lets a twin repeat it.
        given = np.array([] if seeds is None else [seed % 2**64 for seed in seeds], np.uint64)
        state = self._seed_streams, self.episode_seeds, np.empty_like(self.episode_seeds)
        self.executor.run(seed_episodes, len(worlds), self.executor.numbers(worlds), given, *state)
        self.simulator.reset(worlds, self.episode_seeds[worlds])
        self.acting[worlds] = True
        observations, masks = self.simulator.view
        # A simulator's infos may be left over from the last episode, so a reset gives zeros in their place.
        infos = {key: np.zeros_like(values[worlds]) for key, values in self.simulator.infos().items()}
        infos |= {} if masks is None else {ACTION_MASK: masks[worlds]}
        return self.observation_layout.joined(mapped(itemgetter(worlds), observations)), infos

    def checked(self, actions: ArrayLike) -> Array:
        return self.action_layout.joined(self.action_layout.checked(actions, range(self.worlds)))

    def advance(self, actions: Array) -> Step:
        simulator, finished = self.simulator, ~self.simulator.running
        self.outcome = rewards, *ends = simulator.step(self.action_layout.split(actions))
        self.acting[:] = simulator.running[:, None]
        observations, masks = self.observation_layout.joined(simulator.view.observations), simulator.view.masks
        observations[finished] = 0
        terminated, truncated = (flags[:, None].repeat(len(self.possible_agents), 1) for flags in ends)
        infos = simulator.infos() | ({} if masks is None else {ACTION_MASK: masks.copy()})
        return Step(observations, rewards.astype(np.float64), terminated, truncated, infos)

    def finished(self) -> Array:
        return np.flatnonzero(~self.acting[:, 0])

    def state(self) -> Array:
        """Each world's observations, end to end."""
        if not hasattr(self.simulator, "view"):
            raise NotRunning
        parts = (part for column in self.simulator.view.observations for part in arrays_in(column))
        return np.concatenate([part.reshape(self.worlds, -1) for part in parts], axis=1, dtype=np.float32)

    def render(self, world: int = 0) -> None:
        """Nothing: the library's own viewers take `env`."""

    def _hold(self, simulator: Simulator) -> None:
        self.simulator, self.worlds = simulator, simulator.worlds
        self.executor = self.executor.another(self.worlds, len(self.possible_agents))
        self.acting = np.zeros((self.worlds, len(self.possible_agents)), bool)
        self.episode_seeds = np.zeros(self.worlds, np.uint64)
        self._seed_streams = np.random.SeedSequence().generate_state(self.worlds, np.uint64)


def _size(space: spaces.Space) -> int:
    return sum(int(np.prod(part.shape)) for part in arrays_in(space))
