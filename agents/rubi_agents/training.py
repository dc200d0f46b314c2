"""`rubi train`: one learner on a named environment, under each of some rewards, and what comes of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from rubi_agents import curves, saving
from rubi_agents.defaults import TABULAR, default_learner, default_reward, default_steps
from rubi_agents.evaluation import EVALUATION_SEED, MOST_SLOTS, Evaluator, Metrics
from rubi_agents.gifs import record_frames, save_gif
from rubi_agents.learners import Learner, load_learner
from rubi_agents.limits import EndlessEpisode
from rubi_agents.make_env import MakeEnv
from rubi_agents.meter import NO_BUDGET, Meter
from rubi_agents.rewards import reward_name, takes_option
from rubi_agents.roles import Performance, perform
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.registry import resolved
from rubi_envs.files.output import staged
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import undisturbed
from rubi_envs.runtime.progress import Progress, silent

GIF = "policy.gif"
EPISODES = 20
"""How many a policy is scored on. A very large team plays fewer."""


@dataclass
class Trained:
    """What came of training under one reward.

    Attributes:
        reward: Its name.
        policy: The learner's last.
        lengths: Of each episode of training.
        returns: The team's, in each of those.
        metrics: Those of `Evaluator.evaluate`; none if the policy plays an episode that never ends.
        has_scale: Whether the scores there run from 0 to 1.
        performance: One episode of the policy on the unshaped task.
        frames: Pictures of one, if the environment draws.
    """

    reward: str
    policy: Any
    lengths: Array
    returns: Array
    metrics: Metrics = field(default_factory=dict)
    has_scale: bool = False
    performance: Performance | None = None
    frames: list[Image.Image] = field(default_factory=list)


class Trainer:
    """Checks what is to be trained, and fills in what is left open: from the task's spec, or else by `defaults`.

    Args:
        env: The environment.
        learner: As `rubi_agents.learners.load_learner` takes it.
        rewards: The names of those to train on, one after another.
        trials: A budget in episodes, for the tabular learners.
        steps: A budget in steps of a world.
        seed: The same one gives the same result.
        settings: The learner's.
        options: For the rewards' wrappers, as MakeEnv takes them.
    """

    def __init__(
        self,
        env: NamedEnv,
        learner: str | None = None,
        rewards: Sequence[str] = (),
        *,
        trials: int | None = None,
        steps: int | None = None,
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        spec, self._seed = env.spec, whole_number("seed", seed, 0, 2**31)
        self.learner: Learner = load_learner(learner or _chosen_learner(env, trials))
        for_task = spec.learner_settings.get(self.learner.name, {}) if spec else {}
        self.env = replace(env, arguments={**for_task.get("env_kwargs", {}), **env.arguments})
        local = MakeEnv(self.env)
        task = local.unshaped()
        usual = self.learner.reward or (spec and spec.reward)
        named = rewards or [usual or default_reward(local.paying("local", **options))]
        self.rewards = list(dict.fromkeys(map(reward_name, named)))
        self._settings = dict(settings or {})
        self.trials = self._settings.get("trials") if trials is None else trials
        if self.trials is None and steps is None:
            self.trials = for_task.get("trials")
        if self.trials is not None:
            if "trials" not in self.learner.defaults:
                raise InputError(f"the budget of {self.learner.name} is in steps, not in trials")
            self._settings["trials"] = self.trials
        elif steps is None:
            own = for_task.get("steps") or (spec and spec.steps) or default_steps(task)
            steps = own if isinstance(own, int) else resolved(own)(task)
        self.steps = NO_BUDGET if steps is None else whole_number("steps", steps, 1, 10**12)
        self.learner.settings(spec, self._settings)
        self._episodes = min(max(MOST_SLOTS // len(task.possible_agents), 1), EPISODES)
        self._makers = {reward: local.paying(reward, **self._own(reward, options)) for reward in self.rewards}
        for make_env in self._makers.values():
            make_env(1).close()  # A reward that will be refused is refused before any is trained.

    @property
    def title(self) -> str:
        """The environment and the learner."""
        return f"{self.env.name}, {self.learner.name}"

    def train(self, reward: str, progress: Progress = silent) -> Trained:
        """Train on `reward`, which is one of `rewards`, and score the policy. `progress` is told the fraction done."""
        make_env, stage, shown = self._makers[reward], f"Training on {reward} reward", -1.0

        def report(steps: int) -> None:
            nonlocal shown
            fraction = max(steps / self.steps, len(meter.lengths) / (self.trials or NO_BUDGET))
            if fraction >= shown + 0.005:
                progress(stage, shown := fraction)

        make_env.meter = meter = Meter(self.steps, report, keep_episodes=True)
        with undisturbed(self._seed):
            for policy in self.learner.policies(make_env, self._seed, self.steps, self._settings):  # noqa: B007
                pass
        if meter.overrun:
            raise meter.overrun
        progress(stage, 1)
        trained = Trained(reward, policy, np.array(meter.lengths), np.array(meter.returns))
        try:
            self._try_out(trained)
        except EndlessEpisode:
            # If episodes did end in training, it is only the policy that is stuck, and that is a result to keep.
            if not len(trained.lengths):
                raise
        return trained

    def save(self, results: Sequence[Trained], folder: Path) -> list[str]:
        """Write the `results` to `folder`: the curves, each policy that has `save`, and GIFs. Return the names."""
        with staged(folder, outdated=[*files_for(self.rewards), saving.FILE, GIF]) as scratch:
            title = self.title + (f", {results[0].reward} reward" if len(results) == 1 else "")
            curves.save_curves({it.reward: (it.lengths, it.returns) for it in results}, title, scratch)
            for trained in results:
                (place := scratch / _folder_for(trained.reward, self.rewards)).mkdir(exist_ok=True)
                if hasattr(trained.policy, "save"):
                    trained.policy.save(place / saving.FILE)
                if trained.frames:
                    save_gif(trained.frames, place / GIF)
            return sorted(file.relative_to(scratch).as_posix() for file in scratch.rglob("*") if file.is_file())

    def _own(self, reward: str, options: dict[str, Any]) -> dict[str, Any]:
        """Of several rewards, a partition is for those that take one."""
        if not takes_option(reward, "partition") and any(takes_option(it, "partition") for it in self.rewards):
            return {**options, "partition": None}
        return options

    def _try_out(self, trained: Trained) -> None:
        evaluator, seed = Evaluator(self.env), EVALUATION_SEED + self._seed
        with undisturbed(seed):
            performance = perform(evaluator.batch(1), trained.policy, seed)
        trained.metrics = evaluator.evaluate(trained.policy, self._episodes, seed)
        trained.has_scale, trained.performance = evaluator.has_scale, performance
        if evaluator.batch(1).metadata.get("render_modes") != []:
            trained.frames = record_frames(evaluator.env, trained.policy, seed, performance.steps)


def files_for(rewards: Sequence[str]) -> list[str]:
    """What `Trainer.save` may write after training on `rewards`, or on the default if there are none."""
    names = list(dict.fromkeys(map(reward_name, rewards))) or [""]
    return [*curves.FILES, *(_folder_for(reward, names) + file for reward in names for file in (saving.FILE, GIF))]


def _folder_for(reward: str, rewards: Sequence[str]) -> str:
    """Of several `rewards`, each has a folder."""
    return "" if len(rewards) == 1 else re.sub(r"[^\w-]+", "_", reward).strip("_") + "/"


def _chosen_learner(env: NamedEnv, trials: int | None) -> str:
    own = env.spec and env.spec.learner
    if trials is not None:
        return own if own in TABULAR else TABULAR[0]
    return own or default_learner(env.batch(1))
