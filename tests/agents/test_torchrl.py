import copy

import numpy as np
import pytest
import rubi_agents
import torch
from rubi_agents.torchrl import TorchRLEnv, make_env
from rubi_wrappers import DifferenceRewards, Partition, Redistribute, TeamReward
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import MarlGroupMapType, PettingZooWrapper, RewardSum, StepCounter, check_env_specs
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

from rubi_envs import TASKS, InputError, lift, make_batch
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.registry import make_parallel
from tests import gallery
from tests.for_trainers import Cards, ManySpaces, Shifts

ENVS = {
    "shares": lambda: Redistribute(make_batch("rubi/Transport-v0", 3), "counterfactual"),
    "masked task": lambda: DifferenceRewards(Cards(3)),
    "coming and going": lambda: TeamReward(lift(Shifts, 2)),
    "a wrapped ParallelEnv": lambda: DifferenceRewards(Shifts(), default_action=0),
    "many spaces": lambda: lift(ManySpaces, 2),
    "masks in observations": lambda: lift(gallery.Masks, 3),
    "masks in infos": lambda: lift(gallery.MasksInInfos, 3),
    "two kinds": lambda: lift(NamedEnv("mpe2:mpe/simple_tag-v4", {"continuous_actions": True}), 2),
}


@pytest.mark.parametrize("reward", ["local", "difference"])
@pytest.mark.parametrize("id", [id for id in TASKS if id != "rubi/ATFMP-v0"])
def test_the_specs_hold_for_every_id(id, reward):
    check_env_specs(make_env(id, 2, reward), break_when_any_done="both")


@pytest.mark.parametrize("name", ENVS)
def test_the_specs_hold_for_other_environments(name):
    env = TorchRLEnv(ENVS[name]())
    check_env_specs(env, break_when_any_done="both")
    assert env.observation_spec.is_in(
        env.rollout(9, break_when_any_done=False)["next"][..., 2].select(*env.observation_keys)
    )


def test_the_keys_and_shapes_are_those_of_torchrls_own_wrapper():
    wrapped = Redistribute(make_parallel("rubi/Switch2-v0"))
    ours = rubi_agents.torchrl.TorchRLEnv(copy.deepcopy(wrapped)).rollout(3)[0]
    theirs = PettingZooWrapper(wrapped, categorical_actions=True, return_state=True, use_mask=True).rollout(3)
    assert set(ours.keys(True, True)) == set(theirs.keys(True, True))
    for key in ours.keys(True, True):
        if "info" not in key:
            assert (ours[key].shape, ours[key].dtype) == (theirs[key].shape, theirs[key].dtype), key


@pytest.mark.parametrize(
    "make",
    [lambda: DifferenceRewards(Cards(5)), lambda: Redistribute(make_batch("rubi/Switch2-v0", 5, layout="A.G\nB.."))],
)
def test_a_rollout_agrees_with_the_batch_step_for_step(make):
    batch = make()
    first, *others = batch.possible_agents
    groups = {"rest": others[::-1], "first": [first]}
    rollout = TorchRLEnv(make(), group_map=groups, seed=7).rollout(40, break_when_any_done=False)

    def by_agent(data, key):
        return torch.cat([data["first"][key], data["rest"][key].flip(1)], 1).numpy()

    observations, infos = batch.reset(seed=7)
    for data in rollout.unbind(1):
        np.testing.assert_array_equal(by_agent(data, "observation"), observations)
        np.testing.assert_array_equal(data["state"], batch.state())
        if "action_mask" in infos:
            np.testing.assert_array_equal(by_agent(data, "action_mask"), infos["action_mask"])
        observations, rewards, terminated, truncated, infos = batch.step(by_agent(data, "action"))
        after = data["next"]
        np.testing.assert_array_equal(by_agent(after, "observation"), infos["final_obs"])
        np.testing.assert_array_equal(by_agent(after, ("info", "unshaped_reward"))[..., 0], infos["unshaped_reward"])
        for key, values in {"reward": rewards, "terminated": terminated, "truncated": truncated}.items():
            np.testing.assert_allclose(by_agent(after, key)[..., 0], values)
        np.testing.assert_array_equal(after["terminated"], terminated[:, :1])
        np.testing.assert_array_equal(after["done"], (terminated | truncated)[:, :1])
    ends = rollout["next", "done"].sum(0)
    assert ((ends > 0) & (ends < 5)).any()


def test_a_partial_reset_leaves_the_other_worlds_and_what_was_returned():
    env = TorchRLEnv(Cards(3), seed=0)
    after = env.rand_step(env.reset())["next"]
    kept = after.clone()
    env.set_seed(10)
    data = env.reset(TensorDict({"_reset": torch.tensor([[False], [True], [False]]), "done": after["done"]}, [3]))
    np.testing.assert_array_equal(data["player", "observation"][1], Cards().reset(seed=11)[0][0])
    np.testing.assert_array_equal(env.batch.state()[::2], kept["state"][::2])
    assert (after == kept).all()


@pytest.mark.parametrize("transformed", [False, True])
def test_worlds_may_wait_for_the_last_to_finish(transformed):
    env = TorchRLEnv(Cards(16), seed=0)
    env = env.append_transform(RewardSum()) if transformed else env
    rollout = env.rollout(9, break_when_any_done=False, break_when_all_done=True)
    done = rollout["next", "done"][..., 0]
    assert done.shape == (16, 5) and done[:, -1].all() and not done[:, 2].all()
    assert torch.equal(rollout["next", "state"][:, -1, 3], torch.zeros(16))


def test_agents_that_come_and_go():
    rollout = TorchRLEnv(Shifts).rollout(9)[0]
    after = rollout["next", "worker"]
    assert rollout["worker", "mask"].int().tolist() == [[1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 1, 1]]
    assert after["reward"].sum(0).ravel().tolist() == [3, 3, 3]
    assert after["terminated"][..., 0].nonzero().tolist() == [[0, 0]]
    assert after["truncated"][-1].all() and rollout["next", "truncated"].ravel().tolist() == [False] * 3 + [True]


def test_values_of_every_space_arrive_on_both_sides():
    game = ManySpaces()
    env = TorchRLEnv(game)
    assert list(env.group_map) == game.possible_agents
    data = env.rand_step(env.reset())[0]
    seen = [data["next", agent, "observation"][0] for agent in game.agents]
    assert seen[0]["level"] == game.shown["worker_0"]["level"] - 5 and seen[3] == game.shown["worker_3"]
    np.testing.assert_allclose(seen[1]["1"], game.shown["worker_1"][1], rtol=1e-6)
    np.testing.assert_array_equal(seen[2], game.shown["worker_2"])
    assert game.played["worker_0"] == data["worker_0", "action"][0] - 1
    np.testing.assert_array_equal(game.played["worker_2"], data["worker_2", "action"][0])
    np.testing.assert_array_equal(game.played["worker_3"]["push"], data["worker_3", "action", "push"][0])


@pytest.mark.parametrize(
    ("group_map", "sizes"),
    [
        (None, {"player": 3}),
        (Partition([["player_2", "player_0"], ["player_1"]]), {"group_0": 2, "group_1": 1}),
        (MarlGroupMapType.ALL_IN_ONE_GROUP, {"agents": 3}),
    ],
)
def test_groups(group_map, sizes):
    rollout = TorchRLEnv(Cards(2), group_map=group_map).rollout(2)
    assert {name: rollout["next", name, "reward"].shape[2] for name in sizes} == sizes


def test_transforms_count_each_worlds_own_episode():
    env = TorchRLEnv(Cards(8), seed=0)
    env = env.append_transform(RewardSum()).append_transform(StepCounter(4))
    after = env.rollout(30, break_when_any_done=False)["next"]
    totals = torch.zeros(8, 3, 1)
    for data in after.unbind(1):
        totals += data["player", "reward"]
        assert torch.equal(data["player", "episode_reward"], totals)
        totals[data["done"][:, 0]] = 0
    assert set(after["step_count"][after["done"]].tolist()) == {2, 3, 4}


def test_refusals():
    with pytest.raises(InputError, match="missing: player_2"):
        TorchRLEnv(Cards(), group_map={"pair": ["player_0", "player_1"]})
    with pytest.raises(InputError, match="same spaces"):
        TorchRLEnv(ManySpaces, group_map=MarlGroupMapType.ALL_IN_ONE_GROUP)
    with pytest.raises(InputError, match="max_cycles"):
        TorchRLEnv(Cards(), max_cycles=3)
    env = TorchRLEnv("rubi/Switch2-v0", 2)
    with pytest.raises(RuntimeError, match="reset"):
        env.step(env.rand_action())
    for action, cause in (torch.full((2, 2), 0.5), "integers"), (torch.zeros(2, 2, 5, dtype=int), "shape"):
        with pytest.raises(InputError, match=cause):
            env.step(env.reset().set(("agent", "action"), action))


def test_torchrls_ppo_learns_from_a_collector():
    torch.manual_seed(0)
    env = make_env(Cards(32), reward="difference", seed=0)
    seen = [("player", "observation")]
    actor = ProbabilisticActor(
        TensorDictModule(torch.nn.Linear(4, 4), seen, [("player", "logits")]),
        in_keys={"logits": ("player", "logits"), "mask": ("player", "action_mask")},
        out_keys=[env.action_key],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(torch.nn.Linear(4, 1), seen, [("player", "value")])
    loss = ClipPPOLoss(actor, critic, normalize_advantage=False)
    loss.set_keys(**{key: ("player", key) for key in ("reward", "action", "value", "done", "terminated")})
    loss.make_value_estimator(gamma=0.5, lmbda=0.5)
    optimizer = torch.optim.Adam(loss.parameters(), 0.2)
    means = []
    for data in Collector(env, actor, frames_per_batch=256, total_frames=256 * 20):
        optimizer.zero_grad()
        losses = loss(data)
        (losses["loss_objective"] + losses["loss_critic"]).backward()
        optimizer.step()
        means.append(data["next", "player", "info", "unshaped_reward"].mean())
    assert means[0] < 0.5 and means[-1] > 0.9
