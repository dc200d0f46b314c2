"""Run a learner, and keep the best plan that meets the brief."""

from collections.abc import Callable, Iterator

import numpy as np

from rubi_agents.atfmp.brief import Brief
from rubi_agents.atfmp.exact import exact_plan
from rubi_agents.atfmp.gaps import close_gaps
from rubi_agents.atfmp.log_linear import log_linear, mend
from rubi_agents.atfmp.obstacles import not_found, refuse_if_impossible
from rubi_agents.atfmp.plan import Checkpoint, cut
from rubi_envs.jit.decorators import Array

Learner = Callable[[Brief], Iterator[tuple[float, Array]]]
"""Given a brief, it yields the fraction done and its choices after each step."""

CHECKPOINTS = 50
WIDE_GAP, MOST_EFFORT, MOST_WORK = 0.05, 12, 4 * 10**8
"""If its gap is wide, log-linear learning runs again, for as many times as long as the work allows.

A sweep's work counts its flights and a third of its minutes of delay. The most takes about a minute.
"""


class Search:
    """The best plan so far for a `brief`. It starts from greedy's, and from the earlier plan if there is one.

    Attributes:
        choices: What the learners chose for that plan.
        delays: The plan, or None while nothing has met the brief.
        curve: The total delay at some steps of learning.
    """

    def __init__(self, brief: Brief) -> None:
        self.brief = brief
        self.choices: Array = np.zeros_like(brief.greedy)
        self.delays: Array | None = None
        self.curve = [Checkpoint(0, 0, brief.airspace.total(brief.greedy))]
        self._steps, self._last, self._least = 0, self.choices, np.inf
        self._offer(self.choices, brief.greedy)
        if brief.earlier:
            kept = np.maximum(brief.earlier.delays, 0)
            self._offer(kept, brief.airspace.schedule(kept))

    def run(self, learner: Learner) -> Array:
        """Return the best delays that the `learner` leads to, or raise NoPlan."""
        brief, steps = self.brief, learner(self.brief)
        least = brief.airspace.earliest()
        self._offer(np.zeros_like(least), least)
        if self.delays is None:
            refuse_if_impossible(brief)
        elif self._least <= brief.airspace.total(least):
            return close_gaps(brief, self.delays)
        choices, delays = self._learn(steps, "Learning")
        if learner is not log_linear:
            if not brief.is_met(delays):
                delays = mend(brief.bound.problem, delays, brief.seed)
                self._offer(choices, delays)
        elif self._gap() > 0 and (exact := exact_plan(brief, self.delays, self._gap())) is not None:
            self._offer(exact, exact)
        elif self._gap() > WIDE_GAP:
            effort = min(MOST_WORK // (self._steps * (len(least) + int((self._last - least).sum()) // 3)), MOST_EFFORT)
            if effort > 1 or self.delays is None:
                brief.effort = max(effort, 2)
                self._learn(log_linear(brief), "Learning for longer")
        if self.delays is None:
            raise not_found(brief, self._last if learner is log_linear else delays)
        return close_gaps(brief, self.delays) if learner is log_linear else self.delays

    def _learn(self, steps: Iterator[tuple[float, Array]], stage: str) -> tuple[Array, Array]:
        """Offer the choices at each checkpoint. Return those with the least delay once scheduled, and those delays."""
        airspace, checked = self.brief.airspace, 0
        best: tuple[float, Array, Array] = np.inf, self.choices, self.brief.greedy
        for fraction, choices in steps:
            self.brief.progress(stage, fraction)
            self._steps, self._last = self._steps + 1, choices
            if fraction * CHECKPOINTS >= checked + 1:
                checked, delays = int(fraction * CHECKPOINTS), airspace.schedule(choices)
                self.curve.append(Checkpoint(self._steps, airspace.total(choices), airspace.total(delays)))
                self._offer(choices, delays)
                if self.curve[-1].scheduled < best[0]:
                    best = self.curve[-1].scheduled, choices.copy(), delays
        return best[1:]

    def _offer(self, choices: Array, delays: Array) -> None:
        if (cost := self.brief.cost(delays)) < self._least and self.brief.is_met(delays):
            self.choices, self.delays, self._least = choices.copy(), delays.copy(), cost

    def _gap(self) -> float:
        return 1 if self.delays is None else cut(self.brief.bound.value, self.brief.airspace.total(self.delays))
