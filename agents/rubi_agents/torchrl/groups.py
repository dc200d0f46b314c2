"""Groups: agents with the same spaces, whose values TorchRL stacks under one key."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium import spaces
from rubi_wrappers import Partition
from rubi_wrappers.teams import labels_from
from torchrl.envs.utils import MarlGroupMapType

from rubi_envs import Batch, InputError
from rubi_envs.core.agents import kind_of
from rubi_envs.core.infos import ACTION_MASK
from rubi_envs.jit.decorators import Array

GroupMap: TypeAlias = Mapping[str, Iterable[Any]] | Partition | Iterable[Iterable[Any]] | MarlGroupMapType | None
ROOT_KEYS = frozenset({"state", "done", "terminated", "truncated", "next"})


class Group(NamedTuple):
    """Some agents of a batch.

    Attributes:
        name: Their key.
        agents: Their names.
        columns: Their places among the batch's agents: a slice if it can be, since that copies nothing.
        observation_space: What each of them sees, without any action mask.
        action_space: What each of them does.
    """

    name: str
    agents: list[Any]
    columns: slice | Array
    observation_space: spaces.Space
    action_space: spaces.Space


def make_groups(batch: Batch, group_map: GroupMap) -> list[Group]:
    """The checked groups of `batch`, for the `group_map` that `TorchRLEnv` was given."""
    named: Mapping[str, Any]
    if group_map is None:
        named = _by_kind(batch)
    elif isinstance(group_map, MarlGroupMapType):
        named = group_map.get_group_map(batch.possible_agents)
    else:
        named = group_map if isinstance(group_map, Mapping) else Partition(group_map).group_map
    labels_from(batch.possible_agents, named.values(), "group_map")
    numbers = {agent: number for number, agent in enumerate(batch.possible_agents)}
    return [_group(batch, name, list(agents), numbers) for name, agents in named.items()]


def _by_kind(batch: Batch) -> dict[str, list[Any]]:
    """One group for each kind. Those whose spaces differ from the first of their kind get further groups."""
    kinds: dict[str, list[list[Any]]] = {}
    for agent in batch.possible_agents:
        groups = kinds.setdefault(kind_of(agent) or "agent", [])
        if (group := next((it for it in groups if _alike(batch, it[0], agent)), None)) is None:
            groups.append(group := [])
        group.append(agent)
    return {kind if len(groups) == 1 else str(it[0]): it for kind, groups in kinds.items() for it in groups}


def _alike(batch: Batch, agent: Any, other: Any) -> bool:
    return all(
        it[agent] is it[other] or it[agent] == it[other] for it in (batch.observation_spaces, batch.action_spaces)
    )


def _group(batch: Batch, name: str, agents: list[Any], numbers: dict[Any, int]) -> Group:
    if not isinstance(name, str) or name in ROOT_KEYS:
        raise InputError(f"a group cannot be called {name!r}: pass a group_map with another name")
    if not agents:
        raise InputError(f"the group {name} has no agents")
    first = agents[0]
    for agent in agents:
        if not _alike(batch, first, agent):
            raise InputError(f"the agents of a group need the same spaces, and in {name}, {first} and {agent} differ")
    places = [numbers[agent] for agent in agents]
    start, stop = places[0], places[0] + len(places)
    columns = slice(start, stop) if places == list(range(start, stop)) else np.array(places)
    seen = batch.observation_space(first)
    if isinstance(seen, spaces.Dict):
        seen = spaces.Dict([(key, part) for key, part in seen.items() if key != ACTION_MASK])
    return Group(name, agents, columns, seen, batch.action_space(first))
