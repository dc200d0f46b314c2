import numpy as np
import pytest
import torch
from rubi_agents.centralised.coma import COMA
from rubi_agents.centralised.mappo import MAPPO
from rubi_agents.centralised.settings import COMASettings, MAPPOSettings

from tests import gallery
from tests.team_games import QUICK, Crowding, Endless, Windfall, method_after, team_return, trained


def judged(method, moment, choices):
    samples = method._joint([moment], [[choices]])
    with torch.no_grad():
        return method.critic(*samples.minibatch(torch.arange(samples.blocks)))[0]


def test_the_advantage_is_that_of_asking_the_critic_about_each_other_action():
    method = method_after(320, COMA, gallery.Spoiling, COMASettings(**QUICK["coma"]))
    step = method._collector.rollout(1)[0]
    real, baselines = judged(method, step.before, choices := step.choices[0]), torch.zeros(8, 2)
    odds = real.log_odds.exp().T
    for agent, action in np.ndindex(2, 3):
        (other := choices.copy())[:, agent] = action
        values = judged(method, step.before, other).values.view(8, 2)
        baselines[:, agent] += odds.reshape(8, 2, 3)[:, agent, action] * values[:, agent]
    plain = real.values - baselines.flatten()
    torch.testing.assert_close(real.advantages, plain, atol=1e-5, rtol=0)
    assert plain.abs().max() > 0.01


def test_the_critic_of_coma_learns_that_an_action_pays_only_if_a_teammate_joins_in():
    method = method_after(3200, COMA, gallery.BothNeeded, COMASettings(**QUICK["coma"] | {"entropy": 10, "epochs": 5}))
    moment, gains = method._collector.rollout(1)[0].before, np.zeros((2, 3))
    for teammates, agent, action in np.ndindex(2, 3, 2):
        (choices := np.full((8, 3, 1), teammates))[:, agent] = action
        value = judged(method, moment, choices).values[agent].item() * method._scale.deviation
        gains[teammates, agent] += value if action else -value
    np.testing.assert_allclose(gains, [[-0.1, -0.1, 0], [0.9, 0.9, 0]], atol=0.15)


def test_the_critic_of_mappo_knows_what_only_the_state_tells():
    errors = {}
    for state in ("own", "observations"):
        method = method_after(1600, MAPPO, Windfall, MAPPOSettings(**QUICK["mappo"], state=state))
        step = method._collector.rollout(1)[0]
        errors[state] = np.abs(method._values(step.before) * method._units() - step.team_rewards).mean()
    assert errors["own"] < 1 and errors["observations"] > 3


def test_a_time_limit_is_not_the_end_of_the_return():
    mappo = method_after(1600, MAPPO, Endless, MAPPOSettings(**QUICK["mappo"], discount=0.75, normalise=False))
    assert mappo._values(mappo._collector.rollout(1)[0].before) == pytest.approx(8, rel=0.05)
    coma = method_after(1600, COMA, Endless, COMASettings(**QUICK["coma"], discount=0.75))
    step = coma._collector.rollout(1)[0]
    assert judged(coma, step.before, step.choices[0]).values.numpy() * coma._scale.deviation == pytest.approx(
        8, rel=0.1
    )


def test_mappo_can_keep_local_rewards_apart():
    assert team_return(trained("mappo", Crowding, 640, sum_local=False), Crowding) < -3.6
