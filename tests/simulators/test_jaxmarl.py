"""JaxMARL environments as batches, against JaxMARL itself."""

import jax
import jaxmarl
import numpy as np
import pytest
from rubi_wrappers import RUBI, DifferenceRewards
from rubi_wrappers.partitioning.cues import Cue
from rubi_wrappers.partitioning.episodes import Prober

from rubi_envs import FromJaxMARL, InputError
from tests.simulators.games import Haul
from tests.simulators.plain import differences, jaxmarl_episodes, random_play

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture(autouse=True, scope="module")
def quick_compiling():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


HAUL = Haul()


def checked_against_jaxmarl(raw, worlds, default=0, masked=False):
    env = DifferenceRewards(FromJaxMARL(raw, worlds), default_action=default, teams="all")
    script, paid, _, running = random_play(env, 7)
    episodes = jaxmarl_episodes(raw, range(7, 7 + worlds), jax.jit(raw.get_avail_actions) if masked else None, default)
    defaults = [np.full(space.shape, default) for space in env.action_spaces.values()]
    expected = differences(episodes, script, running, defaults)
    np.testing.assert_allclose(paid, expected, atol=1e-4)
    assert abs(expected).max() > 0.01
    return env, running


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("MPE_simple_spread_v3", {"max_steps": 6}),
        ("MPE_simple_speaker_listener_v4", {"action_type": "Continuous", "max_steps": 6}),
        ("coin_game", {"num_outer_steps": 1}),
    ],
)
def test_twins_equal_resimulation(name, options):
    checked_against_jaxmarl(jaxmarl.make(name, **options), 2)


@pytest.mark.parametrize("worlds", [8, 40])
def test_twins_obey_masks_and_play_on(worlds):
    env, running = checked_against_jaxmarl(HAUL, worlds, masked=True)
    assert len(set(running.sum(axis=0))) > 2 and env.twins.steps > env.twins.count * running.size
    assert env.twins._scouts._gathers is (worlds == 40)


@pytest.mark.parametrize("worlds", [8, 40])
def test_teammates_react_through_many_episodes(worlds):
    """Each world is held to a lone one, which is reset with the same seeds."""

    def policy(observations):
        return {agent: int(seen[0] != 1) for agent, seen in observations.items()}

    def play(env, seed):
        observations, paid = env.reset(seed)[0], []
        for _ in range(12):
            observations, rewards, *_ = env.step((observations[..., 0] != 1).astype(int))
            paid.append(rewards)
        return np.array(paid)

    def wrapped(worlds, policy):
        return DifferenceRewards(FromJaxMARL(HAUL, worlds), default_action=0, policy=policy)

    paid, lone = play(wrapped(worlds, policy), 0), wrapped(1, policy)
    np.testing.assert_allclose(paid, np.concatenate([play(lone, seed) for seed in range(worlds)], axis=1))
    assert not np.allclose(paid, play(wrapped(worlds, "replay"), 0))


def test_a_step_shows_the_end_before_the_restart():
    env = FromJaxMARL(HAUL, 8)
    env.reset(0)
    for _ in range(5):
        if (step := env.step(np.ones((8, 3), int))).terminated.any():
            break
    ended = step.terminated[:, 0]
    assert 0 < ended.sum() < 8 and not step.truncated.any()
    assert (step.infos["final_obs"][ended] >= 5).all() and (step.observations[ended] < 2).all()
    assert step.infos["done"][:, 2].all() and (step.rewards[:, 2] == 1).all()
    assert step.infos["moved"].shape == (8, 3)
    env.reset(0)
    assert [env.step(np.zeros((8, 3), int)) for _ in range(9)][-1].truncated.any()


def test_rubi_finds_who_hauls_together():
    rubi = RUBI(FromJaxMARL(HAUL, 8), default_action=0).probe(10)
    assert rubi.impact[1, 0] > 0 and rubi.impact[2, 0] == 0 and rubi.impact[2, 2] > 0


def test_pools_of_absent_agents_are_felt_and_seen():
    pools = np.array([[1, 1, 0], [0, 0, 1]], bool)
    prober, cue = Prober(FromJaxMARL(HAUL), 0, None), Cue(seed=0, actions=[[1, 1, 1]])
    felt, seen = (abs(prober.play(cue, pools, sights).changes.toarray()) for sights in (False, True))
    assert felt[:2].astype(bool).tolist() == [[True, False, False], [False, False, True]]
    assert seen[:2].tolist() == [[1, 1, 1], [0, 0, 0]]


def test_spaces_describe_what_is_really_seen():
    raw = jaxmarl.make("MPE_simple_facmac_6a_v1")
    seen = jax.eval_shape(raw.reset, jax.random.PRNGKey(0))[0]["adversary_0"]
    assert FromJaxMARL(raw).observation_space("adversary_0").shape == seen.shape


def test_refusals():
    class Logged:
        def __getattr__(self, name):
            return getattr(HAUL, name)

    with pytest.raises(InputError, match="without JaxMARL's wrappers"):
        FromJaxMARL(Logged())
    with pytest.raises(InputError, match="worlds must be a whole number"):
        FromJaxMARL(HAUL, 0)
    with pytest.raises(InputError, match="FromJaxMARL"):
        DifferenceRewards(HAUL, default_action=0)
    env = FromJaxMARL(HAUL, 1)
    env.reset()
    for wrong in (3, -1, 0.5, None):
        with pytest.raises(InputError, match="agent_2 in world 0 is out of range"):
            env.step([[0, 0, wrong]])
