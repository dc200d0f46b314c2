"""What trainers need, over the whole registry."""

import copy
import hashlib
import pickle
import random
import subprocess
import sys

import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo import test as pettingzoo_tests
from pettingzoo.test import state_test
from rubi_wrappers import RUBI, DifferenceRewards, Redistribute, TeamReward

import rubi_envs
from rubi_envs import TASKS, InputError


def counterfactual(env):
    return Redistribute(env, "counterfactual")


SMALL_IDS = [id for id in TASKS if id not in ("rubi/ATFMP-v0", "rubi/ATFMPMedium-v0")]
STACKS = [
    (DifferenceRewards,),
    (TeamReward,),
    (RUBI,),
    (Redistribute,),
    (TeamReward, RUBI, DifferenceRewards, counterfactual),
]
CASES = [(id, {}, ()) for id in TASKS] + [("rubi/ATFMPSmall-v0", {"scheduler": False}, ())]
CASES += [(id, {}, stack) for id in SMALL_IDS for stack in STACKS]
GOLDEN = {
    "rubi/ATFMP-v0": "3e6c81dfee78275b",
    "rubi/ATFMPMedium-v0": "c19df9479ae0e785",
    "rubi/ATFMPSmall-v0": "61637a6fb3c17604",
    "rubi/Switch2-v0": "dc980dee287a4c3a",
    "rubi/Switch3-v0": "a4ca95565a65f2ee",
    "rubi/Transport-v0": "6ae6948b671a6ca7",
}


@pytest.fixture(params=CASES, ids=lambda case: "-".join([case[0], *case[1], *(it.__name__ for it in case[2])]))
def make(request):
    id, options, wrappers = request.param

    def make(worlds=None, **more):
        arguments = {"max_cycles": 3, **options, **more}
        env = rubi_envs.make_batch(id, worlds, **arguments) if worlds else pettingzoo.make("parallel", id, **arguments)
        for wrap in wrappers:
            env = wrap(env)
        return env

    return make


def actions_for(env, seed):
    """The same with every version of numpy."""
    draws = np.random.PCG64(seed).random_raw(len(env.possible_agents)) % int(env.action_space(env.possible_agents[0]).n)
    return dict(zip(env.possible_agents, draws.tolist(), strict=True))


def flat(result):
    """A reset's or step's dicts as arrays, which compare quickly."""
    *parts, infos = result
    keys = next(iter(infos.values()))
    return [np.array(list(part.values())) for part in parts] + [
        np.array([it[key] for it in infos.values()]) for key in keys
    ]


def same(first, second):
    return data_equivalence(flat(first), flat(second), exact=True)


def test_names_spaces_and_infos(make):
    env = make()
    observations, first_infos = env.reset(seed=0)
    agents = list(env.agents)
    assert agents == env.possible_agents == [f"{agents[0].split('_')[0]}_{k}" for k in range(len(agents))]
    assert list(env.observation_spaces) == list(env.action_spaces) == agents
    assert env.render_mode is None
    while True:
        stacked, space = np.stack(list(observations.values())), env.observation_space(agents[0])
        assert stacked.dtype == np.float32 and stacked.shape[1:] == space.shape and stacked.ndim == 2
        assert ((space.low <= stacked) & (stacked <= space.high)).all()
        assert env.state() in env.state_space
        if not env.agents:
            break
        assert env.agents == agents
        observations, *_, infos = env.step(actions_for(env, 1))
        for key, value in first_infos[agents[0]].items():
            assert np.shape(infos[agents[-1]][key]) == np.shape(value) and np.asarray(value).dtype.kind in "biuf"
        assert infos[agents[-1]].keys() == first_infos[agents[0]].keys()


def test_a_time_limit_only_truncates(make):
    env = make()
    observed = "atfmp" in env.metadata["name"]
    env.reset(seed=0)
    for step in range(3):
        _, _, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, 0))
        ends = [set(it.values()) for it in (terminated, truncated)]
        assert ends == [{step == 2 and observed}, {step == 2 and not observed}]
    assert env.agents == []


def test_returned_values_are_the_callers_own(make):
    env, vandalised = make(), make()
    kept = []
    for step in range(6):
        call = ("step", actions_for(env, step)) if env.agents else ("reset", step)
        result, other = (getattr(it, call[0])(call[1]) for it in (env, vandalised))
        assert same(result, other)
        kept.append((result, flat(result)))
        for array in (*other[0].values(), vandalised.state(), *next(iter(other[-1].values())).values()):
            if isinstance(array, np.ndarray):
                array.fill(7)
        for part in other:
            part.clear()
    assert all(data_equivalence(flat(result), then, exact=True) for result, then in kept)


def test_batch_worlds_equal_lone_environments(make):
    batch, envs = make(worlds=2), [make(), make()]
    observations, infos = batch.reset(seed=5)
    shapes = {key: value.shape for key, value in infos.items()}
    for world, env in enumerate(envs):
        np.testing.assert_array_equal(observations[world], flat(env.reset(seed=5 + world))[0])
    for step in range(4):
        actions = [actions_for(env, 2 * step + world) for world, env in enumerate(envs)]
        observations, *outcome, infos = batch.step([list(it.values()) for it in actions])
        assert {key: value.shape for key, value in infos.items()} == shapes
        for world, env in enumerate(envs):
            lone = flat(env.step(actions[world]))
            ours = [infos["final_obs"], *outcome, *(value for key, value in infos.items() if key != "final_obs")]
            for mine, theirs in zip(ours, lone, strict=True):
                np.testing.assert_array_equal(mine[world], theirs)
            np.testing.assert_array_equal(observations[world], lone[0] if env.agents else flat(env.reset())[0])
        for array in (observations, *outcome, *infos.values(), batch.state()):
            array.fill(1)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_identically_and_independently(make, duplicate):
    env = make()
    env.reset(seed=0)
    env.step(actions_for(env, 0))
    twin = duplicate(env)
    results = [env.step(actions_for(env, step)) for step in (1, 2)]
    assert all(same(result, twin.step(actions_for(env, step))) for step, result in enumerate(results, 1))


def test_bad_steps_are_refused_and_change_nothing(make):
    env, untouched = make(), make()
    good = actions_for(env, 0)
    with pytest.raises(RuntimeError, match="reset"):
        env.step(good)
    env.reset(seed=0)
    untouched.reset(seed=0)
    last = env.agents[-1]
    short = {agent: action for agent, action in good.items() if agent != last}
    faults = [
        (short, f"missing for {last}"),
        (good | {"ghost": 0}, "ghost"),
        (short | {"ghost": 0}, "ghost"),
        ([0], "dict"),
    ]
    faults += [
        (good | {last: bad}, last) for bad in (-1, env.action_space(last).n, 2**70, 1.5, "1", None, np.nan, [0, 1])
    ]
    for actions, cause in faults:
        with pytest.raises(InputError, match=cause):
            env.step(actions)
    while env.agents:
        assert same(env.step(dict(reversed(good.items()))), untouched.step(good))
    with pytest.raises(RuntimeError, match="after the end"):
        env.step(good)


def test_bad_batch_actions_are_refused(make):
    batch = make(worlds=2)
    good = np.zeros((2, len(batch.possible_agents)), int)
    with pytest.raises(RuntimeError, match="reset"):
        batch.step(good)
    batch.reset(seed=0)
    before = batch.state()
    wild = good.copy()
    wild[1, 1] = -1
    for actions, cause in ((good[0], "shape"), (good + 0.5, "integers"), (wild, "_1 in world 1"), (good + 99, "range")):
        with pytest.raises(InputError, match=cause):
            batch.step(actions)
    np.testing.assert_array_equal(batch.state(), before)


def test_rendering_and_stepping_disturb_nothing(make):
    before = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
    env, unseen = make(render_mode="rgb_array"), make()
    env.reset(seed=0)
    unseen.reset(seed=0)
    for step in range(2):
        frame = env.render()
        assert frame.dtype == np.uint8 and frame.shape[2] == 3 and frame.std() > 0
        assert same(env.step(actions_for(env, step)), unseen.step(actions_for(env, step)))
    env.reset()
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before  # noqa: NPY002


@pytest.mark.parametrize("id", TASKS)
def test_golden_trajectory(id):
    """A failure here means that an ID has changed. Undo that, or give the change a new version."""
    env = pettingzoo.make("parallel", id, max_cycles=2 if "ATFMP" in id else 500)
    digest = hashlib.sha256()
    results = [env.reset(seed=0)]
    while env.agents:
        results.append(env.step(actions_for(env, len(results))))
    if "ATFMP" in id:  # The digests date from when the last round was truncated, not terminated.
        seen, rewards, terminated, truncated, infos = results[-1]
        results[-1] = seen, rewards, truncated, terminated, infos
    for array in (array for result in results for array in flat(result)):
        digest.update(array.astype("<f8").tobytes())
    assert digest.hexdigest()[:16] == GOLDEN[id]


def test_parallel_api(make):
    pettingzoo_tests.parallel_api_test(make(), num_cycles=5)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("id", SMALL_IDS)
def test_pettingzoo_own_tests(id):
    def maker(kind):
        return lambda **options: pettingzoo.make(kind, id, max_cycles=4, **options)

    pettingzoo_tests.api_test(maker("aec")(), num_cycles=10)
    pettingzoo_tests.seed_test(maker("aec"))
    pettingzoo_tests.parallel_seed_test(maker("parallel"))
    pettingzoo_tests.render_test(maker("aec"))
    state_test(maker("aec")(), maker("parallel")())


@pytest.mark.parametrize("id", TASKS)
def test_turn_by_turn_equals_parallel(id):
    aec, env = (pettingzoo.make(kind, id, max_cycles=2) for kind in ("aec", "parallel"))
    aec.reset(seed=0)
    observations, _ = env.reset(seed=0)
    rewards = dict.fromkeys(env.agents, 0)
    with pytest.raises(InputError, match=env.agents[0]):
        aec.step(-1)
    for step in range(3):
        actions = actions_for(env, step) if env.agents else dict.fromkeys(env.possible_agents)
        for agent, action in actions.items():
            observation, reward, *ends, _ = aec.last()
            assert (aec.agent_selection, reward, any(ends)) == (agent, rewards[agent], step == 2)
            assert observation.tobytes() == observations[agent].tobytes()
            aec.step(action)
        if env.agents:
            observations, rewards, *_ = env.step(actions)
    assert aec.agents == []


def test_stepping_imports_no_reader_or_plotter():
    program = """if True:
        import sys, pettingzoo, rubi_envs
        for id in sys.argv[1:]:
            env = pettingzoo.make("parallel", id)
            env.reset()
            env.step(dict.fromkeys(env.agents, 0))
        print({"duckdb", "shapely", "airportsdata", "matplotlib", "typer", "rich", "torch"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", program, *SMALL_IDS], text=True) == "set()\n"
