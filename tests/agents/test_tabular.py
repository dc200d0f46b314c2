import numpy as np
import pytest
from pettingzoo.utils.wrappers import BaseParallelWrapper
from rubi_agents.rewards import REWARDS, shaped
from rubi_agents.roles import perform
from rubi_agents.tabular.learning import LEARNERS, PROFIT_SHARING, Q_LEARNING, Settings, choose, decay, learn
from rubi_agents.tabular.policy import TabularPolicy
from rubi_agents.tabular.training import train_tabular

from rubi_envs import InputError
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.registry import make_parallel
from tests.games import Planted


def test_decay_is_the_exponential():
    assert max(abs(decay(x) - np.exp(-x)) for x in [*np.linspace(0, 30, 500), 255.0, 1e9]) < 1e-6


def test_choice_follows_equations_5_and_6():
    values, draws = np.array([0.1, 0.4, 0.3]), np.linspace(0, 1, 2000, endpoint=False)
    for learner, odds in ((PROFIT_SHARING, values), (Q_LEARNING, np.exp(values / 0.1))):
        chosen = [choose(learner, Settings(0.0, 0.0, 0.0, 0.4), 0.75, values, draw, np.zeros(3)) for draw in draws]
        np.testing.assert_allclose(np.bincount(chosen) / len(draws), odds / odds.sum(), atol=1e-3)


def test_updates_follow_equations_22_to_24():
    episode = np.array([0, 1, 2]), np.array([1, 0]), np.array([1.0, 4.0])
    table = np.ones((3, 2))
    learn(PROFIT_SHARING, Settings(1.0), table, *episode, False)
    assert table.tolist() == [[1, 1 + 1 + 4 / 2], [1 + 4, 1], [1, 1]]
    for cut_off, second in ((False, 2.5), (True, 2.75)):
        table = np.ones((3, 2))
        learn(Q_LEARNING, Settings(1.0, 0.5, 0.5), table, *episode, cut_off)
        assert table.tolist() == [[1, 1 + 0.5 * 0.5 * second], [second, 1], [1, 1]]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("reward", REWARDS)
def test_the_compiled_loop_equals_stepping_the_wrapper(learner, reward):
    def make():
        return make_parallel("rubi/Transport-v0", layout="SA1#\n#BaG", max_cycles=60)

    settings = Settings(0.01, 0.3, 0.9, 0.1)
    compiled = train_tabular(make(), learner, reward, 40, seed=3, settings=settings)
    stepped = train_tabular(
        BaseParallelWrapper(shaped(make(), reward)), learner, "local", 40, seed=3, settings=settings
    )
    assert compiled.returns.sum() > 10 and compiled.returns.tolist() == stepped.returns.tolist()
    assert compiled.lengths.tolist() == stepped.lengths.tolist()
    for agent, table in stepped.policy.values.items():
        np.testing.assert_allclose([compiled.policy.values[agent][key] for key in table], list(table.values()))


def test_roles_emerge_with_sharing(tmp_path):
    env = make_parallel("rubi/Switch2-v0")
    train_tabular(env, "q-learning", "counterfactual", 20_000).policy.save(tmp_path / "policy.json")
    show = perform(env, TabularPolicy.load(tmp_path / "policy.json"))
    assert show.steps <= 12 and show.has_roles
    assert {show.role(agent) for agent in env.possible_agents} == {"presses switch 1", "reaches the goal"}


def test_learning_in_someone_elses_environment():
    training = train_tabular(Planted([[0, 1]], steps=2), "q-learning", "difference", 1500, default_action=0)
    assert perform(Planted([[0, 1]], steps=2), training.policy).reward == pytest.approx(2 * 0.9)
    with pytest.raises(InputError, match="Discrete"):
        train_tabular(NamedEnv("sisl/multiwalker-v10")())
