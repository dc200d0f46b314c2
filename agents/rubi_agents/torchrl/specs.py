"""Gymnasium's spaces as TorchRL's specs, and their values as tensors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from tensordict import TensorDict
from torchrl.data import Binary, Bounded, Categorical, Composite, MultiCategorical, TensorSpec, Unbounded

from rubi_envs import InputError
from rubi_envs.jit.decorators import Array


def tensor(values: Array | torch.Tensor) -> torch.Tensor:
    """`values` as a tensor, on the same memory if it can be. Floats become float32, which networks take."""
    if isinstance(values, torch.Tensor):  # From a batch on a GPU.
        return (values.float() if values.is_floating_point() else values).contiguous()
    return torch.from_numpy(np.ascontiguousarray(values, np.float32 if values.dtype.kind == "f" else None))


def spec_like(values: Array) -> TensorSpec:
    """A spec for any numbers with the shape and kind of `values`."""
    dtype = tensor(values).dtype
    return Categorical(2, values.shape, dtype=dtype) if dtype == torch.bool else Unbounded(values.shape, dtype=dtype)


def spec_of(space: spaces.Space, axes: tuple[int, ...], with_zero: bool = False) -> TensorSpec:
    """The spec for values of a space. Discrete values count from 0, wherever the space starts.

    Args:
        space: The space of one value.
        axes: The sizes of the axes that come before its own.
        with_zero: Whether to widen bounds to 0, which is what an agent sees while it is away.
    """
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return Composite({key: spec_of(part, axes, with_zero) for key, part in _parts(space.spaces)}, shape=axes)
    shape = (*axes, *(space.shape or ()))
    if isinstance(space, spaces.Discrete):
        return Categorical(int(space.n), shape)
    if isinstance(space, spaces.MultiDiscrete):
        return MultiCategorical(space.nvec.astype(np.int64), shape, remove_singleton=False)
    if isinstance(space, spaces.MultiBinary):
        return Binary(shape=shape, dtype=torch.int8)
    if not isinstance(space, spaces.Box):
        raise InputError(f"TorchRL needs spaces of one fixed shape, and {space} has none")
    if space.dtype == bool:
        return Categorical(2, shape, dtype=torch.bool)
    low, high = (np.minimum(space.low, 0), np.maximum(space.high, 0)) if with_zero else (space.low, space.high)
    lows, highs = (tensor(np.broadcast_to(bound, shape).copy()) for bound in (low, high))
    if np.isinf(low).all() and np.isinf(high).all():
        return Unbounded(shape, dtype=lows.dtype)
    return Bounded(lows, highs, shape, dtype=lows.dtype)


def to_torch(space: spaces.Space, values: Any, axes: tuple[int, ...]) -> Any:
    """Stacked `values` of `space` as a tensor or TensorDict that starts with `axes`, and fits `spec_of`."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        by_key = dict(_parts(values))
        return TensorDict({key: to_torch(part, by_key[key], axes) for key, part in _parts(space.spaces)}, axes)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        values = np.maximum(values.astype(np.int64) - space.start, 0)
    return tensor(values.reshape(*axes, *(space.shape or ())))


def from_torch(space: spaces.Space, values: Any) -> Any:
    """The reverse of `to_torch`: arrays, in a dict or tuple if `space` is one."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = {key: from_torch(part, values.get(key)) for key, part in _parts(space.spaces)}
        return parts if isinstance(space, spaces.Dict) else tuple(parts.values())
    array = values.numpy(force=True)
    return array + space.start if isinstance(space, spaces.Discrete | spaces.MultiDiscrete) else array


def _parts(whole: Any) -> list[tuple[str, Any]]:
    """The named parts of a dict, or of a tuple, whose names are "0", "1" and so on."""
    return list(whole.items()) if isinstance(whole, Mapping) else [(str(key), it) for key, it in enumerate(whole)]
