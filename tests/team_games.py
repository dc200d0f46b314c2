"""Small games that tell the centralised learners apart, and a quick way to train on them."""

from collections import deque

import numpy as np
import torch
from gymnasium import spaces
from rubi_agents.evaluation import Evaluator
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv
from rubi_agents.sb3.training import train

from tests import gallery

SMALL = {"width": 16, "rate": 0.01, "rollout": 4, "worlds": 8, "minibatches": 1}
QUICK = {
    "mappo": {**SMALL, "epochs": 2},
    "coma": {**SMALL, "epochs": 2, "entropy": 0.2},
    "vdn": {**SMALL, "exploring": 0.5, "td_lambda": 0.5, "minibatch_size": 256, "target_rate": 0.3},
    "qmix": {**SMALL, "exploring": 0.5, "td_lambda": 0.5, "minibatch_size": 256, "target_rate": 0.3, "mixer_width": 8},
}


class TwoStep(gallery.Game):
    """The two-step game of the QMIX paper. Player 0 first chooses between a safe game and a risky one.

    The safe game pays 7. The risky one pays 0, 1 or 8 if none, one or both choose action 1. Under uniform exploration
    the best sum of two values puts that 8 at 6.5, so VDN stays safe.
    """

    views, horizon = 3, 2

    def start(self):
        self.stage = 0

    def see(self, player):
        return self.stage

    def state(self):
        return np.eye(3)[self.stage]

    def play(self, actions):
        if self.time == 1:
            self.stage = 1 + int(actions[0])
            return 0, 0
        self.leave()
        return (7 if self.stage == 1 else (0, 1, 8)[sum(actions)]), 0


class Windfall(gallery.Game):
    """Player 0 gets 10 if a coin says so. The coin is in the state, and no one sees it."""

    def start(self):
        self.coin = int(self.rng.integers(2))

    def state(self):
        return np.array([self.coin])

    def play(self, actions):
        self.leave()
        return 10 * self.coin, 0


class Unlike(gallery.Game):
    """Players 0 and 2 are alike, and player 1 has other spaces. Each pays the next 1 by its own last action."""

    size = 3

    def action_space(self, agent):
        return spaces.Discrete(4, start=-2) if agent == "player_1" else self.allowed

    def play(self, actions):
        self.leave()
        return np.roll(np.equal(actions, 1), 1)


class Crowding(gallery.Game):
    """Action 1 earns a player 1, and costs the other 3."""

    def play(self, actions):
        self.leave()
        return np.array(actions) - 3 * np.array(actions[::-1])


class Endless(gallery.Game):
    """Each is paid 1 in every step, until a time limit that it cannot see."""

    horizon = 3

    def play(self, actions):
        return 1, 1


def name_of(game):
    return f"{game.__module__}:{game.__name__}"


def trained(learner, game, steps, reward="local", seed=0, teams=None, **settings):
    make_env = MakeEnv(game if isinstance(game, str) else name_of(game), reward, default_action=0, teams=teams)
    return deque(load_learner(learner).policies(make_env, seed, steps, QUICK.get(learner, SMALL) | settings), maxlen=1)[
        0
    ]


def method_after(steps, make_method, game, settings):
    """The learner's own object, once it has trained for so many steps."""
    make_env, made = MakeEnv(name_of(game)), []

    def kept(*arguments):
        made.append(make_method(make_env, *arguments))
        return made[0]

    deque(train(make_env, 0, steps, settings, kept), maxlen=0)
    return made[0]


def team_return(policy, game, episodes=30):
    return np.mean(Evaluator(name_of(game)).evaluate(policy, episodes, 0)["team_return"])


def weights(policy):
    return torch.cat([it.flatten() for actor in policy.actors for it in actor.network.parameters()])
