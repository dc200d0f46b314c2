"""`threads=` changes nothing but the speed, and memory that is used again is never the user's."""

import copy
import gc
import multiprocessing
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from rubi_wrappers import DifferenceRewards

from rubi_envs import InputError, make_batch
from rubi_envs.core.hooks import RewardChangesHook
from rubi_envs.core.registry import TaskSpec
from rubi_envs.jit import executor
from rubi_envs.jit.decorators import lean_kernel
from rubi_envs.jit.executor import Executor
from rubi_envs.jit.native import read
from tests.lockstep import CROWD, WRAPPERS, play_both
from tests.support import random_scenario


@pytest.fixture(autouse=True)
def share_even_small_batches(monkeypatch):
    for limit in ("FEWEST_AGENTS", "FEWEST_BYTES", "LARGE"):
        monkeypatch.setattr(executor, limit, 1)


@pytest.mark.parametrize("reward", ["local", "team", "difference", "history", "counterfactual"])
@pytest.mark.parametrize(
    ("name", "worlds", "options"),
    [
        ("Transport", 101, {"max_cycles": 30}),
        ("Switch2", 101, {"layout": CROWD, "max_cycles": 30}),
        ("Vaults16", 7, {}),
        ("DeepVaults48", 53, {"agents": 6, "max_cycles": 30}),
        ("Relay6", 53, {"max_cycles": 30}),
    ],
)
def test_the_results_are_those_of_one_thread(name, worlds, options, reward):
    one, three = (WRAPPERS[reward](make_batch(f"rubi/{name}-v0", worlds, threads=it, **options)) for it in (1, 3))
    paid, ended = play_both(name, one, three, 45)
    assert paid and ended


@pytest.mark.parametrize("reward", ["difference", "counterfactual"])
@pytest.mark.parametrize("worlds", [1, 2, 5])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ATFMP", {"flights": 300}),
        # So cramped that the airspace must make room for longer delays.
        ("ATFMP", {"scenario": random_scenario(0, flights=400), "max_cycles": 2}),
        ("ATFMP", {"flights": 300, "scheduler": False}),
        ("ATFMPRounds200", {"max_cycles": 3}),
    ],
)
def test_air_traffic_gives_the_results_of_one_thread(name, options, worlds, reward):
    one, three = (WRAPPERS[reward](make_batch(f"rubi/{name}-v0", worlds, threads=it, **options)) for it in (1, 3))
    paid, ended = play_both(name, one, three, 4)
    assert paid and ended
    changes = [it.hook(RewardChangesHook).reward_changes() for it in (one, three)]
    assert changes[0].nnz and not (changes[0] != changes[1]).nnz


def test_a_mapped_function_runs_on_two_threads_at_once_and_its_errors_come_back():
    both, meeting = Executor(2).another(2, 1), threading.Barrier(2, timeout=60)

    def fail_elsewhere(_):
        meeting.wait()
        if threading.current_thread() is not caller:
            raise KeyError("elsewhere")

    caller = threading.current_thread()
    with pytest.raises(KeyError, match="elsewhere"):
        both.map(fail_elsewhere, range(2))
    assert both.map(lambda count: both.map(abs, range(-count, 0)), [2, 3]) == [[2, 1], [3, 2, 1]]


@lean_kernel
def meet(span, arrived, patience):
    """Each span waits for the other, which it can only meet if another thread has that one."""
    waited = 0
    arrived[span.number] = 1
    while not read(arrived, 1 - span.number) and waited < patience:
        waited += 1
    if patience < 0:
        raise ValueError("no patience")
    return read(arrived, 1 - span.number)


def test_another_thread_takes_part_even_after_it_has_fallen_asleep():
    both = Executor(2).another(2, 1)
    for pause in (0, 0, 0.05):
        time.sleep(pause)
        assert both.run(meet, 2, np.zeros(2, np.int64), 10**10) == 2
    with pytest.raises(RuntimeError, match="threads=1"):
        both.run(meet, 2, np.zeros(2, np.int64), -1)


def transport(threads):
    batch = DifferenceRewards(make_batch("rubi/Transport-v0", 101, threads=threads, max_cycles=30))
    batch.reset()
    return batch


def earned(batch, steps=60):
    script = np.random.default_rng(0).integers(6, size=(steps, *batch.acting.shape))
    return np.array([batch.step(actions).rewards for actions in script])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork here")
def test_a_copy_a_pickle_and_a_forked_child_go_on_alike():
    plain, batch = transport(1), transport(2)
    earned(plain, 10), earned(batch, 10)
    expected, fork = earned(plain), multiprocessing.get_context("fork")
    child = fork.Process(target=lambda: np.testing.assert_array_equal(earned(batch), expected), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0 and expected.any()
    for other in (copy.deepcopy(batch), pickle.loads(pickle.dumps(batch)), batch):
        assert other.executor.threads == 2
        np.testing.assert_array_equal(earned(other), expected)


def test_batches_that_share_their_threads_can_step_from_several_python_threads():
    first = transport(2)
    batches = [first, *(first.resized(101) for _ in range(3))]
    for batch in batches:
        batch.reset()
    with ThreadPoolExecutor(4) as pool:
        for rewards in pool.map(earned, batches):
            np.testing.assert_array_equal(rewards, earned(transport(1)))


def test_the_threads_end_with_the_batch():
    before = set(threading.enumerate())
    batch = transport(4)
    started = set(threading.enumerate()) - before
    assert len(started) == 3
    del batch
    gc.collect()
    assert not any(thread.is_alive() for thread in started)


@pytest.mark.parametrize("kind", [np.int64, np.uint8])
def test_a_wrong_action_is_named(kind):
    actions = np.zeros((101, 2), kind)
    actions[77, 1] = 6
    with pytest.raises(InputError, match="6 of agent_1 in world 77"):
        transport(2).step(actions)


def test_threads_are_refused_where_they_would_do_nothing():
    for threads in (0, 1.5, True, "2", 10**6):
        with pytest.raises(InputError, match="threads must be a whole number"):
            make_batch("rubi/Switch2-v0", threads=threads)
    spec = TaskSpec("mine/Spread-v0", "mpe2.simple_spread_v4:parallel_env")
    assert spec.make_batch(2, threads=1).worlds == 2
    with pytest.raises(InputError, match="cannot use threads="):
        spec.make_batch(2, threads=2)


@pytest.mark.parametrize("keep", [lambda it: it, lambda it: it[3:, 0].T, memoryview], ids=["array", "view", "buffer"])
def test_memory_is_used_again_only_when_nothing_holds_it(keep):
    batch, actions = transport(1), np.random.default_rng(0).integers(6, size=(20, 101, 2))
    kept = [(keep(it), np.array(keep(it))) for it in (batch.step(row).observations for row in actions)]
    places = {batch.step(row).observations.ctypes.data for row in actions}
    assert len(places) <= 2 and all(np.array_equal(*pair) for pair in kept)
