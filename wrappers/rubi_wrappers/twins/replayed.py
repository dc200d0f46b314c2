"""Twins of someone else's environment: new instances, given the same seed and the same actions."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from rubi_envs.adapters.instances import discard, unseen
from rubi_envs.adapters.lifted import Lifted, Turn, own_copy
from rubi_envs.core.batch import Step
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import GlobalGenerators, undisturbed
from rubi_wrappers.hooks import has_hook
from rubi_wrappers.twins.interface import EFFECTIVE_ACTION, Twins


class Irreproducible(InputError):
    """The control twin did not do what the real environment did, so no twin can be trusted."""


class Twin:
    """An instance, who is absent from it, and the global generators as it left them."""

    def __init__(self, env: ParallelEnv, absent: list[str]) -> None:
        self.env, self.absent = env, absent
        self.generators: GlobalGenerators | None = None

    def actions(self, real: Mapping[str, Any], alive: list[str], defaults: Mapping[str, Any]) -> dict[str, Any]:
        """`alive` are those who were in the real world. If it let one of them give no action, so does the twin."""
        here = self.env.agents
        if here == alive and len(real) == len(alive):
            actions = dict(real)
        else:
            there = set(alive)
            actions = {it: real[it] if it in there else defaults[it] for it in here if it in real or it not in there}
        for agent in self.absent:
            if agent in here:
                actions[agent] = defaults[agent]
        return own_copy(actions)


class ReplayedTwins(Twins):
    """Each episode has new instances, since a used one may keep something through a reset. The control comes last."""

    def __init__(self, base: Lifted, twin_of: Array, defaults: dict[str, Any]) -> None:
        self.base, self._defaults = base, defaults
        self.count = int(twin_of.max()) + 2
        self._absent: list[list[str]] = [[] for _ in range(self.count)]
        for agent, twin in zip(base.possible_agents, twin_of.tolist(), strict=True):
            self._absent[twin].append(agent)
        self.twins: list[list[Twin]] = [[] for _ in range(base.worlds)]
        self._used = [False] * base.worlds
        self._alive: list[list[str]] = [[] for _ in range(base.worlds)]
        self._left_at: list[GlobalGenerators | None] = [None] * base.worlds
        self._draws_globally = False

    def begin(self, worlds: Array) -> None:
        factory = self.base.keep_factory()
        for world in worlds.tolist():
            with undisturbed():
                self._used[world] = bool(self.twins[world])
                for twin in self.twins[world]:
                    discard(twin.env)
                self.twins[world] = [Twin(unseen(factory()), absent) for absent in self._absent]
            if len({id(twin.env) for twin in self.twins[world]} | {id(self.base.envs[world])}) <= self.count:
                raise InputError("the factory must make a new environment each time, and it returned the same one")
            self._left_at[world] = None
            self._repeat(world, self._reset)

    def follow(self, actions: Array, step: Step) -> Array:
        rewards = np.zeros((len(actions), self.count - 1, *step.rewards.shape[1:]))
        for world, turn in enumerate(self.base.turns):
            (played,), infos = turn.arguments, turn.result[-1]
            real = {agent: infos.get(agent, {}).get(EFFECTIVE_ACTION, action) for agent, action in played.items()}
            results = self._repeat(world, lambda twin, _: self._step(twin, real, self._alive[world]))  # noqa: B023
            for number, result in enumerate(results[:-1]):
                if result and result[1]:
                    rewards[world, number] = self.base.by_number(result[1], np.float64)
        return rewards

    def close(self) -> None:
        for twin in (twin for twins in self.twins for twin in twins):
            discard(twin.env)

    def _reset(self, twin: Twin, turn: Turn) -> tuple[Any, ...]:
        seed, options = turn.arguments
        result = twin.env.reset(seed=seed, options=own_copy(options))
        if twin.absent and has_hook(twin.env, "remove_agents"):
            twin.env.remove_agents(list(twin.absent))
        return result

    def _step(self, twin: Twin, real: Mapping[str, Any], alive: list[str]) -> tuple[Any, ...]:
        if not twin.env.agents:
            return ()
        self.steps += 1
        return twin.env.step(twin.actions(real, alive, self._defaults))

    def _repeat(self, world: int, call: Callable[[Twin, Turn], tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        """Make the real world's latest call in each twin, with its own global generators, and check the control."""
        turn = self.base.turns[world]
        assert turn.before is not None
        self._draws_globally |= turn.before != turn.after
        # If the user has drawn since the last step, the real world's stream has jumped, and the twins' must follow.
        jumped = turn.before != self._left_at[world]
        results = []
        with undisturbed():
            for twin in self.twins[world]:
                if self._draws_globally:
                    (turn.before if jumped else twin.generators or turn.before).restore()
                results.append(call(twin, turn))
                if self._draws_globally:
                    twin.generators = GlobalGenerators.now()
        self._left_at[world], self._alive[world] = turn.after, list(self.base.envs[world].agents)
        self._check_control(world, turn.result, results[-1])
        return results

    def _check_control(self, world: int, real: tuple[Any, ...], control: tuple[Any, ...]) -> None:
        parts = ("observations", "rewards", "terminations", "truncations")[: len(real) - 1]
        for place, part in enumerate(parts):
            if not control or not (real[place] == control[place] if place > 1 else same(real[place], control[place])):
                self.base.acting[world] = False
                cause = (
                    "Its seed does not determine it once it has been used: "
                    "pass new_instances=True, for a new one in each episode"
                    if self._used[world] and not self.base.new_instances
                    else "Its seed does not determine it, or its copies differ from it: draw all randomness "
                    "from the seed given to reset(), wrap it before its first reset, or pass factory="
                )
                raise Irreproducible(
                    f"the control twin, with the same seed and actions, did not reproduce the real {part}. {cause}"
                )


def same(first: Any, second: Any) -> bool:
    """Whether two results are equal to the bit, NaNs included."""
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray) and first.dtype.kind != "O":
        return first.tobytes() == second.tobytes()
    if isinstance(first, float | int) and isinstance(second, float | int):
        return first == second or (first != first and second != second)
    if isinstance(first, dict | Mapping):
        return (
            isinstance(second, dict | Mapping)
            and first.keys() == second.keys()
            and all(map(same, first.values(), map(second.get, first)))
        )
    if isinstance(first, tuple | list):
        return isinstance(second, tuple | list) and len(first) == len(second) and all(map(same, first, second))
    return bool(np.all(first == second)) or bool(np.all(first != first) and np.all(second != second))
