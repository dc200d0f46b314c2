"""What holds for all of mappo, coma, vdn and qmix."""

import numpy as np
import pytest
import torch
from rubi_agents.saving import load_policy
from rubi_agents.training import Trainer

from rubi_envs import InputError
from rubi_envs.core.loading import NamedEnv
from tests import gallery
from tests.agents.test_recurrent import Recall
from tests.team_games import QUICK, Crowding, Unlike, team_return, trained, weights

SWITCH = "rubi/Switch2-v0"
pytestmark = pytest.mark.parametrize("learner", QUICK)


class GrowingState(gallery.Gate):
    def state(self):
        return np.zeros(1 + self.time)


class BrokenState(gallery.Gate):
    def state(self):
        return np.array([np.nan])


@pytest.mark.parametrize(
    ("game", "best"), [(gallery.Masks, 0.9), (gallery.Sacrifice, 2), (gallery.ArrivingLate, 2), (Unlike, 3)]
)
def test_it_learns_to_help_with_masks_leavers_latecomers_and_several_kinds(learner, game, best, tmp_path):
    trained(learner, game, 1600).save(tmp_path / "policy.json")
    assert team_return(load_policy(tmp_path), game) > 0.9 * best


def test_with_memory_it_learns_what_it_cannot_without(learner, tmp_path):
    trained(learner, Recall, 3200, recurrent=True, rollout=6, worlds=4, rate=0.02).save(tmp_path / "policy.json")
    assert team_return(load_policy(tmp_path), Recall) > 1.8


def test_each_team_learns_for_itself(learner):
    assert team_return(trained(learner, Crowding, 640), Crowding) > -0.4
    assert team_return(trained(learner, Crowding, 640, teams=[["player_0"], ["player_1"]]), Crowding) < -3.6


def test_a_seed_fixes_the_result_and_team_reward_is_the_sum_of_local(learner):
    runs = [("local", 0), ("team", 0), ("local", 1)]
    local, team, other = (weights(trained(learner, gallery.Gate, 96, reward, seed)) for reward, seed in runs)
    assert torch.equal(local, team) and not torch.equal(local, other)


def test_rubi_train_leaves_the_credit_to_the_learner(learner):
    assert Trainer(NamedEnv(SWITCH), learner).rewards == ["local"]


def test_bad_input_is_named(learner):
    with pytest.raises(InputError, match="discount must be"):
        trained(learner, SWITCH, 32, discount=2)
    if learner != "mappo":
        with pytest.raises(InputError, match="needs Discrete actions"):
            trained(learner, "tests.agents.test_ppo:Zoo", 32)
    if learner != "vdn":
        with pytest.raises(InputError, match="state must be one of"):
            trained(learner, SWITCH, 32, state="global")
        with pytest.raises(InputError, match="set state=observations"):
            trained(learner, GrowingState, 32)
        trained(learner, GrowingState, 32, state="observations")
        with pytest.raises(InputError, match=r"state\(\) has a number that is not finite"):
            trained(learner, BrokenState, 32)
