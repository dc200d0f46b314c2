"""What trainers need, over the whole registry."""

import hashlib
import subprocess
import sys
from functools import reduce

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as pettingzoo_tests
from pettingzoo.test import state_test
from pettingzoo.utils import parallel_to_aec
from rubi_wrappers import RUBI, DifferenceRewards, Redistribute, TeamReward

from rubi_envs import TASKS, InputError, make_batch
from rubi_envs.adapters.aec import AECAdapter
from rubi_envs.testing import CHECKS, Subject


def counterfactual(env):
    return Redistribute(env, "counterfactual")


IDS = [id for id in TASKS if id.startswith("rubi/")]
SMALL_IDS = [id for id in IDS if len(make_batch(id).possible_agents) <= 200]
STACKS = [
    (DifferenceRewards,),
    (TeamReward,),
    (RUBI,),
    (Redistribute,),
    (TeamReward, RUBI, DifferenceRewards, counterfactual),
]
CASES = [(id, {}, ()) for id in IDS] + [("rubi/ATFMPSmall-v0", {"scheduler": False}, ())]
CASES += [(id, {}, stack) for id in SMALL_IDS for stack in STACKS]
GOLDEN = {
    "rubi/ATFMP-v0": "3e6c81dfee78275b",
    "rubi/ATFMPMedium-v0": "c19df9479ae0e785",
    "rubi/ATFMPSmall-v0": "61637a6fb3c17604",
    "rubi/ATFMPRounds200-v0": "9f5a2b51cf5591a1",
    "rubi/ATFMPRounds2000-v0": "f604493b327d489e",
    "rubi/Switch2-v0": "dc980dee287a4c3a",
    "rubi/Switch3-v0": "a4ca95565a65f2ee",
    "rubi/Transport-v0": "6ae6948b671a6ca7",
    "rubi/Vaults4-v0": "ba861e474732a44a",
    "rubi/Vaults16-v0": "311843ae07fc4a3e",
    "rubi/Vaults64-v0": "bd52d8b1b89df227",
    "rubi/Relay6-v0": "c592927037499d08",
    "rubi/Relay24-v0": "91c9aed9c4143d58",
    "rubi/Relay96-v0": "a7addcefdff30879",
    "rubi/DeepVaults48-v0": "9e574219deb52a31",
}


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize(
    "case", CASES, ids=lambda case: "-".join([case[0], *case[1], *(it.__name__ for it in case[2])])
)
def test_the_contract(case, check):
    id, options, wrappers = case
    check(Subject(id, lambda env: reduce(lambda inner, wrap: wrap(inner), wrappers, env), **options))


def actions_for(env, seed):
    """The same with every version of numpy."""
    draws = np.random.PCG64(seed).random_raw(len(env.possible_agents)) % int(env.action_space(env.possible_agents[0]).n)
    return dict(zip(env.possible_agents, draws.tolist(), strict=True))


@pytest.mark.parametrize("id", IDS)
def test_golden_trajectory(id):
    """A failure here means that an ID has changed. Undo that, or give the change a new version."""
    env = pettingzoo.make("parallel", id, **{"max_cycles": 2} if "ATFMP" in id else {})
    digest = hashlib.sha256()
    results = [env.reset(seed=0)]
    while env.agents:
        results.append(env.step(actions_for(env, len(results))))
    if "ATFMP" in id:  # These digests hold air traffic's two flags the other way round.
        seen, rewards, terminated, truncated, infos = results[-1]
        results[-1] = seen, rewards, truncated, terminated, infos
    for *parts, infos in results:
        columns = ([info[key] for info in infos.values()] for key in next(iter(infos.values())))
        for values in (*(list(part.values()) for part in parts), *columns):
            digest.update(np.array(values).astype("<f8").tobytes())
    assert digest.hexdigest()[:16] == GOLDEN[id]


@pytest.mark.parametrize("id", SMALL_IDS)
def test_the_time_limit_can_be_set_and_other_arguments_cannot(id):
    env, wrapped = pettingzoo.make("parallel", id), DifferenceRewards(pettingzoo.make("parallel", id))
    env.unwrapped.max_cycles = wrapped.max_cycles = 2
    made = DifferenceRewards(pettingzoo.make("parallel", id, max_cycles=2))
    for it in (env, wrapped, made):
        it.reset(seed=0)
    for step in range(2):
        results = [it.step(actions_for(it, step)) for it in (env, wrapped, made)]
        assert results[1][1:] == results[2][1:]
        assert all(results[0][0][agent] in env.observation_space(agent) for agent in env.possible_agents)
    assert env.agents == wrapped.agents == [] and wrapped.unwrapped.max_cycles == 2
    for name in env.argument_names - {"max_cycles"}:
        with pytest.raises(AttributeError, match=name):
            setattr(wrapped, name, 1)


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


@pytest.mark.parametrize(("id", "wrapped"), [*((id, False) for id in IDS), ("rubi/ATFMPSmall-v0", True)])
def test_turn_by_turn_equals_parallel(id, wrapped):
    aec, env = (pettingzoo.make(kind, id, max_cycles=2) for kind in ("aec", "parallel"))
    if wrapped:
        aec, env = parallel_to_aec(DifferenceRewards(aec)), DifferenceRewards(env)
    assert isinstance(aec, AECAdapter)  # PettingZoo's own conversion takes quadratic time.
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
