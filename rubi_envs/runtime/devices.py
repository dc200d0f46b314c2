"""Checking a device that the user names."""

from typing import Any

from rubi_envs.core.errors import InputError


def torch_device(device: Any) -> Any:
    """`device` as a `torch.device`. One that torch does not know, or a GPU that is not there, is refused."""
    import torch

    try:
        found = torch.device(device)
    except (RuntimeError, TypeError):
        raise InputError(f"device must be one of torch's, such as 'cpu', 'cuda' or 'cuda:1', not {device!r}") from None
    if found.type == "cpu":
        return found
    count = getattr(getattr(torch, found.type, None), "device_count", int)()
    if (found.index or 0) >= count:
        cause = "this build of torch is for the CPU only" if "+cpu" in torch.__version__ else f"torch finds {count}"
        raise InputError(f"there is no GPU for device={str(found)!r}: {cause}")
    return found
