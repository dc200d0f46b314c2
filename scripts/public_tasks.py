"""Do difference rewards help in other people's tasks? PPO on three of them, on team, local and difference rewards.

    python -m scripts.public_tasks FOLDER

Run it from the project's folder, with the packages of the tests. It keeps each run's curve in FOLDER, so it can be
resumed. It prints a Markdown table, and draws the curves in FOLDER/public_tasks.png.
"""

import json
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from pettingzoo.utils import BaseParallelWrapper
from rubi_agents.evaluation import EVALUATION_SEED, Evaluator
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv
from rubi_agents.statistics import mean

from rubi_envs.core.loading import NamedEnv
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import undisturbed

SEEDS, EPISODES = range(5), 128
PPO = {"rate": 1e-3, "epochs": 4, "minibatches": 8}
ENDLESS = 10**12
"""PPO's rate and entropy bonus fall over its budget, which flattens any curve. Over this one they stay constant."""
TAIL = 0.2
"""A final score is the mean over this last part of a run."""
REACTING = "reacting"
"""Difference rewards with teammates who react by the learner's policy. Otherwise they are replayed."""


@cache
def spread() -> Any:
    """JaxMARL's simple_spread. It is made once, and so compiled once."""
    import jaxmarl

    return jaxmarl.make("MPE_simple_spread_v3", num_agents=8, num_landmarks=8)


def navigation() -> Any:
    """VMAS's navigation, with each agent paid for its own progress."""
    import vmas

    return vmas.make_env("navigation", 1, continuous_actions=False, max_steps=32, n_agents=8, shared_rew=False)


def beach(reward_mode: str = "team") -> Any:
    """MOMAland's beach. Its team reward is not the sum of its local ones, so it has a `reward_mode` for each."""
    from momaland.envs.beach.beach import MOBeachDomain

    return CapacityOnly(MOBeachDomain(5, num_agents=20, reward_mode=reward_mode, sections=5, capacity=1))


class CapacityOnly(BaseParallelWrapper):
    """Pays the first of the beach's two objectives, and puts right its two flags for the end, which it swaps."""

    def step(self, actions: Any) -> Any:
        observations, rewards, truncated, terminated, infos = self.env.step(actions)
        return observations, {agent: float(it[0]) for agent, it in rewards.items()}, terminated, truncated, infos


class Study(NamedTuple):
    """One task's runs. An update takes `worlds` × `rollout` steps, and each reward has its budget of `updates`."""

    default_action: int
    worlds: int
    rollout: int
    updates: Mapping[str, int]
    scored_every: int
    local_arguments: Mapping[str, Any] = {}


STUDIES = {
    "spread": Study(0, 128, 16, {"team": 420, "local": 420, "difference": 240}, 12),
    "navigation": Study(0, 128, 16, {"team": 192, "local": 128, "difference": 96, REACTING: 96}, 4),
    "beach": Study(1, 16, 10, {"team": 320, "local": 160, "difference": 80}, 8, {"reward_mode": "individual"}),
}


def train(task: str, reward: str, seed: int) -> Iterator[tuple[int, float]]:
    """The steps taken and the mean team return, at points along one run."""
    study, name = STUDIES[task], f"scripts.public_tasks:{task}"
    env = NamedEnv(name, study.local_arguments if reward == "local" else {})
    paid, teammates = ("difference", None) if reward == REACTING else (reward, "replay")
    make_env = MakeEnv(env, paid, default_action=study.default_action, policy=teammates)
    settings, evaluator = {**PPO, "worlds": study.worlds, "rollout": study.rollout}, Evaluator(name)
    with undisturbed(seed):
        policies = load_learner("ppo").policies(make_env, seed, ENDLESS, settings)
        for update, policy in zip(range(1, study.updates[reward] + 1), policies, strict=False):
            if update == 1 or update % study.scored_every == 0:
                returns = evaluator.evaluate(policy, EPISODES, EVALUATION_SEED + EPISODES * seed)["team_return"]
                yield make_env.meter.steps, fmean(returns)


def curve(folder: Path, task: str, reward: str, seed: int) -> Array:
    """Points × steps and return, for one run. It is trained unless `folder` has as much of it."""
    file, study = folder / f"{task}_{reward}_{seed}.json", STUDIES[task]
    points = 1 + study.updates[reward] // study.scored_every
    if not file.exists() or len(json.loads(file.read_text())) < points:
        print(f"Training {file.stem}", file=sys.stderr, flush=True)
        file.write_text(json.dumps(list(train(task, reward, seed))))
    return np.array(json.loads(file.read_text())[:points])


def rows(task: str, curves: Mapping[str, Array]) -> Iterator[list[str]]:
    """The table's cells for `task`, from each reward's `curves` as seeds × points × steps and return."""
    goal, quarter = _part(curves["team"], 1 - TAIL, 1).mean(), curves["team"][0, -1, 0] / 4
    for reward, runs in curves.items():
        steps, final = runs[0, :, 0], _part(runs, 1 - TAIL, 1)
        early = [np.interp(quarter, steps, run[:, 1]) for run in runs]
        reached = steps[runs[..., 1].mean(axis=0) >= goal]
        rise = final - _part(runs, 1 - 2 * TAIL, 1 - TAIL)
        figures = (f"{mean(it):.1f}" for it in (early, final, rise))
        yield [task, reward, f"{steps[-1]:,.0f}", *figures, f"{reached[0]:,.0f}" if len(reached) else "never"]


def _part(runs: Array, start: float, end: float) -> Array:
    """Each run's mean return between two fractions of its steps."""
    fractions = runs[0, :, 0] / runs[0, -1, 0]
    return runs[:, (fractions > start + 1e-9) & (fractions <= end + 1e-9), 1].mean(axis=1)


def picture(by_task: Mapping[str, Mapping[str, Array]]) -> Figure:
    """The mean curves, each in a band from the lowest run to the highest."""
    figure = Figure((11, 3.2), layout="constrained")
    for axes, (task, curves) in zip(figure.subplots(1, len(by_task)), by_task.items(), strict=True):
        for reward, runs in curves.items():
            thousands, returns = runs[0, :, 0] / 1000, runs[..., 1]
            axes.plot(thousands, returns.mean(axis=0), label=reward)
            axes.fill_between(thousands, returns.min(axis=0), returns.max(axis=0), alpha=0.2)
        axes.set(title=task, xlabel="Thousands of steps")
        axes.legend()
    figure.axes[0].set_ylabel("Team return")
    return figure


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    (out := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    results = {
        task: {reward: np.array([curve(out, task, reward, seed) for seed in SEEDS]) for reward in study.updates}
        for task, study in STUDIES.items()
    }
    print("| Task | Reward | Steps | At a quarter of team's steps | Final | Last rise | Steps to team's final |")
    print("|---|---|---:|---|---|---|---:|")
    for task, curves in results.items():
        print(*(f"| {' | '.join(row)} |" for row in rows(task, curves)), sep="\n")
    picture(results).savefig(out / "public_tasks.png", dpi=100)
