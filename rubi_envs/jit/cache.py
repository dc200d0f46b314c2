"""Keeping compiled code on disk, and saying so when it has to be made.

Numba has no public way to give a cached function another key, so this builds on its cache classes.
tests/envs/test_kernel_cache.py fails if they change.
"""

import logging
import sys
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.sigutils import normalize_signature
from numba.extending import is_jitted

from rubi_envs.jit.fingerprint import Fingerprint, closure, named_tuples

MOST_FILES = 256
"""For one source file. An edit replaces a kernel's files, so this only limits those of kernels that are gone."""

_UNANNOUNCED: WeakKeyDictionary[FunctionType, str] = WeakKeyDictionary()
_COMPILED_FROM: WeakKeyDictionary[FunctionType, str | None] = WeakKeyDictionary()
"""Our functions, with their fingerprints at the time when this process first compiled or loaded them."""


def compiled(function: Any, *, on_disk: bool, **options: Any) -> Any:
    """Compile `function` on first use, with numba's `options`, and keep the result `on_disk` if any folder takes it."""
    dispatcher = numba.njit(**options)(function)
    _COMPILED_FROM[function] = None
    if on_disk and is_jitted(dispatcher):
        _UNANNOUNCED[function] = function.__module__
        with suppress(RuntimeError):  # No folder can be written to, or the function has no file.
            dispatcher._cache = _KernelCache(function)  # type: ignore[attr-defined]
    return dispatcher


class _KernelCache(FunctionCache):
    """Files named SOURCE.kernel-VARIANT-FINGERPRINT. A file that cannot be read or written only costs a compile.

    A variant is one kernel for one set of types on one kind of machine, and keeps only its latest fingerprint.
    """

    def __init__(self, function: FunctionType) -> None:
        super().__init__(function)
        self._function, self._qualname = function, function.__qualname__
        self._prefix = f"{Path(function.__code__.co_filename).stem}.kernel-"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(Exception):  # Unpickling a damaged file can raise anything.
            _, digest = self._choose_files(sig, target_context.codegen())
            # Machine code is linked by name, so two closures of one function must not share theirs.
            self._function.__qualname__ = f"{self._qualname}_{digest}"
            _COMPILED_FROM[self._function] = _COMPILED_FROM[self._function] or digest
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        # A callee keeps the constants that it was compiled with. If they have changed since, the code is a mixture.
        reached = Fingerprint(self._function).functions
        if any(_COMPILED_FROM.get(it) not in (None, Fingerprint(it).digest) for it in reached):
            return
        variant, _ = self._choose_files(sig, data.codegen)
        with suppress(OSError):
            self._make_room(variant)
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return sig

    def _choose_files(self, sig: Any, codegen: Any) -> tuple[str, str]:
        types, _ = normalize_signature(sig)
        checks_bounds = numba.config.BOUNDSCHECK  # type: ignore[attr-defined]
        machine = sys.implementation.cache_tag, codegen.magic_tuple(), checks_bounds, np.__version__
        kernel = self._qualname, closure(self._function), str(sig), list(named_tuples(types))
        variant, digest = self._prefix + Fingerprint((machine, kernel)).digest, Fingerprint(self._function).digest
        self._cache_file = IndexDataCacheFile(self.cache_path, f"{variant}-{digest}", source_stamp=None)
        return variant, digest

    def _make_room(self, variant: str) -> None:
        files = [file for file in Path(self.cache_path).glob("*.nb[ic]") if file.name.startswith(self._prefix)]
        for age, file in enumerate(sorted(files, key=lambda file: -file.stat().st_mtime)):
            if file.name.startswith(variant) or age >= MOST_FILES - 2:
                file.unlink(missing_ok=True)


class _Listener(event.Listener):
    """Notes what our functions are compiled from, and logs one line for each module as its first kernel is."""

    def on_start(self, compiling: Any) -> None:
        function: Any = getattr(compiling.data["dispatcher"], "py_func", None)
        if function not in _COMPILED_FROM:
            return
        _COMPILED_FROM[function] = _COMPILED_FROM[function] or Fingerprint(function).digest
        if module := _UNANNOUNCED.get(function):
            for other in [it for it, place in _UNANNOUNCED.items() if place == module]:
                del _UNANNOUNCED[other]
            logging.getLogger("rubi").warning("Compiling %s for its first use; later runs start at once.", module)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Listener())
