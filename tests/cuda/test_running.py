"""`device="cuda"` against the CPU: on a GPU if there is one, and otherwise in numba's simulator."""

import copy
import os
import pickle
import subprocess
import sys

import numba
import numpy as np
import pettingzoo
import pytest
import torch
from rubi_wrappers import RUBI, DifferenceRewards, Redistribute, TeamReward

from rubi_envs import TASKS, InputError, make_batch
from rubi_envs.core.registry import resolved
from rubi_envs.grid import shortest_episode
from tests.lockstep import CROWD, WRAPPERS, assert_same, chooser, play_both
from tests.support import ROOT

pytest.importorskip("numba_cuda")
HAS_DEVICE = numba.config.ENABLE_CUDASIM or torch.cuda.is_available()
GRIDS = [id[5:-3] for id, it in TASKS.items() if "cuda" in getattr(resolved(it.entry_point), "devices", ())]


class OnHost:
    """A batch on a GPU, with arrays in the place of its tensors."""

    def __init__(self, batch):
        self.batch = batch

    def reset(self, seed):
        return on_host(self.batch.reset(seed))

    def step(self, actions):
        return on_host(self.batch.step(torch.as_tensor(actions, device=self.batch.acting.device)))

    def state(self):
        return self.batch.state().numpy(force=True)


def on_host(result):
    *tensors, infos = result
    return *(it.numpy(force=True) for it in tensors), {key: it.numpy(force=True) for key, it in infos.items()}


def both(name, worlds, reward="local", **options):
    return [WRAPPERS[reward](make_batch(f"rubi/{name}-v0", worlds, device=it, **options)) for it in ("cpu", "cuda")]


class TestOnADevice:
    __test__ = bool(HAS_DEVICE)

    def test_there_are_ten_grids(self):
        assert len(GRIDS) == 10

    @pytest.fixture(autouse=True)
    def switch_threads_often(self):
        """The simulator starts a Python thread for each world, and polls it."""
        interval = sys.getswitchinterval()
        sys.setswitchinterval(1e-5)
        yield
        sys.setswitchinterval(interval)

    @pytest.mark.parametrize(
        ("name", "reward", "options"),
        [
            *((it, "difference", {}) for it in GRIDS),
            ("Switch2", "difference", {"layout": CROWD}),
            ("Relay6", "team", {}),
        ],
    )
    def test_the_results_are_those_of_the_cpu(self, name, reward, options):
        cpu, gpu = both(name, 2, reward, max_cycles=20, **options)
        paid, ended = play_both(name, cpu, OnHost(gpu), 24)
        # Random play earns nothing so soon on the papers' tasks. The next test has those.
        assert ended and (paid or hasattr(cpu.unwrapped, "layout"))

    @pytest.mark.parametrize("reward", ["difference", "team"])
    @pytest.mark.parametrize("name", ["Switch2", "Switch3", "Transport"])
    def test_so_they_are_under_the_best_play(self, name, reward):
        cpu, gpu = both(name, 2, reward)
        gpu, ended = OnHost(gpu), 0
        assert_same(cpu.reset(0), gpu.reset(0))
        for joint in 2 * list(shortest_episode(cpu.unwrapped.layout)):
            actions = np.array([joint, joint])
            step = cpu.step(actions)
            assert_same(step, gpu.step(actions))
            ended += step.terminated.all() and step.rewards.any()
        assert ended == 2

    @pytest.mark.filterwarnings("ignore:Grid size")
    def test_blocks_of_several_threads_leave_no_world_out(self, monkeypatch):
        monkeypatch.setattr("rubi_envs.jit.cuda.FEWEST_BLOCKS", 2)
        cpu, gpu = both("Transport", 7, "difference", max_cycles=2)
        assert play_both("Transport", cpu, OnHost(gpu), 3)[1] == 7

    @pytest.mark.parametrize("name", ["Transport", "Vaults4", "Relay6"])
    def test_it_draws_and_a_copy_goes_on_alone(self, name):
        cpu, gpu = both(name, 2, "difference", render_mode="ansi")
        play_both(name, cpu, OnHost(gpu), 5)
        assert gpu.render(1) == cpu.render(1)
        actions = np.full(cpu.acting.shape, 4)
        expected = cpu.step(actions)
        for other in (copy.deepcopy(gpu), pickle.loads(pickle.dumps(gpu)), gpu):
            assert_same(expected, OnHost(other).step(actions))

    @pytest.mark.parametrize("name", ["Transport", "Vaults4"])
    def test_torchrl_gives_the_same_rollout(self, name):
        from rubi_agents.torchrl import TorchRLEnv
        from torchrl.envs.utils import check_env_specs

        def rollout(env):
            rng, shape = np.random.default_rng(0), tuple(env.batch.acting.shape)

            def act(tensordict):
                return tensordict.set(("agent", "action"), torch.as_tensor(rng.integers(5, size=shape)))

            env.set_seed(4)
            return env.rollout(7, act, break_when_any_done=False)

        envs = [TorchRLEnv(it) for it in both(name, 2, "difference", max_cycles=3)]
        rollouts = [rollout(env) for env in envs]
        assert rollouts[0]["next", "done"].sum() == 4 and (rollouts[0] == rollouts[1].cpu()).all()
        check_env_specs(envs[1])

    if torch.cuda.is_available():

        @pytest.mark.parametrize("name", ["Transport", "Vaults16", "Relay6"])
        def test_a_step_can_be_replayed_from_a_cuda_graph(self, name):
            cpu, gpu = both(name, 300, "difference", max_cycles=20)
            actions, graph = torch.zeros_like(gpu.acting, dtype=torch.int64), torch.cuda.CUDAGraph()
            play_both(name, cpu, OnHost(gpu), 1)
            with torch.cuda.graph(graph):
                step = gpu.step(actions)
            act, observations = chooser(name, cpu), cpu.reset(0)[0]
            gpu.reset(0)
            for _ in range(50):
                actions.copy_(torch.as_tensor(chosen := act(observations)))
                graph.replay()
                observations, *_ = expected = cpu.step(chosen)
                assert_same(expected, on_host(step))

    def test_bad_actions_are_refused_and_change_nothing(self):
        batch = TeamReward(make_batch("rubi/Switch2-v0", 2, device="cuda"))
        with pytest.raises(RuntimeError, match="reset"):
            batch.step([[0, 0], [0, 0]])
        batch.reset()
        before = batch.state()
        faults = {
            "shape": torch.ones(2).long(),
            "integers": torch.ones(2, 2),
            "-1 of agent_0 in world 1": [[2, 2], [-1, 0]],
        }
        for cause, actions in (faults | {"not <U1": [["a", "b"]] * 2}).items():
            with pytest.raises(InputError, match=cause):
                batch.step(actions)
        assert torch.equal(batch.state(), before)

    def test_what_needs_the_cpu_says_so(self):
        from rubi_agents.sb3 import vec_env

        batch = make_batch("rubi/Vaults4-v0", device="cuda")
        reacting = lambda env: DifferenceRewards(env, policy=lambda seen: seen)  # noqa: E731
        parallel = lambda _: pettingzoo.make("parallel", "rubi/Switch2-v0", device="cuda")  # noqa: E731
        for use in (Redistribute, RUBI, vec_env, reacting, parallel):
            with pytest.raises(InputError, match="needs a batch on the CPU"):
                use(batch)
        with pytest.raises(AttributeError, match="fixed"):
            batch.max_cycles = 3


if not HAS_DEVICE:

    def test_all_that_in_the_simulator():
        """Numba reads its setting when it is imported, so this takes a process."""
        command = sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__
        variables = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
        done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
        assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout[-4000:]
