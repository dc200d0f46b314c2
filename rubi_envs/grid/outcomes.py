"""A lone world's step as PettingZoo's dicts. With few agents, arrays of results would cost more than the rules."""

from typing import Any

import numpy as np

from rubi_envs.core.infos import CAUSED_CHANGE, EFFECTIVE_ACTION
from rubi_envs.grid.engine import PASS
from rubi_envs.jit.decorators import Array, inlined, kernel

GOES_ON, TERMINATED, TRUNCATED = range(3)
OUTCOMES = [
    (reward, {EFFECTIVE_ACTION: action, CAUSED_CHANGE: caused})
    for action in range(PASS + 1)
    for caused in (0, 1)
    for reward in (0.0, 1.0)
]


class Outcomes:
    """Holds `numbers`, into which a kernel writes each agent's `outcome`.

    Args:
        agents: Their names.
    """

    def __init__(self, agents: list[str]) -> None:
        self.numbers, self._numbered = bytearray(len(agents)), list(enumerate(agents))
        no, yes = (dict.fromkeys(agents, flag) for flag in (False, True))
        self._endings = {GOES_ON: (no, no), TERMINATED: (yes, no), TRUNCATED: (no, yes)}

    def by_agent(self, seen: Array, ending: int) -> tuple[dict[str, Any], ...]:
        """What a ParallelEnv's `step` returns, for a row of `seen` for each agent, and the step's `ending`."""
        observations, rewards, infos, numbers = {}, {}, {}, self.numbers
        for number, agent in self._numbered:
            observations[agent] = seen[number]
            rewards[agent], info = OUTCOMES[numbers[number]]
            infos[agent] = info.copy()
        terminated, truncated = self._endings[ending]
        return observations, rewards, terminated.copy(), truncated.copy(), infos


@inlined
def outcome(reward: float, effective_action: int, caused_change: int) -> int:
    """The place in OUTCOMES of one agent's step."""
    return 4 * effective_action + 2 * caused_change + (reward > 0)


@kernel
def as_row(actions: bytes) -> Array:
    """A lone world's `actions` as 1 × agents."""
    return np.frombuffer(actions, np.uint8).astype(np.int64).reshape(1, len(actions))


@inlined
def note_outcomes(results: tuple[Array, Array, Array, Array], numbers: bytearray) -> int:
    """Fill in `numbers` from a lone world's rewards, terminations and two infos. Return GOES_ON or TERMINATED."""
    rewards, terminated, effective, caused = results
    for agent in range(len(numbers)):
        numbers[agent] = outcome(rewards[0, agent], effective[0, agent], caused[0, agent])
    return TERMINATED if terminated[0, 0] else GOES_ON
