"""What can be tested of `device="cuda"` with no GPU, in this process: PTX, and the refusals."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from rubi_wrappers import DifferenceRewards, TeamReward

from rubi_envs import InputError, make_batch
from rubi_envs.jit.executor import Executor


@pytest.mark.parametrize("name", ["Transport", "Vaults4", "DeepVaults48", "Relay6"])
def test_every_kernel_compiles_to_ptx(name, monkeypatch):
    pytest.importorskip("numba_cuda")
    from numba.cuda import compile_ptx, dispatcher
    from numba.cuda.typing.typeof import typeof

    from rubi_envs.jit.cuda import for_each_world

    calls = set()
    with monkeypatch.context() as patch:
        patch.setattr(Executor, "on_cpu", False)
        patch.setattr(Executor, "run", lambda _, kernel, *given: calls.add((kernel, typeof(given[1:]))) or 1)
        batch = TeamReward(DifferenceRewards(make_batch(f"rubi/{name}-v0", 2)))
        batch.reset(seed=0)
        batch.step(np.zeros(batch.acting.shape, int))
        batch.state()
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: SimpleNamespace(compute_capability=(8, 0)))
    assert len(calls) >= 8
    for kernel, types in calls:
        ptx, _ = compile_ptx(for_each_world(kernel).py_func, (typeof(0), types), cc=(8, 0))
        # It stores something, and needs nothing from outside, such as an allocator.
        assert ".entry" in ptx and "st." in ptx and ".extern" not in ptx, kernel


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
@pytest.mark.parametrize("device", ["cuda", "cuda:1", torch.device("cuda")])
def test_a_gpu_that_is_not_there_is_refused(device):
    with pytest.raises(InputError, match="there is no GPU for device='cuda"):
        make_batch("rubi/Switch2-v0", 4, device=device)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("Switch2", {"device": "gpu"}, "device must be 'cpu', 'cuda'"),
        ("Switch2", {"device": "cuda", "threads": 2}, "threads= is for the CPU"),
        ("ATFMPSmall", {"device": "cuda"}, "runs only on the CPU"),
    ],
)
def test_bad_arguments_are_named(name, options, cause):
    with pytest.raises(InputError, match=cause):
        make_batch(f"rubi/{name}-v0", **options)
