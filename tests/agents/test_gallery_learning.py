"""Agreeing with a definition is not enough: learners must learn from the credit that they are given."""

from collections import deque

import numpy as np
import pytest
from gymnasium import spaces
from rubi_agents.evaluation import Evaluator
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv
from rubi_agents.saving import load_policy
from rubi_wrappers.wrapper import Wrapper

from rubi_envs import InputError
from rubi_envs.core.loading import NamedEnv
from tests import gallery

LEARNERS = ("q-learning", "profit-sharing", "epsilon-greedy", "ppo")
QUICK = {"q-learning": {"rate": 0.1}, "epsilon-greedy": {"rate": 0.1, "epsilon": 0.5}}
QUICK["ppo"] = {"rate": 0.01, "width": 16, "epochs": 3, "minibatches": 1}


class Mixed(gallery.Game):
    """Each has actions of its own, and earns 1 by its last legal one. The third's mask is random."""

    size, horizon, best = 3, 2, 6

    def __init__(self, names=("cook", "waiter_0", "waiter_1")):
        super().__init__()
        self.possible_agents = list(names)
        self.spaces = spaces.Discrete(2), spaces.Discrete(3, start=-1), spaces.Discrete(4, start=1)

    def action_space(self, agent):
        return self.spaces[self.possible_agents.index(agent)]

    def start(self):
        self.last = int(self.rng.integers(2, 5))

    def info(self, player):
        return {"action_mask": np.int8(np.arange(1, 5) <= self.last)} if player == 2 else {}

    def play(self, actions):
        assert all(it in space for it, space in zip(actions, self.spaces, strict=True)) and actions[2] <= self.last
        return actions[0] == 1, actions[1] == 1, (actions[2] == self.last) + (actions[2] - self.last) / 4


class Scaled(gallery.Spoiling):
    def __init__(self, scale, offset):
        super().__init__()
        self.scale, self.offset = scale, offset

    def play(self, actions):
        return np.multiply(super().play(actions), self.scale) + self.offset * (self.time == 1)


class NotFinite(Wrapper):
    def shaped(self, actions, acted, step):
        return step.rewards * np.nan


def trained(env, learner, reward, steps, **options):
    make_env = MakeEnv(env, reward, **{"default_action": 0, **options})
    return deque(load_learner(learner).policies(make_env, 0, steps, QUICK.get(learner)), maxlen=1)[0]


def mean_return(env, policy):
    return np.mean(Evaluator(env).evaluate(policy, 30, 1000)["team_return"])


@pytest.mark.parametrize("game", gallery.GALLERY)
def test_q_learning_learns_every_game_from_difference_rewards(game):
    name, steps = f"tests.gallery:{game.__name__}", {"Signal": 3000, "WalkAndTalk": 3000}.get(game.__name__, 800)
    best = mean_return(name, game().policy)
    assert mean_return(name, trained(name, "q-learning", "difference", steps)) == pytest.approx(best)


def test_ppo_learns_to_signal_from_difference_rewards():
    # Chance is 1/3. Two cups often end up sharing a name, which is a local optimum that finds 2/3.
    policy = trained("tests.gallery:Signal", "ppo", "difference", 2000)
    assert np.mean(Evaluator("tests.gallery:Signal").evaluate(policy, 300, 1000)["team_return"]) > 0.55


@pytest.mark.parametrize("game", ["MasksInInfos", "Sacrifice", "ArrivingLate"])
def test_ppo_learns_from_difference_rewards(game):
    name = f"tests.gallery:{game}"
    assert mean_return(name, trained(name, "ppo", "difference", 2000)) > 0.9 * getattr(gallery, game).best


@pytest.mark.parametrize("game", ["Masks", "BothNeeded"])
def test_epsilon_greedy_learns_from_difference_rewards(game):
    name = f"tests.gallery:{game}"
    best = getattr(gallery, game).best
    assert mean_return(name, trained(name, "epsilon-greedy", "difference", 600)) == pytest.approx(best)


@pytest.mark.parametrize(
    "names", [("cook", "waiter_0", "waiter_1"), np.arange(3), [("a", 0), ("a", np.int8(1)), ("b",)]]
)
@pytest.mark.parametrize("learner", LEARNERS)
def test_kinds_masks_and_odd_names_are_learned_and_stored(learner, names, tmp_path):
    env = NamedEnv(f"{__name__}:Mixed", {"names": names})
    trained(env, learner, "local", 1000).save(tmp_path / "policy.json")
    policy = load_policy(tmp_path / "policy.json")
    assert min(mean_return(env, policy), mean_return(env, policy.__call__)) > 5.7
    with pytest.raises(InputError, match="not trained for stranger"):
        policy({"stranger": 0})


@pytest.mark.parametrize("learner", LEARNERS)
def test_twins_get_legal_reactions_from_every_kind(learner):
    env = f"{__name__}:Mixed"
    policy = trained(env, learner, "difference", 300, default_action={"cook": 0, "waiter": 1}, teams="all")
    assert mean_return(env, policy) > mean_return(env, trained(env, "random", "local", 1))


@pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (1e4, 0), (1, -50), (1, 50)])
def test_q_learning_fits_itself_to_the_size_of_the_rewards(scale, offset):
    env = NamedEnv(f"{__name__}:Scaled", {"scale": scale, "offset": offset})
    assert (mean_return(env, trained(env, "q-learning", "team", 3000)) - 2 * offset) / scale == pytest.approx(2)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_shaped_reward_that_is_not_finite_is_refused(learner):
    with pytest.raises(InputError, match="reward of player_0 is nan"):
        trained("tests.gallery:Gate", learner, f"{__name__}:NotFinite", 100)
