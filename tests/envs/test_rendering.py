import numpy as np
import pettingzoo
import pytest
from pettingzoo.utils import BaseParallelWrapper
from rubi_wrappers import DifferenceRewards, TeamReward

from rubi_envs import make_batch


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
@pytest.mark.parametrize("id", ["rubi/Switch2-v0", "rubi/ATFMPSmall-v0"])
def test_any_world_can_be_shown(id, mode):
    batch, lone = (TeamReward(make_batch(id, worlds, max_cycles=9, render_mode=mode)) for worlds in (2, 1))
    batch.reset(seed=0), lone.reset(seed=1)
    for actions in np.random.default_rng(0).integers(5, size=(4, *batch.acting.shape)):
        batch.step(actions), lone.step(actions[1:])
    assert np.array_equal(batch.render(1), lone.render()) and not np.array_equal(batch.render(), lone.render())


@pytest.mark.parametrize(
    "wrap",
    [lambda env: env, DifferenceRewards, lambda env: DifferenceRewards(BaseParallelWrapper(env), default_action=0)],
    ids=["bare", "wrapped", "with instances as twins"],
)
@pytest.mark.parametrize("id", ["rubi/Switch2-v0", "rubi/ATFMPSmall-v0"])
def test_the_mode_human_prints_each_reset_and_step_once(id, wrap, capsys):
    env, text = (wrap(pettingzoo.make("parallel", id, max_cycles=9, render_mode=mode)) for mode in ("human", "ansi"))
    capsys.readouterr()
    env.reset(seed=0), text.reset(seed=0)
    assert capsys.readouterr().out == text.render() + "\n"
    env.step(dict.fromkeys(env.agents, 2)), text.step(dict.fromkeys(text.agents, 2))
    assert capsys.readouterr().out == text.render() + "\n"
