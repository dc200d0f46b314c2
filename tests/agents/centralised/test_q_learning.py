import numpy as np
import pytest
import torch
from rubi_agents.centralised.mixing import PRESENT
from rubi_agents.centralised.q_learning import MixedQLearning
from rubi_agents.centralised.replay import Replay
from rubi_agents.centralised.settings import VDNSettings
from rubi_agents.sb3.actor import tensors
from tensordict import TensorDict

from tests import gallery
from tests.team_games import QUICK, Endless, TwoStep, method_after, team_return, trained


def test_qmix_solves_the_two_step_game_and_vdn_cannot():
    uniform = {"final_epsilon": 1, "td_lambda": 0, "priority": 0}
    assert [team_return(trained(it, TwoStep, 3200, **uniform), TwoStep) for it in ("vdn", "qmix")] == [7, 8]


def plain_values(network, moment):
    """Worlds × agents × actions, with one step of the network from the memory that each agent really had."""
    rows = {name: it.flatten(0, 1) for name, it in tensors(moment.inputs[0]).items()}
    return network.outputs(rows).view(*moment.present.shape, -1).detach().numpy() * moment.present[..., None]


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize("game", [gallery.Masks, gallery.Sacrifice, gallery.ArrivingLate, Endless])
def test_the_loss_is_that_of_plain_lambda_returns(game, recurrent):
    settings = VDNSettings(**QUICK["vdn"] | {"recurrent": recurrent})
    method = method_after(32, MixedQLearning, game, settings)
    method._targets.eps = 0  # The target networks become copies.
    method._targets.step()
    network, rollout = method._policy.actors[0].network, method._collector.rollout(20)[9:]
    loss = method.loss(method.prepared(method.sequences(rollout)))["loss"].item()
    errors, later = [], None
    for step in reversed(rollout):
        following = plain_values(network, step.after).max(axis=2).mean(axis=1)
        if later is not None:
            following += settings.td_lambda * step.goes_on.any(axis=1) * (later - following)
        later = step.rewards.sum(axis=1) / method.unit + settings.discount * following
        chosen = np.take_along_axis(plain_values(network, step.before), step.choices[0], axis=2)
        errors.append(chosen.mean(axis=(1, 2)) - later)
    assert loss == pytest.approx(np.square(errors).mean(), rel=1e-4)


def paying(*rewards):
    """A sequence of 3 steps of 2 agents for each reward."""
    paid = torch.tensor(rewards, dtype=torch.float32)[:, None].expand(-1, 3)
    return TensorDict({PRESENT: torch.ones(*paid.shape, 2, dtype=torch.bool), "next": {"reward": paid}}, paid.shape)


def drawn(replay, size):
    return replay.sample(size)["next", "reward"][:, 0].tolist()


def test_replay_keeps_the_latest_sequences():
    replay = Replay(size=5 * 3 * 2, priority=0.7, seed=0)
    for first in range(0, 8, 2):
        replay.add(paying(first, first + 1))
    assert sorted(drawn(replay, 1000)) == [3, 4, 5, 6, 7]
    assert len(drawn(replay, 12)) == 2 and len(drawn(replay, 1)) == 1


@pytest.mark.parametrize(("priority", "share"), [(0, 0.5), (0.5, 0.75), (1, 0.9)])
def test_replay_draws_by_the_errors(priority, share):
    replay = Replay(size=100, priority=priority, seed=0)
    replay.add(paying(0, 1))
    replay.update_errors(1 + 8 * np.array(drawn(replay, 100)))
    assert np.mean([drawn(replay, 1) for _ in range(400)]) == pytest.approx(share, abs=0.06)
