import copy
import multiprocessing
import pickle

import numpy as np
import pytest
from pettingzoo.utils.wrappers import BaseParallelWrapper
from rubi_agents import rewards
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv
from rubi_agents.meter import BudgetExceeded, Meter
from rubi_agents.sb3 import vec_env
from rubi_agents.torchrl import TorchRLEnv
from rubi_wrappers import DifferenceRewards, TeamReward
from rubi_wrappers.wrapper import Wrapper

from rubi_envs import InputError
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.registry import TaskSpec
from tests import gallery

SWITCH, GATE = "rubi/Switch2-v0", "tests.gallery:Gate"


class Doubled(Wrapper):
    def shaped(self, actions, acted, step):
        return 2 * step.rewards


class DoubledByAgent(BaseParallelWrapper):
    def step(self, actions):
        observations, paid, *rest = self.env.step(actions)
        return observations, {agent: 2 * reward for agent, reward in paid.items()}, *rest


def team_reward(env, teams=None):
    return TeamReward(env, teams=teams)


class Broken(gallery.Gate):
    def __init__(self, reward=np.nan):
        super().__init__()
        self.reward = reward

    def play(self, actions):
        return 0, self.reward if self.time == 2 else 0


class Endless(gallery.Game):
    horizon = None

    def play(self, actions):
        return 0, 0


def step_once(env):
    env.reset(seed=0)
    return env.step([[0, 0]] * env.worlds if hasattr(type(env), "advance") else dict.fromkeys(env.agents, 0))


@pytest.mark.parametrize("name", [SWITCH, GATE])
def test_nothing_gets_around_the_meter(name):
    make_env = MakeEnv(name, "team", Meter(23))
    batch, env = make_env(worlds=2), make_env()
    batches = batch, batch.unwrapped, batch.fresh(2), batch.resized(2), copy.deepcopy(batch), batch.unwrapped.fresh(2)
    envs = env, env.unwrapped, copy.deepcopy(env), pickle.loads(pickle.dumps(env)), BaseParallelWrapper(env).unwrapped
    for it in (*batches, *envs, pickle.loads(pickle.dumps(make_env))(worlds=6)):
        step_once(it)
    assert (make_env.meter.steps, make_env.meter.twin_steps) == (23, 0)
    with pytest.raises(BudgetExceeded, match="budget of 23"):
        step_once(env)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_another_process_cannot_step(method):
    with multiprocessing.get_context(method).Pool(1) as pool, pytest.raises(InputError, match="process of its run"):
        pool.apply(step_once, (MakeEnv(GATE)(),))


@pytest.mark.parametrize(("name", "twins"), [(SWITCH, 2), (GATE, 3)])
def test_twins_are_counted_apart(name, twins):
    make_env = MakeEnv(name, "difference", default_action=0)
    step_once(make_env(worlds=4))
    step_once(copy.deepcopy(make_env()))
    step_once(DifferenceRewards(make_env.unshaped(), default_action=0))
    assert (make_env.meter.steps, make_env.meter.twin_steps) == (6, 6 * twins)


def test_the_task_shows_through():
    env = MakeEnv(SWITCH, "team")()
    env.unwrapped.max_cycles = 1
    assert env.max_cycles == 1 and env.layout.doors == ["a"] and all(step_once(env)[3].values())
    assert step_once(MakeEnv(SWITCH)())[4]["agent_0"].keys() == {"effective_action", "caused_change"}


@pytest.mark.parametrize("worlds", [None, 1])
def test_episode_statistics(worlds):
    make_env = MakeEnv(NamedEnv(SWITCH, {"layout": "A.G", "max_cycles": 3}), meter=Meter(keep_episodes=True))
    env = make_env(worlds)
    for script in ([4, 4], [0], [0, 0, 0]):
        env.reset()
        for action in script:
            env.step([[action]] if worlds else {"agent_0": action})
    assert (list(make_env.meter.lengths), list(make_env.meter.returns)) == ([2, 3], [1, 0])


@pytest.mark.parametrize("reward", [np.nan, np.inf])
def test_a_reward_that_is_not_finite_is_refused_at_its_step(reward):
    env = MakeEnv(NamedEnv(f"{__name__}:Broken", {"reward": reward}))()
    step_once(env)
    with pytest.raises(InputError, match=f"reward of player_1 is {reward}"):
        env.step(dict.fromkeys(env.agents, 0))


@pytest.mark.parametrize("env", [NamedEnv(f"{__name__}:Endless"), NamedEnv(SWITCH, {"max_cycles": 10**9})])
def test_an_episode_that_never_ends_is_refused(env):
    make_env = MakeEnv(env)
    env = make_env()
    env.reset()
    with pytest.raises(InputError, match="limit of 100,000 steps"):
        for _ in range(100_001):
            env.step(dict.fromkeys(env.agents, 0))
    assert make_env.meter.steps == 100_000


@pytest.mark.parametrize(("name", "paid"), [("Doubled", [2, 0]), ("DoubledByAgent", [2, 0]), ("team_reward", [1, 1])])
def test_rewards_from_outside(name, paid):
    make_env = MakeEnv(NamedEnv(SWITCH, {"layout": "AG.B"}), f"{__name__}:{name}", teams="all")
    env, batch = make_env(), make_env(worlds=3)
    env.reset()
    batch.reset()
    assert list(env.step({"agent_0": 4, "agent_1": 0})[1].values()) == paid
    assert batch.step([[4, 0], [0, 0], [4, 0]]).rewards.tolist() == [paid, [0, 0], paid]
    assert make_env.meter.steps == 4


def test_the_policy_reaches_the_twins_only_where_it_can_matter():
    def asked(name, reward, **options):
        calls = []
        env = MakeEnv(name, reward, default_action=0, **options)(policy=lambda seen: calls.append(1) or idle(seen))
        env.reset(seed=0)
        env.step(dict.fromkeys(env.agents, 2))
        if env.agents:
            env.step(idle(env.agents))
        return bool(calls)

    def idle(seen):
        return dict.fromkeys(seen, 0)

    signal = "tests.gallery:Signal"
    assert asked(signal, "difference") and asked(signal, "counterfactual")
    assert not any([asked(signal, "team"), asked(signal, "difference", policy="replay"), asked(SWITCH, "difference")])
    assert not asked(signal, "history", detect_change=lambda *_: False)


def test_bad_rewards_and_options():
    with pytest.raises(InputError, match="no reward 'magic'"):
        MakeEnv(SWITCH, "magic")
    with pytest.raises(InputError, match="must return the ParallelEnv"):
        MakeEnv(SWITCH, "textwrap:TextWrapper")()
    with pytest.raises(InputError, match="no reward has the option team;"):
        MakeEnv(SWITCH, "team", team="all")()
    with pytest.raises(InputError, match="partition is for difference rewards"):
        rewards.shaped(gallery.Gate(), "team", partition=[["player_0"], ["player_1"]])


def test_logs_carry_the_count_of_steps():
    make_env = MakeEnv(SWITCH)
    step_once(make_env(worlds=3))
    make_env.log(loss=np.float32(0.5))
    assert make_env.meter.logs == [(3, {"loss": 0.5})]
    with pytest.raises(InputError, match="one number"):
        make_env.log(loss=[1, 2])


def test_settings_are_the_defaults_then_the_tasks_then_the_users():
    def mine(make_env, seed, steps, width, rate=1, depth=2, *, epochs=3):
        pass

    learner = load_learner(mine)
    spec = TaskSpec("a-v0", "b:c", learner_settings={"mine": {"rate": 10, "depth": 20, "steps": 5}})
    assert learner.settings(spec, {"width": 0, "depth": 200}) == {"width": 0, "rate": 10, "depth": 200, "epochs": 3}
    with pytest.raises(InputError, match="no setting deep; it takes width, rate, depth, epochs"):
        learner.settings(spec, {"deep": 1})
    with pytest.raises(InputError, match="needs the setting width"):
        learner.settings(None)
    assert load_learner(lambda *_, **settings: None).settings(None, {"any": 1}) == {"any": 1}
    with pytest.raises(InputError, match="no learner 'magic'"):
        load_learner("magic")


@pytest.mark.parametrize("name", [SWITCH, GATE])
def test_a_learners_batch_goes_to_other_trainers_and_is_still_metered(name):
    make_env = MakeEnv(name, "team")
    TorchRLEnv(make_env(worlds=3)).rollout(2)
    (slots := vec_env(make_env(worlds=3))).reset()
    slots.step(np.zeros(slots.num_envs, int))
    assert make_env.meter.steps == 9
