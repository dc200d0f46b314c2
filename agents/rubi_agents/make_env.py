"""What a learner is given to make its environments with."""

from typing import Any

import numpy as np

from rubi_agents.meter import Meter, metered
from rubi_agents.rewards import reward_name, shaped
from rubi_envs.adapters import as_parallel
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.task import Task, check_observed


class MakeEnv:
    """A learner's `make_env`: `make_env()` is a ParallelEnv that pays the run's reward, `make_env(worlds=k)` a batch.

    Args:
        env: The environment, or its name.
        reward: As `rubi train --reward` takes it.
        meter: Where the steps are counted. By default, a new one with no budget.
        options: For the reward's wrapper: `default_action`, `teams`, `partition`, `new_instances`, `detect_change`
            and the rest of `rubi_agents.rewards.OPTIONS`. A registered task's own `teams` are the default.

    Attributes:
        task: The environment's name.
        spec: What it says of itself, if it is registered.
    """

    def __init__(self, env: NamedEnv | str, reward: str = "local", meter: Meter | None = None, **options: Any) -> None:
        self.env = NamedEnv(env) if isinstance(env, str) else env
        self.task, self.spec = self.env.name, self.env.spec
        self.reward, self.meter = reward_name(reward), meter or Meter()
        self.options = {name: value for name, value in options.items() if value is not None}
        if self.spec and self.spec.teams is not None:
            self.options.setdefault("teams", self.spec.teams)
        self._first: Batch | None = None

    def __call__(self, worlds: int | None = None, *, policy: Any = None) -> Any:
        """Make a new environment.

        Args:
            worlds: How many worlds the batch has. By default, the result is a ParallelEnv.
            policy: How teammates react in twins, as the wrappers take it. It is used wherever it can matter: if the
                reward has twins, agents can signal, and no hook answers in the twins' place.
        """
        batch = self.unshaped(1 if worlds is None else worlds)
        return shaped(as_parallel(batch) if worlds is None else batch, self.reward, reacting=policy, **self.options)

    def unshaped(self, worlds: int = 1) -> Batch:
        """A batch of `worlds` worlds that pays the environment's own rewards. It is also the way to ask for spaces."""
        worlds = whole_number("worlds", worlds, 1)
        if self._first is None:
            self._first = self.env.batch(1)  # Reading a day of flights takes seconds, so it is done once.
        if isinstance(self._first, Task):
            agents = self._first.possible_agents
            check_observed(worlds, len(agents), int(np.prod(self._first.observation_spaces[agents[0]].shape or ())))
        return metered(self._first.resized(worlds), self.meter)

    def paying(self, reward: str, **options: Any) -> "MakeEnv":
        """Another maker of the same environment, on the same meter, for another `reward` and its `options`."""
        other = MakeEnv(self.env, reward, self.meter, **options)
        other._first = self._first
        return other

    def log(self, **metrics: float) -> None:
        """Record the learner's own `metrics`, such as a loss, at the present count of steps."""
        try:
            self.meter.logs.append((self.meter.steps, {name: float(value) for name, value in metrics.items()}))
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"make_env.log takes one number for each name: {error}") from None
