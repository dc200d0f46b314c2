"""The baseline: everyone gets G."""

from typing import Any

from rubi_envs.core.batch import Step
from rubi_envs.core.infos import UNSHAPED
from rubi_envs.jit.decorators import Array, at, lean_kernel
from rubi_envs.jit.executor import Span
from rubi_wrappers.teams import Scopes, Teams, team_labels
from rubi_wrappers.wrapper import ByAgent, Wrapper, info_row


class TeamReward(Wrapper):
    """Pays each agent the sum of its team's own rewards.

    Args:
        env: A batch or a PettingZoo environment.
        teams: Who works together: "all", "kind", or lists of names. Needed if there are several kinds of agent.
    """

    takes_tensors = True

    def __init__(self, env: Any, *, teams: Teams = None) -> None:
        super().__init__(env)
        self._members = self.executor.put(Scopes(team_labels(self.possible_agents, teams)).members())

    def shaped(self, actions: Array, acted: Array, step: Step) -> Array:
        return self._totals(step.infos[UNSHAPED])

    def shaped_by_agent(self, actions: bytes, rewards: ByAgent, infos: ByAgent, paid: bool) -> Array | None:
        return self._totals(info_row(infos, UNSHAPED)) if paid else None

    def _totals(self, own: Array) -> Array:
        executor, parts = self.executor, (self.worlds, own.shape[1], -1)
        totals = executor.empty(own.shape)
        executor.run(_add_up, self.worlds, executor.floats(own).reshape(parts), *self._members, totals.reshape(parts))
        return totals


@lean_kernel
def _add_up(span: Span, own: Array, order: Array, starts: Array, totals: Array) -> None:
    """`own` and `totals` are worlds × agents × the parts of a reward."""
    for part in range(own.shape[2]):
        for world in range(span.first, span.last):
            for team in range(len(starts) - 1):
                total = 0.0
                for member in range(starts[team], starts[team + 1]):
                    total += own[at(world, 0), at(order[at(member, 0)], 0), part]
                for member in range(starts[team], starts[team + 1]):
                    totals[at(world, 0), at(order[at(member, 0)], 0), part] = total
