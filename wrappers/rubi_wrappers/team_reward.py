"""The baseline: everyone gets G."""

from typing import Any

from rubi_envs.core.batch import Step
from rubi_envs.core.infos import UNSHAPED
from rubi_envs.jit.decorators import Array
from rubi_wrappers.teams import Scopes, Teams, team_labels
from rubi_wrappers.wrapper import Wrapper


class TeamReward(Wrapper):
    """Pays each agent the sum of its team's own rewards.

    Args:
        env: A batch or a PettingZoo environment.
        teams: Who works together: "all", "kind", or lists of names. Needed if there are several kinds of agent.
    """

    def __init__(self, env: Any, *, teams: Teams = None) -> None:
        super().__init__(env)
        self._teams = Scopes(team_labels(self.possible_agents, teams))

    def shaped(self, actions: Array, acted: Array, step: Step) -> Array:
        return self._teams.totals(step.infos[UNSHAPED], 1).take(self._teams.labels, 1)
