"""RUBI with pools against RUBI with a twin for each agent, which test_rubi.py holds to Algorithm 1."""

from functools import partial

import numpy as np
import pytest
from gymnasium import spaces
from rubi_wrappers import RUBI, DifferenceRewards
from rubi_wrappers.partitioning import noise
from rubi_wrappers.partitioning.pooling import player, trials

from rubi_envs import InputError, Task
from tests.crowds import Crowd, Removable, chain, hidden_groups, star
from tests.games import assert_differences, names, play

AGENTS, EPISODES = 140, 16


class Taxed(Removable):
    """Everyone pays for each mate that is present, which no action changes. Only neighbours in a group clash."""

    def clashes(self, played):
        near = np.abs(self.source - self.target) % 3 == 0
        return -self.count(near & (played[self.source] == played[self.target])) - self.count(self.present[self.source])


class Fragile(Removable):
    def step(self, actions):
        assert self.present.mean() > 0.9
        return super().step(actions)


class Understaffed(Removable):
    """No one agent matters to the whole, but a tenth of them do."""

    def clashes(self, played):
        return super().clashes(played) - (self.present.mean() < 0.9)


class Twinned(Removable):
    """Player 0 earns 1 if exactly one of players 1 and 2 is absent. They are mates, so pools take out both or none."""

    def __init__(self, groups):
        super().__init__([[0], [1, 2], *([k + 3 for k in group] for group in groups)], "balance")

    def balance(self, played):
        rewards = super().balance(played) + self.count(self.present[self.source]) * played
        rewards[0] += (self.present[1] != self.present[2]) * (played[0] == 1) * (self.rng.random() < 0.5)
        return rewards


class Whispers(Crowd):
    """Only the first of each group is paid. It sees what the rest did, and no reward feels that."""

    def __init__(self, groups):
        super().__init__(groups, "unpaid", star, steps=2)

    def unpaid(self, played):
        return -0.25 * played * (self.count(None) == 0)

    def observe(self, played):
        return self.count(played[self.source]).astype(int)


class Followers(Crowd):
    """Agents see what their sources did, and that alone couples them, once they react."""

    def __init__(self, groups):
        super().__init__(groups, "nothing", chain, steps=2)

    def nothing(self, played):
        return 0

    observe = Whispers.observe


class CrowdTask(Task):
    """Congestion with noise, on the array core."""

    def __init__(self, groups, worlds=1, render_mode=None):
        self.game, space = Crowd(groups), spaces.Box(0, 1, (1,))
        shapes = {"observation_space": space, "state_space": space}
        super().__init__(name="crowd", worlds=worlds, agents=self.game.possible_agents, actions=3, **shapes)

    def begin(self, worlds, seeds, options):
        self.acting[worlds] = True
        return np.zeros((len(worlds), AGENTS, 1), np.float32), {}

    def advance(self, actions):
        Crowd.steps_taken += self.worlds
        rewards = np.array(list(map(self.game.clashes, actions))) + self.random(AGENTS)
        over = np.ones(self.worlds, bool)
        return self.end_step(np.zeros((*actions.shape, 1), np.float32), rewards, over, ~over, {})

    def state(self):
        return np.zeros((self.worlds, 1), np.float32)


class Imitating:
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __call__(self, seen):
        draws = self.rng.integers(3, size=len(seen)).tolist()
        return {agent: (it + draw) % 3 for (agent, it), draw in zip(seen.items(), draws, strict=True)}


class Racing(Crowd):
    """An agent is done once it has played 1. The episode ends when all are, so twins outlive it."""

    def step(self, actions):
        here = self.agents
        seen, paid, _, late, infos = super().step(actions)
        done = {agent: actions[agent] == 1 or (self.time >= 3 and actions[agent] == 2) for agent in here}
        self.agents = [agent for agent in self.agents if not done[agent]]
        return seen, paid, done, late, infos


class GlobalDraws(Crowd):
    def reset(self, seed=None, options=None):
        result = super().reset(seed, options)
        np.random.seed(seed)  # noqa: NPY002
        self.rng = np.random
        return result


class FewDraw(Crowd):
    """The agents numbered below `noisy` draw from one generator, and only when they do something."""

    noisy = 45

    def clashes(self, played):
        rewards, drawing = super().clashes(played), np.flatnonzero(played[: self.noisy])
        rewards[drawing] += 0.1 * self.rng.normal(size=len(drawing))
        return rewards


@pytest.fixture(autouse=True)
def pool_short_probes(monkeypatch):
    monkeypatch.setattr(player, "FEWEST_PLAYS", 0)


def probed(make, seed=0, episodes=EPISODES, policy=None, actions=None, jobs=1):
    """The probed wrapper, and how many steps all instances took."""
    Crowd.steps_taken = 0
    rubi = RUBI(make(), default_action=0, policy=policy() if policy is Imitating else policy)
    return rubi.probe(episodes, seed, actions=actions and actions(), jobs=jobs), Crowd.steps_taken


def assert_groups(rubi, groups):
    assert set(map(frozenset, rubi.partition())) == set(map(frozenset, names(groups)))


def share_of_steps(monkeypatch, make, **options):
    """Check that pools give the results of a twin for each agent. Return their share of its steps."""
    pooled, steps = probed(make, **options)
    monkeypatch.setattr(player, "FEWEST_AGENTS", np.inf)
    plain, plain_steps = probed(make, **options)
    assert plain.links.nnz and pooled.partition() == plain.partition()
    np.testing.assert_allclose(pooled.impact.toarray(), plain.impact.toarray(), atol=1e-9)
    np.testing.assert_allclose(pooled.links.toarray(), plain.links.toarray(), atol=1e-9)
    return steps / plain_steps


GAMES = {
    "congestion": Crowd,
    "rare links": partial(Crowd, choices=30),
    "noise": partial(Crowd, noise=1),
    "one-way chains": partial(Crowd, links=chain),
    "parity": partial(Crowd, rule="parity"),
    "max": partial(Crowd, rule="highest"),
    "threshold": partial(Removable, rule="quorum"),
    "opposite effects": partial(Crowd, rule="balance", links=star),
    "leavers": partial(Crowd, steps=2, leavers=True),
    "constant couplings": Taxed,
    "cancelling within a block": Twinned,
    "a task": CrowdTask,
}


@pytest.mark.parametrize(("seed", "name"), list(enumerate(GAMES)))
def test_pools_give_algorithm_1_in_fewer_steps(seed, name, monkeypatch):
    assert share_of_steps(monkeypatch, partial(GAMES[name], hidden_groups(AGENTS, seed=seed)), seed=seed) < 0.7


def test_a_giant_group_beside_small_ones_and_loners(monkeypatch):
    monkeypatch.setattr(trials, "MOST_AT_ONCE", 20 * AGENTS)
    assert share_of_steps(monkeypatch, partial(Crowd, hidden_groups(AGENTS, 1, 6, giant=40))) < 0.8


def test_twins_that_outlive_the_episode(monkeypatch):
    def racing(seen):
        return dict(zip(seen, np.random.choice([1, 1, 2], len(seen)).tolist(), strict=True))  # noqa: NPY002

    make = partial(Racing, hidden_groups(AGENTS), steps=5)
    assert share_of_steps(monkeypatch, make, policy="replay", actions=lambda: racing, episodes=12) < 0.8


def test_informers_are_linked_to_those_who_see_them(monkeypatch):
    assert share_of_steps(monkeypatch, partial(Whispers, hidden_groups(AGENTS))) < 0.8


@pytest.mark.parametrize(
    ("game", "options"),
    [(Followers, {"policy": Imitating}), (Crowd, {"policy": "replay", "actions": Imitating})],
    ids=["reacting", "replayed"],
)
def test_a_policy_with_a_generator_of_its_own(game, options, monkeypatch):
    assert share_of_steps(monkeypatch, partial(game, hidden_groups(AGENTS)), **options) < 0.7


@pytest.mark.parametrize(
    ("make", "most"),
    [
        (partial(Crowd, [range(100)]), 1.05),
        (partial(Crowd, [range(100)], links=chain), 1.4),
        (partial(Understaffed, hidden_groups(100)), 1.3),
        (partial(Fragile, hidden_groups(100)), 1.05),
    ],
    ids=["all linked", "one chain", "only pools matter", "pools break it"],
)
def test_it_falls_back_by_itself(make, most, monkeypatch):
    assert 1 < share_of_steps(monkeypatch, make) < most


def test_noise_that_a_few_groups_share_is_tested_for_them_alone():
    groups = [list(range(k, k + 5)) for k in range(0, 100, 5)]
    rubi, steps = probed(partial(FewDraw, groups, choices=2))
    assert rubi.partition().groups == names(groups)
    assert steps < EPISODES * (1 + 16) * 100 / 2


@pytest.mark.parametrize("options", [{"noise": 1}, {"noise": 0.3, "shifting": True}], ids=str)
def test_a_thousand_agents_take_a_tenth_of_the_steps(options):
    groups = hidden_groups(1000, 4, 6)
    rubi, steps = probed(partial(Crowd, groups, **options), episodes=30)
    assert_groups(rubi, groups)
    assert steps < 30 * 1001 / 10


def test_contrasts_see_past_global_draws_but_never_claim_independence(monkeypatch):
    monkeypatch.setattr(noise, "MOST_TESTED", 1)
    groups = hidden_groups(100)
    rubi, _ = probed(partial(GlobalDraws, groups, "balance", noise=0.3, shifting=True), episodes=20)
    assert_groups(rubi, groups)
    assert not rubi.partition().independent


def test_contrasts_do_not_break_up_a_group_whose_links_drown_each_other(monkeypatch):
    monkeypatch.setattr(player, "MAX_TWINS", 99)
    with pytest.raises(InputError, match="shift the random draws"):
        probed(partial(Crowd, [range(100)], noise=0.3, shifting=True), episodes=20)


def test_more_agents_than_twins_work_unless_they_are_all_linked():
    groups = hidden_groups(1200)
    rubi, _ = probed(partial(Crowd, groups, "balance"), episodes=20)
    assert_groups(rubi, groups)
    env = DifferenceRewards(Crowd(groups, "balance"), default_action=0, partition=rubi.partition())
    assert assert_differences(partial(Crowd, groups, "balance"), 0, *play(env, 0), agents=names(groups)[0]) > 0
    with pytest.raises(InputError, match="groups of at most 1,000"):
        probed(partial(Crowd, [range(1200)], "balance", lambda group: [(0, k) for k in group]), episodes=100)
    assert Crowd.steps_taken < 200


def test_jobs_do_not_change_the_result():
    make = partial(Crowd, hidden_groups(100), "balance")
    assert (probed(make, episodes=12)[0].impact != probed(make, episodes=12, jobs=2)[0].impact).nnz == 0
