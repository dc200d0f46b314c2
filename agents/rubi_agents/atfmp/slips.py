"""Flights that leave a little later than planned: what that overloads, and a margin against it."""

from dataclasses import replace

import numpy as np

from rubi_envs.atfmp import Airspace, Scenario
from rubi_envs.atfmp.model.traffic import counted, once_at_a_time
from rubi_envs.jit.decorators import Array

SLIP = 5
DRAWS = 10


def slipped_overload(airspace: Airspace, delays: Array, fixed: Array) -> float:
    """The mean overload that is added if each flight leaves from 0 to SLIP minutes after its time, at random.

    Args:
        airspace: The day.
        delays: The plan, by rank.
        fixed: By rank, whether a flight is fixed or gone, and so does not slip.
    """
    slips = np.random.default_rng(0).integers(SLIP + 1, size=(DRAWS, airspace.flights)) * ~fixed
    slipped = np.mean([airspace.overload(delays + slip).sum() for slip in slips])
    return max(float(slipped - airspace.overload(delays).sum()), 0)


def with_margin(scenario: Scenario, margin: int) -> Scenario:
    """The `scenario` in which each flight that is not fixed holds its place in a sector `margin` minutes longer."""
    crossings, constraints = counted(scenario), scenario.constraints
    slips = (crossings.leave > crossings.enter) & (constraints.least < constraints.most)[crossings.flight]
    longer = once_at_a_time(crossings._replace(leave=crossings.leave + margin * slips))
    return replace(scenario, crossings=longer, per=np.zeros_like(scenario.per))
