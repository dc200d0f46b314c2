"""Letting the attributes of an environment show through an adapter."""

from typing import Any

from rubi_envs.core.batch import Batch


class Forwarding:
    """Once `batch` is set, public attributes that the adapter lacks are read and written on the same inner layer."""

    batch: Batch

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "batch" not in vars(self):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return self.batch.get_wrapper_attr(name)

    def __setattr__(self, name: str, value: Any) -> None:
        own = vars(self)
        if name in own or name.startswith("_") or "batch" not in own or hasattr(type(self), name):
            super().__setattr__(name, value)
        else:
            self.batch.set_wrapper_attr(name, value)
