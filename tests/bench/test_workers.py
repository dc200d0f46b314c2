"""Runs in real processes, some of which are killed."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from rubi_agents.bench import Folder, bench

import rubi_envs
from rubi_envs.core.registry import TaskSpec
from tests.bench.conftest import LAMPS
from tests.bench.support import SWITCH, run, scores
from tests.support import write

NOISY = """
import os, random, signal
import numpy as np

CALLS = []

def noisy(make_env, seed, steps):
    import torch

    if seed == 1 and os.path.exists("die"):
        os.remove("die")
        os.kill(os.getpid(), signal.SIGKILL)
    CALLS.append(seed)
    make_env.log(draws=torch.rand(1) + np.random.rand() + random.random() + len(CALLS) + hash("text") % 7)
    return lambda seen: {agent: int(torch.randint(4, ())) for agent in set(seen)}
"""
WAITING = """
import os, time

def waiting(make_env, seed, steps, action=0):
    with open("starts", "a") as log:
        print(f"{action}:{seed}", os.getpid(), file=log)
    while action == 2 and os.path.exists("wait"):
        time.sleep(0.02)
    return lambda seen: dict.fromkeys(seen, action)
"""
SWEEP = """
tasks = ["lamps.py:Lamps"]
seeds = 2
steps = 10
tuning_seeds = 1
algorithms.mine = { use = "mine.py:waiting", sweep = { action = [1, 2, 3] } }
"""


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    """A study whose second tuning run waits for as long as the file `wait` is there."""
    for name, text in {"lamps.py": LAMPS, "mine.py": WAITING, "study.toml": SWEEP, "wait": "", "starts": ""}.items():
        write(tmp_path / name, text)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as it:
        yield it


def until(condition):
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def started():
    return [line.split()[0] for line in Path("starts").read_text().splitlines()]


def waiting_run():
    lines = until(lambda: [it for it in Path("starts").read_text().splitlines() if it.startswith("2:")])
    return psutil.Process(int(lines[0].split()[1]))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_results_are_the_same_to_the_bit_however_they_are_spread(tmp_path, monkeypatch, cluster):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "mine.py", NOISY)
    scope = {"__name__": "__main__"}
    exec(LAMPS, scope)
    monkeypatch.setitem(rubi_envs.TASKS, "script/Lamps-v0", TaskSpec("script/Lamps-v0", scope["Lamps"]))
    algorithms = {"noisy": {"use": "mine.py:noisy", "seeds": 3}, "ppo": {"seeds": 2}}

    def results(name, **where):
        Path("die").touch()
        folder = bench(algorithms, name, tasks=["script/Lamps-v0"], steps=64, episodes=3, **where)
        assert not folder.failures and not Path("die").exists()
        policies = [folder.policy_file("ppo", seed=seed).read_bytes() for seed in range(2)]
        return Path(name, "results.json").read_bytes(), policies, [it["logs"] for it in folder.records.values()]

    local = results("one")
    assert local == results("two", jobs=2) == results("dask", scheduler=cluster.scheduler_address)
    assert local[1][0] != local[1][1] and local[2][0] != local[2][1]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_sweep_resumes_after_it_is_killed(sweep, stop):
    with subprocess.Popen(
        [sys.executable, "-m", "rubi_cli", "bench", "study.toml", "--out", "out"],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as command:
        orphan = waiting_run()
        until(lambda: list(Path("out").glob("tuning/*.json")))
        os.kill(command.pid, stop)
    until(lambda: has_ended(orphan))
    Path("wait").unlink()
    assert command.returncode and not Folder("out").records
    assert scores(bench("study.toml", "out")) == [6, 6]
    assert started() == ["1:500000", "2:500000", "2:500000", "3:500000", "3:0", "3:1"]


def test_a_sweep_goes_on_after_a_dask_worker_is_lost(sweep, cluster):
    with ThreadPoolExecutor(1) as thread:
        benchmark = thread.submit(bench, "study.toml", "out", scheduler=cluster.scheduler_address)
        orphan = waiting_run()
        (nanny,) = cluster.workers.values()
        os.kill(nanny.pid, signal.SIGKILL)
        until(lambda: has_ended(orphan))
        Path("wait").unlink()
        assert scores(benchmark.result()) == [6, 6] and started().count("2:500000") == 2


def test_a_run_that_always_dies_fails_alone(project):
    def crashing(make_env, seed, steps):
        print("noise on standard output", flush=True)
        os._exit(1)

    folder = run([crashing, "idle"], tasks=[SWITCH])
    assert ["died more than once" in it.get("error", "") for it in folder.records.values()] == [True, False]
