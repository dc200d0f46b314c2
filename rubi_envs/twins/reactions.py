"""Asking the user's policy what teammates would do in a twin."""

import copy
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import ACTION_MASK
from rubi_envs.core.masks import mask_size
from rubi_envs.core.policy import BatchPolicy, ReactivePolicy, forget_absent, has_memory, takes_infos
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import GlobalGenerators, another_thread_draws
from rubi_envs.twins.generators import generators_in, get_state, set_state


class Reactions:
    """Calls a policy for twins, with the random draws of its last real call, and leaves its generators as they were.

    A policy with memory must not be disturbed either, so each twin gets a copy of it, and feeds that in every step.

    Args:
        policy: As in `rubi_envs.core.policy`.
        action_spaces: By agent.
    """

    def __init__(self, policy: Any, action_spaces: Mapping[str, Any]) -> None:
        self._policy, self._action_spaces = policy, action_spaces
        self._reactive = isinstance(policy, ReactivePolicy)
        self.remembers = has_memory(policy)
        self._batched = not self.remembers and isinstance(policy, BatchPolicy) and not callable(policy)
        self._takes_infos = callable(policy) and takes_infos(policy)
        self._copies: dict[Hashable, Any] = {}
        self._generators: list[Any] = []
        self._searches_left = 2  # Once more after its first call, in which it may have made its generators.
        self._before_real_call: tuple[GlobalGenerators, list[Any]] | None = None

    def begin(self, twins: Iterable[Hashable]) -> None:
        """Note that an episode starts in these `twins`."""
        for twin in twins if self.remembers else ():
            self._copies[twin] = self._copied(self._policy)
            self._copies[twin].reset()

    def branch(self, twin: Hashable, new: Hashable) -> None:
        """Let the twin `new` go on from what the policy remembers in `twin`."""
        if self.remembers:
            self._copies[new] = self._copied(self._copies[twin])

    def mark(self) -> None:
        """Note where the generators stand as control goes back to the user, who will call the policy next."""
        if self._reactive:
            return
        if self._searches_left:
            self._generators = generators_in(self._policy, in_functions=True)
            self._searches_left -= 1
        self._before_real_call = self._snapshot()

    def choose(
        self,
        twins: Sequence[Hashable],
        worlds: Array,
        observations: Array,
        acting: Array,
        masks: Array | None,
        same_draws: bool,
    ) -> Any:
        """The policy's actions, as twins × agents.

        Args:
            twins: The twins, as `begin` knows them.
            worlds: The number of each one's real world.
            observations: Twins × agents.
            acting: Twins × agents: who is in each.
            masks: Twins × agents × flags, if there are any.
            same_draws: Whether this is the step that the real worlds have just taken.
        """
        if self._reactive and self.remembers:
            chosen = []
            for row, twin in enumerate(twins):
                own = None if masks is None else masks[[row]]
                chosen.append(self._copies[twin].react(worlds[[row]], observations[[row]], own, same_draws)[0])
                forget_absent(self._copies[twin], acting[[row]])
            return chosen
        if self._reactive:
            return self._policy.react(worlds, observations, masks, same_draws)
        now = self._snapshot() if same_draws else None
        try:
            if self._batched:
                return self._policy.act_batch(observations, masks)
            rows = []
            for row, twin in enumerate(twins):
                if same_draws and self._before_real_call:
                    self._restore(self._before_real_call)
                policy = self._copies[twin] if self.remembers else self._policy
                rows.append(self._ask(policy, observations[row], acting[row], None if masks is None else masks[row]))
            return rows
        finally:
            if now:
                self._restore(now)

    @contextmanager
    def playing_on(self) -> Iterator[None]:
        """Give back afterwards the draws that twins take while they play on alone."""
        before = self._snapshot()
        try:
            yield
        finally:
            self._restore(before)

    def _ask(self, policy: Any, observations: Array, acting: Array, masks: Array | None) -> list[Any]:
        agents = list(self._action_spaces)
        present = {agents[number]: number for number in np.flatnonzero(acting).tolist()}
        seen = {agent: observations[number] for agent, number in present.items()}
        if self._takes_infos:
            infos = {
                agent: {} if masks is None else {ACTION_MASK: masks[number, : mask_size(self._action_spaces[agent])]}
                for agent, number in present.items()
            }
            actions = policy(seen, infos=infos)
        else:
            actions = policy(seen)
        if not isinstance(actions, Mapping) or not all(agent in actions for agent in present):
            raise InputError("the policy must return a dict with an action for each agent that it is shown")
        return [actions[agent] if agent in present else None for agent in agents]

    def _snapshot(self) -> tuple[GlobalGenerators, list[Any]]:
        return GlobalGenerators.now(), [get_state(generator) for generator in self._generators]

    def _restore(self, snapshot: tuple[GlobalGenerators, list[Any]]) -> None:
        now = GlobalGenerators.now()
        if snapshot[0] != now and not another_thread_draws():
            snapshot[0].restore(now)
        for generator, state in zip(self._generators, snapshot[1], strict=False):
            set_state(generator, state)

    @staticmethod
    def _copied(policy: Any) -> Any:
        try:
            copied = copy.deepcopy(policy)
        except Exception as error:
            raise InputError(f"each twin needs a copy of a policy with memory, and copying failed: {error}") from error
        if copied is policy:
            raise InputError("each twin needs a copy of a policy with memory, so it must be an object, not a function")
        return copied
