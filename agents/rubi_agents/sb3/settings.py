"""PPO's settings."""

from dataclasses import dataclass

from rubi_envs.core.errors import InputError, real_number, whole_number


@dataclass(frozen=True)
class PPOSettings:
    """What a task's `learner_settings["ppo"]` and `--learner-set` may change. docs/train.md describes each."""

    network: str = "plain"
    width: int = 64
    depth: int = 2
    input_range: float = 3.0
    identify: bool | None = None

    rate: float = 2e-3
    discount: float = 0.9
    gae_lambda: float = 0.95
    entropy: float = 0.01
    final_entropy: float = 0.0
    clip_range: float = 0.2
    value_weight: float = 0.5
    max_grad_norm: float = 0.5
    normalise: bool = True

    rollout: int = 32
    samples: int = 4096
    worlds: int | None = None
    fewest_updates: int = 128
    epochs: int = 6
    minibatches: int = 4
    minibatch_limit: int = 8192

    def __post_init__(self) -> None:
        for name in ("width", "rollout", "samples", "fewest_updates", "epochs", "minibatches", "minibatch_limit"):
            whole_number(name, getattr(self, name), 1)
        whole_number("depth", self.depth, 0, 100)
        if self.worlds is not None:
            whole_number("worlds", self.worlds, 1)
        for name in ("input_range", "rate", "entropy", "final_entropy", "clip_range", "value_weight", "max_grad_norm"):
            real_number(name, getattr(self, name), 0)
        for name in ("discount", "gae_lambda"):
            real_number(name, getattr(self, name), 0, 1)
        for name, allowed in (("normalise", (True, False)), ("identify", (True, False, None))):
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} must be true or false, not {getattr(self, name)!r}")

    def schedule(self, steps: int, agents: int) -> tuple[int, int, int]:
        """The worlds, each one's steps for an update, and the updates, for a budget of `steps` and these `agents`."""
        for_samples = self.samples // (self.rollout * agents)
        worlds = self.worlds or max(min(for_samples, steps // (self.rollout * self.fewest_updates)), 1)
        rollout = min(self.rollout, whole_number("steps", steps, worlds) // worlds)
        return worlds, rollout, steps // (worlds * rollout)
