"""The process-wide random generators, which other people's environments may draw from."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np


class GlobalGenerators(NamedTuple):
    """A snapshot. Two are equal if no one drew between them."""

    python: Any
    numpy: tuple[Any, ...]
    torch: bytes | None

    @staticmethod
    def now() -> "GlobalGenerators":
        kind, key, *rest = np.random.get_state()  # noqa: NPY002
        torch = sys.modules.get("torch")
        return GlobalGenerators(
            random.getstate(),
            (kind, np.asarray(key).tobytes(), *rest),
            torch.get_rng_state().numpy().tobytes() if torch else None,
        )

    def restore(self) -> None:
        random.setstate(self.python)
        kind, key, *rest = self.numpy
        np.random.set_state((kind, np.frombuffer(key, np.uint32), *rest))  # type: ignore[arg-type]  # noqa: NPY002
        if self.torch:
            torch = sys.modules["torch"]
            torch.set_rng_state(torch.frombuffer(bytearray(self.torch), dtype=torch.uint8))


@contextmanager
def undisturbed(seed: int | None = None) -> Iterator[None]:
    """Whatever is drawn inside, the generators go on afterwards as if nothing had been. Inside, they have `seed`."""
    before = GlobalGenerators.now()
    try:
        if seed is not None:
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
            if before.torch:
                sys.modules["torch"].default_generator.manual_seed(seed)
        yield
    finally:
        before.restore()
