"""Letting the attributes of an environment show through an adapter."""

from typing import Any

from rubi_envs.core.batch import Batch


class Forwarding:
    """Once `batch` is set, public attributes that the adapter lacks are read and written on the same inner layer."""

    batch: Batch

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "batch":
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return self.batch.get_wrapper_attr(name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Asking for `vars(self)` would slow down every later read of an attribute, so it comes last.
        if name.startswith("_") or not hasattr(self, "batch") or hasattr(type(self), name) or name in vars(self):
            super().__setattr__(name, value)
        else:
            self.batch.set_wrapper_attr(name, value)
