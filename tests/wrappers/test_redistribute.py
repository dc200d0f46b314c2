from functools import partial

import numpy as np
import pettingzoo
import pytest
from rubi_wrappers import RUBI, DifferenceRewards, Redistribute, TeamReward, move_shares_back

from rubi_envs import InputError, make_batch
from rubi_envs.core.loading import NamedEnv
from rubi_envs.grid import SWITCH2, SWITCH3
from tests.games import Planted, play
from tests.plain_grid import PlainGrid, random_layout

RULES = ("history", "designer", "counterfactual")


class Scripted(Planted):
    """Each line of the script is a step: who causes a change, and the rewards."""

    def __init__(self, script, **options):
        super().__init__([[0], [1], [2]], steps=len(script), **options)
        self.script = script

    def pay(self, agent, actions):
        return self.script[self.time - 1][1].get(int(agent[-1]), 0.0)

    def causes(self, before, after, infos):
        return [f"player_{number}" for number in self.script[next(iter(infos.values()))["time"] - 1][0]]


def run(script, actions, rule, seed=0, leavers=False, **options):
    """The rewards as paid and as moved back, each steps × agents."""
    game = Scripted(script, leavers=leavers)
    env = Redistribute(game, rule, detect_change=game.causes, **options)
    env.reset(seed=seed)
    _, rewards, _, _, infos = zip(
        *(env.step(dict(zip(env.possible_agents, it, strict=True))) for it in actions), strict=True
    )
    return [
        np.array([[step.get(agent, 0) for agent in env.possible_agents] for step in it])
        for it in (rewards, move_shares_back(rewards, infos))
    ]


def test_a_chain_of_two_gifts_from_equations_11_to_19():
    """Two changes come before the first reward, so n′ = 2. In them action 0 was taken 3 times, 1 twice and 2 once.

    At change 4, the actions since that reward count 1, 2 and 3, so C = 3, 4, 3: player 1 took action 1, and gets
    0.5 × 8 × 4 / (2 × 2) = 4. At change 3 they count 1, 1 and 1, so C = 3, 2, 1: player 2 took action 0, and gets
    0.5 × 4 × min(3 / (2 × 1), 1) = 2 of that. The chain then stops at the previous reward.
    """
    script = [([0], {}), ([0], {}), ([], {0: 1}), ([0], {}), ([], {}), ([0], {}), ([], {0: 8})]
    actions = [(0, 0, 1), (0, 1, 2), (0, 0, 0), (1, 2, 0), (0, 0, 0), (2, 1, 2), (0, 0, 0)]
    paid, moved = run(script, actions, "history")
    assert paid[2].tolist() == [1, 0, 0] and paid[6].tolist() == [4, 2, 2]
    assert moved[3:].tolist() == [[0, 0, 2], [0, 0, 0], [0, 2, 0], [4, 0, 0]]


def plain_history(script, actions):
    """The paper's lists and sums, or None if a tie has to be broken."""
    changes, last_reward, moved = [], 0, np.zeros((len(script), 3))
    for time, ((causes, rewards), taken) in enumerate(zip(script, actions, strict=True), 1):
        if causes:
            changes.append((time, taken))
        for earner, reward in rewards.items():
            moved[time - 1, earner] += reward
            earlier = [it for when, it in changes if when < last_reward]
            giver, at, n = earner, time, len(changes)
            while reward > 0 and earlier and changes[n - 1][0] > last_reward:
                since = [it for when, it in changes[:n] if when >= last_reward]
                scores = [
                    np.equal(earlier, action).sum() * np.equal(since, action).sum() for action in changes[n - 1][1]
                ]
                if scores.count(max(scores)) > 1:
                    return None
                if np.argmax(scores) == giver:
                    break
                reward *= 0.5 * min(max(scores) / (len(earlier) * (n - len(earlier))), 1)
                moved[at - 1, giver] -= reward
                giver, at, n = np.argmax(scores), changes[n - 1][0], n - 1
                moved[at - 1, giver] += reward
        if any(reward > 0 for reward in rewards.values()):
            last_reward = time
    return moved


def test_the_history_rule_agrees_with_the_papers_lists():
    random, compared = np.random.default_rng(0), 0
    for _ in range(300):
        script = [
            ([0] * (random.random() < 0.6), {k: random.normal() for k in range(3) if random.random() < 0.15})
            for _ in range(16)
        ]
        actions = random.integers(3, size=(16, 3))
        if (expected := plain_history(script, actions)) is not None:
            paid, moved = run(script, actions, "history")
            np.testing.assert_allclose(moved, expected, atol=1e-12)
            compared += not np.allclose(paid, moved)
    assert compared >= 10


def test_ties_are_broken_evenly_from_the_seed():
    script, actions = [([0], {}), ([], {0: 1}), ([0], {}), ([], {0: 1})], [(0, 1, 1)] * 4
    shares = np.array([run(script, actions, "history", seed)[0][3] for seed in [*range(60), 0]])
    assert (shares[0] == shares[-1]).all() and 20 < np.count_nonzero(shares[:, 1]) < 41 and (shares[:, 0] == 0.5).all()


def test_the_designers_chain():
    script, idle = [([2], {}), ([1], {}), ([], {0: 8}), ([], {0: 8})], [(0, 0, 0)] * 4
    assert run(script, idle, "designer")[1].tolist() == [[0, 0, 2], [0, 2, 0], [4, 0, 0], [8, 0, 0]]
    assert run(script, idle, "designer", teams=[["player_0", "player_2"], ["player_1"]])[0][2].tolist() == [4, 0, 4]
    script[1] = ([1], {2: -1})
    assert run(script, idle, "designer", leavers=True)[0][1:3].tolist() == [[0, 0, -1], [4, 4, 0]]


@pytest.mark.parametrize("rule", ["designer", "counterfactual"])
@pytest.mark.parametrize("passes", [1, 2, 3, 4, 7])
def test_passing_back_and_forth_gains_nothing(rule, passes):
    env = Redistribute(pettingzoo.make("parallel", "rubi/Transport-v0", layout="SA.\n#BG"), rule)
    env.reset(seed=0)
    script = [(3, 0), (4, 0), *[(5, 0), (0, 5)] * 4][: 2 + passes] + ([(0, 4)] if passes % 2 else [(4, 0), (2, 0)])
    rewards = [env.step(dict(zip(env.agents, actions, strict=True)))[1] for actions in script][-1]
    helper = "agent_0" if passes % 2 else "agent_1"
    assert sum(rewards.values()) == 1 and rewards[helper] <= 0.5 and (rewards[helper] == 0.5 or not passes % 2)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", [0, 1, 3])
def test_totals_are_conserved(rule, seed):
    batch = Redistribute(make_batch("rubi/Switch2-v0", 20, layout=random_layout(seed), max_cycles=60), rule)
    batch.reset(seed=0)
    script = np.random.default_rng(0).integers(batch.action_count, size=(300, *batch.acting.shape))
    _, rewards, _, _, infos = zip(*map(batch.step, script), strict=True)
    own = np.array([info["unshaped_reward"] for info in infos])
    np.testing.assert_allclose(np.sum(rewards, axis=2), own.sum(axis=2))
    moved = move_shares_back(rewards, infos)
    np.testing.assert_allclose(moved.sum(axis=0), np.sum(rewards, axis=0))
    assert own.any() and moved.min() > -1e-12


def test_only_a_seeded_reset_clears_the_history():
    game = Scripted([([0], {}), ([], {0: 1})])
    env = Redistribute(game, detect_change=game.causes)

    def episode(seed):
        env.reset(seed=seed)
        return [env.step({"player_0": 0, "player_1": 1, "player_2": 1}) for _ in range(2)][-1][1]["player_0"]

    assert [episode(0), episode(None), episode(0)] == [1, 0.5, 1]


@pytest.mark.parametrize("layout", [SWITCH2, SWITCH3])
def test_a_bystander_gets_nothing(layout):
    shares = Redistribute(make_batch("rubi/Switch2-v0", 200, layout=layout), "counterfactual")
    differences = DifferenceRewards(make_batch("rubi/Switch2-v0", 200, layout=layout))
    shares.reset(seed=0), differences.reset(seed=0)
    pressed, bystanders, helpers = np.zeros(shares.acting.shape, bool), 0, 0
    for actions in np.random.default_rng(0).integers(5, size=(1000, *pressed.shape)):
        _, rewards, terminated, truncated, infos = shares.step(actions)
        pressed |= infos["caused_change"] > 0
        idle = ~pressed & (infos["unshaped_reward"] == 0)
        assert not rewards[idle].any() and (differences.step(actions).rewards[idle] <= 0).all()
        bystanders, helpers = (
            bystanders + (idle & terminated).sum(),
            helpers + (rewards[infos["unshaped_reward"] == 0] > 0).sum(),
        )
        pressed &= ~(terminated | truncated)
    assert bystanders > 10 and helpers > 10


@pytest.mark.parametrize("seed", range(8))
def test_grid_twins_agree_with_plain_worlds(seed):
    layout = random_layout(seed)
    differences = DifferenceRewards(pettingzoo.make("parallel", "rubi/Switch2-v0", layout=layout, max_cycles=100))
    shares = Redistribute(
        pettingzoo.make("parallel", "rubi/Switch2-v0", layout=layout, max_cycles=100), "counterfactual"
    )
    count = len(shares.possible_agents)
    for episode in range(3):
        script, results = play(differences, episode)
        shares.reset()
        real, twins = PlainGrid(layout), [PlainGrid(layout, absent) for absent in range(count)]
        for actions, result in zip(script, results, strict=True):
            paid, effective, _ = real.step(list(actions.values()))
            without = [twin.step([effective.get(agent, 0) for agent in range(count)])[0] for twin in twins]
            assert list(result[1].values()) == [len(paid) - len(it) for it in without]
            needed = [np.array([earner not in it for it in without]) for earner in paid]
            assert list(shares.step(actions)[1].values()) == pytest.approx(
                sum((it / it.sum() for it in needed), np.zeros(count))
            )


def test_counterfactual_sharing_in_someone_elses_environment():
    class Lever(Planted):
        def pay(self, agent, actions):
            return {
                "player_0": 3.0 * (actions["player_1"] == 1),
                "player_1": 0.0,
                "player_2": -1.0 * actions["player_1"],
            }[agent]

    env = Redistribute(Lever([[0], [1], [2]]), "counterfactual", default_action=0)
    env.reset()
    assert list(env.step(dict.fromkeys(env.agents, 1))[1].values()) == [1.5, 1.5, -1]


def test_rubi_finds_who_opens_the_door_for_whom():
    rubi = RUBI(
        TeamReward(pettingzoo.make("parallel", "rubi/Switch2-v0", layout="A1#C\n####\nBaG#", max_cycles=30))
    ).probe(20)
    assert rubi.partition().groups == [["agent_0", "agent_1"], ["agent_2"]]


def test_refusals():
    always = partial(Redistribute, detect_change=lambda *_: True)
    with pytest.raises(InputError, match="detect_change"):
        Redistribute(Planted())
    with pytest.raises(InputError, match="rule must be"):
        Redistribute(Planted(), "fair")
    with pytest.raises(InputError, match="Discrete"):
        always(NamedEnv("sisl/multiwalker-v10")())
    with pytest.raises(InputError, match="who caused"):
        play(always(Planted(), "designer"), 0)
    with pytest.raises(InputError, match="infos have no 'shares'"):
        move_shares_back([{"a": 0}], [{"a": {}}])
