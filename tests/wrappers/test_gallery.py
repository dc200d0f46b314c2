"""The hand-worked credit of every game in the gallery, and what RUBI and the check make of them."""

import random
from collections import Counter

import numpy as np
import pytest
from rubi_wrappers import RUBI, DifferenceRewards, Redistribute
from rubi_wrappers.checkup import check

from rubi_envs import InputError, lift
from tests import gallery
from tests.gallery import GALLERY, Crash, Gate, LeavingEarly, Masks, Sacrifice, Signal, StepCost, WalkAndTalk

NEED_A_POLICY = (Signal, WalkAndTalk, LeavingEarly, Sacrifice)
RANDOM = (Signal, WalkAndTalk, gallery.RandomStart)


def totals(env, policy, episodes=1):
    """Each agent's mean total reward, and the team's own."""
    paid, own = Counter(), 0
    for seed in range(episodes):
        observations, _ = env.reset(seed=seed)
        while env.agents:
            observations, rewards, *_, infos = env.step(policy({agent: observations[agent] for agent in env.agents}))
            paid.update(rewards)
            own += sum(infos[agent]["unshaped_reward"] for agent in rewards)
    return [paid[agent] / episodes for agent in env.possible_agents], own / episodes


@pytest.mark.parametrize(
    ("game", "reacting"),
    [(game, reacting) for game in GALLERY for reacting in (True, False) if reacting or game not in NEED_A_POLICY],
)
def test_the_credit_is_as_worked_out_by_hand(game, reacting):
    policy = game().policy
    env = DifferenceRewards(game(), default_action=0, policy=policy if reacting else None)
    credit, team_return = totals(env, policy, 1200 if game in RANDOM else 1)
    assert credit == pytest.approx(game.credit, abs=0.08 if game in RANDOM else 1e-9)
    assert team_return == pytest.approx(game().best, abs=0.7 if game in RANDOM else 1e-9)


def test_a_crash_is_charged_for_all_that_the_team_would_have_earned():
    """Speeding gains 1 and 1, and the crash loses three steps' cruising for two. The cruiser changes nothing."""
    env = DifferenceRewards(Crash(), default_action=0)
    env.reset()
    paid = [env.step({"player_0": 1, "player_1": 0})[1] for _ in range(3)]
    assert [list(step.values()) for step in paid] == [[1, 0], [1, 0], [-6, 0]]


def test_a_twin_plays_on_by_the_policy():
    """After the crash, the twin's player 1 speeds in both steps that are left."""
    env = DifferenceRewards(Crash(), default_action=0, policy=Crash().policy)
    assert totals(env, lambda seen: {"player_0": 1, "player_1": 0})[0] == [1 + 1 - 2 - 3 - 3, 0]


def test_a_time_limit_ends_the_twins_too():
    class Hurried(StepCost):
        def step(self, actions):
            observations, rewards, terminated, truncated, infos = super().step(actions)
            return observations, rewards, truncated, terminated, infos

    assert totals(DifferenceRewards(Hurried(), default_action=0), StepCost().policy)[0] == [0, 0]


def test_a_twin_that_never_ends_is_refused(monkeypatch):
    class Endless(StepCost):
        horizon = None

    monkeypatch.setattr("rubi_envs.twins.instance_twins.MAX_EPISODE_STEPS", 50)
    with pytest.raises(InputError, match=r"still running.*time limit"):
        totals(DifferenceRewards(Endless(), default_action=0), StepCost().policy)


@pytest.mark.parametrize("wrap", [DifferenceRewards, lambda env, **it: Redistribute(env, "counterfactual", **it)])
def test_replay_refuses_an_informer_unless_it_is_asked_for(wrap):
    with pytest.raises(InputError, match=r'see the absence of player_0.*policy=.*policy="replay"'):
        totals(wrap(Signal(), default_action=0), Signal().policy, 100)
    assert totals(wrap(Signal(), default_action=0, policy="replay"), Signal().policy, 100)[0][0] == 0
    assert totals(wrap(Signal(), default_action=0, policy=Signal().policy), Signal().policy, 100)[0][0] > 0.25


def test_replay_refuses_a_leaver_that_it_never_pays():
    with pytest.raises(InputError, match="absence of player_0 only after it has left"):
        totals(DifferenceRewards(LeavingEarly(), default_action=0), LeavingEarly().policy, 100)


def test_replay_lets_a_bystander_be():
    game = gallery.BothNeeded()
    assert totals(DifferenceRewards(game, default_action=0), lambda seen: dict.fromkeys(seen, 1), 200)[0][2] == 0


class Guesser:
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __call__(self, seen):
        return {agent: int(self.rng.integers(3)) for agent in seen}


@pytest.mark.parametrize("source", ["object", "closure", "python", "numpy"])
def test_twins_share_the_policys_draws_and_leave_them_alone(source):
    """A listener that only guesses guesses the same in the twin, so the speaker's credit has no noise at all."""

    def make():
        random.seed(0), np.random.seed(0)  # noqa: NPY002
        rng = np.random.default_rng(0)
        return {
            "object": Guesser(),
            "closure": lambda seen: {agent: int(rng.integers(3)) for agent in seen},
            "python": lambda seen: {agent: random.randrange(3) for agent in seen},
            "numpy": lambda seen: {agent: np.random.randint(3) for agent in seen},  # noqa: NPY002
        }[source]

    def run(policy, given):
        env = DifferenceRewards(Signal(), default_action=0, policy=given)
        return [totals(env, policy) for _ in range(40)]

    policy = make()
    reacting = run(policy, policy)
    assert not any(credit[0] for credit, _ in reacting) and any(own for _, own in reacting)
    assert reacting == run(make(), "replay")


def test_a_policy_with_memory_has_one_in_each_twin():
    class Slow(Signal):
        """The name is heard in the second step only, and the cup is lifted in the third."""

        horizon = 3

        def play(self, actions):
            if self.time == 2:
                self.named = 3
                return 0, 0
            return super().play(actions)

    class Listener:
        def reset(self):
            self.heard, self.calls = 0, 0

        def __call__(self, seen):
            self.heard, self.calls = self.heard if seen["player_1"] == 3 else seen["player_1"], self.calls + 1
            return {"player_0": seen["player_0"] % 3, "player_1": self.heard}

    policy = Listener()
    env = DifferenceRewards(Slow(), default_action=0, policy=policy)
    for seed in range(8):
        observations, _ = env.reset(seed=seed)
        policy.reset()
        while env.agents:
            observations, rewards, *_ = env.step(policy(observations))
        assert rewards["player_0"] == (env.cup != 0) and policy.calls == 3


def test_a_bad_policy_is_refused():
    with pytest.raises(InputError, match="policy must be"):
        DifferenceRewards(Signal(), default_action=0, policy="react")
    with pytest.raises(InputError, match="an action for each agent"):
        totals(DifferenceRewards(Signal(), default_action=0, policy=lambda seen: {}), Signal().policy, 9)
    with pytest.raises(InputError, match="counterfactual rule"):
        Redistribute(Signal(), detect_change=lambda *_: True, policy=Signal().policy)


def test_a_batch_has_the_masks_of_the_next_step():
    batch = DifferenceRewards(lift(gallery.MasksInInfos, 2), default_action=0)
    assert batch.reset(seed=0)[1]["action_mask"][:, 1].tolist() == [[True, False]] * 2
    assert batch.step([[1, 0], [0, 0]]).infos["action_mask"][:, 1].tolist() == [[True, True], [True, False]]
    step = batch.step([[0, 1], [0, 0]])
    assert step.rewards.tolist() == [[1, 1], [0, 0]] and not step.infos["action_mask"][:, 1, 1].any()


def test_an_absent_agent_whose_default_is_illegal_plays_the_first_legal_action():
    class Forced(Masks):
        def mask(self, player):
            return np.int8([player == 1 or self.time > 0, 1])

    assert totals(DifferenceRewards(Forced(), default_action=0), Masks().policy)[0] == [0, 1]


@pytest.mark.parametrize("game", [Gate, Signal, Masks, gallery.MasksInInfos, Sacrifice, gallery.ArrivingLate])
def test_rubi_links_a_helper_to_the_agent_that_it_helps(game):
    rubi = RUBI(game(), default_action=0).probe(40)
    assert rubi.links[0, 1] > 0 and len(rubi.partition()) == 1


def test_a_probe_with_a_policy_measures_what_is_said():
    replayed = RUBI(WalkAndTalk(), default_action=0, policy="replay").probe(20, actions=WalkAndTalk().policy)
    assert len(replayed.partition()) == 2
    for rubi in (
        RUBI(WalkAndTalk(), default_action=0).probe(20, actions=WalkAndTalk().policy),
        RUBI(WalkAndTalk(), default_action=0, policy=WalkAndTalk().policy).probe(20),
    ):
        assert rubi.impact[0, 1] > 0 and len(rubi.partition()) == 1


@pytest.mark.parametrize("game", GALLERY)
def test_the_check_passes_only_the_games_that_replay_gets_right(game):
    found = check(game, default_action=0)
    assert not found.failure
    assert any("policy" in line for line in found.needs + found.doubts) == (game in NEED_A_POLICY)
