import numpy as np
import pytest
from rubi_agents.make_env import MakeEnv
from rubi_agents.meter import Meter
from rubi_agents.rewards import REWARDS, WRAPPERS, shaped
from rubi_agents.roles import perform
from rubi_agents.tabular.keys import keys_of
from rubi_agents.tabular.learning import LEARNERS, PROFIT_SHARING, Q_LEARNING, Settings, choose, decay, learn
from rubi_agents.tabular.policy import TabularPolicy
from rubi_agents.tabular.training import q_learning, train_tabular
from rubi_wrappers.wrapper import Wrapper

from rubi_envs import InputError
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.registry import make_parallel
from tests.games import Planted


def test_decay_is_the_exponential():
    assert max(abs(decay(x) - np.exp(-x)) for x in [*np.linspace(0, 30, 500), 255.0, 1e9]) < 1e-6


def test_choice_follows_equations_5_and_6():
    values, draws = np.array([0.1, 0.4, 0.3]), np.linspace(0, 1, 2000, endpoint=False)
    for learner, odds in ((PROFIT_SHARING, values), (Q_LEARNING, np.exp(values / 0.1))):
        chosen = [choose(learner, 0.1, values, draw, np.zeros(3)) for draw in draws]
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


@pytest.mark.parametrize(("trace", "first"), [(0, 1 + 0.5 * 9), (0.5, 1 + 0.5 * 6.5), (1, 1 + 0.5 * 4)])
def test_a_trace_mixes_the_best_value_with_what_really_followed(trace, first):
    table = np.array([[0.0, 0], [0, 9], [0, 0]])
    episode = np.array([0, 1, 2]), np.array([1, 0]), np.array([1.0, 4.0])
    learn(Q_LEARNING, Settings(0.0, 1.0, 0.5, 0.0, float(trace)), table, *episode, False)
    assert table.tolist() == [[0, first], [4, 9], [0, 0]]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("reward", REWARDS)
def test_the_compiled_loop_equals_stepping_the_wrapper(learner, reward):
    def make():
        return make_parallel("rubi/Transport-v0", layout="SA1#\n#BaG", max_cycles=60)

    settings = Settings(0.01, 0.3, 0.9, 0.1)
    compiled = train_tabular(make(), learner, reward, 40, seed=3, settings=settings)
    stepped = train_tabular(shaped(Wrapper(make()), reward), learner, "local", 40, seed=3, settings=settings)
    assert compiled.returns.sum() > 10 and compiled.returns.tolist() == stepped.returns.tolist()
    assert compiled.lengths.tolist() == stepped.lengths.tolist()
    assert_same_tables(compiled.policy, stepped.policy)


def assert_same_tables(first, second):
    for ours, theirs in zip(first.tables.values(), second.tables.values(), strict=True):
        assert len(ours.keys) > 5 and ours.keys.tolist() == theirs.keys.tolist()
        np.testing.assert_allclose(ours.values, theirs.values)


def test_both_loops_go_on_with_an_episode_after_a_checkpoint():
    env = NamedEnv("rubi/Transport-v0", {"layout": "SA1#\n#BaG", "max_cycles": 60})
    makers = [MakeEnv(env, "history", Meter(1234, keep_episodes=True), teams=teams) for teams in (None, "all")]
    compiled, stepped = (list(q_learning(make_env, 0, 1234)) for make_env in makers)
    assert len(compiled) == len(stepped) == 10 and [it.meter.steps for it in makers] == [1234, 1234]
    assert makers[0].meter.lengths == makers[1].meter.lengths and 1234 - 60 < sum(makers[0].meter.lengths) <= 1234
    assert_same_tables(compiled[-1], stepped[-1])


class Nothing(Wrapper):
    def shaped(self, actions, acted, step):
        return 0 * step.rewards - 1


@pytest.mark.parametrize("name", ["added", "team", f"{__name__}:Nothing"])
def test_a_grid_is_trained_on_the_reward_that_is_named(name, monkeypatch):
    if ":" not in name:
        monkeypatch.setitem(WRAPPERS, name, Nothing)
    env, settings = make_parallel("rubi/Switch2-v0", layout="A.G"), Settings(0.0, 0.5, 0.5, 0.1)
    values = train_tabular(env, "q-learning", name, 50, settings=settings).policy.tables["agent_0"].values
    assert len(values) and (values < 0).all()


def test_keys_depend_on_the_numbers_alone():
    seen = np.array([[[0.1, -0.0, 3], [0.1, 0, 4]]])
    as_objects = np.fromiter(({"b": np.int8([0, it]), "a": 0.1} for it in (3, 4)), object)[None]
    first, second = keys_of(seen)[0]
    assert first != second and keys_of(seen.astype(np.float32)).tolist() == keys_of(as_objects).tolist() == [
        [first, second]
    ]
    assert len(set(keys_of(np.arange(2**40, 2**40 + 10**5)[None])[0])) == 10**5


def test_a_policy_is_small_however_much_agents_see(tmp_path):
    layout = "\n".join(["ABCDEF......", *["." * 12] * 10, "...........G"])
    training = train_tabular(make_parallel("rubi/Switch2-v0", layout=layout), trials=30)
    training.policy.save(tmp_path / "policy.json")
    assert (tmp_path / "policy.json").stat().st_size < 6 * 5 * training.lengths.sum()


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
