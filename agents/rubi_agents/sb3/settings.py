"""The settings of PPO, and those that it shares with the other learners that have networks."""

from dataclasses import dataclass

from rubi_agents.sb3.networks import ACTIVATIONS, NETWORKS, Network, network_class
from rubi_agents.sb3.recurrent import RecurrentNetwork
from rubi_envs.core.errors import InputError, real_number, whole_number
from rubi_envs.runtime.devices import torch_device


@dataclass(frozen=True)
class NetworkSettings:
    """The agents' networks, their optimiser, and how much is played for an update."""

    network: str = "plain"
    recurrent: bool = False
    width: int = 64
    depth: int = 2
    input_range: float = 3.0
    activation: str = "tanh"
    identify: bool | None = None
    device: str = "cpu"

    rate: float = 2e-3
    discount: float = 0.9
    max_grad_norm: float = 0.5

    rollout: int = 32
    samples: int = 4096
    worlds: int | None = None
    fewest_updates: int = 128

    def __post_init__(self) -> None:
        for name in ("width", "rollout", "samples", "fewest_updates"):
            whole_number(name, getattr(self, name), 1)
        whole_number("depth", self.depth, 0, 100)
        if self.worlds is not None:
            whole_number("worlds", self.worlds, 1)
        for name in ("input_range", "rate", "max_grad_norm"):
            real_number(name, getattr(self, name), 0)
        real_number("discount", self.discount, 0, 1)
        if self.activation not in tuple(ACTIVATIONS):
            raise InputError(f"activation must be one of {', '.join(ACTIVATIONS)}, not {self.activation!r}")
        torch_device(self.device)
        require_flag("recurrent", self.recurrent)
        if self.identify is not None:
            require_flag("identify", self.identify)

    @property
    def network_class(self) -> type[Network]:
        """That of `network`. With `recurrent`, the recurrent one takes the place of any of ours."""
        found = network_class("recurrent" if self.recurrent and self.network in NETWORKS else self.network)
        if self.recurrent and not issubclass(found, RecurrentNetwork):
            raise InputError(f"the network {self.network} is not a subclass of RecurrentNetwork, as recurrent asks")
        return found

    @property
    def remembers(self) -> bool:
        """Whether the networks are recurrent."""
        return issubclass(self.network_class, RecurrentNetwork)

    def schedule(self, steps: int, agents: int) -> tuple[int, int, int]:
        """The worlds, each one's steps for an update, and the updates, for a budget of `steps` and these `agents`."""
        for_samples = self.samples // (self.rollout * agents)
        worlds = self.worlds or max(min(for_samples, steps // (self.rollout * self.fewest_updates)), 1)
        rollout = min(self.rollout, whole_number("steps", steps, worlds) // worlds)
        return worlds, rollout, steps // (worlds * rollout)


@dataclass(frozen=True)
class PPOSettings(NetworkSettings):
    """What a task's `learner_settings["ppo"]` and `--learner-set` may change. docs/learners.md describes each."""

    gae_lambda: float = 0.95
    entropy: float = 0.01
    final_entropy: float = 0.0
    clip_range: float = 0.2
    value_weight: float = 0.5
    normalise: bool = True

    epochs: int = 6
    minibatches: int = 4
    minibatch_limit: int = 8192

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("epochs", "minibatches", "minibatch_limit"):
            whole_number(name, getattr(self, name), 1)
        for name in ("entropy", "final_entropy", "clip_range", "value_weight"):
            real_number(name, getattr(self, name), 0)
        real_number("gae_lambda", self.gae_lambda, 0, 1)
        require_flag("normalise", self.normalise)


def require_flag(name: str, value: object) -> None:
    """Refuse the `value` of the setting `name` unless it is true or false."""
    if value not in (True, False):
        raise InputError(f"{name} must be true or false, not {value!r}")
