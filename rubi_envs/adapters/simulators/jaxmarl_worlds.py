"""A JaxMARL environment as a simulator: one compiled call resets or steps all the worlds."""

import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from rubi_envs.adapters.simulators.columns import Columns, mapped, picked
from rubi_envs.adapters.simulators.jaxmarl_spaces import action_space, observation_space
from rubi_envs.adapters.simulators.simulator import Outcome, Simulator, View, mask_in
from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import Infos
from rubi_envs.jit.decorators import Array

FIRST_STEP = np.uint32(2**31)
"""Step t folds this plus t into the episode's key. Smaller numbers would give the keys that a reset splits off."""
DONE = "done"
SPARE_WORLDS = 16


class JaxMARLWorlds(Simulator):
    """The states of many worlds of one environment. The arguments are those of `FromJaxMARL`."""

    def __init__(self, env: Any, worlds: int) -> None:
        if not (hasattr(type(env), "step_env") or "step_env" in getattr(env, "__dict__", ())):
            raise InputError(
                "FromJaxMARL takes what jaxmarl.make returns, without JaxMARL's wrappers, which restart episodes "
                f"themselves: {type(env).__name__} has no step_env of its own"
            )
        self.env, self.name = env, type(env).__name__
        limit = getattr(env, "max_steps", None)
        self.time_limit = limit if isinstance(limit, int) else None
        self.action_spaces = {agent: action_space(env, agent) for agent in env.agents}
        self._rules = Rules(env, self.action_spaces)
        key, actions = (
            np.zeros(2, np.uint32),
            [np.zeros(it.shape or (), it.dtype) for it in self.action_spaces.values()],
        )
        state, seen, _ = jax.eval_shape(self._rules.reset_one, key)
        self._info_forms = jax.eval_shape(self._rules.step_one, state, key, np.uint32(0), actions)[-1]
        self.observation_spaces = {
            agent: observation_space(env, agent, it) for agent, it in zip(env.agents, seen, strict=True)
        }
        self._allocate(worlds)

    def another(self, worlds: int) -> Self:
        other = copy.copy(self)
        other._allocate(worlds)
        return other

    def infos(self) -> Infos:
        return {key: np.array(values) for key, values in self._infos.items()}

    def _allocate(self, worlds: int) -> None:
        self.running = np.zeros(worlds, bool)
        self.states: Any = None
        """JaxMARL's state of every world, with the worlds as the first axis."""
        self._keys, self._steps = np.zeros((worlds, 2), np.uint32), np.zeros(worlds, np.uint32)
        self._infos: Infos = {}
        for name in ("view", "spare"):
            vars(self).pop(name, None)

    def _reset(self, worlds: Array, seeds: Array) -> View:
        keys = self._keys.copy()
        keys[worlds] = np.stack(np.divmod(seeds, np.uint64(2**32)), axis=1)
        # Resetting all the worlds and keeping some needs one compiled function, however many there are.
        states, *view = _reset_all(self._rules, keys)
        self._take(worlds, states, keys)
        self._infos = {name: np.zeros((self.worlds, *it.shape), it.dtype) for name, it in self._info_forms.items()}
        return self._view(*view)

    def _reset_as(self, other: Self, worlds: Array, seeds: Array) -> None:
        self._take(worlds, other.states, other._keys)

    def _take(self, worlds: Array, states: Any, keys: Array) -> None:
        """Start episodes in `worlds`, from their rows of `states`. `keys` has those of every world."""
        going_on = self.running.copy()
        going_on[worlds] = False
        self.states = _choose(going_on, self.states, states) if going_on.any() else states
        self._keys, self._steps = keys, self._steps * going_on

    def _gather(self, sources: Sequence[Self], slots: Array) -> bool:
        parts = ((source.states, source._keys, source._steps) for source in sources)
        try:
            self.states, self._keys, self._steps = jax.tree.map(partial(picked, slots), *parts)
        except TypeError:  # The state holds something that numpy cannot, such as a typed key.
            return False
        return True

    def _make_spare(self) -> Self:
        return self.another(max(self.worlds // 16, SPARE_WORLDS))

    def _step(self, actions: Columns) -> tuple[View, Outcome]:
        self.states, *view, rewards, ended, self._infos = _step_all(
            self._rules, self.states, self._keys, self._steps, actions
        )
        self._steps, ended = self._steps + np.uint32(1), np.asarray(ended)
        late = self._steps >= (self.time_limit or np.inf)
        return self._view(*view), Outcome(np.asarray(rewards), ended > late, ended & late)

    def _rewinding_env(self) -> AbstractContextManager[None]:
        return nullcontext()  # Nothing is changed in place.

    def _view(self, observations: Columns, masks: Columns) -> View:
        found = [None if mask is None else np.asarray(mask) for mask in masks]
        return View(mapped(np.asarray, observations), self.masks_from(found))


class Rules:
    """One world of `env`, with the agents in the order of `action_spaces`. Its batches share compiled code."""

    def __init__(self, env: Any, action_spaces: Mapping[str, spaces.Space]) -> None:
        self._env, self._agents = env, list(action_spaces)
        self._discrete = all(isinstance(space, spaces.Discrete) for space in action_spaces.values())

    def __hash__(self) -> int:
        return id(self._env)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and other._env is self._env

    def reset_one(self, key: Any) -> tuple[Any, ...]:
        """The state, the observations and the masks after a reset with `key`."""
        observations, state = self._env.reset(key)
        # A number that JAX has only weakly typed would have the second step compiled again.
        state = jax.tree.map(lambda it: jnp.asarray(it, jnp.asarray(it).dtype), state)
        return state, *self._view(observations, state)

    def step_one(self, state: Any, key: Any, step: Any, actions: Columns) -> tuple[Any, ...]:
        """The same after the step numbered `step`; then its rewards, whether it was the last, and its infos."""
        agents = self._agents
        joint = tuple(actions) if agents == list(range(len(agents))) else dict(zip(agents, actions, strict=True))
        observations, state, rewards, dones, infos = self._env.step_env(
            jax.random.fold_in(key, FIRST_STEP + step), state, joint
        )
        paid = jnp.stack([jnp.reshape(it, ()) for it in self._by_agent(rewards, "rewards")])
        told = {name: self._stacked(it) for name, it in {**infos, DONE: dones}.items()}
        told = {name: it for name, it in told.items() if it is not None}
        return state, *self._view(observations, state), paid, jnp.asarray(dones["__all__"], bool), told

    def _view(self, observations: Any, state: Any) -> tuple[Columns, Columns]:
        seen = self._by_agent(observations, "observations")
        for name in ("get_avail_actions", "get_legal_moves") if self._discrete else ():
            try:
                masks = getattr(self._env, name, _missing)(state)
            except NotImplementedError:
                continue
            return seen, self._by_agent(masks, "available actions")
        return seen, list(map(mask_in, seen))

    def _by_agent(self, values: Any, what: str) -> Columns:
        try:
            return [values[agent] for agent in self._agents]
        except (KeyError, IndexError, TypeError):
            raise InputError(f"{type(self._env).__name__} does not give its {what} by agent") from None

    def _stacked(self, info: Any) -> Any:
        """One `info` with a first axis of agents, or None if it has no such form."""
        count = len(self._agents)
        if isinstance(info, Mapping):
            parts: list[Any] = [info.get(agent) for agent in self._agents]
            alike = all(isinstance(it, jax.Array) and it.shape == parts[0].shape for it in parts)
            return jnp.stack(parts) if alike else None
        if not isinstance(info, jax.Array):
            return None
        return info if info.shape[:1] == (count,) else jnp.broadcast_to(info, (count, *info.shape))


def _missing(state: Any) -> Any:
    raise NotImplementedError


compiled: Callable[[Any], Any] = partial(jax.jit, static_argnums=0)


@compiled
def _reset_all(rules: Rules, keys: Array) -> Any:
    return jax.vmap(rules.reset_one)(keys)


@compiled
def _step_all(rules: Rules, *by_world: Any) -> Any:
    return jax.vmap(rules.step_one)(*by_world)


@jax.jit
@jax.vmap
def _choose(flag: Any, chosen: Any, other: Any) -> Any:
    return jax.tree.map(partial(jnp.where, flag), chosen, other)
