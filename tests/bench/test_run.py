import sys

import pytest
from rubi_agents.bench.run import LOG_POINTS, Run, execute
from rubi_agents.learners import BUILT_IN
from rubi_wrappers import DifferenceRewards

from rubi_envs.core.loading import NamedEnv
from rubi_envs.grid import SWITCH2, shortest_episode
from tests.bench.support import SMALL, SWITCH
from tests.support import ROOT


def record_of(algorithm, task=SWITCH, reward="local", steps=100, seed=0, **more):
    return execute(Run(algorithm, task, reward, seed, steps, **{"episodes": 2} | more))


def idle(seen):
    return dict.fromkeys(seen, 0)


def test_scores_and_checkpoints():
    def late_expert(make_env, seed, steps):
        env, table = make_env(), {}
        seen, _ = env.reset()
        for actions in shortest_episode(SWITCH2):
            table[seen["agent_0"].tobytes()] = dict(zip(env.agents, actions, strict=True))
            seen = env.step(table[seen["agent_0"].tobytes()])[0]
        yield lambda seen: table[seen["agent_0"].tobytes()]

    record = record_of(late_expert, reward="counterfactual", steps=40)
    assert [point["score"][0] for point in record["curve"]] == [0] * 3 + [1] * 8
    assert (record["first_scored"], record["steps"], record["twin_steps"], set(record["final"]["score"])) == (
        3,
        10,
        20,
        {1},
    )
    assert set(record_of("idle", SMALL)["final"]["score"]) == {0}


def test_every_world_and_copy_counts_but_twins_do_not():
    def spender(make_env, seed, steps):
        import copy

        for env in (DifferenceRewards(make_env(worlds=4)), copy.deepcopy(make_env(worlds=4)).unwrapped):
            env.reset()
            env.step([[0, 0]] * 4)
        return idle

    assert [record_of(spender, steps=8)[key] for key in ("steps", "twin_steps")] == [8, 8]
    assert "overran its budget of 7" in record_of(spender, steps=7)["error"]


def swallower(make_env, seed, steps):
    env = make_env()
    env.reset()
    try:
        while True:
            env.step(idle(env.agents))
    except Exception:
        return idle


@pytest.mark.parametrize(
    ("algorithm", "cause"),
    [
        (swallower, "overran"),
        (lambda *_: None, "must give a policy"),
        (lambda *_: sys.exit(3), "SystemExit"),
        (lambda *_: lambda seen: dict.fromkeys(seen, 9), "action 9 of agent_0 is out of range"),
        (lambda *_: lambda seen: {}, "missing for agent_0"),
    ],
)
def test_a_bad_algorithm_fails_with_the_cause(algorithm, cause):
    assert cause in record_of(algorithm)["error"]


@pytest.mark.parametrize("task", [SWITCH, SMALL])
@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "scripted"])
def test_built_in_algorithms_keep_to_their_budget(name, task):
    record = record_of(name, task, "difference", 205)
    assert "error" not in record, record["traceback"]
    assert len(record["curve"]) == 11 and (name in ("random", "idle") or 150 < record["steps"] <= 205)


def test_the_example_algorithm_learns():
    assert min(record_of(f"{ROOT}/examples/own_algorithm.py:hill_climb", steps=20_000)["final"]["score"]) > 0.3


def test_a_policy_with_memory_is_told_when_an_episode_starts():
    class ByHeart:
        plan = shortest_episode(SWITCH2)

        def reset(self):
            self.rest = iter(self.plan)

        def __call__(self, seen):
            return dict(zip(seen, next(self.rest), strict=True))

    record = record_of(lambda *_: ByHeart())
    assert record["final"]["score"] == [1, 1] and record["nil_share"] == 0


def test_logged_metrics_are_kept_as_means():
    def logger(make_env, seed, steps):
        env = make_env(worlds=1)
        env.reset()
        for step in range(steps):
            env.step([[0, 0]])
            make_env.log(loss=step)
        make_env.log(last=float("nan"))
        return idle

    logs = record_of(logger, steps=2 * LOG_POINTS)["logs"]
    assert logs == {"loss": [[2 * it + 2, 2 * it + 0.5] for it in range(LOG_POINTS)], "last": [[2 * LOG_POINTS, None]]}


@pytest.mark.parametrize(("goes", "share"), [((), 1), (("agent_0",), 0.5)])
def test_an_agent_whom_nobody_would_miss_has_a_nil_contribution(goes, share):
    def walkers(make_env, seed, steps):
        return lambda seen: {agent: 4 * (agent in goes) for agent in seen}

    record = record_of(walkers, NamedEnv(SWITCH, {"layout": "A.G\nB.."}))
    assert record["nil_share"] == share and not record["has_scale"]


def test_the_nil_share_is_left_out_with_a_reason():
    assert "default_action" in record_of("idle", "tests.games:Planted")["no_nil_share"]
    assert "nil_share" in record_of("idle", "tests.games:Planted", wrapper_options={"default_action": 0})
