import json
from collections import deque

import numpy as np
import pytest
import torch
from gymnasium import spaces
from rubi_agents.evaluation import Evaluator
from rubi_agents.kinds import flattened, kinds_of
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv
from rubi_agents.roles import perform
from rubi_agents.saving import load_policy
from rubi_agents.sb3.networks import FEATURES, MASKS, Network
from rubi_agents.sb3.policy import SharedPolicy
from rubi_agents.sb3.rollouts import Collector, Explorer
from rubi_agents.sb3.samples import Samples
from rubi_agents.sb3.settings import PPOSettings
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.policies import ActorCriticPolicy

from rubi_envs import InputError, lift
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.registry import make_parallel
from tests import gallery

SWITCH = "rubi/Switch2-v0"


class Zoo(gallery.Game):
    """Like-named players with every sort of space. Each earns 1 by an action that its observation gives away."""

    size = 5
    SEEN = (
        spaces.Discrete(2, start=7),
        spaces.Box(-np.inf, np.inf, (2, 1), np.float64),
        spaces.Dict([("z", spaces.Discrete(2)), ("a", spaces.Tuple([spaces.MultiBinary(2)]))]),
        spaces.Box(0, 255, (2, 2, 1), np.uint8),
        spaces.MultiDiscrete([2, 3]),
    )
    DONE = (
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([2, 3], start=[0, 4]),
        spaces.MultiBinary([1, 2]),
        spaces.Box(-2, 2, (1,)),
        spaces.Discrete(2),
    )

    def observation_space(self, agent):
        return self.SEEN[self.possible_agents.index(agent)]

    def action_space(self, agent):
        return self.DONE[self.possible_agents.index(agent)]

    def start(self):
        self.coin = int(self.rng.integers(2))

    def see(self, player):
        coin = self.coin
        image = np.full((2, 2, 1), 200 * coin, np.uint8)
        return (7 + coin, np.full((2, 1), coin), {"a": (np.int8([0, 1]),), "z": coin}, image, np.array([coin, 2]))[
            player
        ]

    def play(self, actions):
        assert all(action in space for action, space in zip(actions, self.DONE, strict=True))
        self.leave()
        coin, (first, second, third, fourth, fifth) = self.coin, actions
        return first == coin - 1, list(second) == [coin, 6], third[0, 1] == coin, (fourth[0] > 0) == coin, fifth == coin


class Narrow(Network):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **{**options, "width": 3})


def trained(env, reward="local", steps=32, seed=0, **settings):
    make_env = MakeEnv(env, reward, default_action=0)
    return deque(load_learner("ppo").policies(make_env, seed, steps, settings), maxlen=1)[0]


def weights(policy):
    return torch.cat([it.flatten() for actor in policy.actors for it in actor.network.parameters()])


def rollout_of(env, steps, worlds, **settings):
    policy = trained(env)
    collector = Collector(MakeEnv(env)(worlds), Explorer(policy, 0), 0)
    rollout = [collector.step()[0] for _ in range(steps)]
    samples = Samples(policy.actors[0].network, PPOSettings(normalise=False, **settings), np.random.default_rng(0))
    return policy, rollout, collector.values()[0], samples


def test_it_learns_a_grid_and_its_policy_is_stored_whole(tmp_path):
    policy = trained(SWITCH, "counterfactual", 120_000, worlds=64)
    policy.save(tmp_path / "policy.json")
    loaded = SharedPolicy.load(tmp_path / "policy.json")
    shows = [perform(make_parallel(SWITCH), it) for it in (policy, loaded)]
    assert shows[0] == shows[1] and shows[0].steps <= 14 and torch.equal(weights(policy), weights(loaded))


def test_every_sort_of_space_is_learned_and_stored(tmp_path):
    name = f"{__name__}:Zoo"
    trained(name, steps=1500, epochs=3, minibatches=1, rate=0.01, width=16).save(tmp_path / "policy.json")
    policy = load_policy(tmp_path)
    assert len(policy.actors) == 5
    for form in (policy, policy.__call__):
        assert np.mean(Evaluator(name).evaluate(form, 30, 0)["score"]) > 4.8


def test_kinds_go_by_name_and_by_space():
    tag = NamedEnv("mpe2:mpe/simple_tag-v4").batch(1)
    assert [kind.numbers.tolist() for kind in kinds_of(tag)] == [[0, 1, 2], [3]]
    zoo = Zoo()
    zoo.SEEN, zoo.DONE = [spaces.Discrete(2) for _ in range(5)], [spaces.Discrete(it) for it in (2, 3, 2, 3, 2)]
    assert [kind.numbers.tolist() for kind in kinds_of(lift(zoo))] == [[0, 2, 4], [1, 3]]


@pytest.mark.parametrize("space", Zoo.SEEN)
def test_flattening_agrees_with_gymnasium(space):
    space.seed(0)
    seen = [space.sample() for _ in range(4)]
    forms = [np.fromiter(seen, object), *([] if space.shape is None else [np.array(seen)])]
    for form in forms:
        np.testing.assert_allclose(flattened(space, form[None])[0], [spaces.flatten(space, it) for it in seen], 1e-6)


def test_a_seed_gives_the_same_weights_and_leaves_torchs_generator_alone():
    before = torch.get_rng_state()
    first, again, other = (weights(trained("tests.gallery:Signal", "difference", 64, seed)) for seed in (0, 0, 1))
    assert torch.equal(first, again) and not torch.equal(first, other) and torch.equal(before, torch.get_rng_state())


def test_the_quick_distribution_is_sb3s():
    network = Network(spaces.Box(0, 1, (4,)), spaces.Discrete(5), lambda _: 0.0, ortho_init=False)
    seen, actions = torch.rand(50, 4), torch.arange(50) % 5
    plain = ActorCriticPolicy.evaluate_actions(network, seen, actions)
    torch.testing.assert_close(network.evaluate_actions({FEATURES: seen}, actions), plain)
    _, log_probs, entropy = network.evaluate_actions(
        {FEATURES: seen, MASKS: torch.eye(5, dtype=bool)[actions]}, actions
    )
    assert not log_probs.any() and not entropy.any()


def test_actions_are_drawn_with_the_networks_odds():
    policy = trained(SWITCH)
    policy.actors[0].network.action_net.bias.data = torch.tensor([0.0, 1, 2, -1, 0])
    seen = MakeEnv(SWITCH)(20_000).reset()[0]
    odds = policy.actors[0].network.outputs({FEATURES: torch.tensor(seen[0, :1])}).softmax(1)[0].detach()
    np.testing.assert_allclose(np.bincount(policy.act_batch(seen)[:, 0]) / 20_000, odds, atol=0.01)


def test_advantages_are_those_of_sb3s_buffer():
    env = NamedEnv(SWITCH, {"layout": "A.G.B", "max_cycles": 5})
    policy, rollout, last_values, samples = rollout_of(env, 30, 4, discount=0.8, gae_lambda=0.7)
    network, starts = policy.actors[0].network, np.ones(8)
    buffer = RolloutBuffer(30, network.observation_space, network.action_space, "cpu", 0.7, 0.8, 8)
    for step in rollout:
        seen, rewards = step.inputs[FEATURES].reshape(8, -1), (step.rewards + 0.8 * step.final_values).ravel()
        values = network.predict_values({FEATURES: torch.tensor(seen)}).detach()
        buffer.add(seen, step.choices, rewards, starts, values, torch.zeros(8))
        starts = step.ended.ravel()
    buffer.compute_returns_and_advantage(torch.tensor(last_values), starts)
    assert samples.fill(rollout, last_values) == 240
    np.testing.assert_allclose(samples.returns, buffer.returns.ravel(), atol=1e-5)
    cut_off, scored = (np.array([getattr(it, part).any(1) for it in rollout]) for part in ("final_values", "rewards"))
    assert cut_off.any() and scored.any() and not (cut_off & scored).any()


@pytest.mark.parametrize("game", ["ArrivingLate", "LeavingEarly"])
def test_agents_that_are_not_there_give_no_samples(game):
    _, rollout, last_values, samples = rollout_of(f"tests.gallery:{game}", 24, 3, discount=0.0)
    paid = np.concatenate([step.rewards[step.acted] for step in rollout])
    assert samples.fill(rollout, last_values) == len(paid) < 24 * 3 * 2
    np.testing.assert_allclose(samples.returns, paid, atol=1e-6)
    assert sum(len(it.returns) for it in samples.get(7)) == len(paid)


def test_twins_get_the_draws_of_the_real_step():
    explorer = Explorer(trained(SWITCH), 0)
    seen, worlds = MakeEnv(SWITCH)(100).reset()[0], np.arange(100)[::-1]
    real = explorer.act(seen, None)[worlds]
    assert (explorer.react(worlds, seen + 1e-6, None, True) == real).all()
    assert (explorer.react(worlds, seen, None, False) == real).mean() < 0.4
    masks = np.tile(np.arange(5) > 0, (100, 2, 1))
    masked = explorer.react(worlds, seen, masks, True)
    assert masked.all() and (masked == real)[real > 0].all()


def test_a_policy_plays_other_teams_unless_it_knows_its_agents():
    small, large = (NamedEnv("tests.gallery:Congestion", {"players": players}) for players in (4, 9))
    assert len(Evaluator(large).evaluate(trained(small, identify=False), 2, 0)["score"]) == 2
    with pytest.raises(InputError, match="for 4 agents"):
        Evaluator(large).evaluate(trained(small), 2, 0)


def test_loading_imports_nothing_and_names_damage(tmp_path):
    path = tmp_path / "policy.json"
    trained(SWITCH, network=f"{__name__}:Narrow").save(path)
    assert load_policy(path).actors[0].network.action_net.in_features == 3
    document = json.loads(path.read_text())
    for change, cause in (
        ({"network": "this:Network"}, "import this first"),
        ({"network": "json:loads"}, "subclass"),
        ({"weights": {}}, "not a whole policy"),
    ):
        path.write_text(json.dumps({**document, "actors": [document["actors"][0] | change]}))
        with pytest.raises(InputError, match=cause):
            load_policy(path)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"discount": 2}, "discount must be"),
        ({"worlds": 64}, "steps must be a whole number of at least 64"),
        ({"network": "deep"}, "no network 'deep'"),
        ({"gamma": 0.9}, "no setting gamma"),
    ],
)
def test_bad_settings(settings, cause):
    with pytest.raises(InputError, match=cause):
        trained(SWITCH, **settings)


def test_the_faster_tanh_has_the_values_and_slopes_of_torchs():
    import torch
    from rubi_agents.sb3.networks import Tanh

    values = torch.linspace(-100, 100, 4001, requires_grad=True)
    ours, theirs = Tanh()(values), values.tanh()
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(it.sum(), values)[0] for it in (ours, theirs)))
