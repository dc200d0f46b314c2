"""Training any of our learners on a named environment, and what comes of it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from rubi_wrappers.wrapper import Wrapper

from rubi_agents import curves
from rubi_agents.rewards import shaped
from rubi_agents.roles import Performance, perform
from rubi_agents.tabular.learning import LEARNERS as TABULAR
from rubi_agents.tabular.training import Training, train_tabular
from rubi_envs import Batch, InputError, Step
from rubi_envs.adapters import as_batch
from rubi_envs.core.errors import whole_number
from rubi_envs.core.loading import NamedEnv
from rubi_envs.files.output import staged
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.progress import Progress, silent

LEARNERS = (*TABULAR, "ppo")
POLICY, FILM = "policy.json", "policy.gif"
FILES = (POLICY, *curves.FILES, FILM)
NEGOTIATION = {"scheduler": False, "max_cycles": 32, "congestion_weight": 4}
"""The air traffic game that PPO plays unless told otherwise: rounds in which to get out of each other's way."""


@dataclass
class Trained:
    """The training, and one episode of its policy on the unshaped environment."""

    title: str
    training: Training
    performance: Performance

    def save(self, folder: Path) -> list[str]:
        """Write the policy, its learning curve and, if the environment draws, a GIF. Return the files' names."""
        from PIL import Image

        with staged(folder, outdated=[FILM]) as scratch:
            self.training.policy.save(scratch / POLICY)
            curves.save_curve(self.training.lengths, self.training.returns, self.title, scratch)
            if frames := [Image.fromarray(frame) for frame in self.performance.frames]:
                durations = [350] * (len(frames) - 1) + [1500]
                frames[0].save(scratch / FILM, save_all=True, append_images=frames[1:], duration=durations, loop=0)
            return [name for name in FILES if (scratch / name).exists()]


def train(
    make: NamedEnv,
    learner: str,
    reward: str | None = None,
    *,
    trials: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **options: Any,
) -> Trained:
    """The tabular learners take `trials`, and PPO `steps`. The `options` go to the reward's wrapper."""
    if learner not in LEARNERS:
        raise InputError(f"there is no learner {learner!r}; the learners are {', '.join(LEARNERS)}")
    if (trials if learner == "ppo" else steps) is not None:
        raise InputError("the tabular learners' budget is in trials, and PPO's in steps")
    reward = reward or (make.spec and make.spec.reward) or "difference"
    if learner == "ppo":
        if "ATFMP" in make.name:
            make = replace(make, arguments={**NEGOTIATION, **make.arguments})
        training = _train_ppo(make, reward, steps, whole_number("seed", seed, 0, 2**32 - 1), progress, options)
    else:
        trials = 100_000 if trials is None else trials
        training = train_tabular(make(), learner, reward, trials, seed, progress=progress, factory=make, **options)
    try:
        stage = replace(make, arguments={**make.arguments, "render_mode": "rgb_array"})()
    except InputError:
        stage = make()  # Not every factory takes a render_mode; then there is no film.
    return Trained(f"{make.name}, {learner}, {reward} reward", training, perform(stage, training.policy, seed))


def _train_ppo(
    make: NamedEnv, reward: str, steps: int | None, seed: int, progress: Progress, options: dict[str, Any]
) -> Training:
    from rubi_agents.sb3.ppo import ppo, recipe_for

    first = as_batch(make())
    recipe = recipe_for(first)
    diary = EpisodeDiary(make.batch(recipe.worlds))
    env = shaped(diary, reward, factory=make, **options)
    for done, policy in ppo(env, recipe.steps if steps is None else steps, seed, recipe):  # noqa: B007
        progress("Training", done)
    return Training(policy, np.array(diary.lengths), np.array(diary.returns))


class EpisodeDiary(Wrapper):
    """Notes the length and the team reward of each episode that ends."""

    def __init__(self, env: Batch) -> None:
        super().__init__(env)
        self.lengths: list[float] = []
        self.returns: list[float] = []
        self._so_far = np.zeros((2, self.worlds))

    def shaped(self, actions: Array, acted: Array, step: Step) -> Array:
        self._so_far[0] += 1
        self._so_far[1] += step.rewards.reshape(self.worlds, -1).sum(axis=1)
        if len(finished := self.finished()):
            self.lengths += self._so_far[0, finished].tolist()
            self.returns += self._so_far[1, finished].tolist()
            self._so_far[:, finished] = 0
        return step.rewards
