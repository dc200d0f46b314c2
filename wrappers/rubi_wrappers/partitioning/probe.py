"""A whole probe: many episodes, the refusals, and the links that the evidence supports."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rubi_envs.core.errors import InputError
from rubi_envs.core.values import same
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.progress import Progress
from rubi_wrappers.partitioning import noise
from rubi_wrappers.partitioning.cues import Actions, Cue, Script
from rubi_wrappers.partitioning.episodes import Episode, Prober
from rubi_wrappers.partitioning.evidence import Evidence, folded
from rubi_wrappers.partitioning.noise import REPLAYS
from rubi_wrappers.partitioning.pooling.player import Player
from rubi_wrappers.partitioning.pooling.trials import Trials

MOST_IDLE_EPISODES = 16
FEWEST_STEPS = 20
"""A probe is complete if it has this many steps, and each half of it alone finds the same groups as the whole."""


class Findings(NamedTuple):
    """`complete` is False if links were still appearing, so that groups with none between them may yet be coupled."""

    impact: sparse.csr_array
    links: sparse.csr_array
    complete: bool


class Probe:
    """One probe. `RUBI.probe` describes the arguments, and `teams` has each agent's team number."""

    def __init__(
        self, prober: Prober, teams: Array, iterations: int, seed: int, actions: Actions, jobs: int, progress: Progress
    ) -> None:
        self._prober, self._teams, self._jobs, self._progress = prober, teams, jobs, progress
        self._seeds = np.random.default_rng(seed).integers(2**31, size=(iterations, 1 + REPLAYS[-1])).tolist()
        self._cues = [Cue(seeds[0], actions, number) for number, seeds in enumerate(self._seeds)]
        self._seed, self._player = seed, Player(Trials(prober), np.ones(len(teams), bool), seed, jobs)
        self._evidence = Evidence(len(teams))
        self._scripts: list[Episode] = []
        self._seen_by: dict[int, set[int]] = {}
        self._rewards_vary = self._may_be_constant = False
        self._steps = 0
        self._early_groups = np.arange(len(teams))
        self._early_impact = sparse.csr_array((len(teams), len(teams)))

    def run(self) -> Findings:
        """Play the episodes, and weigh what they show."""
        self._cues = self._player.find_blocks(self._cues, self._progress)
        self._play_all()
        self._challenge_constants()
        linked, impact = self._evidence.certain(self._may_be_constant), self._evidence.impact()
        complete = self._steps >= FEWEST_STEPS and not _joining(self._early_groups, linked)
        complete = complete and not _joining(_groups(linked.multiply(impact > self._early_impact)), linked)
        informed = self._informed(impact)
        linked, settled = self._settle_doubts(linked + informed.astype(bool))
        links = impact.multiply(linked > sparse.eye_array(len(self._teams), dtype=bool, format="csr")) + informed
        links = sparse.csr_array(links)
        links.eliminate_zeros()
        return Findings(impact, links, complete and settled and not self._player.by_contrast)

    def _play_all(self) -> None:
        iterations, scripts = len(self._seeds), self._scripts
        actions_vary = rewards_differ = False
        for played, episode in enumerate(self._player.episodes(self._cues), 1):
            self._evidence.add(episode)
            self._steps += len(episode.rewards)
            # An agent that only plays the default when absent could have chosen that, so its impact is not constant.
            self._may_be_constant = episode.removed and self._prober.knows_default
            if not scripts or not self._prober.hooked:
                scripts.append(episode._replace(changes=None))
            for agent, seers in episode.seen_by.items():
                self._seen_by.setdefault(agent, set()).update(seers)
            self._rewards_vary = self._rewards_vary or bool((episode.rewards != scripts[0].rewards[0]).any())
            actions_vary = actions_vary or _actions_differ(scripts[0], episode)
            rewards_differ = rewards_differ or _teammates_differ(episode, self._teams)
            if played == iterations // 2:
                self._early_groups = _groups(self._evidence.certain(self._may_be_constant))
                self._early_impact = self._evidence.impact()
            self._progress("Probing", played / iterations)
        if iterations == 1:  # A lone episode shows nothing to be constant, so it is enough that its own steps differ.
            later = episode._replace(actions=episode.actions[1:], acted=episode.acted[1:])
            actions_vary = _actions_differ(episode, later)
        if not actions_vary:
            raise InputError("the probe's actions never vary, so it cannot tell what depends on them")
        if not rewards_differ:
            raise InputError(
                "the agents all got the same, shared reward in every step: RUBI needs local rewards that differ"
            )

    def _idle_plans(self, agents: Array) -> list[tuple[int, Collection[int]]]:
        """Episodes in which `agents` play the default, each alone if they are few."""
        count = min(len(agents), MOST_IDLE_EPISODES)
        return [(turn % len(self._seeds), frozenset(agents[turn::count].tolist())) for turn in range(count)]

    def _challenge_constants(self) -> None:
        """A coupling is constant only if it is the same when the agent stays and plays the default."""
        plans = self._idle_plans(self._evidence.constant_sources()) if self._may_be_constant else []
        cues = [self._cues[number]._replace(idle=idle, recording=None) for number, idle in plans]
        for cue, episode in zip(cues, self._player.episodes(cues) if cues else (), strict=True):
            self._evidence.challenge(episode, list(cue.idle))

    def _informed(self, impact: sparse.csr_array) -> sparse.csr_array:
        """Links from each agent that no reward felt to those who saw its absence: it may help by what it tells them."""
        felt = impact.sum(axis=1) > 0
        watches = self._prober.policy is None and self._prober.base.can_signal
        if self._player.pooled and watches and self._rewards_vary and not felt.all():
            self._look_for_seers(~felt)
        pairs = [(agent, seer) for agent, seers in self._seen_by.items() if not felt[agent] for seer in seers]
        if not (pairs and self._rewards_vary):
            return sparse.csr_array(impact.shape)
        # How much it matters is unknown, so it counts as a typical link.
        weight = np.median(impact.data) if impact.nnz else 1.0
        return sparse.csr_array((np.full(len(pairs), weight), np.transpose(pairs)), impact.shape)

    def _look_for_seers(self, unfelt: Array) -> None:
        """Probe the `unfelt` agents again, for changes in what the others see."""
        player = Player(Trials(self._prober, sights=True), unfelt, self._seed, self._jobs)
        player.find_blocks(self._cues, self._progress)
        for played, episode in enumerate(player.episodes(self._cues), 1):
            for agent, seer in np.transpose(folded(episode.changes).nonzero()).tolist():
                if agent != seer:
                    self._seen_by.setdefault(agent, set()).add(seer)
            self._progress("Looking for informers", played / len(self._cues))

    def _settle_doubts(self, linked: sparse.csr_array) -> tuple[sparse.csr_array, bool]:
        """`linked` and the pairs with only shifted changes that are not noise; and whether the rest surely are."""
        scripts = self._scripts
        rows, columns = self._evidence.shifted.nonzero()

        def in_doubt() -> Array:
            groups = _groups(linked)
            return groups[rows] != groups[columns]

        def pairs(chosen: Array) -> sparse.csr_array:
            return sparse.csr_array((chosen[chosen], (rows[chosen], columns[chosen])), linked.shape)

        if not len(rows):
            return linked, True
        doubted, certain = in_doubt(), linked
        rows, columns = rows[doubted], columns[doubted]
        if not noise.can_test(len(rows), len(scripts)):
            raise InputError(
                f"absences shift the random draws for {len(rows):,} pairs of agents, too many to test for noise in "
                f"{len(scripts):,} iterations: take fewer, or give each agent a generator of its own"
            )
        changes = np.zeros((len(scripts), REPLAYS[-1], len(rows)), np.float32)
        for first, last in zip((0, *REPLAYS), REPLAYS, strict=False):
            if not in_doubt().any():
                break
            places = [(number, replay, ()) for replay in range(first, last) for number in range(len(scripts))]
            for played, (place, total) in enumerate(zip(places, self._replays(places, rows, columns), strict=True), 1):
                changes[place[:2]] = total
                self._progress("Testing for noise", (first + played / len(scripts)) / REPLAYS[-1])
            linked = linked + pairs(noise.agree(changes[:, :last], self._may_be_constant))
        if self._may_be_constant and in_doubt().any():
            steady = in_doubt() & noise.agree(changes, False)
            for number, idle in self._idle_plans(np.unique(rows[steady])):
                totals = self._replays([(number, replay, idle) for replay in range(REPLAYS[-1])], rows, columns)
                moved = noise.means_differ(changes, np.array(list(totals)))
                linked = linked + pairs(steady & moved & np.isin(rows, list(idle)))
        settled = not in_doubt().any()
        if not settled and len(scripts) >= noise.FEWEST_EPISODES:
            early, whole = (
                noise.agree(it, self._may_be_constant, noise.SUSPICION)
                for it in (changes[: 2 * len(scripts) // 3], changes)
            )
            settled = not (_joining(_groups(certain + pairs(early)), linked) or (whole & in_doubt()).any())
        # Within a component, a shifted change is the best measure there is of how closely two agents are coupled.
        rows, columns = self._evidence.shifted.nonzero()
        return linked + pairs(~in_doubt()), settled

    def _replays(
        self, places: Iterable[tuple[int, int, Collection[int]]], rows: Array, columns: Array
    ) -> Iterator[Array]:
        """For each iteration, replay and set of idle agents: those pairs' total changes under that replay's seed."""
        # Teammates who react must follow their policy in the real world too, or every reaction would be a change.
        policy = self._prober.policy if callable(self._prober.policy) else None
        scripts = [Script(it.actions, it.acted) if policy is None else policy for it in self._scripts]
        cues = [Cue(self._seeds[it][1 + replay], scripts[it], 0, idle) for it, replay, idle in places]
        return (folded(it.changes)[rows, columns] for it in self._player.unshared(cues, np.unique(rows)))


def _groups(linked: sparse.csr_array) -> Array:
    linked.eliminate_zeros()  # SciPy takes a stored zero for a link.
    return connected_components(linked, directed=False)[1]


def _joining(groups: Array, linked: sparse.csr_array) -> bool:
    """Whether any link runs between two of the `groups`."""
    rows, columns = linked.nonzero()
    return bool((groups[rows] != groups[columns]).any())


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
