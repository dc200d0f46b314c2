"""Twins of a vectorised simulator: one more simulator for each twin, which steps all the worlds at once."""

from contextlib import nullcontext
from itertools import count, product
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from rubi_envs.adapters.simulators.columns import differences, mapped
from rubi_envs.core.batch import Options, Step
from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import Infos
from rubi_envs.core.twins import Irreproducible, Twins, TwinSettings
from rubi_envs.core.values import same
from rubi_envs.jit.decorators import Array
from rubi_envs.twins.informers import Informers
from rubi_envs.twins.legal import allowed
from rubi_envs.twins.scouts import Scouts
from rubi_envs.twins.simulator_actions import TwinActions

if TYPE_CHECKING:
    from rubi_envs.adapters.simulators.batch import Simulated

MOST_STEPS_ALONE = 2_000
"""How long a twin may play on past any time limit. A step can take milliseconds, so MAX_EPISODE_STEPS is too many."""


class SimulatorTwins(Twins):
    """Each twin has as many worlds as the real simulator and repeats its resets, so it gets the same random draws."""

    removes = False

    def __init__(self, base: "Simulated", settings: TwinSettings) -> None:
        self._base, self._real, self._actions = base, base.simulator, TwinActions(base, settings)
        self._reactions, self.count = self._actions.reactions, len(self._actions.absent) + 1
        *self._twins, self._control = (self._real.twin() for _ in range(self.count))
        self._scouts = Scouts(self._control, self._actions.idle)
        if settings.policy is None and base.can_signal:
            self.informers = Informers(base.possible_agents, base.worlds, settings.twin_of, settings.scopes)

    def before_reset(self, worlds: Array) -> None:
        self.before_step()

    def before_step(self) -> None:
        self._real.hand_on_changes([*self._twins, self._control])

    def begin(self, worlds: Array, observations: Array, infos: Infos, options: Options) -> None:
        seeds, real, control = self._base.episode_seeds[worlds], self._real, self._control
        control.reset(worlds, seeds)
        if not same(*(mapped(itemgetter(worlds), it.view.observations) for it in (real, control))):
            raise self._irreproducible("observations")
        for twin in self._twins:
            twin.reset_as(control, worlds, seeds)
        self._actions.differing[:, worlds] = False
        if self._reactions:
            self._reactions.begin(product(range(len(self._twins)), worlds.tolist()))
            self._reactions.mark()
        if self.informers:
            self.informers.end_episodes(worlds)

    def follow(self, actions: Array, step: Step) -> Array:
        seen, outcome = self._real.view.observations, self._base.outcome
        played, masks = self._base.action_layout.split(actions), self._control.view.masks
        were_legal = None if masks is None else allowed(masks, actions)
        self.steps += self.count * len(actions)
        if not same(self._control.step(played), outcome):
            raise self._irreproducible("rewards or ends")
        if not same(self._control.view.observations, seen):
            raise self._irreproducible("observations")
        rewards = np.empty((len(actions), *self._actions.absent.shape))
        for number, twin in enumerate(self._twins):
            rewards[:, number] = twin.step(self._actions.in_step(number, twin, played, were_legal)).rewards
        if (ended := outcome.terminated | outcome.truncated).any():
            with self._reactions.playing_on() if self._reactions else nullcontext():
                self._play_on(ended, rewards)
        if self._reactions:
            self._actions.differing &= self._reactions.remembers
            self._actions.differing |= list(map(self._differing_in, range(len(self._twins))))
            self._reactions.mark()
        elif self.informers and len(self.informers.unfelt):
            self.informers.note_rewards(outcome.rewards, rewards, np.ones(outcome.rewards.shape, bool))
            self.informers.note_all_worlds(self._differing_in)
        return rewards

    def shifted(self) -> Array:
        draws = self._control.draws()
        return np.array([draws is not None and not same(twin.draws(), draws) for twin in self._twins])

    def _play_on(self, ended: Array, rewards: Array) -> None:
        """Add to `rewards` what twins go on to earn in the worlds that have just `ended`."""
        for scout, slots in self._scouts.outliving(self._twins, ended):
            for steps in count():
                if not len(rows := np.flatnonzero(scout.running)):
                    break
                if steps == (scout.time_limit or 0) + MOST_STEPS_ALONE:
                    self._base.acting[:] = False
                    raise InputError(
                        f"a twin is still running {steps:,} steps after the real episode ended: "
                        "give the environment a time limit, with max_steps"
                    )
                rewards[slots[rows, 1], slots[rows, 0]] += scout.step(self._actions.alone(scout, slots)).rewards[rows]
                self.steps += len(rows)

    def _differing_in(self, number: int) -> Array:
        """Worlds × agents: who is in the twin with this `number`, and sees something else than in the real world."""
        twin = self._twins[number]
        return differences(self._real.view.observations, twin.view.observations) & twin.running[:, None]

    def _irreproducible(self, part: str) -> Irreproducible:
        self._base.acting[:] = False
        return Irreproducible(
            f"the control twin, with the same seed and actions, did not reproduce the real {part}. The scenario must "
            "draw only from the generators that its library seeds, and be wrapped before its first reset. Make any "
            "change to it, other than to a number, flag or text, in the function that makes it"
        )
