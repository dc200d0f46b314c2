"""Collecting steps of whole worlds, with their states and their teams' rewards."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import torch
from rubi_wrappers.teams import Scopes, team_labels

from rubi_agents.centralised.state import StateReader, StateScale
from rubi_agents.make_env import MakeEnv
from rubi_agents.sb3.actor import Arrays
from rubi_agents.sb3.networks import Inputs
from rubi_agents.sb3.recurrent import ACTED, flagged
from rubi_agents.sb3.rollouts import Collector, Explorer
from rubi_envs.core.batch import Batch
from rubi_envs.core.infos import UNSHAPED
from rubi_envs.jit.decorators import Array


class Moment(NamedTuple):
    """Every world at one time.

    Attributes:
        inputs: By kind, the network's, as worlds × agents.
        present: Worlds × agents: who has a future, because it is to act or because only a time limit stopped it.
        state: Worlds × numbers.
    """

    inputs: list[Arrays]
    present: Array
    state: Array


class TeamStep(NamedTuple):
    """One step of every world.

    Attributes:
        before: What was acted on.
        choices: By kind, as `Actor.choose` returns them.
        rewards: Worlds × agents, as the batch paid them.
        team_rewards: Worlds × teams.
        after: What came of it, before any world started again.
        goes_on: Worlds × agents: who acts in the next step of the same episode.
    """

    before: Moment
    choices: list[Array]
    rewards: Array
    team_rewards: Array
    after: Moment
    goes_on: Array


class TeamCollector(Collector):
    """Plays whole rollouts.

    Args:
        make_env: It knows the reward, and who works together. If no one has said, all agents do.
        env: The batch.
        explorer: The policy.
        seed: Starts the first episodes.
        state: Where the state comes from, as `StateReader` takes it.

    Attributes:
        teams: Its `labels` are each agent's team number.
        standardised: Standardises states by those of all rollouts so far.
    """

    def __init__(self, make_env: MakeEnv, env: Batch, explorer: Explorer, seed: int, state: str) -> None:
        super().__init__(env, explorer, seed)
        self.teams = Scopes(team_labels(env.possible_agents, make_env.options.get("teams", "all")))
        self._pays_totals = make_env.reward == "team"
        self._states = StateReader(env, self._policy.actors, state)
        self.state_size = self._states.size
        self.standardised = StateScale(self.state_size, self._policy.actors[0].device)
        self._now = self._moment(env.acting.copy())

    def rollout(self, steps: int) -> list[TeamStep]:
        """Play so many `steps` in every world."""
        rollout = [self._team_step() for _ in range(steps)]
        self.standardised.update(np.array([step.before.state for step in rollout]))
        return rollout

    def team_means(self, values: Array, present: Array) -> Array:
        """Along the last axis, the mean of `values` over each team's members who are `present`, or 0."""
        last = values.ndim - 1
        return self.teams.totals(values * present, last) / np.maximum(self.teams.totals(present * 1.0, last), 1)

    def _team_step(self) -> TeamStep:
        env, before = self.env, self._now
        step = self._play()
        choices, goes_on = [it.choices for it in self._explorer.decisions], env.acting.copy()
        cut_off, finished = before.present & step.truncated & ~step.terminated, env.finished()
        # A state that no one will need is not asked for: an environment may have none once its episode is over.
        after = self._moment(goes_on | cut_off, with_state=not len(finished) or bool(cut_off[finished].any()))
        if (before.present & ~goes_on).any():
            # A restart writes to the arrays that the inputs may be views of.
            after = after._replace(inputs=[{name: it.copy() for name, it in kind.items()} for kind in after.inputs])
            self._restart(finished)
            self._now = self._moment(env.acting.copy())
        else:
            self._now = after
        if not after.state.size:
            after = after._replace(state=self._now.state)
        team_rewards = self.teams.totals(step.infos[UNSHAPED] if self._pays_totals else step.rewards, 1)
        return TeamStep(before, choices, step.rewards, team_rewards, after, goes_on)

    def _moment(self, present: Array, with_state: bool = True) -> Moment:
        inputs = self._policy.inputs(self._observations, self._masks)
        return Moment(inputs, present, self._states.read(inputs, present) if with_state else np.empty(0))


def as_rows(inputs: Inputs, acted: torch.Tensor) -> Inputs:
    """Of `inputs`, as steps × worlds × agents, the rows of those who `acted`, as a network takes them."""
    return {name: flagged(it, acted) for name, it in inputs.items()} | {ACTED: acted}


def column(rollout: Sequence[TeamStep], name: str) -> Array:
    """The array `name`, such as "before.state", of each step of `rollout`, along a new first axis."""
    return np.array(list(map(attrgetter(name), rollout)))
