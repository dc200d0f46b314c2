"""Finding blocks where every pool changes everyone, because absences shift the draws of a shared generator.

Each twin gets draws of its own, and lacks a random quarter of the agents. An agent that affects another shows by the
contrast between the twins that lack it and those that do not.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc

from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.jobs import map_in_processes
from rubi_envs.runtime.progress import Progress
from rubi_wrappers.partitioning.cues import Cue
from rubi_wrappers.partitioning.pooling.blocks import Blocks, TooLinked
from rubi_wrappers.partitioning.pooling.tally import AGENTS_AT_ONCE
from rubi_wrappers.partitioning.pooling.trials import Trials

ROUNDS, POOLS = 20, 4
"""In each episode."""
SLOPES = (-2.5, -1, 1, 2.5)
"""The effects that are looked for, in standard deviations of the agent's rewards over the twins."""
SHOWING = 0.25
"""In about this share of the episodes, a link is expected to show."""
FALSE_LINK_CHANCE, FALSE_ALARM_CHANCE = 1e-2, 1e-4
"""At most, of any false link, which makes a group too large, and of giving up for no reason."""


def blocks_by_contrast(
    trials: Trials, cues: Sequence[Cue], rng: np.random.Generator, jobs: int, progress: Progress
) -> Blocks:
    """The blocks that the episodes of `cues` show. It raises TooLinked if they leave strong effects unexplained."""
    agents = trials.prober.agents
    dealt = rng.integers(POOLS, size=(len(cues), ROUNDS, 1, agents), dtype=np.int8)
    members = (dealt == np.arange(POOLS)[:, None]).reshape(len(cues), -1, agents)
    marks = np.zeros(members.shape, np.float32)
    calls = ((cue._replace(own_draws=True), pools) for cue, pools in zip(cues, members, strict=True))
    for number, outcomes in enumerate(map_in_processes(trials.outcomes, calls, jobs)):
        marks[number] = outcomes.marks.clip(-1e15, 1e15)
        progress("Testing for noise", (number + 1) / len(cues))
    blocks = Blocks(np.ones(agents, bool))
    blocks.join(*_linked(members, marks))
    if _unexplained(members, marks, blocks.labels):
        raise TooLinked
    return blocks


def _linked(members: Array, marks: Array) -> tuple[Array, Array]:
    """The pairs of agents that are linked, given who was absent and the marks, as episodes × twins × agents."""
    agents = members.shape[2]
    enough, found = np.log(agents**2 / FALSE_LINK_CHANCE), []
    for first in range(0, agents, AGENTS_AT_ONCE):
        some = slice(first, first + AGENTS_AT_ONCE)
        evidence = np.zeros((len(range(agents)[some]), agents), np.float32)
        for absent, own in zip(members, marks, strict=True):
            evidence += _evidence(absent, own[:, some], absent[:, some])
        rows, columns = np.nonzero(evidence > 0)
        found.append((rows + first, columns, evidence[rows, columns]))
    rows, columns, evidence = map(np.concatenate, zip(*found, strict=True))
    # Most links go both ways, so the two directions count together.
    pairs, places = np.unique(np.minimum(rows, columns) * agents + np.maximum(rows, columns), return_inverse=True)
    return np.divmod(pairs[np.bincount(places, evidence) > enough], agents)


def _evidence(members: Array, marks: Array, absent: Array) -> Array:
    """Some agents × all agents: one episode's log-likelihood ratio that the second affects the first.

    Whatever the noise, an agent with no effect is as likely to be in one pool of a round as in another. So its ratio
    is 1 on average, and exceeds x with a chance of at most 1 / x.

    Args:
        members: Twins × all agents: who is absent.
        marks: Twins × some agents.
        absent: Twins × those agents.
    """
    there = ~absent
    scores = (marks - marks.mean(axis=0, where=there)) / (marks.std(axis=0, where=there) + 1e-30) * there
    total = np.float32(1 - SHOWING)
    for slope in SLOPES:
        odds = np.exp(slope * scores)
        odds = np.where(there, odds, odds.mean(axis=0, where=there)).reshape(ROUNDS, POOLS, -1)
        weights = np.log(odds / odds.mean(axis=1, keepdims=True)).reshape(marks.shape)
        total = total + np.exp((weights.T @ members.astype(np.float32)).clip(-50)) * (SHOWING / len(SLOPES))
    return np.log(total)


def _unexplained(members: Array, marks: Array, labels: Array) -> bool:
    """Whether, too often for chance, some agent's real reward lies beyond all those of twins that have its whole block.

    So it does for an agent that very many affect, each too little to stand out from the rest.
    """
    beyond, chance = np.zeros((2, len(labels)))
    for absent, own in zip(members, marks, strict=True):
        whole = np.array([np.bincount(labels, pool) == 0 for pool in absent])[:, labels]
        beyond += (own > 0).all(axis=0, where=whole) | (own < 0).all(axis=0, where=whole)
        chance += np.minimum(2 / (whole.sum(axis=0) + 1), 1) / len(members)
    return bool(bdtrc(beyond - 1, len(members), chance.clip(0, 1)).min() < FALSE_ALARM_CHANCE / len(labels))
