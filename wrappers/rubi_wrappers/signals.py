"""Finding the agents that can signal: those with two actions that differ only in what their teammates see."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.adapters.instances import discard
from rubi_envs.adapters.parallel import THE_WORLD
from rubi_envs.core.agents import kind_of
from rubi_envs.core.batch import Batch
from rubi_envs.core.infos import ACTION_MASK
from rubi_envs.core.masks import RandomActions, made_legal
from rubi_envs.core.values import own_copy, same
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import undisturbed

SEEDS, STEPS = 3, 10
MOST_ACTIONS, MOST_OF_A_KIND = 64, 4


def signallers(env: Batch, defaults: dict[str, Any], teams: Array) -> list[str]:
    """The agents that can signal, among the first few of each kind.

    Args:
        env: The environment, which stays as it is.
        defaults: Each agent's default action.
        teams: Each agent's team number.
    """
    tried: dict[str, list[str]] = {}
    for agent in env.possible_agents:
        tried.setdefault(kind_of(agent), []).append(agent)
    agents = [agent for kind in tried.values() for agent in kind[:MOST_OF_A_KIND]]
    return [agent for agent in agents if _can_signal(env, agent, defaults[agent], teams)]


def _can_signal(env: Batch, agent: str, default: Any, teams: Array) -> bool:
    actions = list(_variations(env.action_spaces[agent], default))[:MOST_ACTIONS]
    pairs = list(combinations(range(len(actions)), 2))
    for seed in range(SEEDS):
        runs = {it: _run(env, agent, actions[it], teams, seed) for it in sorted({it for pair in pairs for it in pair})}
        pairs = [(a, b) for a, b in pairs if same(runs[a][0], runs[b][0]) and not same(runs[a][1], runs[b][1])]
    return bool(pairs)


def _variations(space: spaces.Space, default: Any) -> Iterator[Any]:
    """Every action of a Discrete space. Of another, the default, and that with one part changed at a time."""
    if isinstance(space, spaces.Discrete):
        yield from range(int(space.start), int(space.start + space.n))
    elif isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
        yield default
        for part in np.ndindex(np.shape(default)):
            for change in (1, 2, -1):
                action = np.array(default, space.dtype)
                action[part] += change
                if action in space:
                    yield action
    elif isinstance(space, spaces.Dict | spaces.Tuple):
        parts: Any = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, subspace in parts:
            for value in _variations(subspace, default[key]):
                yield {**default, key: value} if isinstance(key, str) else (*default[:key], value, *default[key + 1 :])


def _run(env: Batch, agent: str, action: Any, teams: Array, seed: int) -> tuple[list[Any], list[Any]]:
    """With `agent` repeating `action`: the rewards and what it and other teams see; and what its teammates see."""
    number, choose = env.possible_agents.index(agent), RandomActions(env.action_spaces, seed)
    is_teammate = (teams == teams[number]) & (np.arange(len(teams)) != number)
    felt: list[Any] = []
    seen: list[Any] = []
    with undisturbed(seed):
        world = env.fresh(1)
        _, infos = world.reset_worlds(THE_WORLD, [seed], None)
        while world.acting.any() and len(seen) < STEPS:
            masks = infos[ACTION_MASK][0] if ACTION_MASK in infos else None
            joint = list(choose(masks))
            joint[number] = made_legal(env.action_spaces[agent], None if masks is None else masks[number], action)
            observations, rewards, _, _, infos = world.advance(world.checked([joint]))
            felt.append((rewards, own_copy(list(observations[0, ~is_teammate]))))
            seen.append(own_copy(list(observations[0, is_teammate])))
        discard(world)
    return felt, seen
