"""Why there is no plan, by sector and time."""

import numpy as np

from rubi_agents.atfmp.brief import Brief
from rubi_envs.atfmp import Airspace, Scenario
from rubi_envs.atfmp.model.bound import usual_problem
from rubi_envs.atfmp.model.dual import ascend
from rubi_envs.atfmp.model.traffic import by_sector
from rubi_envs.atfmp.readers.minutes import clock_text
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array

PROOF_STEPS = 400
NAMED_SECTORS = 5
FAINT = 0.1
"""A price below this fraction of the highest plays no real part in a proof."""


class NoPlan(InputError):
    """The cap or the flights' limits cannot be met, or no way to meet them was found."""


def refuse_forced_delays(airspace: Airspace, max_delay: int, exempt: Array) -> None:
    """Raise NoPlan if limits and connections alone hold a flight past `max_delay`, unless it is `exempt`."""
    earliest = airspace.earliest() * ~exempt
    if over := np.count_nonzero(earliest > max_delay):
        name = airspace.scenario.flights[earliest.argmax()]
        raise NoPlan(
            f"no plan keeps every delay within {max_delay:,} minutes: flight {name!r} cannot leave less than "
            f"{earliest.max():,} minutes late" + (f"; {over:,} flights are forced past it" if over > 1 else "")
        )


def refuse_if_impossible(brief: Brief) -> None:
    """Raise NoPlan if the `brief` can be proved impossible.

    The proof is the bound with free delays. If flights at their cheapest still pay more than the price of all capacity,
    the priced cells cannot hold them.
    """
    least = brief.airspace.earliest()
    pinned = brief.airspace.excess(least, among=least == brief.longest)
    if pinned.any():
        raise NoPlan(f"no plan {_terms(brief)}: there is too little room in {places(brief.airspace, pinned)}")
    problem = usual_problem(brief.airspace, brief.longest, brief.greedy).weightless()
    start = np.zeros_like(problem.traffic.capacity)
    value, prices, *_ = ascend(
        problem, start, PROOF_STEPS, lambda fraction: brief.progress("Checking the limits", fraction)
    )
    if value > 0:
        priced = by_sector(problem.traffic, prices * (prices >= FAINT * prices.max()))
        raise NoPlan(f"no plan {_terms(brief)}: there is too little room in {places(brief.airspace, priced)}")


def not_found(brief: Brief, nearest: Array) -> NoPlan:
    """The error for a search whose `nearest` delays still overload."""
    excess = brief.airspace.excess(np.minimum(brief.airspace.held(nearest), brief.longest))
    return NoPlan(f"found no plan that {_terms(brief)}: the nearest overloads {places(brief.airspace, excess)}")


def places(airspace: Airspace, amounts: Array) -> str:
    """The sectors of `airspace` with the highest `amounts`, which are sectors × minutes, and when they have any."""
    totals = amounts.sum(axis=1)
    worst = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    named = []
    for sector in worst[:NAMED_SECTORS]:
        start, end = span(airspace, amounts[sector])
        times = f"from {clock_text(start)} to {clock_text(end)}{zone(airspace.scenario)} (minutes {start} to {end})"
        named.append(f"{airspace.scenario.sectors[sector]!r} {times}")
    return ", ".join(named) + (f", and {len(worst) - len(named):,} more" if len(worst) > len(named) else "")


def span(airspace: Airspace, amounts: Array) -> tuple[int, int]:
    """The first minute of `airspace` in which a sector has any of these `amounts`, and that after the last."""
    minutes = np.flatnonzero(amounts) + airspace.traffic.origin
    return int(minutes[0]), int(minutes[-1]) + 1


def zone(scenario: Scenario) -> str:
    """What to write after a time on the `scenario`'s clock: " UTC" if that is what it shows."""
    start = scenario.start
    return " UTC" if start and start.timestamp() % 86_400 == 0 else ""


def _terms(brief: Brief) -> str:
    kept = [] if brief.max_delay is None else [f"every delay within {brief.max_delay:,} minutes"]
    constraints = brief.airspace.constraints
    if not kept or ((constraints.least < constraints.most) & (constraints.most < (brief.max_delay or 0))).any():
        kept.append("to the flights' limits")
    return "keeps " + " and ".join(kept)
