"""Air traffic's own answers to the questions that twins answer for other environments."""

import numpy as np
from scipy import sparse

from rubi_envs.atfmp.counterfactuals.cascade import Round, scheduled_changes, scheduled_differences
from rubi_envs.atfmp.counterfactuals.crowding import added_shares, share_changes
from rubi_envs.atfmp.counterfactuals.occupants import Occupants, empty_occupants, list_occupants
from rubi_envs.atfmp.model.airspace import Airspace
from rubi_envs.atfmp.model.congestion import observe
from rubi_envs.atfmp.model.traffic import Traffic
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array


def checked_labels(labels: Array, flights: int) -> Array:
    """The `labels` of teams or groups, as kernels take them. There must be one for each of so many `flights`."""
    if np.shape(labels) != (flights,):
        raise InputError(f"teams and groups need one label for each of the {flights:,} flights")
    return np.ascontiguousarray(labels, np.int64)


class Counterfactuals:
    """Answers for one world's round, and keeps the large work arrays from one round to the next.

    Args:
        airspace: The day.
        weight: The weight of congestion in the rewards, or None under the scheduler.
    """

    def __init__(self, airspace: Airspace, weight: float | None) -> None:
        self.airspace, self.weight = airspace, weight
        self._occupants: Occupants | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_occupants": None}

    def difference_rewards(self, choices: Array, delays: Array, teams: Array, groups: Array) -> Array:
        """What each flight's choice did to those in its team and group, against choosing 0. Arrays are by flight."""
        teams, groups = (checked_labels(it, self.airspace.flights) for it in (teams, groups))
        if self.weight is not None:
            scopes = groups * (teams.max() + 1) + teams
            added = (
                added_shares(*self._listed(delays), choices, scopes)
                if np.ptp(scopes)
                else self._added_overload(choices)
            )
            return -choices - self.weight * added
        while True:
            differences = np.zeros(len(choices))
            if scheduled_differences(*self._listed(delays), Round(choices, delays, groups), teams, differences):
                return differences
            self.airspace.widen()

    def reward_changes(self, choices: Array, delays: Array) -> sparse.csr_array:
        """Flights × flights: in row r, the rewards less what they would be if flight r did not fly."""
        shape = len(choices), len(choices)
        if self.weight is not None:
            shares = sparse.csr_array(share_changes(*self._listed(delays), choices), shape)
            return -self.weight * shares - sparse.diags_array(choices.astype(np.float64))
        while True:
            changes = scheduled_changes(*self._listed(delays), Round(choices, delays, np.zeros_like(choices)))
            if len(changes[2]):
                return sparse.csr_array(changes, shape)
            self.airspace.widen()

    def _added_overload(self, choices: Array) -> Array:
        """Everyone's shares together are the overload, to which a flight adds the full cells that it observes."""
        met = np.empty((1, len(choices), choices.max() + 3), np.float32)
        observe(self.airspace.traffic, choices[None], np.zeros(1, np.int64), met)
        return (met[0, np.arange(len(choices)), choices] - met[0, :, 0]).astype(np.float64)

    def _listed(self, delays: Array) -> tuple[Traffic, Occupants]:
        traffic = self.airspace.traffic
        if self._occupants is None or len(self._occupants.room) != len(traffic.capacity):
            self._occupants = empty_occupants(traffic)
        list_occupants(traffic, delays, self._occupants)
        return traffic, self._occupants
