import random
from functools import partial

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test
from rubi_wrappers import RUBI, DifferenceRewards, Partition, TeamReward
from rubi_wrappers.partitioning.clustering import Hierarchy
from rubi_wrappers.teams import team_labels
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from rubi_envs import InputError, lift
from tests.games import PLANTED, Planted, Taxed, names, play, resimulate
from tests.support import write

LONERS = [[k] for k in range(8)]


def probed(env, iterations=60, **options):
    return RUBI(env, default_action=0).probe(iterations, **options)


@pytest.mark.parametrize("options", [{}, {"leavers": True}, {"noise": 1, "on_move": True, "source": "global"}], ids=str)
def test_impact_is_algorithm_1(options):
    class Fixed(Planted):
        def reset(self, seed=None, options=None):
            return super().reset(0)

    make = partial(Fixed, [[0, 1, 2], [3, 4]], steps=3, **options)
    agents = make().possible_agents
    actions = [dict(zip(agents, row, strict=True)) for row in np.random.default_rng(0).integers(3, size=(6, 5))]
    literal = np.zeros((5, 5))
    for joint in actions:
        real = [rewards for rewards in resimulate(make, 0, [joint] * 3) if rewards]
        script = [{agent: joint[agent] for agent in rewards} for rewards in real]
        for row, absent in enumerate(agents):
            for mine, theirs in zip(real, resimulate(make, 0, script, absent), strict=True):
                literal[row] += [abs(mine.get(agent, 0) - theirs.get(agent, 0)) for agent in agents]
    rubi = RUBI(TeamReward(make()), default_action=0).probe(actions=actions)
    assert sparse.issparse(rubi.impact)
    np.testing.assert_allclose(rubi.impact.toarray(), literal)


@pytest.mark.parametrize(
    "make",
    [Planted, partial(Planted, steps=3, leavers=True), partial(Planted, noise=1), partial(Taxed, steps=2, noise=1)],
    ids=["plain", "leavers", "noise", "constant coupling"],
)
def test_planted_groups_are_recovered(make):
    partition = probed(make()).partition()
    assert partition == Partition(names(PLANTED), independent=True)
    assert DifferenceRewards(make(), default_action=0, partition=partition).twins.count == 4 + 1


def test_a_constant_coupling_stays_in_the_impact():
    assert probed(Taxed(), 10).impact.toarray()[5, :5].tolist() == pytest.approx([7] * 5, abs=1e-4)


def test_planted_groups_are_recovered_through_shifting_noise():
    assert probed(Planted(noise=1, on_move=True), 100).partition() == Partition(names(PLANTED), independent=True)


@pytest.mark.parametrize("source", ["own", "global"])
def test_shifted_draws_link_no_one(source):
    rubi = probed(Planted(LONERS, steps=2, noise=1, on_move=True, source=source), 25)
    assert Hierarchy(rubi.impact).components == 1
    assert rubi.partition() == Partition(names(LONERS), independent=True)


def test_probing_leaves_everything_as_it_was():
    make = partial(Planted, steps=2, noise=1, source="global")
    results = []
    for probing in (False, True):
        env = RUBI(make(), default_action=0)
        env.reset(seed=1)
        env.step(dict.fromkeys(env.agents, 1))
        if probing:
            assert env.probe(3) is env
        results.append((env.step(dict.fromkeys(env.agents, 2))[1], random.random()))
    assert results[0] == results[1]


def test_the_seed_alone_decides_the_result():
    make = partial(Planted, noise=1)
    first = probed(make(), 8, seed=1).impact
    assert (first != probed(lift(make, 3), 8, seed=1, jobs=2).impact).nnz == 0
    assert (first != probed(make(), 8, seed=2).impact).nnz > 0


def test_refusals():
    with pytest.raises(InputError, match="never vary"):
        probed(Planted(steps=2), 5, actions=lambda seen: {agent: 1 + int(it[0]) for agent, it in seen.items()})
    with pytest.raises(InputError, match="never vary"):
        probed(Planted(), 1)
    assert probed(Planted(steps=9), 1).links.nnz > 0
    with pytest.raises(InputError, match="control twin"):
        probed(Planted(noise=1, source="unseeded"))
    with pytest.raises(InputError, match="default_action is missing"):
        RUBI(Planted())
    with pytest.raises(RuntimeError, match="probe"):
        RUBI(Planted(), default_action=0).partition()
    for limits in ({"count": 13}, {"max_size": 0}, {"count": 2, "max_size": 2}):
        with pytest.raises(InputError, match=next(iter(limits))):
            probed(Planted(), 2).partition(**limits)


@pytest.mark.parametrize("seed", range(10))
def test_sparse_linkage_equals_scipy(seed):
    similarity = sparse.random_array((40, 40), density=0.04, rng=seed)
    both = (similarity + similarity.T).toarray()
    dense, tree = linkage(squareform(2 - both, checks=False), "average"), Hierarchy(similarity)
    for count in range(tree.components, 40):
        expected = Partition.from_labels(range(40), fcluster(dense, count, "maxclust"))
        assert Partition.from_labels(range(40), tree.cut(count)[0]) == expected
    for size in (1, 3, 10):
        labels, _ = tree.cut(max_size=size)
        assert (
            np.bincount(labels).max() <= size
            and np.count_nonzero(np.diff(labels[tree.order()])) == len(set(labels)) - 1
        )


def test_cuts_by_count_and_size():
    rubi = probed(Planted())
    for count in range(1, 13):
        partition = rubi.partition(count=count)
        assert (len(partition), partition.independent) == (count, count <= 5)
    assert rubi.partition(max_size=4) == rubi.partition()
    assert not rubi.partition(max_size=3).independent
    assert rubi.picture().axes[0].get_title() == "12 agents in 5 groups"


def test_partitions_are_saved_loaded_and_shuffled(tmp_path):
    partition = Partition(names(PLANTED), independent=True)
    partition.save(tmp_path / "groups.json")
    assert Partition.load(tmp_path / "groups.json") == partition
    stored = '{"format": 1, "independent": false, "groups": [["a_0"], ["a_1"]]}'
    assert Partition.load(write(tmp_path / "stored.json", stored)).groups == [["a_0"], ["a_1"]]
    for broken in (stored[:-3], "[]", stored.replace('["a_1"]', "3"), stored.replace("1,", "2,")):
        with pytest.raises(InputError, match=r"stored\.json"):
            Partition.load(write(tmp_path / "stored.json", broken))
    control = partition.shuffled(0)
    assert sorted(map(len, control)) == sorted(map(len, partition)) and not control.independent
    assert sorted(map(sorted, control)) != sorted(map(sorted, partition))


@pytest.mark.parametrize("agents", [list(np.arange(3)), [("red", np.int64(0)), ("red", 1), ("red", 2)]])
def test_any_names_make_the_round_trip(agents, tmp_path):
    Partition([agents[:2], agents[2:]]).save(tmp_path / "groups.json")
    assert Partition.load(tmp_path / "groups.json").labels(agents).tolist() == [0, 0, 1]
    assert not team_labels(agents, None).any()


def test_a_group_is_an_environment_of_its_own():
    rubi = RUBI(Planted(steps=3), default_action=0)
    halves = names([range(4), range(4, 12)])
    first, second = rubi.split(halves)
    parallel_api_test(second)
    script, results = play(first, 0)
    for result, whole in zip(results, resimulate(partial(Planted, steps=3), 0, script), strict=True):
        assert result[1] == {agent: whole[agent] for agent in halves[0]}
    crowded = rubi.split(halves, policy=lambda seen: dict.fromkeys(seen, 1))[0]
    crowded.reset()
    assert crowded.step(dict.fromkeys(halves[0], 1))[1]["player_0"] == 0.3 - 3


def test_a_partition_is_a_torchrl_group_map():
    from torchrl.envs import PettingZooWrapper

    partition = Partition(names(PLANTED))
    env = PettingZooWrapper(DifferenceRewards(Planted(steps=3), default_action=0), group_map=partition.group_map)
    assert env.rollout(3)["next", "group_0", "reward"].shape == (3, 4, 1)


class Latch(Planted):
    """One press by player 0 earns player 1 ten at the end. Random play always presses, so the impact never varies."""

    def __init__(self, **options):
        super().__init__([[0], [1]], steps=25, **options)

    def reset(self, seed=None, options=None):
        self.pressed, self.absent = False, []
        return super().reset(seed, options)

    def pay(self, agent, actions):
        self.pressed |= actions["player_0"] != 0 and "player_0" not in self.absent
        return super().pay(agent, actions) + 10 * (agent == "player_1" and self.pressed and self.time == self.steps)


class RemovableLatch(Latch):
    def remove_agents(self, agents):
        self.absent = agents


class HookedLatch(Latch):
    def reward_changes(self):
        return [[0, 10 * (self.pressed and self.time == self.steps)], [0, 0]]


class RemovalShiftsDraws(RemovableLatch):
    def pay(self, agent, actions):
        return super().pay(agent, actions) + (agent not in self.absent and 0.1 * self.draw())


@pytest.mark.parametrize(
    "make", [Latch, RemovableLatch, HookedLatch, partial(Latch, noise=0.1, on_move=True), RemovalShiftsDraws]
)
def test_a_coupling_that_the_agent_can_change_is_not_constant(make):
    assert len(probed(make(), 12).partition()) == 1


def test_a_constant_coupling_is_told_from_shifting_noise():
    class Shifting(Taxed):
        def pay(self, agent, actions):
            return super().pay(agent, actions) + (agent not in self.absent and 0.1 * self.draw())

    assert len(probed(Shifting([[0], [1], [2]]), 25).partition()) == 3


class Shy(Planted):
    """Mates clash only in one episode in four."""

    def pay(self, agent, actions):
        return super().pay(agent, actions) if np.random.default_rng(self.seed).random() < 0.25 else actions[agent]

    def reset(self, seed=None, options=None):
        self.seed = seed
        return super().reset(seed, options)


@pytest.mark.parametrize(
    ("make", "iterations"), [(Planted, 4), (Shy, 30), (partial(Planted, noise=1, on_move=True), 10)]
)
def test_a_probe_that_has_missed_links_does_not_claim_independence(make, iterations):
    groups = [[2 * k, 2 * k + 1] for k in range(10)]
    partitions = [probed(make(groups), iterations, seed=seed).partition() for seed in range(3)]
    too_fine = [partition for partition in partitions if len(partition) > len(groups)]
    assert too_fine and not any(partition.independent for partition in too_fine)
