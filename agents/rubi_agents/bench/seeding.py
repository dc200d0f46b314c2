"""Seeding the global generators, PyTorch's too, however late it is imported."""

import importlib.util
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from rubi_envs.runtime.global_generators import GlobalGenerators

_seeds: list[int] = []


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators with `seed`, and put them back afterwards. Blocks may be nested."""
    before, finder = GlobalGenerators.now(), _TorchFinder()
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    _seeds.append(seed)
    _seed_torch()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        _seeds.pop()
        before.restore()
        if not before.torch:
            _seed_torch()  # As it would be by now, had it been imported before this block.


def _seed_torch() -> None:
    if _seeds and "torch" in sys.modules:
        sys.modules["torch"].manual_seed(_seeds[-1])


class _TorchFinder:
    """Finds torch as Python would, and seeds it as soon as it has loaded."""

    _finding = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "torch" or _TorchFinder._finding:
            return None
        _TorchFinder._finding = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            _TorchFinder._finding = False
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_seed(module: ModuleType) -> None:
                load(module)
                _seed_torch()

            spec.loader.exec_module = load_and_seed
        return spec
