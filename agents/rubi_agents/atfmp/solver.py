"""From a scenario and the user's terms to a plan."""

import math
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from rubi_agents.atfmp.brief import Brief, Earlier
from rubi_agents.atfmp.log_linear import log_linear
from rubi_agents.atfmp.obstacles import NoPlan, places, refuse_forced_delays, zone
from rubi_agents.atfmp.plan import Plan
from rubi_agents.atfmp.policy_method import policy_method
from rubi_agents.atfmp.reasons import find_reasons
from rubi_agents.atfmp.replanning import as_of, earlier_delays
from rubi_agents.atfmp.rubi_method import rubi_method
from rubi_agents.atfmp.search import Learner, Search
from rubi_agents.atfmp.slips import with_margin
from rubi_envs.atfmp import Airspace, Scenario
from rubi_envs.atfmp.model.prices import MINUTE
from rubi_envs.atfmp.model.traffic import by_sector
from rubi_envs.atfmp.readers.minutes import clock_text
from rubi_envs.atfmp.readers.plans import minute_of
from rubi_envs.core.errors import InputError, real_number, whole_number
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.progress import Progress, silent

METHODS: dict[str, Learner] = {"log-linear": log_linear, "rubi": rubi_method}
CHANGE_COST = 0.5
MOST_MARGIN = 60


def solve(
    scenario: Scenario,
    method: str | None = None,
    *,
    seed: int = 0,
    max_delay: float | None = None,
    margin: int = 0,
    replan: Plan | str | PathLike[str] | None = None,
    now: str | int | None = None,
    change_cost: float | None = None,
    policy: str | PathLike[str] | None = None,
    progress: Progress = silent,
) -> Plan:
    """Plan ground delays that keep to every capacity, connection and limit, with as little delay as can be found.

    Args:
        scenario: The day to plan, from `load_scenario` or `generate`.
        method: "log-linear", the default, or "rubi", the paper's method.
        seed: The same seed gives the same plan.
        max_delay: No flight waits longer than this many minutes. By default it is the greedy scheduler's longest delay,
            so the plan is no worse than greedy's in total or in its longest wait. `math.inf` lifts the cap.
        margin: Leave room for every flight to depart up to this many minutes after its time.
        replan: An earlier Plan, or its folder or schedule.csv. It is changed only where that pays.
        now: With `replan`, the time on the scenario's clock, as "17:00" or a minute. Flights that have gone stay as
            they were, and no other leaves before then.
        change_cost: With `replan`, the minutes that changing a flight's delay must save: 0.5 by default.
        policy: Instead of a method, a policy.json from `rubi train --learner ppo`, or its folder.
        progress: Called now and then with the name of a stage and the fraction of it that is done.

    Raises:
        NoPlan: The cap or the flights' limits cannot be met. The message names the sectors and times.
    """
    if method and policy:
        raise InputError("give a method or a policy, not both")
    method = method or ("policy" if policy else "log-linear")
    learner = partial(policy_method, Path(policy)) if policy else METHODS.get(method)
    if learner is None:
        raise InputError(f"there is no method {method!r}; the methods are {', '.join(METHODS)}")
    seed, margin = whole_number("seed", seed, 0), whole_number("margin", margin, 0, MOST_MARGIN)
    cap = None if max_delay in (None, math.inf) else whole_number("max_delay", max_delay, 0)
    if (replan is None) != (now is None) or (replan is None and change_cost is not None):
        raise InputError("--replan and --now go together, and --change-cost needs both")

    notes: list[str] = []
    day, earlier, gone = scenario, None, np.zeros(len(scenario.flights), bool)
    if replan is not None and now is not None:
        minute, (kept, notes) = minute_of(now, scenario), earlier_delays(replan, scenario)
        earlier = Earlier(
            kept, CHANGE_COST if change_cost is None else real_number("change_cost", change_cost, 0, 1440)
        )
        day, gone = as_of(scenario, kept, minute)
    airspace = Airspace(with_margin(day, margin) if margin else day)
    greedy = airspace.greedy()
    if cap is not None:
        refuse_forced_delays(airspace, cap, gone)
    elif max_delay is None:
        cap = int(max(greedy.max(), earlier.delays.max() if earlier else 0))

    search = Search(Brief(airspace, greedy, cap, seed, earlier, progress))
    try:
        delays = search.run(learner)
    except NoPlan:
        if max_delay is not None:
            raise
        # Greedy found no room for some flight within its limits, so its longest delay was no promise.
        cap, search = None, Search(Brief(airspace, greedy, None, seed, earlier, progress))
        delays = search.run(learner)
    if earlier:
        notes += _replanned(earlier.delays, delays, gone, clock_text(minute) + zone(scenario), cap)
    greedy_fits = airspace.is_feasible(greedy)
    notes += _caveats(airspace, greedy_fits, gone, margin)
    bound, prices, problem = search.brief.bound
    return Plan(
        scenario,
        method,
        search.choices,
        delays,
        greedy,
        greedy_fits,
        cap,
        bound,
        by_sector(problem.traffic, prices) * (problem.unit / MINUTE),
        find_reasons(airspace, delays, gone),
        airspace.constraints.least == airspace.constraints.most,
        search.curve,
        tuple(notes),
    )


def _replanned(earlier: Array, delays: Array, gone: Array, now: str, cap: int | None) -> list[str]:
    changed, left = np.count_nonzero((delays != np.maximum(earlier, 0)) & ~gone), np.count_nonzero(gone)
    notes = [f"Flights gone by {now}: {left:,}. Of the other {len(gone) - left:,}, the plan changes {changed:,}."]
    if cap is not None and (late := np.count_nonzero(delays > cap)):
        notes.append(f"Flights that had gone with more than the {cap:,} minutes that are now allowed: {late:,}")
    return notes


def _caveats(airspace: Airspace, greedy_fits: bool, gone: Array, margin: int) -> list[str]:
    notes = [f"Greedy, the plan and the bound all keep a {margin}-minute margin."] if margin else []
    fixed, capacity = airspace.fixed_load(), by_sector(airspace.traffic, airspace.traffic.capacity)
    if (fixed > capacity).any():
        source = "the earlier plan: flights that have gone or are fixed" if gone.any() else "flights.csv: fixed flights"
        overloaded = places(airspace, np.maximum(fixed - capacity, 0))
        notes.append(f"{source} alone overload {overloaded}; the plan adds nothing to that")
    if not greedy_fits:
        notes.append("Greedy finds no room for some flights within their limits, so its delays overload sectors.")
    return notes
