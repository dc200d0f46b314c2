"""Playing a policy once, and saying who took which role."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from pettingzoo import ParallelEnv

from rubi_envs.adapters import as_batch
from rubi_envs.core.policy import Policy
from rubi_envs.grid.engine import PASS
from rubi_envs.grid.task import Grid
from rubi_envs.jit.decorators import Array

MOST_FRAMES = 200


@dataclass
class Performance:
    """One episode. `deeds` counts what each agent did on a grid, and `frames` are there if the environment draws."""

    steps: int = 0
    solved: bool = False
    reward: float = 0.0
    deeds: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    frames: list[Array] = field(default_factory=list)

    def role(self, agent: str) -> str:
        done = [deed if count == 1 else f"{deed} {count} times" for deed, count in self.deeds[agent].items()]
        return ", ".join(done) or "stands by"

    @property
    def has_roles(self) -> bool:
        """Whether the episode was solved, with one agent opening a door or passing a load for another who scored."""
        helpers = {
            agent for agent, deeds in self.deeds.items() if any(it.startswith(("presses", "passes")) for it in deeds)
        }
        scorers = {
            agent for agent, deeds in self.deeds.items() if any(it.startswith(("reaches", "delivers")) for it in deeds)
        }
        return self.solved and bool(helpers) and len(helpers | scorers) > 1


def perform(env: ParallelEnv, policy: Policy, seed: int = 0) -> Performance:
    """Play one episode of the unwrapped `env`."""
    show, task = Performance(), as_batch(env)
    observations, _ = env.reset(seed=seed)
    while True:
        if getattr(env, "render_mode", None) == "rgb_array" and len(show.frames) < MOST_FRAMES:
            show.frames.append(env.render().copy())
        if not env.agents:
            return show
        actions = policy({agent: observations[agent] for agent in env.agents})
        observations, rewards, terminated, _, _ = env.step(dict(actions))
        show.steps, show.solved, show.reward = (
            show.steps + 1,
            any(terminated.values()),
            show.reward + sum(rewards.values()),
        )
        if isinstance(task, Grid):
            for agent, record in zip(task.possible_agents, task.agent_records[0], strict=True):
                show.deeds[agent].update(_deeds(task, record))


def _deeds(task: Grid, agent: Any) -> list[str]:
    deeds = []
    if agent["caused_change"]:
        deeds.append(
            "passes a load"
            if agent["effective_action"] == PASS
            else f"presses switch {task.layout.marks[agent['cell']]}"
        )
    if agent["reward"]:
        deeds.append("delivers a load" if task.layout.has_depot else "reaches the goal")
    return deeds
