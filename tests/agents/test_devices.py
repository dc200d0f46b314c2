"""The learners' setting `device`, on a pretended one, which has a GPU's rules about mixing tensors."""

import pytest
import torch
from torch.overrides import TorchFunctionMode, resolve_name
from torch.utils._pytree import tree_leaves

from rubi_envs import InputError
from tests import gallery
from tests.team_games import QUICK, trained, weights

ELSEWHERE = torch.device("cpu:1")


def is_elsewhere(tensor):
    return getattr(tensor.untyped_storage(), "elsewhere", False)


class PretendedGPU(TorchFunctionMode):
    """Marks the memory of tensors on ELSEWHERE. They cannot meet others, but for scalars and indices, nor numpy."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, given = resolve_name(function) or "", tree_leaves((args, kwargs))
        tensors = [it for it in given if isinstance(it, torch.Tensor)]
        marked = any(map(is_elsewhere, tensors))
        if name == "torch.Tensor.device.__get__" and marked:
            return ELSEWHERE
        if name in ("torch.Tensor.numpy", "torch.Tensor.__array__"):
            assert not marked or (kwargs or {}).get("force"), "numpy() of a tensor on the device"
        result = function(*args, **kwargs or {})
        devices = [str(it) for it in given if isinstance(it, str | torch.device) and str(it).startswith("cpu")]
        if devices or name == "torch.Tensor.cpu":
            marked = str(ELSEWHERE) in devices
            if isinstance(result, torch.Tensor) and is_elsewhere(result) != marked:
                result = result.clone()
        elif name.endswith("__getitem__"):
            assert is_elsewhere(args[0]) or not marked, "a tensor on the host is indexed from the device"
        elif not name.endswith(("__set__", "copy_")) and "shallow_copy" not in name + function.__name__:
            on_host = [it for it in tensors if it.dim() and it.numel() and not is_elsewhere(it)]
            assert not (marked and on_host), f"{function} mixes the device and the host"
        for tensor in tree_leaves(result) if marked else ():
            if isinstance(tensor, torch.Tensor):
                tensor.untyped_storage().elsewhere = True
        return result


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize("learner", ["ppo", *QUICK])
def test_a_learner_learns_the_same_there(learner, recurrent):
    expected = weights(trained(learner, gallery.Masks, 64, recurrent=recurrent))
    with PretendedGPU():
        found = weights(trained(learner, gallery.Masks, 64, recurrent=recurrent, device="cpu:1"))
    assert is_elsewhere(found) and torch.equal(found, expected)


@pytest.mark.parametrize(("id", "network"), [("rubi/ATFMPSmall-v0", "delays"), ("rubi/ATFMPRounds200-v0", "prices")])
def test_the_networks_for_air_traffic_go_there_too(id, network):
    with PretendedGPU():
        assert is_elsewhere(weights(trained("ppo", id, 4, worlds=1, network=network, device="cpu:1")))


def test_the_pretended_device_refuses_what_a_gpu_would():
    with PretendedGPU():
        there = torch.nn.Linear(2, 2).to(ELSEWHERE)
        for mistake in (lambda: there(torch.ones(2)), there.weight.detach().numpy):
            with pytest.raises(AssertionError, match="device"):
                mistake()


@pytest.mark.parametrize(("device", "cause"), [("cuda:99", "there is no GPU"), ("gpu", "device must be")])
def test_a_device_that_is_not_there_is_refused(device, cause):
    with pytest.raises(InputError, match=cause):
        trained("ppo", gallery.Masks, 32, device=device)
