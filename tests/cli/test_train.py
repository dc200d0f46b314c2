"""`rubi train` on the environments, rewards and learners that users bring."""

import csv

import numpy as np
import pytest
from pettingzoo.utils import BaseParallelWrapper
from PIL import Image
from rubi_agents import gifs

from tests import gallery


class Undefined(gallery.StepCost):
    def play(self, moves):
        super().play(moves)
        return -1, np.nan if self.gone else -1


class Endless(gallery.Game):
    horizon = None

    def play(self, actions):
        return actions


class Large(gallery.Game):
    horizon = 1000

    def __init__(self, render_mode=None):
        super().__init__()
        self.render_mode = render_mode

    def play(self, actions):
        return actions

    def render(self):
        picture = np.zeros((20, 2000, 3), np.uint8)
        picture[:, : 2 * self.time] = 255
        return picture


class Opposite(BaseParallelWrapper):
    def step(self, actions):
        observations, rewards, *rest = self.env.step(actions)
        return observations, {agent: -reward for agent, reward in rewards.items()}, *rest


class Counting:
    """Walks for three steps of an episode, and backwards after that."""

    steps = 99

    def reset(self):
        self.steps = 0

    def __call__(self, observations):
        self.steps += 1
        return dict.fromkeys(observations, 1 if self.steps <= 3 else 2)


def counting(make_env, seed, steps):
    return Counting()


@pytest.mark.parametrize("reward", [(), ("--reward", "difference", "--default-action", 0)])
@pytest.mark.parametrize(
    ("game", "outcome"), [("StepCost", "-6, and 3 steps"), ("Signal", "1, and 2 steps"), ("Masks", "0.9, and 2 steps")]
)
def test_step_costs_signals_and_masks_are_learned(rubi, tmp_path, game, outcome, reward):
    output = rubi("train", f"tests.gallery:{game}", *reward, "--steps", 3000, "--out", tmp_path)
    assert f"test episodes: a team reward of {outcome}" in output


@pytest.mark.parametrize(
    ("game", "cause"), [("Undefined", "the reward of player_1 is nan"), ("Endless", "limit of 100,000 steps")]
)
def test_what_cannot_be_learned_from_is_refused_and_nothing_is_written(rubi, tmp_path, game, cause):
    options = "--reward", "local", "--trials", 500, "--out", tmp_path / "out"
    assert cause in rubi("train", f"{__name__}:{game}", *options, fails=True)
    assert not (tmp_path / "out").exists()


def test_a_reward_from_outside_is_compared_with_ours(rubi, tmp_path):
    rubi("train", "tests.gallery:Crash", "--reward", "team", f"{__name__}:Opposite", "--steps", 3000, "--out", tmp_path)
    rows = csv.DictReader((tmp_path / "curve.csv").read_text().splitlines())
    last = {row["reward"]: float(row["team_reward"]) for row in rows}
    assert last["team"] > 17 and last[f"{__name__}:Opposite"] < 5
    assert len(list(tmp_path.glob("*/policy.json"))) == 2


def test_a_policy_with_memory_is_told_of_each_episode(rubi, tmp_path):
    output = rubi("train", "tests.gallery:StepCost", "--learner", f"{__name__}:counting", "--out", tmp_path)
    assert "Means of 20 test episodes: a team reward of -6, and 3 steps" in output


def test_the_gif_of_a_long_episode_is_small_and_reaches_its_end(rubi, tmp_path):
    rubi("train", f"{__name__}:Large", "--learner", "random", "--reward", "local", "--out", tmp_path)
    with Image.open(tmp_path / "policy.gif") as gif:
        assert 10 < gif.n_frames <= gifs.MOST_FRAMES and gif.width == gifs.MOST_PIXELS
        gif.seek(gif.n_frames - 1)
        assert np.asarray(gif.convert("L")).min() > 200
