"""The ladder's hooks against whole twins and plain ones, and the wrappers at work on it."""

from collections import deque

import numpy as np
import pytest
from rubi_agents.evaluation import Evaluator
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv
from rubi_wrappers import RUBI, DifferenceRewards, Redistribute, move_shares_back

from rubi_envs import InputError
from rubi_envs.core.hooks import RewardChangesHook, SitesHook
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.twins import TwinSettings
from tests.plain_ladder import ladder, plain_world, player, scripted

RULES = ("history", "designer", "counterfactual")


@pytest.mark.parametrize("noise", [0, 0.3, 1])
@pytest.mark.parametrize(
    ("name", "options"), [("Vaults4", {"agents": 8}), ("DeepVaults48", {"agents": 6}), ("Relay6", {"agents": 9})]
)
def test_the_hook_agrees_with_plain_twins(name, options, noise):
    check_against_plain_twins(ladder(name, 3, **options), lambda task: player(name, task, noise), noise < 1)


def check_against_plain_twins(task, make_player, must_score):
    hook, count = task.hook(RewardChangesHook), len(task.possible_agents)
    act, observations, total = make_player(task), task.reset(seed=3)[0], 0
    for _ in range(2):
        twins = [plain_world(task, state, absent) for state in task.state() for absent in range(count)]
        for _ in range(task.max_cycles):
            observations, rewards, _, _, infos = task.step(act(observations))
            paid = [
                twin.step(it)[0] for twin, it in zip(twins, infos["effective_action"].repeat(count, 0), strict=True)
            ]
            expected = rewards.repeat(count, 0) - [[agent in it for agent in range(count)] for it in paid]
            np.testing.assert_array_equal(hook.reward_changes().toarray(), expected)
            total += rewards.sum()
    assert total or not must_score


@pytest.mark.parametrize(
    ("name", "options", "noise", "drift"),
    [
        ("Vaults16", {}, 0.2, 0),
        ("Vaults16", {"agents": 32, "max_cycles": 600}, 0.9, 0.15),
        ("Vaults16", {"max_cycles": 400}, 0.6, 0),
        ("Vaults16", {"max_cycles": 1000}, 1, 0),
        ("Vaults16", {"depth": 3, "max_cycles": 300}, 0.4, 0.05),
        ("Relay24", {}, 0.5, 0),
        ("Relay24", {"max_cycles": 300}, 1, 0),
    ],
)
def test_the_hook_agrees_with_whole_twins_in_long_and_crowded_play(name, options, noise, drift):
    task = ladder(name, 24, **options)
    hook, everyone = task.hook(RewardChangesHook), np.arange(len(task.possible_agents))
    twins, act = task.make_twins(TwinSettings(everyone, 0 * everyone)), player(name, task, noise)
    observations, infos = task.reset(seed=0)
    twins.begin(np.arange(task.worlds), observations, infos, None)
    rng, differed = np.random.default_rng(0), 0
    while task.acting.any():
        # A drift up and to the left crowds everyone round one vault.
        drifting = rng.random(task.acting.shape) < drift
        actions = task.checked(np.where(drifting, rng.choice([1, 3], drifting.shape), act(observations)))
        step = task.advance(actions)
        observations, changes = step.observations, step.rewards[:, None] - twins.follow(actions, step)
        np.testing.assert_array_equal(hook.reward_changes().toarray().reshape(changes.shape), changes)
        differed += np.count_nonzero(changes[:, everyone[:, None] != everyone])
    assert differed > 20


@pytest.mark.parametrize("name", ["Vaults16", "Relay24"])
@pytest.mark.parametrize("wrapper", ["difference", "teams", "partition", "counterfactual"])
def test_wrappers_pay_the_same_by_the_hook_as_by_whole_twins(name, wrapper):
    agents = ladder(name).possible_agents
    teams, groups = [agents[::3], agents[1::3] + agents[2::3]], [agents[:7], agents[7:]]
    wrap = {
        "difference": DifferenceRewards,
        "teams": lambda env: DifferenceRewards(env, teams=teams),
        "partition": lambda env: DifferenceRewards(env, teams=teams, partition=groups),
        "counterfactual": lambda env: Redistribute(env, "counterfactual", teams=teams),
    }[wrapper]
    slow = ladder(name, 4)
    slow.hook = lambda hook: slow if hook is SitesHook else None
    fast, slow = wrap(ladder(name, 4)), wrap(slow)
    assert slow.twins and not fast.twins
    act, observations, shared = player(name, fast.unwrapped, 0.3), fast.reset(seed=0)[0], 0
    slow.reset(seed=0)
    for number in range(100):
        if number == 10:  # From here on, the worlds' episodes are out of step.
            observations[1:3] = fast.reset_worlds(np.arange(1, 3), None, None)[0]
            slow.reset_worlds(np.arange(1, 3), None, None)
        actions = act(observations)
        observations, rewards, _, _, infos = fast.step(actions)
        np.testing.assert_array_equal(rewards, slow.step(actions).rewards)
        shared += (rewards != infos["unshaped_reward"]).sum()
    assert shared


def test_the_hooks_do_not_answer_for_an_episode_that_they_have_not_followed():
    task = ladder("Vaults4")
    task.reset(seed=0)
    with pytest.raises(RuntimeError, match="then call reset"):
        DifferenceRewards(task).step([[0] * 4])


def played(env, name, episodes=1):
    """Under the scripted policy: the rewards and infos of each step."""
    policy, observations, steps = scripted(name, env), env.reset(seed=0)[0], []
    for _ in range(episodes * env.max_cycles):
        steps.append(env.step(policy.act_batch(observations)))
        observations = steps[-1].observations
    return np.array([it.rewards for it in steps]), [it.infos for it in steps]


@pytest.mark.parametrize("name", ["Vaults64", "DeepVaults48"])
def test_each_of_a_crew_is_worth_its_whole_vault(name):
    assert (played(DifferenceRewards(ladder(name, 5)), name)[0].sum(axis=0) == 1).all()


def test_teammates_who_react_are_followed_by_whole_twins():
    task = ladder("Vaults4", 3)
    env = DifferenceRewards(task, policy=scripted("Vaults4", task))
    assert env.twins and (played(env, "Vaults4")[0].sum(axis=0) == 1).all()


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", ["Vaults64", "DeepVaults48", "Relay96"])
def test_gifts_go_to_a_scorers_own_helpers(name, rule):
    env = Redistribute(ladder(name, 2), rule)
    rewards, infos = played(env, name, 8)
    own, task = np.array([it["unshaped_reward"] for it in infos]), env.unwrapped
    crews = task.crews if name == "Relay96" else np.arange(own.shape[2]).reshape(task.vaults, -1)
    np.testing.assert_allclose(rewards[..., crews].sum(axis=-1), own[..., crews].sum(axis=-1), atol=1e-12)
    given = np.maximum(rewards - own, 0).sum() / own.sum()
    assert given > 0.1 if rule == "history" else given >= 0.499
    if rule != "history" or name == "Relay96":
        # Nearly every share is for a step in which its receiver pressed a plate or passed a load.
        moved, caused = move_shares_back(rewards, infos), np.array([it["caused_change"] for it in infos]) > 0
        assert moved[caused & (own == 0)].sum() > 0.7 * moved[own == 0].sum()


@pytest.mark.parametrize("rule", ["history", "designer"])
def test_a_site_is_shared_as_if_it_were_a_world_of_its_own(rule):
    by_site, plain = ladder("Relay6", 30, agents=3), ladder("Relay6", 30, agents=3)
    plain.hook = lambda hook: None
    by_site, plain = Redistribute(by_site, rule), Redistribute(plain, rule)
    act, observations, gifts = player("Relay6", by_site.unwrapped, 0.3), by_site.reset(seed=0)[0], np.zeros((2, 30, 3))
    plain.reset(seed=0)
    for _ in range(48):
        actions = act(observations)
        steps = by_site.step(actions), plain.step(actions)
        observations = steps[0].observations
        gifts += [it.rewards - it.infos["unshaped_reward"] for it in steps]
    # Ties are broken in another order.
    assert gifts.any() and np.isclose(*gifts).all(axis=1).mean() > (0.9 if rule == "designer" else 0.1)
    assert np.abs(gifts[0]).sum() == pytest.approx(np.abs(gifts[1]).sum(), rel=0.1)


def test_a_bad_site_is_refused():
    task = ladder("Relay6")
    task.sites = lambda: np.full((1, 6), 2)
    env = Redistribute(task)
    env.reset()
    with pytest.raises(InputError, match="from 0 to 1"):
        env.step([[0] * 6])


@pytest.mark.parametrize("name", ["Relay6", "Relay24", "Relay96"])
@pytest.mark.parametrize("by_script", [False, True])
def test_rubi_recovers_the_corridors(name, by_script):
    task = ladder(name)
    partition = (RUBI(task).probe(6, actions=scripted(name, task)) if by_script else RUBI(task).probe()).partition()
    assert sorted(partition.groups) == sorted(task.groups) and partition.independent


def trained(name, reward, agent_steps):
    env = NamedEnv(f"rubi/{name}-v0")
    steps = agent_steps // len(env.batch(1).possible_agents)
    return deque(load_learner("ppo").policies(MakeEnv(env, reward), 0, steps, {"fewest_updates": 1}), maxlen=1)[0]


def mean_score(name, policy):
    return np.mean(Evaluator(f"rubi/{name}-v0").evaluate(policy, 10, 0)["score"])


def test_ppo_learns_from_difference_rewards_what_team_reward_does_not_teach_it():
    policy = trained("Relay96", "difference", 400_000)
    assert mean_score("Relay96", policy) > 0.5 > 0.2 > mean_score("Relay96", trained("Relay96", "team", 400_000))
    check_against_plain_twins(ladder("Relay6", 2), lambda task: policy.act_batch, must_score=True)


def test_a_policy_trained_with_four_agents_plays_with_sixty_four():
    policy = trained("Vaults4", "difference", 1_200_000)
    assert mean_score("Vaults64", policy) > 0.5
    check_against_plain_twins(ladder("Vaults16"), lambda task: policy.act_batch, must_score=True)
