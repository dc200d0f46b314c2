"""The day as it stands at some time, under an earlier plan."""

from dataclasses import replace
from os import PathLike

import numpy as np

from rubi_agents.atfmp.obstacles import NoPlan
from rubi_agents.atfmp.plan import Plan
from rubi_envs.atfmp import Airspace, Limits, Scenario
from rubi_envs.atfmp.model.constraints import for_every_flight
from rubi_envs.atfmp.model.rows import RowError, first, take
from rubi_envs.atfmp.readers.minutes import clock_text
from rubi_envs.atfmp.readers.plans import UNLISTED, departures, read_delays
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array


def earlier_delays(plan: Plan | str | PathLike[str], scenario: Scenario) -> tuple[Array, list[str]]:
    """An earlier `plan`'s delays by rank in the `scenario`, UNLISTED where it has none, and notes on what differs."""
    if isinstance(plan, Plan):
        by_name = dict(zip(plan.scenario.flights, plan.delays.tolist(), strict=True))
        delays = np.array([by_name.pop(name, UNLISTED) for name in scenario.flights])
        ignored = len(by_name)
        if ignored == len(plan.delays):
            raise InputError("the earlier plan is for another day, as it shares no flight with the scenario")
    elif isinstance(plan, str | PathLike):
        delays, ignored = read_delays(plan, scenario)
    else:
        raise InputError(f"replan must be a Plan or a path, not {type(plan).__name__}")
    counts = {
        "Flights of the earlier plan that the scenario does not have": ignored,
        "Flights that the earlier plan does not list, taken as on time until now": np.count_nonzero(delays == UNLISTED),
    }
    return delays, [f"{what}: {count:,}" for what, count in counts.items() if count]


def as_of(scenario: Scenario, earlier: Array, now: int) -> tuple[Scenario, Array]:
    """The `scenario` with the flights that have gone by the minute `now` fixed, and no other free to leave before then.

    Args:
        scenario: The day, with the capacities and limits that are now known.
        earlier: The earlier plan's delays by rank, negative for a flight that it does not list, which was on time.
        now: A minute on the scenario's clock.

    Returns:
        That scenario, and by rank whether each flight has gone.
    """
    flights, least, most, weight = for_every_flight(scenario.limits, len(scenario.flights))
    # The limits are newer than the plan: a flight that they fix or delay has not left when the plan said.
    earliest = Airspace(scenario).earliest()
    planned, waited = np.where(least == most, most, np.maximum(earlier, earliest)), now - departures(scenario)
    gone = planned <= waited
    least, most = np.where(gone, planned, np.maximum(least, waited)), np.where(gone, planned, most)
    for flight in first(least > most):
        name, limit = scenario.flights[flight], f"its max_delay of {most[flight]:,}"
        raise NoPlan(
            f"at {clock_text(now)}, flight {name!r} has already waited {least[flight]:,} minutes, past {limit}"
        )
    # What has gone waits for no one, even if the plan had broken a connection.
    connections = take(scenario.connections, ~gone[scenario.connections.next])
    limits = Limits(flights, least, most, weight)
    day = replace(scenario, connections=connections, limits=limits)
    try:
        _ = day.constraints
    except RowError as fault:
        raise NoPlan(f"at {clock_text(now)}, {fault.cause}") from None
    return day, gone
