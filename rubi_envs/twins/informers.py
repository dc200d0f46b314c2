"""Noticing an agent that matters, but that replay always pays 0.

Teammates see the absence of an informer, and no replayed reward feels it. A leaver's is felt only after it has gone.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rubi_envs.core.errors import InputError, some
from rubi_envs.jit.decorators import Array

PATIENCE = 20
"""Replay is refused once such an agent has mattered, unpaid, in this many episodes in which the rewards varied."""


class NeedsPolicy(InputError):
    """Replay would pay an agent 0 for ever."""


class Informers:
    """Watches each agent until some reward feels its absence while it is there to be paid.

    Args:
        agents: Their names.
        worlds: How many real worlds there are.
        twin_of: For each agent, the number of its twin.
        scopes: For each agent, a label. Only those with the same label count as seeing or feeling it.
    """

    def __init__(self, agents: Sequence[str], worlds: int, twin_of: Array, scopes: Array) -> None:
        self._agents, self._twin_of = agents, twin_of
        _, self._scopes, sizes = np.unique(scopes, return_inverse=True, return_counts=True)
        self._scope_sizes = sizes[self._scopes]
        self.unfelt = np.flatnonzero(self._scope_sizes > 1)
        """The numbers of the agents that are still watched."""
        self.seen_by: dict[int, set[int]] = {}
        """For an agent's number, the teammates that were noticed to see its absence."""
        self.felt_late = np.zeros(len(agents), bool)
        """Whose absence was felt after they had left."""
        self.thorough = False
        """Whether to look for every teammate that sees an agent. Otherwise one in each episode is enough."""
        self._episodes = np.zeros(len(agents), np.int64)
        self._mattered = np.zeros((worlds, len(agents)), bool)
        self._moves = np.zeros(len(agents), bool)
        self._varied = np.zeros(worlds, bool)
        self._first_rewards: Array | None = None
        self._to_compare: dict[int, set[int]] = {}

    def twins_to_compare(self, world: int) -> set[int]:
        """The twins of `world` for which `note_observations` could still learn something in this episode."""
        if world not in self._to_compare:
            agents = self.unfelt if self.thorough else self.unfelt[~self._mattered[world, self.unfelt]]
            self._to_compare[world] = set(self._twin_of[agents].tolist())
        return self._to_compare[world]

    def note_observations(self, world: int, twin: int, differing: Array) -> None:
        """Note that in this `twin` of `world` the agents numbered in `differing` see something else."""
        for agent in self.unfelt[self._twin_of[self.unfelt] == twin].tolist():
            seers = {it for it in differing.tolist() if self._scopes[it] == self._scopes[agent]}
            self._moves[agent] |= agent in seers
            if seers := seers - {agent}:
                self._mattered[world, agent] = True
                self.seen_by.setdefault(agent, set()).update(seers)
                self._to_compare.pop(world, None)

    def note_all_worlds(self, differing_in: Callable[[int], Array]) -> None:
        """The same for all worlds and twins. `differing_in(twin)` flags those agents, as worlds × agents."""
        for agent in self.unfelt.tolist():
            seers = differing_in(self._twin_of[agent]) & (self._scopes == self._scopes[agent])
            self._moves[agent] |= seers[:, agent].any()
            seers[:, agent] = False
            if seers.any():
                self._mattered[:, agent] |= seers.any(axis=1)
                self.seen_by.setdefault(agent, set()).update(np.flatnonzero(seers.any(axis=0)).tolist())

    def note_rewards(self, rewards: Array, in_twins: Array, present: Array) -> None:
        """Note a step's rewards.

        Args:
            rewards: The real ones, as worlds × agents.
            in_twins: Worlds × twins × agents.
            present: Worlds × agents: who was there to be paid.
        """
        if self._first_rewards is None:
            self._first_rewards = rewards[0].copy()
        if np.count_nonzero(varying := rewards != self._first_rewards):
            self._varied |= varying.reshape(len(rewards), -1).any(axis=1)
        if not np.count_nonzero(changed := in_twins != rewards[:, None]):
            return
        changed = changed.reshape(*changed.shape[:3], -1).any(axis=3)[:, self._twin_of[self.unfelt]]
        felt = (changed & (self._scopes[self.unfelt, None] == self._scopes)).any(axis=2)
        paid = (felt & present[:, self.unfelt]).any(axis=0)
        self.felt_late[self.unfelt] |= felt.any(axis=0) & ~paid
        self._mattered[:, self.unfelt] |= felt
        if paid.any():
            self.unfelt = self.unfelt[~paid]
            self._to_compare.clear()

    def end_episodes(self, worlds: Array) -> None:
        """Count the episodes of the numbered `worlds`, and raise NeedsPolicy once patience has run out."""
        if not len(self.unfelt):
            return
        self._episodes += (self._mattered[worlds] & self._varied[worlds, None]).sum(axis=0)
        self._mattered[worlds] = self._varied[worlds] = False
        self._to_compare.clear()
        # An agent that also changes what it sees itself may just be unlucky: where rewards are rare, each is the work
        # of about one agent of the team.
        patience = PATIENCE * np.where(self._moves, self._scope_sizes, 1)
        found = self.unfelt[(self._episodes >= patience)[self.unfelt]]
        if not len(found):
            return
        late = found[self.felt_late[found]]
        names = some([self._agents[agent] for agent in (late if len(late) else found)])
        cause = (
            f"rewards feel the absence of {names} only after it has left"
            if len(late)
            else f"teammates see the absence of {names}, but no reward feels it"
        )
        raise NeedsPolicy(
            f"episode after episode, {cause}, so replaying the teammates' actions always pays it 0: "
            'pass policy=, so that they react, or policy="replay" to keep the direct effect alone'
        )
