"""Small days, solved as an integer program by HiGHS."""

import numpy as np
from scipy import sparse

from rubi_agents.atfmp.brief import Brief
from rubi_envs.atfmp.model.traffic import Traffic
from rubi_envs.jit.decorators import Array

MOST_OPTIONS, FEW_OPTIONS = 2500, 1200
"""Of flights × delays. Beyond that, HiGHS takes long and seldom improves on log-linear learning."""
WORTHWHILE_GAP = 0.02
"""A narrower gap is worth only a few options."""
MOST_NODES = 300


def exact_plan(brief: Brief, known: Array | None, gap: float) -> Array | None:
    """The best delays that HiGHS finds for a small day; None if the day is not small, or it finds none.

    Args:
        brief: The day and the terms.
        known: Delays that meet the brief, if there are any. Options that cannot beat them are left out.
        gap: Theirs.
    """
    traffic, chains, *_ = brief.bound.problem
    least, most, weight = chains.least, chains.most, brief.airspace.constraints.weight
    if known is not None:
        spare = brief.cost(known) - brief.airspace.total(least)
        most = np.minimum(most, least + (spare / np.maximum(weight, 1e-9)).astype(np.int64))
    counts = most - least + 1
    if counts.sum() > min(MOST_OPTIONS, np.inf if gap > WORTHWHILE_GAP else FEW_OPTIONS):
        return None
    brief.progress("Solving exactly", 0)
    from scipy.optimize import LinearConstraint, milp  # It is slow to import.

    flight, delay = _ranges(least, counts)
    picks = sparse.csr_array((np.ones(len(flight)), (flight, np.arange(len(flight)))))
    uses, delays = _uses(traffic, flight, delay), sparse.csr_array(picks * delay)
    contested = np.flatnonzero(np.diff((uses @ picks.T).indptr) > traffic.capacity)
    before, after, slack = brief.airspace.scenario.connections
    constraints = [
        LinearConstraint(picks, 1, 1),
        LinearConstraint(uses[contested], ub=traffic.capacity[contested]),
        LinearConstraint(delays[before] - delays[after], ub=slack),
    ]
    costs = weight[flight] * delay
    if brief.earlier:
        costs += brief.earlier.change_cost * (delay != brief.earlier.delays[flight])
    options = {"node_limit": MOST_NODES}  # A limit on time would not give the same plan twice.
    found = milp(costs, constraints=constraints, integrality=1, bounds=(0, 1), options=options)
    return None if found.x is None else delay[found.x > 0.5]


def _ranges(starts: Array, counts: Array) -> tuple[Array, Array]:
    """Runs of so many `counts` from the `starts`, one after another: each number's run, and the number."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) + (starts - np.cumsum(counts) + counts)[run]


def _uses(traffic: Traffic, flight: Array, delay: Array) -> sparse.csr_array:
    """Cells × options: 1 where the option's `flight` is in that cell at its `delay`."""
    first = traffic.first.astype(np.int64)
    option, crossing = _ranges(first[flight], np.diff(first)[flight])
    stay, cell = _ranges(traffic.enter[crossing] + delay[option], traffic.minutes[crossing])
    return sparse.csr_array((np.ones(len(cell)), (cell, option[stay])), (len(traffic.capacity), len(flight)))
