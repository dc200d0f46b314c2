"""What an absent agent does."""

from collections.abc import Mapping
from typing import Any

from rubi_envs.adapters.lifted import valid_action
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_wrappers.teams import kind_of


def default_actions(base: Batch, given: Any) -> dict[str, Any]:
    """By agent. `given` is one action for all, or a dict by agent or by kind."""
    agents = base.possible_agents
    if base.default_action is not None:
        if given is not None and not (isinstance(given, int) and given == base.default_action):
            raise InputError(f"this environment's default_action is {base.default_action}, and cannot be {given!r}")
        return dict.fromkeys(agents, base.default_action)
    if given is None:
        raise InputError(
            "default_action is missing: pass the action that means doing nothing in this environment, "
            "which an absent agent plays"
        )
    by_name = isinstance(given, Mapping) and any(agent in given or kind_of(agent) in given for agent in agents)
    defaults = {}
    for agent in agents:
        action = given.get(agent, given.get(kind_of(agent))) if by_name else given
        if action is None:
            raise InputError(f"default_action is missing for {agent}")
        defaults[agent] = valid_action(base.action_spaces[agent], action, f"given as default_action for {agent}")
    return defaults
