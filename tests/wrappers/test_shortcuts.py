"""The quick ways through a wrapped grid, against the plain ones."""

import numpy as np
import pettingzoo
import pytest
from rubi_wrappers import RUBI, DifferenceRewards, Redistribute, TeamReward

from rubi_envs import make_batch
from rubi_envs.adapters import as_parallel
from rubi_envs.adapters.parallel import THE_WORLD
from rubi_envs.core.twins import TwinSettings
from rubi_envs.grid.task import Grid
from rubi_envs.twins.task_twins import TaskTwins
from tests.lockstep import CROWD, WRAPPERS, chooser

STACKS = WRAPPERS | {"stack": lambda env: Redistribute(DifferenceRewards(RUBI(TeamReward(env))), "counterfactual")}
LAYOUTS = [("Transport", {}), ("Switch2", {"layout": CROWD, "max_cycles": 40})]


@pytest.mark.parametrize("reward", STACKS)
@pytest.mark.parametrize(("name", "options"), [*LAYOUTS, ("Vaults4", {}), ("Relay6", {})])
def test_a_lone_world_steps_as_a_batch_does(name, options, reward):
    env = STACKS[reward](pettingzoo.make("parallel", f"rubi/{name}-v0", **options))
    batch, agents, paid = STACKS[reward](make_batch(f"rubi/{name}-v0", **options)), env.possible_agents, 0
    assert env.batch.steps_by_agent
    act = chooser(name, batch)
    for number in range(600):
        if not env.agents:
            seed = None if number % 3 else number
            env.reset(seed)
            observations = batch.reset_worlds(THE_WORLD, batch.seeds_from(seed), None)[0]
        actions = act(observations)
        *found, infos = env.step(dict(zip(agents, actions[0].tolist(), strict=True)))
        observations, *_ = step = batch.advance(batch.checked(actions))
        assert infos[agents[0]].keys() == step.infos.keys()
        found += [{agent: info[key] for agent, info in infos.items()} for key in step.infos]
        for by_agent, expected in zip(found, (*step[:4], *step.infos.values()), strict=True):
            assert np.array_equal([by_agent[agent] for agent in agents], expected[0])
        paid += step.rewards.any()
    assert paid > 2


def test_no_shortcut_passes_by_a_subclass():
    class Counting(TeamReward):
        episodes = 0

        def shaped(self, actions, acted, step):
            return super().shaped(actions, acted, step) - 1

        def on_begin(self, worlds, seeds, observations):
            self.episodes += len(worlds)
            return {}

    env = Counting(pettingzoo.make("parallel", "rubi/Switch2-v0"))
    env.reset()
    assert env.step(dict.fromkeys(env.agents, 0))[1] == dict.fromkeys(env.agents, -1)
    batch = DifferenceRewards(Counting(make_batch("rubi/Switch2-v0", 3, max_cycles=1)))
    batch.reset()
    batch.step(np.zeros((3, 2), int))
    assert batch.env.episodes == 6


def test_nor_by_a_subclass_of_a_task():
    class Doubled(Grid):
        def advance(self, actions):
            step = super().advance(actions)
            return step._replace(rewards=2 * step.rewards)

        def begin(self, worlds, seeds, options):
            observations, infos = super().begin(worlds, seeds, options)
            return observations + 7, infos

    batch = DifferenceRewards(Doubled(layout="AG.B"))
    env = as_parallel(batch)
    env.reset()
    assert env.step({"agent_0": 4, "agent_1": 0})[1] == {"agent_0": 2, "agent_1": 0}
    batch.reset()
    assert batch.step([[4, 0]]).observations.min() >= 7


@pytest.mark.parametrize(("name", "options"), LAYOUTS)
def test_a_layouts_twins_agree_with_whole_ones(name, options):
    task = make_batch(f"rubi/{name}-v0", 20, **{**options, "max_cycles": 60})
    twin_of = np.arange(len(task.possible_agents)) % 4
    settings = TwinSettings(twin_of, 0 * twin_of)
    both, act, paid = (task.make_twins(settings), TaskTwins(task, settings)), chooser(name, task), 0
    for number in range(200):
        # Some are cut short, and others wait for a few steps after their end.
        worlds = np.union1d(task.finished(), [number % 20]) if number % 5 == 0 else []
        if len(worlds):
            first = task.reset_worlds(worlds, None, None)
            for twins in both:
                twins.begin(worlds, *first, None)
        if number == 100:
            task.max_cycles = 30
        both[1].before_step()
        actions = task.checked(act(None))
        step = task.advance(actions)
        quick, whole = (twins.follow(actions, step) for twins in both)
        np.testing.assert_array_equal(quick, whole)
        paid += whole.sum()
    assert paid and both[0].steps == both[1].steps and type(both[0]) is not TaskTwins
