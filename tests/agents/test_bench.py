import json
import os
import signal
import subprocess
import sys
import time

import pytest
from rubi_agents.bench import bench
from rubi_agents.bench.algorithms import Algorithm
from rubi_agents.bench.run import Run, execute
from rubi_agents.learners import BUILT_IN
from rubi_agents.report.page import write_report
from rubi_wrappers import DifferenceRewards

from rubi_envs import InputError
from rubi_envs.grid import SWITCH2, shortest_episode
from tests.support import ROOT, write

SWITCH, SMALL = "rubi/Switch2-v0", "rubi/ATFMPSmall-v0"
SOURCE = """
import os, pathlib, random, signal, time
import numpy as np

HERE = pathlib.Path({folder!r})

def noisy(make_env, seed, steps):
    with (HERE / "starts").open("a") as log:
        print(seed, file=log)
    if seed == 1 and (HERE / "die").exists():
        (HERE / "die").unlink(missing_ok=True)
        os.kill(os.getpid(), signal.SIGKILL)
    while seed == 2 and (HERE / "wait").exists():
        time.sleep(0.05)
    bias = np.random.randint(3)
    return lambda seen: {{agent: random.randrange(3) + bias for agent in set(seen)}}

def flaky(make_env, seed, steps):
    if seed == 1:
        raise ValueError("<b>bad & $worse$</b>")
    return lambda seen: dict.fromkeys(seen, 0)

def crashing(make_env, seed, steps):
    os._exit(1)
"""


@pytest.fixture
def mine(tmp_path):
    return write(tmp_path / "code" / "mine.py", SOURCE.format(folder=str(tmp_path)))


def record_of(algorithm, task=SWITCH, reward="local", steps=100):
    return execute(Run(Algorithm.of(algorithm), task, reward, 0, steps))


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


def test_results_are_the_same_however_they_are_spread(mine, tmp_path):
    from distributed import LocalCluster

    def results(name, **where):
        (tmp_path / "die").touch()
        folder = bench(
            [f"{mine}:noisy", "q-learning"], tmp_path / name, tasks=[SWITCH, SMALL], seeds=3, steps=300, **where
        )
        assert not folder.failures and not (tmp_path / "die").exists()
        return (tmp_path / name / "results.json").read_bytes()

    local = results("one", jobs=1)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        assert local == results("two", jobs=2) == results("dask", scheduler=cluster.scheduler_address)
    runs = json.loads(local)["rubi"][SMALL]["noisy"]
    assert list(runs) == ["run_0", "run_1", "run_2"] and runs["run_0"] != runs["run_1"]
    assert list(runs["run_0"]) == [*(f"step_{k}" for k in range(11)), "absolute_metrics"]
    assert runs["run_0"]["step_10"]["step_count"] == 300


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_benchmark_does_only_the_rest(mine, tmp_path, stop):
    (tmp_path / "wait").touch()
    arguments = ["bench", f"{mine}:noisy", "--tasks", SMALL, "--seeds", "4", "--steps", "10", "--out", tmp_path / "out"]
    with subprocess.Popen(
        [sys.executable, "-m", "rubi_cli", *arguments],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as command:
        while not (tmp_path / "starts").exists() or "2" not in (tmp_path / "starts").read_text():
            assert command.poll() is None
            time.sleep(0.05)
        os.kill(command.pid, stop)
    (tmp_path / "wait").unlink()
    assert command.returncode and write_report([tmp_path / "out"], tmp_path).ranked == []

    def again(**changes):
        return bench([f"{mine}:noisy"], tmp_path / "out", **{"tasks": [SMALL], "seeds": 4, "steps": 10} | changes)

    assert len(again().records) == 4 and (tmp_path / "starts").read_text().split() == list("01223")
    with pytest.raises(InputError, match=r"other settings \(steps: 10, not 11"):
        again(steps=11)
    write(mine, mine.read_text().replace("randrange(3)", "randrange(2)"))
    with pytest.raises(InputError, match="noisy has been edited"):
        again()


def test_failures_are_shown_and_not_averaged(mine, tmp_path):
    folder = bench([f"{mine}:flaky", "random"], tmp_path / "a", tasks=[SMALL], seeds=2, steps=10)
    assert list(folder.failures.values()) == ["ValueError: <b>bad & $worse$</b>"]
    assert list(json.loads((tmp_path / "a/results.json").read_text())["rubi"][SMALL]) == ["random"]
    assert "died" in str(bench([f"{mine}:crashing"], tmp_path / "b", tasks=[SMALL], seeds=1, steps=10).failures)

    def odd(make_env, seed, steps):
        return lambda seen: dict.fromkeys(seen, 0)

    odd.__name__ = "_<i>a|b$^$"
    bench([odd], tmp_path / "c", tasks=[SMALL], seeds=2, steps=10)
    comparison = write_report([tmp_path / name for name in "abc"], tmp_path / "report")
    assert comparison.ranked == ["random", odd.__name__]
    page, markdown, latex = (
        (tmp_path / "report" / name).read_text() for name in ("report.html", "table.md", "table.tex")
    )
    assert "&lt;b&gt;bad &amp;" in page and "<i>" not in page and "https:" not in page
    assert (
        "| flaky | not ranked | not ranked | 1 of 2 failed or missing |" in markdown and r"\_\<i\>a\|b\$^\$" in markdown
    )
    assert r"\_\textless{}i\textgreater{}a\textbar{}b\$\textasciicircum{}\$ & 0.00" in latex
