"""The part of a VecEnv that reaches from a slot to its world: attributes, methods, seeds, options and pictures."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from rubi_envs import Batch, InputError
from rubi_envs.core.batch import Options
from rubi_envs.core.values import same
from rubi_envs.jit.decorators import Array

Indices = int | Iterable[int] | None


class Slots(VecEnv):
    """Slot `world * agents + agent` of a `batch`. What DummyVecEnv does to one environment, this does to a world.

    The worlds of a task, and those under one wrapper, share its attributes.
    """

    def __init__(self, batch: Batch) -> None:
        self.batch, self._agents = batch, len(batch.possible_agents)
        first = batch.possible_agents[0]
        for by_agent in (batch.observation_spaces, batch.action_spaces):
            for agent, space in by_agent.items():
                if space is not by_agent[first] and space != by_agent[first]:
                    raise InputError(
                        f"a shared policy needs the same spaces, but {first} has {by_agent[first]} and {agent} {space}"
                    )
        super().__init__(batch.acting.size, batch.observation_space(first), batch.action_space(first))
        self.metadata = dict(batch.metadata)
        self._next_seeds: Sequence[int | None] = [None] * batch.worlds
        self._next_options: list[Options] = [None] * batch.worlds

    @abstractmethod
    def action_masks(self) -> Array:
        """Slots × actions: which are legal in the next step."""

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Give world k the seed `seed + k` at the next reset, and return each slot's seed."""
        self._next_seeds = self.batch.seeds_from(super().seed(seed)[0]) or []
        return [it for it in self._next_seeds for _ in range(self._agents)]

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """Set `options` for the next reset: one dict for all, or a list with one for each world or for each slot."""
        worlds = self.batch.worlds
        given = copy.deepcopy([options] * worlds if options is None or isinstance(options, dict) else list(options))
        if len(given) not in (worlds, self.num_envs):
            raise InputError(f"there are {len(given)} options for {worlds} worlds and {self.num_envs} slots")
        each = len(given) // worlds
        by_world = [[it for it in given[world * each : (world + 1) * each] if it] for world in range(worlds)]
        for world, (first, *others) in ((world, it) for world, it in enumerate(by_world) if it):
            if not all(same(first, it) for it in others):
                raise InputError(f"the slots of world {world} are reset together, so their options cannot differ")
        self._next_options = [it[0] if it else None for it in by_world]

    def take_seeds_and_options(self) -> tuple[Sequence[int | None], list[Options]]:
        """Those that were set for each world. They are used only once."""
        taken = self._next_seeds, self._next_options
        self._next_seeds, self._next_options = [None] * self.batch.worlds, [None] * self.batch.worlds
        return taken

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        """The attribute `attr_name` of the world of each slot in `indices`."""
        worlds = self._worlds(indices)
        if attr_name in ("observation_space", "action_space", "action_masks"):
            return [getattr(self, attr_name)] * len(worlds)
        owners = {world: self.batch.owner_of(attr_name, world) for world in set(worlds)}
        default = [None] if attr_name == "render_mode" else []  # A PettingZoo environment need not have one.
        values = {world: getattr(owner, attr_name, *default) for world, owner in owners.items()}
        return [values[world] for world in worlds]

    def set_attr(self, attr_name: str, value: Any, indices: Indices = None) -> None:
        """Set the attribute `attr_name` to `value` in the world of each slot in `indices`."""
        owners = [self.batch.owner_of(attr_name, world) for world in range(self.batch.worlds)]
        worlds = set(self._worlds(indices))
        chosen = {id(owners[world]): owners[world] for world in sorted(worlds)}
        for world, owner in enumerate(owners):
            if world not in worlds and id(owner) in chosen:
                raise InputError(
                    f"all the worlds of this {type(owner).__name__} share {attr_name}: set it for all slots"
                )
        for owner in chosen.values():
            setattr(owner, attr_name, value)

    def env_method(
        self, method_name: str, *method_args: Any, indices: Indices = None, **method_kwargs: Any
    ) -> list[Any]:
        """Call a method once in each world that has a slot in `indices`, and return its result for each slot.

        A method that the worlds share, such as a task's, is called once in all.
        """
        worlds = self._worlds(indices)
        if method_name in ("reset", "step"):
            raise InputError(f"a world's slots {method_name} together: call the {method_name}() of the VecEnv itself")
        if method_name == "action_masks":
            return list(self.action_masks()[self._slots(indices)])
        if method_name == "state":
            return list(self.batch.state()[worlds])
        if method_name == "render":
            frames = {world: self.batch.render(world) for world in dict.fromkeys(worlds)}
            return [frames[world] for world in worlds]
        owners = {world: self.batch.owner_of(method_name, world) for world in dict.fromkeys(worlds)}
        distinct = {id(owner): owner for owner in owners.values()}
        results = {key: getattr(it, method_name)(*method_args, **method_kwargs) for key, it in distinct.items()}
        return [results[id(owners[world])] for world in worlds]

    def env_is_wrapped(self, wrapper_class: type, indices: Indices = None) -> list[bool]:
        """For each slot in `indices`, whether its world is in a `wrapper_class`, ours or PettingZoo's."""
        worlds = self._worlds(indices)
        found = {it: any(isinstance(layer, wrapper_class) for layer in self.batch.layers(it)) for it in set(worlds)}
        return [found[world] for world in worlds]

    def get_images(self) -> Sequence[Any]:
        """A picture of each world, which `render` tiles."""
        if self.render_mode != "rgb_array":
            raise InputError(f'pictures need render_mode="rgb_array", and it is {self.render_mode!r}')
        return [self.batch.render(world) for world in range(self.batch.worlds)]

    def close(self) -> None:
        self.batch.close()

    def _slots(self, indices: Indices) -> Array:
        slots = np.arange(self.num_envs)
        return slots if indices is None else slots[list(indices) if isinstance(indices, Iterable) else [indices]]

    def _worlds(self, indices: Indices) -> list[int]:
        return (self._slots(indices) // self._agents).tolist()
