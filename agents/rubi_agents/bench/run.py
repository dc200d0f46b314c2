"""One run: train within the budget, and score the policy on the way and at the end."""

import tempfile
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rubi_agents.baselines import idle
from rubi_agents.bench.contributions import nil_share
from rubi_agents.bench.seeding import seeded
from rubi_agents.evaluation import EVALUATION_SEED, Evaluator, Metrics, checkpoints
from rubi_agents.learners import BUILT_IN, load_learner
from rubi_agents.make_env import MakeEnv
from rubi_agents.meter import Meter
from rubi_envs.core.loading import NamedEnv

CURVE_EPISODES, FINAL_EPISODES, MOST_EPISODES = 5, 20, 1_000
LOG_POINTS = 200
Record = dict[str, Any]


class Run(NamedTuple):
    """What one run does.

    Attributes:
        algorithm: As `load_learner` takes it.
        task: An environment, or its name.
        reward: What the algorithm trains on.
        seed: For the algorithm and the global generators.
        steps: The budget.
        episodes: How many the final policy is scored on.
        settings: The algorithm's.
        wrapper_options: For the reward's wrapper.
        tuning: Whether the run is part of a sweep. Then only its final policy is scored, and on the training maps.
    """

    algorithm: str | Callable[..., Any]
    task: NamedEnv | str
    reward: str
    seed: int
    steps: int
    episodes: int = FINAL_EPISODES
    settings: Mapping[str, Any] = {}
    wrapper_options: Mapping[str, Any] = {}
    tuning: bool = False


def execute(run: Run) -> Record:
    """The run's record. If the algorithm fails in any way, the record holds the cause as `error`."""
    training = _Training(run)
    try:
        record = training.train_and_score()
    except (Exception, SystemExit) as error:
        record = {"error": describe(error), "traceback": traceback.format_exc()}
    meter = training.meter
    return record | {"steps": meter.steps, "twin_steps": meter.twin_steps, "logs": _thinned(meter.logs)}


def first_episode(seed: int) -> int:
    """The seed of the first episode that the run with `seed` is scored on.

    Runs share no episodes, or their scores would agree more than those of independent runs.
    """
    return EVALUATION_SEED + MOST_EPISODES * seed


def describe(error: BaseException) -> str:
    """An `error` in one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())


class _Training:
    """A checkpoint is scored just before the count passes it, with the latest policy; before there is one, as idle."""

    def __init__(self, run: Run) -> None:
        self._run, self.meter = run, Meter(run.steps, self._score_up_to)
        self._first_episode = first_episode(run.seed)
        self._policy: Any = None
        self._pending = [] if run.tuning else checkpoints(run.steps)
        self._curve: list[Metrics] = []
        self._first_scored: int | None = None
        self._scoring, self._scoring_seconds = False, 0.0

    def train_and_score(self) -> Record:
        run = self._run
        learner, make_env = (
            load_learner(run.algorithm),
            MakeEnv(run.task, run.reward, self.meter, **run.wrapper_options),
        )
        self._evaluator, self._idle = Evaluator(run.task, test=not run.tuning), idle(make_env)
        start = time.perf_counter()
        with seeded(run.seed):
            for policy in learner.policies(make_env, run.seed, run.steps, run.settings):
                self._policy = policy
        self._score_up_to(run.steps + 1)
        final = self._score(run.episodes)
        seconds = time.perf_counter() - start - self._scoring_seconds
        if self.meter.overrun:
            raise self.meter.overrun
        record = {"final": final, "has_scale": self._evaluator.has_scale, "seconds": round(seconds, 3)}
        if not run.tuning:
            record |= {"curve": self._curve, "first_scored": self._first_scored, "policy": self._saved_policy()}
            with seeded(self._first_episode):
                record |= nil_share(
                    self._evaluator.env, self._policy, final, self._first_episode, run.steps, make_env.options
                )
        return record | {"evaluation_seconds": round(time.perf_counter() - start - seconds, 3)}

    def _score_up_to(self, count: int) -> None:
        if not self._pending or self._pending[0] >= count or self._scoring:
            return
        if self._policy is not None and self._first_scored is None:
            self._first_scored = len(self._curve)
        still_idle = self._policy is None and self._curve
        point = self._curve[0] if still_idle else self._score(min(CURVE_EPISODES, self._run.episodes))
        self._curve += [point for it in self._pending if it < count]
        self._pending = [it for it in self._pending if it >= count]

    def _score(self, episodes: int) -> Metrics:
        start, self._scoring = time.perf_counter(), True
        try:
            with seeded(self._first_episode):
                policy = self._idle if self._policy is None else self._policy
                return self._evaluator.evaluate(policy, episodes, self._first_episode)
        finally:
            self._scoring = False
            self._scoring_seconds += time.perf_counter() - start

    def _saved_policy(self) -> bytes | None:
        if not (
            isinstance(self._run.algorithm, str) and self._run.algorithm in BUILT_IN and hasattr(self._policy, "save")
        ):
            return None
        with tempfile.TemporaryDirectory() as scratch:
            self._policy.save(file := Path(scratch) / "policy.json")
            return file.read_bytes()


def _thinned(logs: list[tuple[int, dict[str, float]]]) -> dict[str, list[list[Any]]]:
    """Each metric as pairs of steps and value: the means of up to LOG_POINTS stretches, or None if not finite."""
    series = defaultdict(list)
    for steps, metrics in logs:
        for name, value in metrics.items():
            series[name].append((steps, value))
    return {
        name: [
            [int(stretch[-1, 0]), float(stretch[:, 1].mean()) if np.isfinite(stretch).all() else None]
            for stretch in np.array_split(np.array(points), min(len(points), LOG_POINTS))
        ]
        for name, points in series.items()
    }
