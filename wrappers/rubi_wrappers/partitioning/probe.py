"""A whole probe: many episodes, the refusals, and the links that the evidence supports."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.jobs import map_in_processes
from rubi_envs.runtime.progress import Progress
from rubi_wrappers.partitioning.episodes import Actions, Episode, Prober
from rubi_wrappers.partitioning.evidence import Evidence
from rubi_wrappers.partitioning.noise import agree
from rubi_wrappers.twins.replayed import same

REPLAYS = (4, 16)
"""The test for noise is made after this many replays of each episode, and ends once no pair is in doubt."""
MOST_TESTED = 2**27


class Findings(NamedTuple):
    impact: sparse.csr_array
    links: sparse.csr_array


def probe(
    prober: Prober, teams: Array, iterations: int, seed: int, actions: Actions, jobs: int, progress: Progress
) -> Findings:
    seeds = np.random.default_rng(seed).integers(2**31, size=(iterations, 1 + REPLAYS[-1])).tolist()
    evidence = Evidence(len(teams))
    scripts: list[Episode] = []
    actions_vary = rewards_differ = False
    calls = ((prober, seeds[iteration][0], actions, iteration) for iteration in range(iterations))
    for done, episode in enumerate(map_in_processes(_play, calls, jobs), 1):
        evidence.add(episode)
        if not scripts or not prober.hooked:
            scripts.append(episode._replace(changes=None))
        actions_vary = actions_vary or _actions_differ(scripts[0], episode)
        rewards_differ = rewards_differ or _teammates_differ(episode, teams)
        progress("Probing", done / iterations)
    if iterations == 1:  # A lone episode shows nothing to be constant, so it is enough that its own steps differ.
        actions_vary = _actions_differ(episode, episode._replace(actions=episode.actions[1:], acted=episode.acted[1:]))
    if not actions_vary:
        raise InputError("the probe's actions never vary, so it cannot tell what depends on them")
    if not rewards_differ:
        raise InputError(
            "the agents all got the same, shared reward in every step: RUBI needs local rewards that differ"
        )
    linked = _settle_doubts(prober, evidence, scripts, seeds, jobs, progress)
    impact = evidence.impact()
    links = impact.multiply(linked > sparse.eye_array(len(teams), dtype=bool, format="csr")).tocsr()
    links.eliminate_zeros()
    return Findings(impact, links)


def _settle_doubts(
    prober: Prober, evidence: Evidence, scripts: list[Episode], seeds: list[list[int]], jobs: int, progress: Progress
) -> sparse.csr_array:
    """The certain links, and those of the pairs with only shifted changes that are not noise."""
    linked = evidence.certain()
    rows, columns = evidence.shifted.nonzero()

    def in_doubt() -> Array:
        component = connected_components(linked, directed=False)[1]
        return component[rows] != component[columns]

    doubted = in_doubt()
    rows, columns = rows[doubted], columns[doubted]
    if len(rows) * len(scripts) * REPLAYS[-1] > MOST_TESTED:
        raise InputError(
            f"absences shift the random draws for {len(rows):,} pairs of agents, too many to test for noise in "
            f"{len(scripts):,} iterations: take fewer, or give each agent a generator of its own"
        )
    changes = np.zeros((len(scripts), REPLAYS[-1], len(rows)), np.float32)
    for first, last in zip((0, *REPLAYS), REPLAYS, strict=False):
        if not in_doubt().any():
            break
        places = [(number, replay) for replay in range(first, last) for number in range(len(scripts))]
        calls = ((prober, seeds[number][1 + replay], scripts[number]) for number, replay in places)
        for done, (place, total) in enumerate(zip(places, map_in_processes(_replay, calls, jobs), strict=True), 1):
            changes[place] = total[rows, columns]
            progress("Testing for noise", (first + done / len(scripts)) / REPLAYS[-1])
        real = agree(changes[:, :last].astype(np.float64))
        linked = linked + sparse.csr_array((real[real], (rows[real], columns[real])), linked.shape)
    # Within a component, a shifted change is the best measure there is of how closely two agents are coupled.
    component = connected_components(linked, directed=False)[1]
    rows, columns = evidence.shifted.nonzero()
    inside = component[rows] == component[columns]
    return linked + sparse.csr_array((inside[inside], (rows[inside], columns[inside])), linked.shape)


def _play(prober: Prober, seed: int, actions: Actions, iteration: int) -> Episode:
    return prober.play(seed, prober.chooser(actions, iteration, seed))


def _replay(prober: Prober, seed: int, script: Episode) -> Array:
    """Agents × agents: the changes summed over the episode."""
    changes = prober.play(seed, prober.replayer(script)).changes
    return changes.toarray().reshape(-1, changes.shape[1], changes.shape[1]).sum(axis=0)


def _actions_differ(first: Episode, other: Episode) -> bool:
    steps = min(len(first.actions), len(other.actions))
    both = first.acted[:steps] & other.acted[:steps]
    return not same(first.actions[:steps][both].tolist(), other.actions[:steps][both].tolist())


def _teammates_differ(episode: Episode, teams: Array) -> bool:
    members = [teams == team for team in np.flatnonzero(np.bincount(teams) > 1)]
    for team in members:
        rewards, acted = episode.rewards[:, team], episode.acted[:, team]
        if (rewards.max(axis=1, where=acted, initial=-np.inf) > rewards.min(axis=1, where=acted, initial=np.inf)).any():
            return True
    return not members
