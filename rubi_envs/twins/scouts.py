"""Where the twins of a simulator play on, once a real world has ended and while the others must wait."""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter

import numpy as np

from rubi_envs.adapters.simulators.columns import Columns, arrays_in, mapped
from rubi_envs.adapters.simulators.simulator import Simulator
from rubi_envs.jit.decorators import Array

FEW_WORLDS = 32
"""Gathering does not pay for a batch of up to this many."""


class Scouts:
    """Gathers the few worlds that must play on, from all twins, in one small simulator.

    Where a scenario's worlds cannot be moved, each twin plays on with all its worlds, and is then rewound.

    Args:
        control: The control twin, on which both ways are tried.
        idle: Gives the default actions for a number of worlds.
    """

    def __init__(self, control: Simulator, idle: Callable[[int], Columns]) -> None:
        self._control, self._idle = control, idle
        self._gathers = None if control.worlds > FEW_WORLDS else False

    def outliving(self, twins: Sequence[Simulator], ended: Array) -> Iterator[tuple[Simulator, Array]]:
        """Simulators to play to their ends, whose running worlds are those of `twins` that outlive the `ended` ones.

        With each comes a table of the twin and the world that each of its worlds stands for.
        """
        slots = np.argwhere([twin.running & ended for twin in twins])
        if len(slots) and self._gathers is None:
            self._gathers = self._moves_truly()
        while len(slots) and self._gathers:
            spare = self._control.spare
            padded = np.resize(slots, (spare.worlds, 2))
            if not spare.gather(twins, padded):
                break
            spare.running = np.arange(spare.worlds) < len(slots)
            yield spare, padded
            slots = slots[spare.worlds :]
        everywhere = np.arange(len(ended))
        for number in np.unique(slots[:, 0]).tolist():
            with twins[number].rewinding():
                twins[number].running = np.isin(everywhere, slots[slots[:, 0] == number, 1])
                yield twins[number], np.stack([np.full_like(everywhere, number), everywhere], axis=1)
        if len(slots):
            with self._control.rewinding():  # If rewinding loses anything, the control's next step will show it.
                self._control.step(self._idle(len(ended)))
        for twin in twins:
            twin.running = twin.running > ended

    def _moves_truly(self) -> bool:
        """Whether the control's worlds take the same step in the spare. Noise from one stream prevents it."""
        control, spare = self._control, self._control.spare
        worlds = np.arange(spare.worlds)[::-1] % control.worlds
        if not spare.gather([control], np.stack([np.zeros_like(worlds), worlds], axis=1)):
            return False
        with control.rewinding():
            expected, found = mapped(itemgetter(worlds), self._stepped(control)), self._stepped(spare)
        return all(
            np.allclose(*pair, rtol=1e-4, atol=1e-5, equal_nan=True) for pair in zip(expected, found, strict=True)
        )

    def _stepped(self, simulator: Simulator) -> list[Array]:
        simulator.running = np.ones_like(simulator.running)
        outcome = simulator.step(self._idle(simulator.worlds))
        return [*outcome, *(part for column in simulator.view.observations for part in arrays_in(column))]
