"""Which agents belong together, and sums over them."""

from collections.abc import Iterable, Sequence

import numpy as np

from rubi_envs.core.agents import kind_of
from rubi_envs.core.errors import InputError, some
from rubi_envs.jit.decorators import Array

Teams = str | Sequence[Sequence[str]] | None


def team_labels(agents: Sequence[str], teams: Teams) -> Array:
    """Each agent's team number."""
    if isinstance(teams, str) and teams == "all":
        return np.zeros(len(agents), np.int64)
    if teams is None or (isinstance(teams, str) and teams == "kind"):
        kinds: dict[str, int] = {}
        labels = np.array([kinds.setdefault(kind_of(agent), len(kinds)) for agent in agents])
        if teams is None and len(kinds) > 1:
            raise InputError(
                f"there are several kinds of agent ({some(list(kinds))}), so say who works together: "
                "teams='all', teams='kind', or lists of names"
            )
        return labels
    if isinstance(teams, str) or not isinstance(teams, Iterable):
        raise InputError(f"teams must be 'all', 'kind' or lists of names, not {teams!r}")
    return labels_from(agents, teams, "teams")


def labels_from(agents: Sequence[str], groups: Iterable[Iterable[str]], what: str) -> Array:
    """The number of the group that each agent is in. Each must be in exactly one."""
    found: dict[str, int] = {}
    for number, group in enumerate(groups):
        if isinstance(group, str) or not isinstance(group, Iterable):
            raise InputError(f"{what} must be lists of agents' names, and {group!r} is not a list")
        for agent in group:
            if agent in found:
                raise InputError(f"{agent!r} appears twice in {what}")
            found[agent] = number
    known = set(agents)
    if missing := [agent for agent in agents if agent not in found]:
        raise InputError(f"{what} must cover every agent; missing: {some(missing)}")
    if unknown := [repr(agent) for agent in found if agent not in known]:
        raise InputError(f"there are unknown agents in {what}: {some(unknown)}")
    return np.array([found[agent] for agent in agents], np.int64)


class Scopes:
    """Agents sorted into sets by label."""

    def __init__(self, labels: Array) -> None:
        _, self.labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self._order = np.argsort(self.labels, kind="stable")
        self._starts = np.cumsum(sizes) - sizes

    def totals(self, values: Array, axis: int) -> Array:
        """Sum an axis of agents into an axis of scopes."""
        if len(self._starts) > 1:
            return np.add.reduceat(values.take(self._order, axis), self._starts, axis)
        # Numpy is slow to reduce a short last axis, and quick to multiply by it.
        return values @ np.ones((len(self.labels), 1)) if axis == values.ndim - 1 else values.sum(axis, keepdims=True)

    def members(self) -> tuple[Array, Array]:
        """For compiled code: `order` and `starts`, such that scope s is `order[starts[s] : starts[s + 1]]`."""
        return self._order, np.append(self._starts, len(self._order))

    def places(self) -> Array:
        """Each agent's place within its scope, from 0."""
        return np.argsort(self._order) - self._starts[self.labels]
