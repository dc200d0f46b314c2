"""What the agents do in the twins of a simulator: repeat their real actions, react, or play the default."""

from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from rubi_envs.adapters.simulators.columns import Columns, mapped, where
from rubi_envs.adapters.simulators.simulator import Simulator
from rubi_envs.core.agents import default_actions
from rubi_envs.core.twins import TwinSettings, reacts
from rubi_envs.jit.decorators import Array
from rubi_envs.twins.legal import made_legal
from rubi_envs.twins.reactions import Reactions

if TYPE_CHECKING:
    from rubi_envs.adapters.simulators.batch import Simulated


class TwinActions:
    """Chooses for the twins of `base` that `settings` describe.

    Attributes:
        absent: Twins × agents: who is absent from each.
        differing: Twins × worlds × agents: who has seen something else than in the real world, and so reacts.
    """

    def __init__(self, base: "Simulated", settings: TwinSettings) -> None:
        self._base, self.absent = base, settings.absent()
        defaults = list(default_actions(base, settings.default_action).values())
        self._defaults = {1: base.action_layout.checked([defaults], [0])}
        self.reactions = Reactions(settings.policy, base.action_spaces) if reacts(settings.policy) else None
        self.differing = np.zeros((len(self.absent), *base.acting.shape), bool)

    def idle(self, worlds: int) -> Columns:
        """The default actions for so many `worlds`."""
        if worlds not in self._defaults:
            self._defaults[worlds] = [column.repeat(worlds, 0) for column in self._defaults[1]]
        return self._defaults[worlds]

    def in_step(self, number: int, twin: Simulator, real: Columns, were_legal: Array | None) -> Columns:
        """The actions in the `twin` with this `number`, given the `real` ones and which of those `were_legal`."""
        absent = replaced = self.absent[number]
        if self.reactions:
            reacting = (self.differing[number] > absent) & twin.running[:, None]
            asked = np.flatnonzero(twin.running if self.reactions.remembers else reacting.any(axis=1))
            if len(asked):
                chosen = self._ask(twin, asked, np.stack([np.full_like(asked, number), asked], axis=1), True)
                real, replaced = mapped(where, list(reacting.T), chosen, real), absent | reacting
        actions = [idle if gone else it for it, idle, gone in zip(real, self.idle(twin.worlds), absent, strict=True)]
        # An action that was illegal in the real world too is repeated, so that the twin does not differ by that.
        return actions if were_legal is None else self._legal(twin, actions, replaced | were_legal)

    def alone(self, scout: Simulator, slots: Array) -> Columns:
        """The actions in a `scout` that plays on. `slots` has the twin and the world that each of its worlds is."""
        actions = self.idle(scout.worlds)
        if self.reactions:
            rows = np.flatnonzero(scout.running)
            chosen = self._ask(scout, rows, slots[rows], False)
            actions = mapped(where, list(self.absent[slots[:, 0]].T), actions, chosen)
        return self._legal(scout, actions, True)

    def _ask(self, simulator: Simulator, rows: Array, slots: Array, same_draws: bool) -> Columns:
        """The policy's actions in the `rows` of `simulator`, which are these `slots`, and the defaults elsewhere."""
        assert self.reactions
        (observations, masks), worlds = simulator.view, slots[:, 1]
        seen = self._base.observation_layout.joined(mapped(itemgetter(rows), observations))
        everyone, legal = np.ones(seen.shape[:2], bool), None if masks is None else masks[rows]
        chosen = self.reactions.choose(list(map(tuple, slots.tolist())), worlds, seen, everyone, legal, same_draws)
        columns = mapped(np.copy, self.idle(simulator.worlds))
        for column, actions in zip(columns, self._base.action_layout.checked(chosen, worlds), strict=True):
            column[rows] = actions
        return columns

    def _legal(self, simulator: Simulator, actions: Columns, bound: Array | bool) -> Columns:
        """`actions`, made legal in `simulator` for the agents that are `bound`."""
        if simulator.view.masks is None:
            return actions
        joint = np.stack(actions, axis=1)
        legal = made_legal(simulator.view.masks, joint, np.concatenate(self.idle(1)))
        return list(np.where(bound, legal, joint).T)
