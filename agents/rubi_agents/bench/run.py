"""One run: train within the budget, and score the policy on the way and at the end."""

import threading
import time
import traceback
from typing import Any, NamedTuple

from rubi_agents.baselines import idle
from rubi_agents.bench.algorithms import Algorithm
from rubi_agents.evaluation import EVALUATION_SEED, Evaluator, Metrics, checkpoints
from rubi_agents.make_env import MakeEnv
from rubi_agents.meter import Meter
from rubi_envs.core.policy import Policy
from rubi_envs.runtime.global_generators import undisturbed

EPISODES, FINAL_EPISODES = 5, 20
Record = dict[str, Any]
# The global generators belong to the process, so a worker with several threads takes turns.
_ONE_AT_A_TIME = threading.Lock()


class Run(NamedTuple):
    algorithm: Algorithm
    task: str
    reward: str
    seed: int
    steps: int


def execute(run: Run) -> Record:
    """The run's record. If the algorithm fails in any way, the record holds the cause as `error`."""
    with _ONE_AT_A_TIME, undisturbed(run.seed):
        examiner = _Examiner(run)
        meter = Meter(run.steps, examiner.score_up_to)
        start = time.perf_counter()
        try:
            record = examiner.examine(MakeEnv(run.task, run.reward, meter))
            if meter.overrun:
                raise meter.overrun
        except (Exception, SystemExit) as error:
            record = {
                "error": " ".join(f"{type(error).__name__}: {error}".split()),
                "traceback": traceback.format_exc(),
            }
        seconds = time.perf_counter() - start - examiner.seconds
    return {**record, "steps": meter.steps, "twin_steps": meter.twin_steps, "seconds": round(seconds, 3)}


class _Examiner:
    """A checkpoint is scored just before the count passes it, with the latest policy; before there is one, as idle."""

    def __init__(self, run: Run) -> None:
        self._run, self._evaluator = run, Evaluator(run.task)
        self._policy: Policy | None = None
        self._pending = checkpoints(run.steps)
        self._curve: list[Metrics] = []
        self._first_scored: int | None = None
        self._scoring = False
        self.seconds = 0.0

    def examine(self, make_env: MakeEnv) -> Record:
        run, self._idle = self._run, idle(make_env)
        for policy in run.algorithm.load().policies(make_env, run.seed, run.steps):
            self._policy = policy
        self.score_up_to(run.steps + 1)
        return {"curve": self._curve, "first_scored": self._first_scored, "final": self._score(FINAL_EPISODES)}

    def score_up_to(self, count: int) -> None:
        while self._pending and self._pending[0] < count and not self._scoring:
            if self._policy is not None and self._first_scored is None:
                self._first_scored = len(self._curve)
            self._curve.append(self._score(EPISODES))
            self._pending.pop(0)

    def _score(self, episodes: int) -> Metrics:
        start, self._scoring = time.perf_counter(), True
        try:
            policy = self._idle if self._policy is None else self._policy
            return self._evaluator.evaluate(policy, episodes, EVALUATION_SEED + self._run.seed)
        finally:
            self._scoring = False
            self.seconds += time.perf_counter() - start
