"""The settings of the centralised learners. docs/learners.md describes each, and how they were tuned."""

from dataclasses import dataclass

from rubi_agents.sb3.settings import NetworkSettings, PPOSettings, require_flag
from rubi_envs.core.errors import InputError, real_number, whole_number

STATES = ("own", "observations", "none")


@dataclass(frozen=True)
class MAPPOSettings(PPOSettings):
    """Those of `mappo`."""

    input_range: float = 2.0
    discount: float = 0.99
    samples: int = 8192
    fewest_updates: int = 384
    gae_lambda: float = 0.9
    epochs: int = 2

    state: str = "own"
    sum_local: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_state(self.state)
        require_flag("sum_local", self.sum_local)


@dataclass(frozen=True)
class COMASettings(NetworkSettings):
    """Those of `coma`."""

    input_range: float = 2.0
    max_grad_norm: float = 10.0
    samples: int = 8192
    fewest_updates: int = 384

    state: str = "own"
    td_lambda: float = 0.9
    entropy: float = 0.05
    epochs: int = 1
    minibatches: int = 4
    minibatch_limit: int = 8192

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_state(self.state)
        real_number("td_lambda", self.td_lambda, 0, 1)
        real_number("entropy", self.entropy, 0)
        for name in ("epochs", "minibatches", "minibatch_limit"):
            whole_number(name, getattr(self, name), 1)


@dataclass(frozen=True)
class VDNSettings(NetworkSettings):
    """Those of `vdn`."""

    input_range: float = 2.0
    activation: str = "relu"
    discount: float = 0.99
    max_grad_norm: float = 10.0
    rollout: int = 16
    fewest_updates: int = 1000

    td_lambda: float = 0.8
    target_rate: float = 0.1
    priority: float = 0.7
    replay_size: int = 60_000
    minibatches: int = 4
    minibatch_size: int = 2048
    exploring: float = 0.1
    final_epsilon: float = 0.1
    test_epsilon: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("td_lambda", "target_rate", "priority", "exploring", "final_epsilon", "test_epsilon"):
            real_number(name, getattr(self, name), 0, 1)
        for name in ("replay_size", "minibatches", "minibatch_size"):
            whole_number(name, getattr(self, name), 1)

    def epsilon(self, fraction: float) -> float:
        """The chance of a random action when this `fraction` of training is done."""
        left = max(1 - fraction / self.exploring, 0) if self.exploring else 0
        return self.final_epsilon + (1 - self.final_epsilon) * left


@dataclass(frozen=True)
class QMIXSettings(VDNSettings):
    """Those of `qmix`."""

    state: str = "own"
    mixer_width: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_state(self.state)
        whole_number("mixer_width", self.mixer_width, 1)


def _check_state(state: str) -> None:
    if state not in STATES:
        raise InputError(f"state must be one of {', '.join(STATES)}, not {state!r}")
