"""Playing a policy once, and saying who took which role."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from pettingzoo import ParallelEnv

from rubi_agents.evaluation import play
from rubi_envs.adapters import as_batch
from rubi_envs.core.batch import Batch
from rubi_envs.core.policy import BatchPolicy, Policy


@runtime_checkable
class TellsDeeds(Protocol):
    """A task that can say what its agents did."""

    def deeds(self, world: int) -> Sequence[Sequence[str]]:
        """For each agent, what it did in the last step of `world`, such as "passes a load". Mostly, nothing."""


@dataclass
class Performance:
    """One episode.

    Attributes:
        steps: Its length.
        solved: Whether it came to its own end, and not to a time limit.
        reward: The team return.
        deeds: By agent, how often it did what, if the task tells.
        helpers: Who did something in a step in which it was not paid.
        scorers: Who did something in a step in which it was.
    """

    steps: int = 0
    solved: bool = False
    reward: float = 0.0
    deeds: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    helpers: set[str] = field(default_factory=set)
    scorers: set[str] = field(default_factory=set)

    def role(self, agent: str) -> str:
        """What `agent` did, in words."""
        phrases = [deed if count == 1 else f"{deed} {count} times" for deed, count in self.deeds[agent].items()]
        return ", ".join(phrases) or "stands by"

    @property
    def has_roles(self) -> bool:
        """Whether the episode was solved, with one agent opening a door or passing a load for another who scored."""
        return self.solved and bool(self.helpers) and len(self.helpers | self.scorers) > 1


def perform(env: ParallelEnv | Batch, policy: Policy, seed: int = 0) -> Performance:
    """Play one episode of `policy` in the unshaped `env`, from `seed`."""
    performance, world = Performance(), as_batch(env, stack=isinstance(policy, BatchPolicy))
    task = world.layers()[-1]
    tells = isinstance(task, TellsDeeds)
    for performance.steps, (rewards, terminated) in enumerate(play(world, policy, seed)):
        performance.solved = bool(terminated[0])
        performance.reward += float(rewards.sum())
        if not (tells and performance.steps):
            continue
        for agent, deeds, reward in zip(world.possible_agents, task.deeds(0), rewards[0], strict=True):
            performance.deeds[agent].update(deeds)
            if deeds:
                (performance.scorers if reward > 0 else performance.helpers).add(agent)
    return performance
