"""Agents' kinds, and the actions that they may take or take by default."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError, some


def kind_of(agent: object) -> str:
    """An agent's name without its number."""
    if isinstance(agent, tuple):
        return "_".join(filter(None, map(kind_of, agent)))
    return str(agent).rstrip("0123456789").rstrip("_- ")


def names_to_json(names: Any) -> Any:
    """An agent's name, or nested lists of them, as JSON holds it. A tuple becomes a list."""
    if isinstance(names, tuple | list):
        return [names_to_json(name) for name in names]
    name = names.item() if isinstance(names, np.generic) else names
    if not isinstance(name, str | int | float):
        raise InputError(f"the name {names!r} cannot be saved: names must be text, numbers or tuples of those")
    return name


def names_from_json(name: Any) -> Any:
    """One agent's `name` as `names_to_json` left it, equal again to the name that was saved."""
    if isinstance(name, list):
        return tuple(map(names_from_json, name))
    if not isinstance(name, str | int | float):
        raise InputError(f"{name!r} is not the name of an agent")
    return name


def require_agents(actions: object, agents: Mapping[str, object]) -> None:
    """Refuse `actions` unless it is a dict with exactly the keys of `agents`."""
    if not isinstance(actions, Mapping):
        raise InputError(f"actions must be a dict from agent to action, not {type(actions).__name__}")
    if unknown := [repr(agent) for agent in actions if agent not in agents]:
        raise InputError(f"there is an action for an unknown agent: {some(unknown)}")
    if missing := [agent for agent in agents if agent not in actions]:
        raise InputError(f"the action is missing for {some(missing)}")


def valid_action(space: spaces.Space, action: Any, whose: str) -> Any:
    """`action` in the form of `space`, which must contain it. `whose` says in the error where it came from."""
    try:
        if isinstance(space, spaces.Box):
            action = np.array(np.broadcast_to(action, space.shape), space.dtype)
        if action in space:
            return action
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"the action {action!r} {whose} is out of range: the space is {space}")


def default_actions(batch: Batch, given: Any) -> dict[str, Any]:
    """What each agent of `batch` does when it is absent.

    Args:
        batch: The environment, which may have a default action of its own.
        given: The user's `default_action`: one action for all, a dict by agent or by kind, or None.
    """
    agents, own = batch.possible_agents, batch.default_action
    if given is None and own is None:
        raise InputError(
            "default_action is missing: pass the action that means doing nothing in this environment, "
            "which an absent agent plays"
        )
    if given is None and isinstance(own, int):  # The usual case, and quick for a whole day of aircraft.
        return dict.fromkeys(agents, own)
    defaults = _by_agent(batch, own if given is None else given)
    if given is not None and own is not None:
        pairs = zip(defaults.values(), default_actions(batch, None).values(), strict=True)
        if not all(np.array_equal(*pair) for pair in pairs):
            raise InputError(f"this environment's default_action is {own}, and cannot be {given!r}")
    return defaults


def _by_agent(batch: Batch, given: Any) -> dict[str, Any]:
    agents = batch.possible_agents
    by_name = isinstance(given, Mapping) and any(agent in given or kind_of(agent) in given for agent in agents)
    defaults = {}
    for agent in agents:
        action = given.get(agent, given.get(kind_of(agent))) if by_name else given
        if action is None:
            raise InputError(f"default_action is missing for {agent}")
        defaults[agent] = valid_action(batch.action_spaces[agent], action, f"given as default_action for {agent}")
    return defaults
