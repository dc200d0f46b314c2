import copy
import itertools
from collections import deque

import numpy as np
import pytest
import torch
from rubi_agents.evaluation import Evaluator, play
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv
from rubi_agents.saving import load_policy
from rubi_agents.sb3.blocks import Blocks
from rubi_agents.sb3.policy import RecurrentPolicy
from rubi_agents.sb3.recurrent import MEMORY
from rubi_agents.sb3.rollouts import Collector, RecurrentExplorer
from rubi_agents.sb3.samples import Samples
from rubi_agents.sb3.settings import PPOSettings

from rubi_envs import InputError
from rubi_envs.core.loading import NamedEnv
from tests import gallery

RECALL, WHISPER = f"{__name__}:Recall", f"{__name__}:Whisper"
QUICK = {"ppo": {"rate": 0.01, "epochs": 2, "minibatches": 1}}


class Recall(gallery.Game):
    """Each sees a coin in the first step only, and earns 1 by naming it in the third. Guessing earns the team 1."""

    views, horizon = 4, 3

    def start(self):
        self.coins = self.rng.integers(2, size=2).tolist()

    def see(self, player):
        return min(self.time + 1, 3) if self.time else self.coins[player]

    def play(self, named):
        if self.time < 3:
            return 0, 0
        self.leave()
        return np.equal(named, self.coins)


class Whisper(gallery.Game):
    """Player 1 sees player 0's first action in the second step only, and is paid its own action of the third."""

    views, horizon = 3, 3

    def see(self, player):
        return 1 + self.said if player == self.time == 1 else 0

    def play(self, actions):
        if self.time == 1:
            self.said = int(actions[0])
        if self.time == 3:
            self.leave()
        return 0, actions[1] * (self.time == 3)


def trained(env, steps=32, learner="ppo", reward="local", **settings):
    make_env = MakeEnv(env, reward, default_action=0)
    return deque(load_learner(learner).policies(make_env, 0, steps, {"recurrent": True, **settings}), maxlen=1)[0]


@pytest.mark.parametrize("learner", QUICK)
def test_it_learns_what_only_memory_can_and_is_stored_whole(learner, tmp_path):
    trained(RECALL, 4000, learner, width=16, rollout=6, worlds=8, **QUICK[learner]).save(tmp_path / "policy.json")
    policy = load_policy(tmp_path)
    assert np.mean(Evaluator(RECALL).evaluate(policy, 50, 0)["score"]) > 1.8

    def by_agent(observations):
        return policy(observations)

    by_agent.reset = policy.reset
    assert np.mean(Evaluator(RECALL).evaluate(by_agent, 50, 0)["score"]) > 1.8


@pytest.mark.parametrize("game", ["ArrivingLate", "LeavingEarly", "Masks"])
def test_unrolling_gives_what_was_computed_step_by_step(game):
    name, settings = f"tests.gallery:{game}", PPOSettings(recurrent=True, minibatch_limit=50)
    policy = trained(name)
    collector, network = Collector(MakeEnv(name)(5), RecurrentExplorer(policy, 0), 0), policy.actors[0].network
    rollout = [collector.step()[0] for _ in range(31)][1:]
    plain, blocks = (make(network, settings, np.random.default_rng(0)) for make in (Samples, Blocks))
    count, _ = (it.fill(rollout, collector.values()[0]) for it in (plain, blocks))
    np.testing.assert_allclose(blocks.returns, plain.returns, atol=1e-5)
    for minibatch in (minibatches := list(blocks.get(count // 2))):
        values, log_probs, _ = network.evaluate_actions(minibatch.observations, minibatch.actions)
        torch.testing.assert_close((values[:, 0], log_probs), (minibatch.old_values, minibatch.old_log_prob))
    assert sum(len(it.actions) for it in minibatches) == count and len(minibatches) > 1
    for before, step in itertools.pairwise(rollout):
        assert (step.inputs[MEMORY].any(axis=2) == before.acted & ~before.ended)[step.acted].all()


def test_a_late_arrival_remembers_the_same_in_a_batch_and_by_name():
    policy, env = trained("tests.gallery:ArrivingLate"), NamedEnv("tests.gallery:ArrivingLate")
    policy.actors[0].network.action_net.bias.data[1] = 50
    deque(zip(range(4), play(batch := env.batch(1), policy, 0), strict=False))
    in_batch = policy.inputs(np.zeros((1, 2)), None)[0][MEMORY][0]
    policy.reset()
    for time in range(3):
        policy(dict.fromkeys(batch.possible_agents[: time + 1], time))
    np.testing.assert_allclose(list(policy._by_name.values()), in_batch, atol=1e-6)


def test_teammates_react_in_twins_with_what_they_remember_there():
    policy = trained(WHISPER, width=1, depth=0, identify=True, input_range=0)
    network = policy.actors[0].network
    with torch.no_grad():
        for weights in network.parameters():
            weights.zero_()
        # The memory's sign is that of having seen 2. Player 0 takes action 1, and player 1 if it has seen that.
        network.features_extractor.gru.weight_ih[2] = torch.tensor([-0.1, -0.1, 5, 0, 0])
        network.action_net.weight[1] = torch.tensor([0, 0, 0, 1e4, 0, 1e3])
    explorer = RecurrentExplorer(policy, 0)
    collector = Collector(MakeEnv(WHISPER, "difference", default_action=0)(3, policy=explorer), explorer, 0)
    paid = np.sum([collector.step()[0].rewards for _ in range(6)], axis=0)
    assert (paid == 2).all()


def test_a_copy_has_a_memory_of_its_own_and_another_batch_needs_a_reset():
    policy = trained(RECALL)
    policy.act_batch(seen := np.zeros((3, 2), int))
    before = policy.inputs(seen, None)[0][MEMORY].copy()
    copy.deepcopy(policy).act_batch(seen)
    assert isinstance(policy, RecurrentPolicy) and (policy.inputs(seen, None)[0][MEMORY] == before).all()
    with pytest.raises(InputError, match="call its reset"):
        policy.act_batch(seen[:2])


def test_memory_is_never_silently_left_out():
    assert not hasattr(trained(RECALL, recurrent=False), "reset")
    assert hasattr(trained("rubi/ATFMPSmall-v0", 8), "reset")
    with pytest.raises(InputError, match="not a subclass of RecurrentNetwork"):
        trained(RECALL, network="rubi_agents.sb3.networks:Network")
