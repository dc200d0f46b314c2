"""What a step of a grid comes to: arrays for a batch, and PettingZoo's dicts for a lone world."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rubi_envs.core.infos import CAUSED_CHANGE, EFFECTIVE_ACTION
from rubi_envs.grid.engine import PASS, Record
from rubi_envs.jit.decorators import Array, inlined, kernel
from rubi_envs.jit.executor import Span

GOES_ON, TERMINATED, TRUNCATED = range(3)
OUTCOMES = [
    (reward, {EFFECTIVE_ACTION: action, CAUSED_CHANGE: caused})
    for action in range(PASS + 1)
    for caused in (0, 1)
    for reward in (0.0, 1.0)
]


class Results(NamedTuple):
    """What a kernel fills in, each as worlds × agents. `acting` is the task's own array, and the others are new."""

    rewards: Array
    terminated: Array
    truncated: Array
    effective: Array
    caused: Array
    acting: Array


@inlined
def report(results: Results, world: int, number: int, agent: Record, ends: tuple[bool, bool, bool]) -> None:
    """Fill in the `results` of one `agent`. Its `ends` say if it is terminated, if truncated, and if it goes on."""
    place = np.uint64(world), np.uint64(number)
    results.rewards[place] = agent.reward
    results.effective[place], results.caused[place] = agent.effective_action, agent.caused_change
    results.terminated[place], results.truncated[place], results.acting[place] = ends


class Outcomes:
    """Holds `numbers`, into which a kernel writes each agent's `outcome`. Arrays would cost more than the rules.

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


def for_one_world(play: Callable[..., None]) -> Any:
    """From the kernel `play(span, state, actions, results)`, one that notes a lone world's outcomes.

    That takes `(span, state, actions, acting, numbers)`, with the actions as bytes, and returns GOES_ON or TERMINATED.
    """

    @kernel
    def play_alone(span: Span, state: Any, actions: bytes, acting: Array, numbers: bytearray) -> int:
        row = np.frombuffer(actions, np.uint8).astype(np.int64).reshape(1, len(actions))
        ends = np.empty_like(acting), np.empty_like(acting)
        results = Results(np.empty(row.shape), ends[0], ends[1], np.empty_like(row), np.empty_like(row), acting)
        play(span, state, row, results)
        for agent in range(len(numbers)):
            numbers[agent] = outcome(results.rewards[0, agent], results.effective[0, agent], results.caused[0, agent])
        return TERMINATED if results.terminated[0, 0] else GOES_ON

    return play_alone
