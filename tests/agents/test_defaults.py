import pytest
from rubi_agents.training import Trainer

from rubi_envs.core.loading import NamedEnv
from tests import gallery

NAMES = [f"player_{number}" for number in range(8)]


def trainer(game, players=None, **options):
    env = NamedEnv(f"tests.gallery:{game}", {"players": players} if players else {})
    return Trainer(env, **{"default_action": 0, **options})


@pytest.mark.parametrize("game", [it.__name__ for it in gallery.GALLERY])
def test_twins_are_for_large_teams_and_for_agents_that_leave_early(game):
    assert trainer(game).rewards == ["difference" if game in ("Congestion", "LeavingEarly", "Sacrifice") else "team"]


def test_it_is_the_largest_team_that_counts():
    assert trainer("Congestion", 4, default_action=None).rewards == ["team"]
    assert trainer("Congestion", 8, teams=[NAMES[:4], NAMES[4:]]).rewards == ["team"]
    assert trainer("Congestion", 8, teams=[NAMES[:3], NAMES[3:]]).rewards == ["difference"]


def test_a_partition_asks_for_difference_rewards():
    assert trainer("Gate", partition=[NAMES[:2]]).rewards == ["difference"]


def test_the_budget_does_not_change_the_learner():
    assert trainer("Gate").learner.name == trainer("Gate", steps=50).learner.name == "q-learning"


@pytest.mark.parametrize("game", ["Sacrifice", "Congestion"])
def test_the_default_beats_the_team_reward_where_it_differs(game):
    chosen, team = (trainer(game, rewards=rewards, steps=600) for rewards in ([], ["team"]))
    ours, theirs = (it.train(it.rewards[0]).performance.reward for it in (chosen, team))
    assert ours == pytest.approx(getattr(gallery, game)().best) and theirs < ours
